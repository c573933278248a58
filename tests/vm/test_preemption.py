"""From Linux 7.0 a tracepoint's program can be preempted, and then skips its CPU's other hits."""

import pytest

from support import workloads
from support.overhead import record_in
from support.recording import by
from support.tool import stacktally

pytestmark = [pytest.mark.full, pytest.mark.kernels("7")]


def preempted():
    return workloads.build("preempted.c", "-O2", "-static")


def test_every_fork_is_followed(icount_guest):
    """cat waits for the ordinary process too. Hits during a preempted walk count as skipped."""
    profile = record_in(icount_guest, "--no-dwarf", "--max-overhead", 50, "-e",
                        "syscalls:sys_enter_getppid", "--", "sh", "-c",
                        f"{preempted()} fork 1000 | cat")
    urgent, ordinary = map(int, profile.run.stdout.split())
    assert urgent == 1000 and ordinary > 100
    assert profile.counted("taken") - profile.count(by("sh")) == urgent + ordinary


def test_execs_that_the_kernel_does_not_show_are_counted(icount_guest):
    profile = record_in(icount_guest, "--no-dwarf", "-e", "cpu-clock:u", "-F", 9, "--",
                        preempted(), "exec", 2000)
    missed = profile.counted("missed_execs")
    told = f"{missed} execs, which the kernel" in stacktally("info", profile.path).stdout
    assert (0 < missed < 200 and told) if icount_guest.version == "7" else missed == 0
