"""Reads the two parts of a wait's stack, without the code under test."""

import pytest

from support import workloads

WOKEN_BY = "[woken by]"


def program():
    return workloads.build("wakers.c", "-O2", "-g", "-pthread", compiler="clang")


def waiter(sample):
    return sample.names[:sample.names.index(WOKEN_BY)] if WOKEN_BY in sample.names else sample.names


def waker(sample):
    return sample.names[len(waiter(sample)) + 1:]


def asleep_in(profile, function):
    return [sample for sample in profile.samples
            if function in waiter(sample) and sample.labels["state"] == "sleeping"]


def percent(samples, condition):
    return 100 * sum(s.weight for s in samples if condition(s)) / sum(s.weight for s in samples)


def assert_75_to_25(waits, first="hold_long", second="hold_short"):
    assert percent(waits, lambda sample: first in waker(sample)) == pytest.approx(75, abs=3)
    assert percent(waits, lambda sample: second in waker(sample)) == pytest.approx(25, abs=3)
