"""An arm64 machine for tests. Its root is made of Debian's arm64 packages, and it sees the project.

`make ARCH=arm64` must have run: the root begins as a copy of that build's libraries.
"""

import functools
import subprocess

from support import workloads
from support.guest import KERNEL_OPTIONS, Guest
from support.recording import checked_profile
from support.tool import BUILD, ROOT, locked

SYSROOT = BUILD / "arm64/sysroot"
GUEST_ROOT = BUILD / "arm64/root"
BASE_PACKAGES = ("busybox-static", "coreutils", "dash")
CPUS = {
    "plain": "cortex-a72",
    # The architecture's own algorithm for signatures, and SVE, are slow to emulate.
    "pauth": "max,pauth-impdef=on,sve=off,sme=off",
}
COMPILERS = {".c": "aarch64-linux-gnu-gcc", ".S": "aarch64-linux-gnu-gcc"}
GO_ENVIRONMENT = {"GOARCH": "arm64", "CC": f"{COMPILERS['.c']} --sysroot={SYSROOT}"}


@functools.cache
def prepare_root():
    assert SYSROOT.exists(), "run `make ARCH=arm64` first"
    with locked(GUEST_ROOT):
        subprocess.run(["cp", "-alnT", SYSROOT, GUEST_ROOT], check=True)
    for folder in ("proc", "sys", "dev", "tmp", "var/tmp", "run", ROOT.relative_to("/")):
        (GUEST_ROOT / folder).mkdir(parents=True, exist_ok=True)


def install(*packages):
    """Adds Debian's packages to the root of all arm64 guests, also of those that are running.

    They are only unpacked, so links that a package's scripts would make are missing.
    """
    prepare_root()
    if not all((GUEST_ROOT / ".unpacked" / package).exists() for package in packages):
        subprocess.run([ROOT / "packaging/unpack-packages", "arm64", GUEST_ROOT, *packages],
                       check=True)


def build(source, *flags, cgo=False, **options):
    """As workloads.build(), for arm64: C, assembly or Go."""
    suffix = (workloads.SOURCES / source).suffix
    if suffix == ".go":
        environment = {**GO_ENVIRONMENT, "CGO_ENABLED": str(int(cgo))}
        return workloads.build(source, *flags, environment=environment, **options)
    return workloads.build(source, f"--sysroot={SYSROOT}", *flags, compiler=COMPILERS[suffix],
                           **options)


class Arm64Guest(Guest):
    architecture = "arm64"
    binary = BUILD / "arm64/stacktally"
    root = GUEST_ROOT
    modules = (*Guest.modules, "virtio_console")
    jobs_terminal = "/dev/hvc0"

    def __init__(self, version, cpu, **options):
        install(*BASE_PACKAGES)
        self.cpu = cpu
        super().__init__(version, **options)

    def record(self, *options, script=None, program=None, rate=1999):
        """The profile of a shell script or a program, with the finished process as its `run`.

        Emulation makes a walk costly, so it gets a large budget. Only with `icount` is the number
        of samples independent of the host's load.
        """
        path = self.new_folder() / "profile.pb.gz"
        run = self.stacktally("record", "--max-overhead", 50, "-F", rate, "-o", path, *options,
                              "--", *([program] if program else ["sh", "-ec", script]))
        profile = checked_profile(path)
        profile.run, profile.path = run, path
        return profile

    def machine_options(self):
        return [
            "qemu-system-aarch64", "-cpu", CPUS[self.cpu],
            "-machine", "virt,gic-version=3,memory-backend=memory",
            "-append", " ".join([*KERNEL_OPTIONS, "console=ttyAMA0"]), "-serial", "chardev:console",
            "-device", "virtio-serial-pci", "-device", "virtconsole,chardev=jobs",
        ]
