"""Debian's cloud kernels, unpacked under build/ and never installed."""

import fcntl
import lzma
import re
import subprocess
import tempfile
from pathlib import Path

from support.tool import BUILD

GUESTS = BUILD / "guest"
META_PACKAGES = {"6.1": "linux-image-cloud-amd64", "6.12": "linux-image-6.12-cloud-amd64"}


def output_of(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    if result.returncode:
        raise RuntimeError(f"{command} failed: {result.stderr}")
    return result.stdout


def download(meta_package, folder):
    dependencies = output_of("apt-cache", "depends", meta_package)
    output_of("apt-get", "download", *re.findall(r": (linux-image-\S+)", dependencies), cwd=folder)


def unpack(meta_package, tree):
    with tempfile.TemporaryDirectory(dir=GUESTS) as scratch:
        try:
            download(meta_package, scratch)
        except RuntimeError:
            # Mirrors drop old kernels, so stale package lists name one that is gone.
            subprocess.run(["apt-get", "-qq", "update"])
            download(meta_package, scratch)
        partial = Path(scratch) / "tree"
        output_of("dpkg", "-x", next(Path(scratch).glob("*.deb")), partial)
        output_of("/sbin/depmod", "-b", partial, next(partial.glob("lib/modules/*")).name)
        partial.rename(tree)


class Kernel:
    def __init__(self, version):
        self.tree = GUESTS / f"linux-{version}"
        GUESTS.mkdir(parents=True, exist_ok=True)
        with open(GUESTS / f"linux-{version}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not self.tree.exists():
                unpack(META_PACKAGES[version], self.tree)
        self.image = next(self.tree.glob("boot/vmlinuz-*"))
        self.release = self.image.name.removeprefix("vmlinuz-")

    def modules(self, *names):
        """The contents of these modules and of what they need, in the order to load them."""
        plan = output_of("/sbin/modprobe", "-d", self.tree, "-S", self.release, "--show-depends",
                         "-a", *names)
        for path in dict.fromkeys(re.findall(r"^insmod (.*\.ko(?:\.xz)?)", plan, re.MULTILINE)):
            content = Path(path).read_bytes()
            yield lzma.decompress(content) if path.endswith(".xz") else content
