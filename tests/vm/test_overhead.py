"""Rates and storms of events that could starve a machine, so they get one of their own."""

import re
from collections import Counter

import pytest

from support.overhead import record_in, storms
from support.recording import assert_paths_are_real, through, with_frame_pointers

SAMPLE_RATE = "/proc/sys/kernel/perf_event_max_sample_rate"
GETPPID = ("--no-dwarf", "-e", "syscalls:sys_enter_getppid")

pytestmark = pytest.mark.kernels("6.1")


def test_the_highest_rate_is_what_the_machine_bears(icount_guest):
    profile = record_in(icount_guest, "--no-dwarf", "-F", "max", "--",
                        with_frame_pointers("call_paths.c"), 10, 0.3)
    rate, cost = re.search(r"sampling at (\d+) Hz, not 100000: an interrupt takes ([\d.]+) µs",
                           profile.run.stderr).groups()
    assert int(rate) * float(cost) / 1e6 == pytest.approx(0.25, abs=0.01)
    assert profile.period == 10 ** 9 // int(rate)
    assert float(profile.run.stdout) >= 0.3 and profile.count() > 5000
    assert_paths_are_real(profile, 10, ["leaf"])


def test_thinning_keeps_the_total_and_favours_no_stack(guest):
    profile = record_in(guest, *GETPPID, "--max-overhead", 50, "--", storms(), "turns", 10000)
    assert profile.counted("thinned") > 2000 and profile.counted("gap_ns") == 0
    assert profile.count() == profile.weight() == 20000
    assert profile.share(through("shallow")) == pytest.approx(0.5, abs=0.1)
    assert profile.share(through("descend")) == pytest.approx(0.5, abs=0.1)


def test_waking_thousands_from_a_deep_stack_stalls_nothing(icount_guest):
    profile = record_in(icount_guest, "--no-dwarf", "-e", "sched:sched_waking", "--", storms(),
                        "wake", 2000)
    woken, seconds = profile.run.stdout.split()
    assert profile.counted("walked.") < 0.2 * int(woken) and float(seconds) < 1


def test_an_event_too_frequent_to_count_is_switched_off_for_a_while(guest):
    """How soon depends on when the recorder gets a CPU."""
    profile = record_in(guest, *GETPPID, "--max-overhead", 2, "--", storms(), "flood", 2)
    assert 0 < profile.counted("gap_ns") < profile.duration_ns
    assert 0 < profile.count() < int(profile.run.stdout)
    assert re.search(r"warning: .* was off for [\d.]+ s of", profile.run.stderr)


def test_threads_that_switch_too_often_keep_their_time_and_their_long_waits(icount_guest):
    """By the host's clock, a pause of the emulator would make short waits long ones."""
    profile = record_in(icount_guest, "--no-dwarf", "--wall", "-F", 199, "--", storms(),
                        "ping_pong", 1)
    assert profile.counted("thinned") > 0.5 * profile.count()
    assert profile.weight(through("rest")) == pytest.approx(0.2e9, rel=0.5)
    by_thread = Counter()
    for sample in profile.samples:
        by_thread[sample.labels["tid"]] += sample.weight
    assert 1.2e9 * 0.8 < by_thread[max(by_thread)] < profile.duration_ns * 1.1


def test_samples_are_counted_when_the_kernels_limit_falls(icount_guest):
    """The program is favoured over the recorder, so that it has the one CPU for its second."""
    script = f"echo 250 >{SAMPLE_RATE}; exec chrt -f 1 {storms()} bystander 1"
    profile = record_in(icount_guest, "--no-dwarf", "-F", 1000, "--max-overhead", 50, "--",
                        "sh", "-c", script, after=f"echo 100000 >{SAMPLE_RATE}")
    assert profile.counted("lost.throttled") > 2 * profile.count(through("main")) > 0
    assert profile.counted("taken") == pytest.approx(1000, rel=0.3)
    assert re.search(r"warning: \d+ lost .*perf_event_max_sample_rate", profile.run.stderr)


@pytest.mark.full
def test_hits_of_a_tracepoint_that_the_kernel_skips_are_counted(guest):
    """Timer interrupts land inside the map calls. Linux 6.1 keeps no count of these."""
    profile = record_in(guest, "--no-dwarf", "-e", "irq_vectors:local_timer_entry", "--", storms(),
                        "map_calls", 1)
    assert (profile.counted("lost.skipped") > 0) == (guest.version != "6.1")
