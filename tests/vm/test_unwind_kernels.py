"""The walker on each supported kernel. The host's tests cover what does not depend on that.

Under emulation a table takes seconds, in which copies run out. So these tests are of whole stacks
being right, and of nothing else cutting them.
"""

import copy

import pytest

from support.call_trees import build_tree
from support.pprof import Profile
from support.unwinding import (SPIN_STACKS, TRUNCATED, assert_go_leaves, assert_known_paths,
                               build_places, spin_stacks)
from support.workloads import build

TREES = ["gcc-O2", "clang-O0", "musl-static"]


@pytest.fixture(scope="session")
def profile(guest):
    """One recording a kernel, since loading the walker is slow too."""
    programs = [f"{build_tree(name)[1]} 300" for name in TREES]
    programs.append(f"{build_places()} 200 kernel vdso 3000_calls {' '.join(SPIN_STACKS)}")
    # Emulated CPUs take turns, so with two, Go would spend its time spinning on locks.
    programs.append(f"GOMAXPROCS=1 {build('stacks.go', '-ldflags=-s -w')} 3000")
    output = guest.new_folder() / "profile.pb.gz"
    guest.stacktally("record", "-F", 199, "-o", output, "--", "sh", "-ec", ";".join(programs))
    return Profile(output)


@pytest.fixture
def whole(profile):
    kept = copy.copy(profile)
    kept.samples = [sample for sample in profile.samples if sample.names[0] != TRUNCATED]
    return kept


def test_generated_programs_have_their_known_call_paths(whole):
    for name in TREES:
        assert_known_paths(whole, build_tree(name)[0], name, at_least=10)


def test_hard_places_have_their_known_stacks(whole):
    assert spin_stacks(whole).keys() == set(SPIN_STACKS.values())


def test_stripped_go_has_its_known_stacks(whole):
    assert_go_leaves(whole, at_least=5)


def test_past_the_limit_the_innermost_frames_are_kept(profile):
    assert TRUNCATED + " recurse" * 1023 + " spin" in spin_stacks(profile)


def test_only_depth_and_missing_tables_cut_stacks(profile):
    expected = profile.counted("truncated.too_deep") + profile.counted("truncated.copy_")
    assert profile.counted("truncated.") - expected <= 0.005 * profile.count(), profile.facts
    assert profile.counted("walked.kernel") > 200 and profile.counted("walked.copy") > 0
