"""Events other than the clock, against counts that the workload is told to make."""

import pytest

from support import workloads
from support.recording import is_walked, record, through
from support.tool import stacktally


def waits():
    return workloads.build("waits.c", "-O2", "-pthread")


@pytest.mark.parametrize("options, period", [(["-e", "page-faults"], 1),
                                             (["-e", "faults:u", "-c", 10], 10)])
def test_page_faults_equal_the_pages_touched(tmp_path, options, period):
    """Faults without pause can pass the default budget by their counting alone, and get gaps."""
    profile = record(tmp_path, *options, "--max-overhead", 50, "--", waits(), "faults", 50000)
    assert profile.types[1] == ("page-faults", "count") and profile.period == period
    assert profile.weight(through("touch_pages")) == pytest.approx(50000, rel=0.01)
    assert profile.weight() == profile.count() * period


def test_at_a_frequency_weights_are_the_summed_periods(tmp_path):
    """The kernel adapts the period as it does for hardware events, so samples differ in weight."""
    profile = record(tmp_path, "-e", "page-faults", "-F", 2000, "--", "taskset", "-c", 0, waits(),
                     "faults", 300000)
    assert profile.count(through("touch_pages")) < 150000 and profile.period == 0
    assert profile.weight(through("touch_pages")) == pytest.approx(300000, rel=0.2)


@pytest.mark.parametrize("modifier, in_kernel", [("u", False), ("k", True)])
def test_a_modifier_keeps_one_side(tmp_path, modifier, in_kernel):
    profile = record(tmp_path, "-e", f"cpu-clock:{modifier}", "-F", 5000, "--", waits(), "syscalls",
                     2000000)
    walked = filter(is_walked, profile.samples)
    assert {sample.names != sample.user_names for sample in walked} == {in_kernel}


def test_context_switches_have_the_stack_that_blocked(tmp_path):
    profile = record(tmp_path, "-e", "context-switches", "--", waits(), "known")
    asleep = profile.weight(lambda s: "short_sleeps" in s.names and "usleep" in s.names)
    assert 100 <= asleep < 150


def test_a_period_leaves_out_the_events_of_other_tasks(tmp_path):
    """On a quiet CPU every second switch is the idle task's, so a shared count gives 0 or 2000."""
    profile = record(tmp_path, "-e", "context-switches", "-c", 2, "--", waits(), "mixed")
    assert profile.weight(through("tiny_sleeps")) == pytest.approx(1000, rel=0.1)


def test_a_period_does_not_fall_in_step_with_events_that_take_turns(tmp_path):
    """This is a storm, so it takes a high budget and cheap walks for enough of them."""
    profile = record(tmp_path, "-e", "raw_syscalls:sys_enter", "-c", 2, "--max-overhead", 50,
                     "--call-graph", "fp", "--", "dd", "if=/dev/zero", "of=/dev/null", "bs=1",
                     "count=100000")
    for call in "read", "write":
        assert profile.weight(through(call)) == pytest.approx(100000, rel=0.05)


@pytest.mark.parametrize("period", [1, 100])
def test_a_tracepoint_counts_every_hit(tmp_path, period):
    profile = record(tmp_path, "-e", "raw_syscalls:sys_enter", "-c", period, "--max-overhead", 50,
                     "--", "taskset", "-c", 0, waits(), "paced_syscalls", 30000)
    assert profile.types[1] == ("raw_syscalls:sys_enter", "count")
    assert profile.weight(through("ask_for_parent")) == pytest.approx(30000, abs=2 * (period - 1))
    assert not any(name.startswith(("bpf_", "perf_trace"))
                   for sample in profile.samples for name in sample.names)


@pytest.mark.parametrize("event, listed", [("sched:no_such", "sched_switch"),
                                           ("no_such:event", "raw_syscalls")])
def test_an_unknown_tracepoint_lists_those_there_are(tmp_path, event, listed):
    result = stacktally("record", "-e", event, "--", "true", status=125, cwd=tmp_path)
    assert f"has no tracepoint {event}" in result.stderr and listed in result.stderr
