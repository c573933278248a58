"""Go and Rust: the machine's own, or newer ones under build/ where those are as old as Debian's."""

import os
import re
import subprocess

from support import conda_forge, debian_packages


def minor_version(*command):
    return int(re.search(r"1\.(\d+)", subprocess.check_output(command, text=True))[1])


def put_on_path():
    folders = []
    if minor_version("go", "version") < 23:
        root = debian_packages.unpack("go", "golang-1.24-go", "golang-1.24-src", suite="trixie")
        folders.append(root / "usr/lib/go-1.24/bin")
    if minor_version("rustc", "--version") < 90:
        folders.append(conda_forge.install("rust", "rust=1.95") / "bin")
    os.environ["PATH"] = ":".join([*map(str, folders), os.environ["PATH"]])
