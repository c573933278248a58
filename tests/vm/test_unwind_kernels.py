"""The walker on each supported kernel. The host's tests cover what does not depend on that.

Stacks must be whole from a program's first sample. That depends on how long its table takes, so
the guest's clock counts instructions.
"""

import pytest

from support.call_trees import build_tree
from support.pprof import Profile
from support.unwinding import (SPIN_STACKS, TRUNCATED, assert_go_leaves, assert_known_paths,
                               assert_whole, build_places, spin_stacks)
from support.workloads import build

TREES = ["gcc-O2", "clang-O0", "musl-static"]


@pytest.fixture(scope="session")
def profile(icount_guest):
    """One recording a kernel, since loading the walker is slow under emulation."""
    programs = [f"{build_tree(name)[1]} 300" for name in TREES]
    programs.append(f"{build_places()} 200 kernel vdso 3000_calls {' '.join(SPIN_STACKS)}")
    programs.append(f"{build('stacks.go', '-ldflags=-s -w')} 1000 2000000")
    output = icount_guest.new_folder() / "profile.pb.gz"
    icount_guest.stacktally("record", "-F", 199, "-o", output, "--", "sh", "-ec",
                            ";".join(programs))
    return Profile(output)


def test_generated_programs_have_their_known_call_paths(profile):
    for name in TREES:
        assert_known_paths(profile, build_tree(name)[0], name, at_least=10)


def test_hard_places_have_their_known_stacks_and_only_the_deepest_is_cut(profile):
    too_deep = TRUNCATED + " recurse" * 1023 + " spin"
    assert spin_stacks(profile).keys() == {*SPIN_STACKS.values(), too_deep}


def test_stripped_go_has_its_known_stacks(profile):
    assert_go_leaves(profile, at_least=5)
    assert_whole(profile, 0.97, at_least=100, comm="stacks")


def test_only_depth_cuts_stacks_in_the_kernel_and_in_copies(profile):
    cut = profile.counted("truncated.") - profile.counted("truncated.too_deep")
    assert cut <= 0.005 * profile.count(), profile.facts
    assert profile.counted("walked.kernel") > 200 and profile.counted("walked.copy") > 0
