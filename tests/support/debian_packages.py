"""Debian packages that are unpacked under build/: services, and those of another release."""

import re
import tempfile
from pathlib import Path

from support.guest_kernel import output_of, private_apt
from support.tool import BUILD, locked

LIBRARIES = "usr/lib/x86_64-linux-gnu"


def download(folder, packages, suite, architecture):
    """From another suite they come with the libraries that they need."""
    options = private_apt(suite, folder, architecture) if suite else []
    if suite:
        needed = output_of("apt-cache", *options, "depends", "--recurse", "--important", *packages)
        libraries = re.findall(r"^(?:lib|zlib)\S+", needed, re.MULTILINE)
        packages = {*packages, *libraries}
    output_of("apt-get", *options, "download", *packages, cwd=folder)


def unpack(directory, *packages, suite=None, architecture="amd64"):
    """Returns their root, build/DIRECTORY. Another architecture needs a suite."""
    root = BUILD / directory
    with locked(root), tempfile.TemporaryDirectory(dir=root.parent) as scratch:
        if not root.exists():
            download(Path(scratch), packages, suite, architecture)
            for package in Path(scratch).glob("*.deb"):
                output_of("dpkg", "-x", package, f"{scratch}/root")
            Path(scratch, "root").rename(root)
    return root


def command(root, program):
    """Runs a program of another suite with that suite's loader and libraries."""
    return [root / LIBRARIES / "ld-linux-x86-64.so.2", "--library-path", root / LIBRARIES,
            root / program]
