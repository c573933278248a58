"""Kprobes, and uprobes on each kernel."""

import shutil

import pytest

from support import workloads
from support.overhead import record_in
from support.recording import is_truncated, is_walked, through

pytestmark = pytest.mark.full
AMPLE = ("--no-dwarf", "--max-overhead", 50)
GETPPID = "__do_sys_getppid"


def probed():
    return workloads.build("probed.c", "-O2", "-pthread", "-g")


def test_a_kprobe_and_a_uprobe_count_each_call(guest):
    program = shutil.copy(probed(), guest.new_folder())
    profile = record_in(guest, *AMPLE, "-e", f"kprobe:{GETPPID},uprobe:{program}:target", "--",
                        "env", "PAUSE_NS=5000000", program, "calls", 50)
    for column, innermost in (1, "sys_getppid"), (2, "target"):
        samples = [sample for sample in profile.samples if sample.values[column]]
        assert sum(sample.values[column] for sample in samples) == 200
        walked = list(filter(is_walked, samples))
        assert walked and not any(map(is_truncated, walked))
        for sample in walked:
            assert "both" in sample.names and sample.names[-1].endswith(innermost), sample.names


def test_a_missing_kernel_function_is_named(guest):
    refused = guest.stacktally("record", "-e", "kprobe:no_such_thing", "--", "true", status=125)
    assert "no function no_such_thing: it is missing, was inlined away" in refused.stderr


def test_no_kprobe_outlives_a_killed_recorder(guest):
    guest.run(f"""
        mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug
        is_set() {{ grep -q getppid /sys/kernel/debug/kprobes/list; }}
        {guest.binary} record -e kprobe:{GETPPID} -p $$ -o /tmp/unused &
        until is_set; do kill -0 $! || exit; sleep 0.1; done
        kill -9 $!
        while is_set; do sleep 0.1; done""", status=0)


@pytest.mark.kernels("7")
def test_a_preempted_uprobe_loses_no_call(guest):
    """Four threads take turns on one CPU, also in the middle of walks."""
    program = shutil.copy(probed(), guest.new_folder())
    profile = record_in(guest, *AMPLE, "-e", f"uprobe:{program}:target", "--", "taskset", "-c", 0,
                        "env", "PAUSE_NS=2000000", program, "threads", 100)
    assert profile.weight() == 1600 and not profile.count(is_truncated)
    assert profile.weight(through("often")) == pytest.approx(1200, abs=profile.counted("thinned"))
