"""What the other whole-machine tests take for granted."""

from pathlib import Path

import pytest

from support.guest import Guest
from support.tool import ROOT

# Takes the same number of instructions each time.
TIME_A_LOOP = """/usr/bin/python3 -IS -c 'import time
start = time.monotonic()
sum(range(300000))
print(time.monotonic() - start)'"""


@pytest.mark.kernels("6.1", "6.12", "7")
def test_guest_is_the_machine_described(guest):
    assert guest.run("uname -r").stdout.startswith(guest.version + ".")
    assert guest.run("nproc; ls /sys/class/net").stdout == "2\nlo\n"
    assert guest.run("stat -fc %T /sys/fs/cgroup").stdout == "cgroup2fs\n"
    guest.run("modprobe dummy && rmmod dummy && unshare -Urm true", status=0)
    guest.run("modprobe fuse && test -c /dev/fuse", status=0)
    assert guest.version != "7" or "Dynamic Preempt: full" in guest.run("dmesg").stdout


@pytest.mark.kernels("6.12")
def test_icount_makes_equal_work_take_equal_time(icount_guest):
    assert icount_guest.run("nproc").stdout == "1\n"
    # The first run waits for the host's files.
    _, one, other = (float(icount_guest.run(TIME_A_LOOP, status=0).stdout) for _ in range(3))
    assert one == pytest.approx(other, rel=0.05)


@pytest.mark.kernels("6.1", "6.12", "7")
def test_a_trace_in_the_kernels_log_is_a_failure(guest):
    guest.run("""level=$(cut -f1 /proc/sys/kernel/printk); dmesg -n 7
        echo l >/proc/sysrq-trigger; dmesg -n $level""", status=0)
    with pytest.raises(AssertionError, match="Call Trace"):
        guest.check_kernel_log()


@pytest.mark.full
def test_a_kernel_that_died_is_a_failure(kernel_version):
    with pytest.raises(AssertionError, match="Kernel panic"), Guest(kernel_version, {}) as doomed:
        with pytest.raises(ConnectionError):
            doomed.run("echo c >/proc/sysrq-trigger")


def test_status_and_streams_come_back(guest):
    result = guest.run("echo out; echo error >&2; exit 3")
    assert (result.returncode, result.stdout, result.stderr) == (3, "out\n", "error\n")


def test_only_the_shared_folder_is_writable(guest):
    guest.run(["cp", __file__, guest.shared / "copy"], status=0)
    assert (guest.shared / "copy").read_bytes() == Path(__file__).read_bytes()
    assert "Read-only" in guest.run(["touch", ROOT / "build/stray"], status=1).stderr


@pytest.mark.kernels("6.1")
def test_bare_guest_has_no_libc(bare_guest):
    machine = bare_guest({"/bin/given": __file__})
    assert machine.run("cat /bin/given").stdout == Path(__file__).read_text()
    assert machine.run("find / -xdev -name 'libc*'", status=0).stdout == ""
