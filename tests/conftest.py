"""The guest fixtures, and the choice of where the live tests run."""

import ctypes
import fcntl
import functools
import os
import signal
import struct
from contextlib import ExitStack
from pathlib import Path

import pytest

from support import toolchains
from support.guest import ICOUNT_SHIFT, Guest
from support.guest_arm64 import Arm64Guest
from support.guest_kernel import META_PACKAGES

TESTS = Path(__file__).parent
# One worker gets all of a kernel's tests, and so boots it once.
KERNELS = [pytest.param(version, marks=pytest.mark.xdist_group(f"linux-{version}"))
           for version in META_PACKAGES]
# Where a guest test runs in `make test`, unless it is marked with kernels of its own.
USUAL_KERNELS = ("6.1", "6.12")


def arm64_machine(version, cpu, *marks):
    group = pytest.mark.xdist_group(f"arm64-{version}-{cpu}")
    return pytest.param((version, cpu), id=f"{version}-{cpu}", marks=[group, *marks])


# Only the first is in `make test`.
ARM64_MACHINES = [arm64_machine("6.1", "pauth"), arm64_machine("6.12", "plain", pytest.mark.full)]
FURTHER_ARM64_MACHINES = [arm64_machine(*machine, pytest.mark.full) for machine in
                          [("6.1", "plain"), ("6.12", "pauth"), ("6.12-16k", "pauth")]]


def host_can_load_bpf():
    """Asks the kernel, not the code under test, to load a perf-event program that returns 0."""
    sys_bpf, prog_load, type_perf_event = 321, 5, 7
    code = ctypes.create_string_buffer(struct.pack("<QQ", 0xB7, 0x95))
    licence = ctypes.create_string_buffer(b"GPL")
    request = struct.pack("<IIQQ", type_perf_event, 2, *map(ctypes.addressof, (code, licence)))
    program = ctypes.CDLL(None).syscall(sys_bpf, prog_load, request, len(request))
    if program < 0:
        return False
    os.close(program)
    return Path("/sys/kernel/btf/vmlinux").exists()


def pytest_addoption(parser):
    parser.addoption("--live-in-guest", action="store_true",
                     help="run tests/live in QEMU, as is done where the host cannot load BPF")
    parser.addoption("--full", action="store_true", help="also run the tests marked full")


def pytest_configure():
    toolchains.put_on_path()
    # nohup and & ignore these. Programs under test would inherit that, but not a handler.
    for number in (signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def only_in_full_run(item):
    version = item.callspec.params.get("kernel_version") if hasattr(item, "callspec") else None
    kernels = item.get_closest_marker("kernels")
    return (item.get_closest_marker("full")
            or version and version not in (kernels.args if kernels else USUAL_KERNELS))


def pytest_collection_modifyitems(config, items):
    in_guest = config.getoption("--live-in-guest") or not host_can_load_bpf()
    unwanted = TESTS / ("live" if in_guest else "vm/test_live_in_guest.py")
    items[:] = [item for item in items if not item.path.is_relative_to(unwanted)
                and (config.getoption("--full") or not only_in_full_run(item))]


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item):
    """The kernel skips a sample that falls inside a tracing program, also another test's."""
    with open(__file__) as lock:
        if item.path.is_relative_to(TESTS / "live"):
            fcntl.flock(lock, fcntl.LOCK_EX if item.get_closest_marker("alone") else fcntl.LOCK_SH)
        yield


@pytest.fixture(scope="session", params=KERNELS)
def kernel_version(request):
    return request.param


@pytest.fixture(scope="session")
def shared_guests():
    """Keeps each guest to the end, so that no order of tests boots one twice."""
    with ExitStack() as machines:
        yield functools.cache(lambda *arguments, kind=Guest, **options:
                              machines.enter_context(kind(*arguments, **options)))


@pytest.fixture(scope="session")
def guest(shared_guests, kernel_version):
    """Other tests use this guest too: put back what you change, and end what you start."""
    return shared_guests(kernel_version)


@pytest.fixture(scope="session")
def icount_guest(shared_guests, kernel_version):
    """Like `guest`, with one CPU whose speed does not depend on the host's."""
    return shared_guests(kernel_version, icount=ICOUNT_SHIFT)


@pytest.fixture(scope="session", params=ARM64_MACHINES)
def arm64_guest(shared_guests, request):
    """Like `guest`: Linux 6.1 with pointer authentication, and 6.12 without."""
    return shared_guests(*request.param, kind=Arm64Guest)


@pytest.fixture(scope="session", params=ARM64_MACHINES + FURTHER_ARM64_MACHINES)
def every_arm64_guest(shared_guests, request):
    """As `arm64_icount_guest`: both kernels on both processors, and one with larger pages."""
    return shared_guests(*request.param, kind=Arm64Guest, icount=ICOUNT_SHIFT)


@pytest.fixture(scope="session", params=ARM64_MACHINES)
def arm64_icount_guest(shared_guests, request):
    """One CPU, with a PMU whose `cycles` and `instructions` are exact."""
    return shared_guests(*request.param, kind=Arm64Guest, icount=ICOUNT_SHIFT)


@pytest.fixture(params=ARM64_MACHINES)
def fast_arm64_guest(request):
    """A new one at 1 ns an instruction, where a few stack copies at once fit the budget's burst."""
    with Arm64Guest(*request.param, icount=0) as machine:
        yield machine


@pytest.fixture(autouse=True)
def clean_kernel_logs():
    yield
    for machine in Guest.in_use:
        machine.check_kernel_log()


@pytest.fixture
def bare_guest(kernel_version):
    """bare_guest({"/bin/tool": host_path}) is a new guest with only busybox and those files."""
    with ExitStack() as machines:
        yield lambda files: machines.enter_context(Guest(kernel_version, files))
