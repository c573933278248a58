"""The walker on each supported kernel. The host's tests cover what does not depend on that.

Under emulation a table takes seconds, in which copies run out. So each program first runs until its
table is in, and these tests are of whole stacks being right, and of nothing else cutting them.
"""

import copy

import pytest

from support.call_trees import build_tree
from support.pprof import Profile
from support.tool import BINARY
from support.unwinding import (SPIN_STACKS, TRUNCATED, assert_go_leaves, assert_known_paths,
                               build_places, spin_stacks)
from support.workloads import build

TREES = ["gcc-O2", "clang-O0", "musl-static"]
# Emulated CPUs take turns, so with two, Go would spend its time spinning on locks.
WARM_UP = """
export GOMAXPROCS=1
warm_up() {
    "$@"
    until grep -q "$1: its table is in" /tmp/unwind.log; do sleep 0.5; "$@"; done
}
"""


@pytest.fixture(scope="session")
def profile(guest):
    """One recording a kernel, since loading the walker is slow too."""
    folder = guest.new_folder()
    places, go = build_places(), build("stacks.go", "-ldflags=-s -w")
    # Each with the arguments of a short run and of a full one.
    runs = [(build_tree(name)[1], 20, 300) for name in TREES]
    runs += [(places, "20 alloca", f"200 kernel vdso 3000_calls {' '.join(SPIN_STACKS)}"),
             (go, 20, "1000 20000000")]
    (folder / "script").write_text(WARM_UP + "".join(
        f"warm_up {program} {short}; {program} {full}\n" for program, short, full in runs))
    output = folder / "profile.pb.gz"
    guest.run(f"cd {folder}; {BINARY} record -v -F 199 -o {output} -- sh -e script "
              "2>/tmp/unwind.log", status=0)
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
