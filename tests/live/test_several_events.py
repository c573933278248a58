"""Several events in one recording, against counts that the workload is told to make."""

import pytest

from support import workloads
from support.recording import record, through
from support.tool import stacktally

PAGES = 50000


def waits():
    return workloads.build("waits.c", "-O2", "-pthread")


def total(profile, event, where=lambda _: True):
    column = [name for name, _ in profile.types].index(event)
    return sum(sample.values[column] for sample in profile.samples if where(sample))


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    return record(tmp_path_factory.mktemp("events"), "-e", "cpu-clock, page-faults", "-e",
                  "raw_syscalls:sys_enter", "--max-overhead", 50, "-F", 2000, "--", "sh", "-c",
                  f"{waits()} faults {PAGES}; {waits()} paced_syscalls 3000")


def test_each_event_is_a_sample_type_with_its_own_total(three):
    assert three.types == [("samples", "count"), ("cpu", "nanoseconds"), ("page-faults", "count"),
                           ("raw_syscalls:sys_enter", "count")]
    assert total(three, "page-faults", through("touch_pages")) == pytest.approx(PAGES, rel=0.02)
    assert total(three, "raw_syscalls:sys_enter", through("ask_for_parent")) == 3000
    ticks = three.count(lambda sample: sample.labels["event"] == "cpu")
    assert ticks > 20 and total(three, "cpu") == ticks * 500000


def test_a_sample_has_a_weight_for_its_own_event_alone(three):
    for sample in three.samples:
        weighed = [name for (name, _), value in zip(three.types, sample.values) if value]
        assert weighed == ["samples", sample.labels["event"]]


def test_folded_stacks_have_one_events_weights(three):
    for options, event in ((), "cpu"), (("--sample-type", "page-faults"), "page-faults"):
        lines = stacktally("export", "-f", "folded", *options, three.path).stdout.splitlines()
        assert sum(int(line.rsplit(" ", 1)[1]) for line in lines) == total(three, event)


def test_one_event_on_both_sides_gives_two_types(tmp_path):
    profile = record(tmp_path, "-e", "faults:u,faults:k", "-c", 10, "--", waits(), "faults", PAGES)
    assert total(profile, "page-faults:u") == pytest.approx(PAGES, rel=0.02)
    assert total(profile, "page-faults:k") < 100
