"""Debian's cloud kernels, unpacked under build/ and never installed."""

import lzma
import re
import struct
import subprocess
import tempfile
from pathlib import Path

from support.tool import BUILD, locked

GUESTS = BUILD / "guest"
DEFAULT_KERNEL = "linux-image-cloud-amd64"
META_PACKAGES = {"6.1": DEFAULT_KERNEL, "6.12": "linux-image-6.12-cloud-amd64",
                 "7": DEFAULT_KERNEL}
# The kernels that Debian 12 does not have. 5.10 is too old, and is booted only to be refused.
OTHER_SUITES = {"7": "trixie-backports", "5.10": "bullseye"}
# Debian has arm64 kernels with pages of 4 KB, and from release 13 on with pages of 16 KB.
ARM64_META_PACKAGES = {"6.1": "linux-image-cloud-arm64", "6.12": "linux-image-6.12-cloud-arm64",
                       "6.12-16k": "linux-image-arm64-16k"}
ARM64_OTHER_SUITES = {"6.12-16k": "trixie"}
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def output_of(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    if result.returncode:
        raise RuntimeError(f"{command} failed: {result.stderr}")
    return result.stdout


def private_apt(suite, folder, architecture="amd64"):
    """Options for apt that use `suite` of this machine's Debian mirror, with state in `folder`."""
    mirror = output_of("apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian",
                       "Label: Debian").split()[0]
    (folder / "lists/partial").mkdir(parents=True)
    (folder / "sources.list").write_text(f"deb [signed-by={KEYRING}] {mirror} {suite} main\n")
    settings = {"Dir::State": folder, "Dir::State::status": "/dev/null", "Dir::Cache": folder,
                "Dir::Etc::SourceList": folder / "sources.list",
                "Dir::Etc::SourceParts": "/dev/null",
                "APT::Architecture": architecture, "APT::Architectures": architecture}
    options = [f"-o{name}={value}" for name, value in settings.items()]
    output_of("apt-get", *options, "--error-on=any", "update")
    return options


def apt_of_cross_build():
    """Options for apt that use the lists which packaging/unpack-packages keeps for arm64."""
    folder = BUILD / "arm64/apt"
    return [f"-oDir::State={folder}", f"-oDir::Cache={folder}", "-oDir::State::status=/dev/null",
            "-oDir::Cache::pkgcache=pkgcache.bin", "-oDir::Cache::srcpkgcache=",
            "-oAPT::Architecture=arm64", "-oAPT::Architectures=arm64"]


def download(meta_package, folder, apt_options=()):
    """Newer kernels come in several packages, each with the release in its name."""
    needed = output_of("apt-cache", *apt_options, "depends", "--recurse", "--important",
                       meta_package)
    packages = re.findall(r"^linux-(?:image|binary|modules|base)-\d\S+", needed, re.MULTILINE)
    output_of("apt-get", *apt_options, "download", *packages, cwd=folder)


def fetch(version, architecture, folder):
    if architecture == "arm64":
        package, suite = ARM64_META_PACKAGES[version], ARM64_OTHER_SUITES.get(version)
        options = apt_of_cross_build()
    else:
        package, suite = META_PACKAGES.get(version, DEFAULT_KERNEL), OTHER_SUITES.get(version)
        options = []
    if suite:
        download(package, folder, private_apt(suite, folder, architecture))
        return
    try:
        download(package, folder, options)
    except RuntimeError:
        # Mirrors drop old kernels, so stale package lists name one that is gone.
        subprocess.run(["apt-get", *options, "-qq", "update"])
        download(package, folder, options)


def write_boot_image(tree):
    """QEMU also boots a plain ELF kernel, which saves undoing zstd under emulation.

    LZ4 is quick, and a kernel that unpacks itself has randomized addresses, so 6.1 stays as it is.
    """
    packed, = *tree.glob("boot/vmlinuz-*"), *tree.glob("lib/modules/*/vmlinuz")
    image = packed.read_bytes()
    # The x86 boot protocol's setup_sects, payload_offset and payload_length.
    offset, length = struct.unpack_from("<II", image, 0x248)
    payload = image[(image[0x1F1] + 1) * 512 + offset:][:length]
    if image[0x202:0x206] == b"HdrS" and payload.startswith(ZSTD_MAGIC):
        # The last four bytes give the unpacked size.
        image = subprocess.check_output(["zstd", "-d"], input=payload[:-4])
    (tree / "image").write_bytes(image)


def unpack(version, architecture, tree):
    with tempfile.TemporaryDirectory(dir=GUESTS) as scratch:
        fetch(version, architecture, Path(scratch))
        partial = Path(scratch) / "tree"
        for package in Path(scratch).glob("*.deb"):
            output_of("dpkg", "-x", package, partial)
        if not (partial / "lib").exists():
            (partial / "lib").symlink_to("usr/lib")
        output_of("/sbin/depmod", "-b", partial, next(partial.glob("lib/modules/*")).name)
        partial.rename(tree)


class Kernel:
    def __init__(self, version, architecture="amd64"):
        self.tree = GUESTS / f"linux-{version}{'' if architecture == 'amd64' else '-arm64'}"
        self.image = self.tree / "image"
        with locked(self.tree):
            if not self.tree.exists():
                unpack(version, architecture, self.tree)
            if not self.image.exists():
                write_boot_image(self.tree)
        self.release = next(self.tree.glob("lib/modules/*")).name

    def modules(self, *names):
        """The contents of these modules and of what they need, in the order to load them."""
        plan = output_of("/sbin/modprobe", "-d", self.tree, "-S", self.release, "--show-depends",
                         "-a", *names)
        for path in dict.fromkeys(re.findall(r"^insmod (.*\.ko(?:\.xz)?)", plan, re.MULTILINE)):
            content = Path(path).read_bytes()
            yield lzma.decompress(content) if path.endswith(".xz") else content
