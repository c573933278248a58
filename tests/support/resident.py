"""What the tests of --memory share, on this machine's kernel and in guests."""

import pytest

from support import workloads
from support.recording import through

MB = 1 << 20
TOUCHED, HELD = 1, 2
SIZE = 8 * MB
# The chosen pages at the two ends of a range, and those that the C library touches.
ROUNDING = MB / 2
# Functions of resident.c, with how many times SIZE each touches and still holds, and of what.
CASES = {
    "unmaps": (2, 1, "anon"), "unmaps_much": (1, 0, "anon"), "maps_over": (2, 1, "anon"),
    "lowers_break": (2, 1, "anon"), "discards": (2, 1, "anon"), "frees_lazily": (2, 1, "anon"),
    "advises": (1, 1, "anon"), "fails_to_unmap": (1, 1, "anon"), "shrinks": (2, 1, "anon"),
    "moves": (3, 1, "anon"), "detaches": (1, 0, "file"), "has_thread_discard": (2, 1, "anon"),
    "reads_zeroes": (0, 0, "anon"), "has_kernel_write": (1, 1, "anon"),
    "populates": (1, 1, "anon"), "locks": (1, 1, "anon"), "maps_file": (1, 1, "file"),
    "populates_file": (1, 1, "file"), "copies_file": (1, 1, "anon"), "shares": (1, 1, "file"),
    "sets_aside": (1, 1, "anon"), "has_child_exit": (1, 0, "anon"),
    "writes_again": (0, 0, "anon"), "has_child_copy": (1, 1, "anon"),
}


def program():
    return workloads.build("resident.c", "-O2", "-g", "-pthread", "-fno-optimize-sibling-calls")


def total(profile, column, keep=lambda sample: True):
    return sum(sample.values[column] for sample in profile.samples if keep(sample))


def assert_case(profile, name, touched, held, page):
    """Thinning scales stacks within one name of a thread, so cases cannot stand for each other."""
    def keep(sample):
        return (sample.labels["comm"] == name[:15] and sample.labels["page"] == page
                and (name in sample.names or sample.names == ["[thinned]"]))

    found = [total(profile, column, keep) for column in (TOUCHED, HELD)]
    assert found == pytest.approx([touched * SIZE, held * SIZE], abs=ROUNDING), (name, found)


def assert_leak_is_found(profile, resident_bytes, keeps="keeps", frees="frees"):
    held = total(profile, HELD)
    assert total(profile, HELD, through(keeps)) == pytest.approx(20 * MB, rel=0.15)
    assert total(profile, HELD, through(frees)) < 0.05 * held
    assert total(profile, TOUCHED, through(frees)) == pytest.approx(400 * MB, rel=0.15)
    assert held == pytest.approx(resident_bytes, rel=0.1)
