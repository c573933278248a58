"""Whole stacks on arm64, in programs whose call paths are known."""

import pytest

from support import guest_arm64
from support.call_trees import NO_CFI, CallTree
from support.unwinding import (SPIN_STACKS, assert_known_paths, assert_whole, physical_names,
                               spin_stacks, total, with_user_stack)

SIGNED = "-mbranch-protection=standard"
GCC = (guest_arm64.COMPILERS[".c"], f"--sysroot={guest_arm64.SYSROOT}")
CLANG = ("clang", "--target=aarch64-linux-gnu", GCC[1], "-fuse-ld=lld")
TREES = {
    "signed": (*GCC, "-O2", SIGNED, "-fomit-frame-pointer"),
    "no-cfi": (*GCC, "-O2", SIGNED, *NO_CFI),
}
FURTHER_TREES = {
    "gcc-O0": (*GCC, "-O0"),
    "gcc-O2": (*GCC, "-O2", "-fstack-clash-protection"),
    "signed-leaves": (*GCC, "-Os", "-mbranch-protection=pac-ret+leaf+b-key"),
    "static": (*GCC, "-O2", "-static"),
    "debug-frame": (*GCC, "-O2", "-g", *NO_CFI),
    "bare-no-cfi": (*GCC, "-O2", "-fomit-frame-pointer", "-mno-omit-leaf-frame-pointer", *NO_CFI),
    "clang-no-cfi": (*CLANG, "-O2", *NO_CFI),
    "clang": (*CLANG, "-O2", SIGNED),
}


def build_tree(name):
    builds = TREES | FURTHER_TREES
    tree = CallTree(seed=list(builds).index(name))
    return tree, tree.build(name, *builds[name])


@pytest.fixture(scope="session")
def profile(every_arm64_guest):
    """One recording a machine, since loading the walker is slow under emulation."""
    places = guest_arm64.build("places.c", "-O2", "-fno-optimize-sibling-calls", SIGNED)
    programs = [f"{build_tree(name)[1]} 100" for name in TREES]
    programs.append(f"{places} 30 vdso {' '.join(SPIN_STACKS)}; LD_BIND_NOT=1 {places} 30 plt")
    return every_arm64_guest.record("-e", "cpu-clock:u", "--no-dwarf", script=";".join(programs))


def test_generated_programs_have_their_known_call_paths(profile):
    for name in TREES:
        assert_known_paths(profile, build_tree(name)[0], name, at_least=20)
    assert_whole(profile, 0.995, at_least=200)
    assert profile.counted("walked.kernel") > 0 and profile.counted("walked.copy") > 0


def test_hard_places_have_their_known_stacks(profile):
    assert spin_stacks(profile).keys() == set(SPIN_STACKS.values())


def test_the_vdso_has_its_callers(profile):
    samples = [sample for sample in with_user_stack(profile, "places")
               if sample.frames[-1].mapping == "[vdso]" and "in_vdso" in sample.names]
    assert total(samples) >= 5
    for sample in samples:
        assert physical_names(sample)[-4:-1] == ["main", "in_vdso", "clock_gettime"], sample.names


def test_lazy_binding_has_its_callers(profile):
    samples = [sample for sample in with_user_stack(profile, "places")
               if "in_plt" in sample.names and "ld-linux" in sample.frames[-1].mapping]
    assert total(samples) >= 5
    assert {tuple(physical_names(sample)[3:5]) for sample in samples} == {("main", "in_plt")}


@pytest.mark.full
def test_further_compilers_and_flags_have_their_known_call_paths(arm64_icount_guest):
    script = ";".join(f"{build_tree(name)[1]} 150" for name in FURTHER_TREES)
    profile = arm64_icount_guest.record("-e", "cpu-clock:u", "--no-dwarf", script=script)
    for name in FURTHER_TREES:
        assert_known_paths(profile, build_tree(name)[0], name, at_least=20)
    assert_whole(profile, 0.995, at_least=500)
