"""The scheduler's programs and the tracepoint's pass each kernel's verifier, and count."""

import pytest

from support import workloads
from support.recording import checked_profile, is_truncated, through
from support.tool import BINARY


@pytest.mark.kernels("6.1", "6.12", "7")
def test_wall_time_of_a_deadlock(guest):
    path = guest.new_folder() / "out.pb.gz"
    guest.run(f"{workloads.build('waits.c', '-O2', '-pthread')} deadlock & sleep 1\n"
              f"{BINARY} record --no-dwarf --wall -p $! -d 1 -o {path}; kill $!")
    profile = checked_profile(path)
    assert profile.weight(through("holds_first")) == pytest.approx(profile.duration_ns, rel=0.05)
    assert not profile.count(is_truncated)


@pytest.mark.kernels("6.1", "6.12", "7")
def test_a_tracepoint_counts_every_hit(guest):
    path = guest.new_folder() / "out.pb.gz"
    guest.stacktally("record", "--no-dwarf", "-e", "syscalls:sys_enter_getppid", "-o", path, "--",
                     workloads.build("waits.c", "-O2", "-pthread"), "syscalls", 100)
    assert checked_profile(path).weight(through("ask_for_parent")) == 100
