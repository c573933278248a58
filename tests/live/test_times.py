"""Samples and waits keep their times. The workload reads the wall clock to say when they were."""

import signal
from collections import namedtuple
from pathlib import Path

import pytest

from support import workloads
from support.recorded_times import TimedProfile
from support.recording import (finish, let_run, record, recording, running, through, wait_for)
from support.tool import stacktally

TICK = 0.001
# A time is rounded down to its tick, and the program's are rounded to microseconds.
SLACK = TICK + 0.00002
Step = namedtuple("Step", "name start end")


def stopwatch(depth=0):
    return workloads.build("stopwatch.c", "-O2", "-g", f"-DDEPTH={depth}")


def steps_in(output):
    return [Step(name, float(start), float(end))
            for name, start, end in map(str.split, output.splitlines())]


def record_steps(folder, *options, steps, depth=0, **keywords):
    recorded = record(folder, *options, "--", stopwatch(depth), *steps, **keywords)
    return TimedProfile(recorded.path), steps_in(recorded.run.stdout)


def is_in_its_step(event, steps):
    return any(step.start - SLACK <= event.start and event.end <= step.end + SLACK
               for step in steps if step.name in event.sample.names)


def waits_in(name):
    return lambda sample: name in sample.names and sample.labels["state"] != "running"


def assert_covers(events, start, end):
    """That they follow each other without a gap, over all that time."""
    assert events[0].start <= start + SLACK and max(e.end for e in events) >= end - SLACK
    for earlier, later in zip(events, events[1:]):
        assert later.start <= earlier.end + SLACK


@pytest.mark.parametrize("prefix", [(), ("unshare", "--time", "--monotonic", 86400, "--fork")],
                         ids=["plain", "in a time namespace"])
def test_each_sample_has_its_millisecond(tmp_path, prefix):
    profile, steps = record_steps(tmp_path, steps=["first:20", "second:20"] * 12, prefix=prefix)
    assert profile.counted("walked.copy") and profile.counted("walked.kernel")
    assert profile.timed_count() == profile.count() and profile.resolution == TICK
    events = profile.events_of(lambda sample: {"first", "second"} & set(sample.names))
    assert len(events) > 300
    if not profile.counted("thinned"):
        assert all(is_in_its_step(event, steps) for event in events)
    assert sum(is_in_its_step(event, steps) for event in events) > 0.9 * len(events)
    assert profile.start_ns / 1e9 - SLACK <= profile.events[0].start
    assert profile.events[-1].end <= (profile.start_ns + profile.duration_ns) / 1e9


def test_no_timeline_keeps_neither_times_nor_processes(tmp_path):
    profile, _ = record_steps(tmp_path, "--no-timeline", "--wall", steps=["first:50", "nap:5"])
    assert profile.count(through("first")) > 20 and profile.count(through("nap"))
    assert not profile.events and not profile.processes


def test_waits_keep_their_start_and_end_across_sweeps(tmp_path):
    profile, steps = record_steps(tmp_path, "--wall", "--max-overhead", 50,
                                  steps=["first:30", *["nap:2", "first:2"] * 20, "doze:600"])
    naps = profile.events_of(waits_in("nap"))
    assert all(is_in_its_step(event, steps) for event in naps)
    for step in (step for step in steps if step.name == "nap"):
        own = [event for event in naps if is_in_its_step(event, [step])]
        assert max(event.end for event in own) - own[0].start > TICK / 2
    doze = profile.events_of(waits_in("doze"))
    asleep = [event for event in doze if event.sample.labels["state"] == "sleeping"]
    assert len(asleep) > 1 and all(is_in_its_step(event, steps) for event in doze)
    assert sum(event.end - event.start for event in asleep) == pytest.approx(
        profile.weight(lambda sample: sample in [e.sample for e in asleep]) / 1e9, abs=3 * TICK)
    assert_covers(asleep, asleep[0].start, asleep[0].start + 0.6)


def test_a_wait_from_before_the_start_covers_the_recording(tmp_path):
    with running(stopwatch(), "doze:600000") as sleeper:
        wait_for(lambda: "nanosleep" in Path(f"/proc/{sleeper.pid}/wchan").read_text())
        profile = TimedProfile(record(tmp_path, "--off-cpu", "-p", sleeper.pid, "-d", 0.3).path)
    start = profile.start_ns / 1e9
    assert_covers(profile.events_of(waits_in("doze")), profile.events[0].start, start + 0.3)
    assert profile.events[0].start == pytest.approx(start, abs=0.05)


def test_thinned_samples_keep_their_times_and_get_stacks_from_close_by(tmp_path):
    profile, steps = record_steps(tmp_path, "-F", 4999, "--max-overhead", 2, depth=600,
                                  steps=["first:300", "second:300"] * 2)
    assert profile.counted("thinned") > 0.3 * profile.count()
    assert profile.timed_count() == profile.count()
    events = profile.events_of(lambda sample: {"first", "second"} & set(sample.names))
    in_place = sum(event.count for event in events if is_in_its_step(event, steps))
    assert in_place > 0.85 * profile.count()


def test_jit_code_keeps_its_times(tmp_path):
    recorded = record(tmp_path, "--", workloads.build("jit_dump.c", "-O2"), cwd=tmp_path)
    profile = TimedProfile(recorded.path)
    first, second = (profile.events_of(lambda sample: sample.frames[-1][:2] == (name, "loops.toy"))
                     for name in ("first", "second"))
    assert profile.timed_count() == profile.count()
    assert len(first) > 50 and len(second) > 100 and first[-1].start <= second[0].start


def test_counts_stay_exact_when_times_are_lost(tmp_path):
    path = tmp_path / "out.pb.gz"
    with running(workloads.build("shares.c", "-O2", "-g"), 600) as busy:
        with recording(path, "-p", busy.pid, "--map-entries", 256, "--call-graph", "fp",
                       "-F", 4999) as recorder:
            recorder.send_signal(signal.SIGSTOP)
            let_run(busy.pid, 1.5)
            recorder.send_signal(signal.SIGCONT)
            finish(recorder, path)
            closing = recorder.stderr.read()
    profile = TimedProfile(path)
    lost = int(profile.facts["count.lost_times"])
    assert not profile.counted("lost.maps_full") and profile.weight() > 1.4e9
    assert 0 < lost == profile.count() - profile.timed_count()
    for text in closing, stacktally("info", path).stdout:
        assert f"{lost} samples are counted but have no time" in text
