"""Stacks are right, not only long: in generated programs, and wherever unwinding is hard."""

import random
import subprocess

import pytest

from support.call_trees import BUILDS, NO_CFI, build_tree
from support.pprof import Profile
from support.tool import stacktally
from support.unwinding import (SPIN_STACKS, TRUNCATED, assert_known_paths, assert_whole,
                               build_places, outline, physical_names, spin_stacks, total,
                               with_user_stack)
from support.workloads import build

MAX_FRAMES = 1024


@pytest.fixture
def record(tmp_path):
    def run(*command, flags=("-F", 1999), **options):
        output = tmp_path / "profile.pb.gz"
        stacktally("record", *flags, "-o", output, "--", *command, **options)
        return Profile(output)
    return run


@pytest.mark.parametrize("name", BUILDS)
def test_generated_programs_have_their_known_call_paths(record, name):
    tree, program = build_tree(name)
    assert_known_paths(record(program, 200), tree, name, at_least=150)


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", []), ("clang", ["-static"]), ("musl-gcc", []), ("musl-gcc", ["-static"])])
def test_hard_places_have_their_known_stacks(record, compiler, flags):
    profile = record(build_places(compiler, *flags), 100, *SPIN_STACKS)
    stacks = spin_stacks(profile)
    assert stacks.keys() == set(SPIN_STACKS.values())
    assert min(stacks.values()) > 20


def assert_called_from(profile, is_inside, caller):
    inside = [sample for sample in with_user_stack(profile) if is_inside(sample)]
    right = [sample for sample in inside if outline(sample) == f"main {caller} *"]
    assert total(right) > 30 and total(right) > 0.9 * total(inside)
    assert_whole(profile, 0.995, at_least=200)


def test_samples_in_the_kernel_have_their_user_stacks(record):
    profile = record(build_places(), 300, "kernel")
    assert_called_from(profile, lambda sample: sample.names != sample.user_names
                       and sample.user_names[-1] == "syscall", "in_kernel")


def test_samples_in_the_vdso_have_their_callers(record):
    profile = record(build_places(), 300, "vdso")
    assert_called_from(profile, lambda sample: sample.frames[-1].mapping == "[vdso]", "in_vdso")


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_samples_in_the_plt_have_their_callers(record, linker):
    profile = record(build_places("gcc", f"-fuse-ld={linker}"), 300, "plt_fault")
    assert_called_from(profile, lambda sample: sample.user_names[-1].endswith("@plt"),
                       "in_plt_fault")


def test_samples_in_the_resolver_have_their_callers(record):
    profile = record("env", "LD_BIND_NOT=1", build_places("gcc", "-Wl,-z,lazy"), 300, "plt")
    assert_called_from(profile, lambda sample: "ld-linux" in sample.frames[-1].mapping, "in_plt")


def test_new_threads_and_processes_are_whole_from_their_first_instruction(record):
    assert_whole(record(build_places(), 400, "thread", "vfork"), 0.995, at_least=1000)


def test_the_loaders_start_up_is_whole(record):
    profile = record("sh", "-c", "for i in $(seq 150); do sqlite3 -version; done")
    in_loader = [sample for sample in with_user_stack(profile)
                 if "ld-linux" in sample.frames[0].mapping]
    assert total(in_loader) > 50
    assert_whole(profile, 0.99, at_least=200)


def test_past_the_limit_the_innermost_frames_are_kept(record):
    profile = record(build_places(), 200, "3000_calls")
    spinning = [sample for sample in with_user_stack(profile) if sample.user_names[-1] == "spin"]
    assert total(spinning) > 50
    for sample in spinning:
        assert physical_names(sample) == [TRUNCATED, *["recurse"] * (MAX_FRAMES - 1), "spin"]
    assert profile.counted("truncated.") >= total(spinning)


def build_plugin(name, frame_bytes, *flags):
    return build("places_plugin.c", "-O2", "-fno-optimize-sibling-calls", "-shared", "-fPIC",
                 f"-DNAME={name}", f"-DFRAME_BYTES={frame_bytes}", *flags)


def test_libraries_that_take_turns_at_one_address_keep_their_own_rules(record):
    plugins = [build_plugin("in_small", 8), build_plugin("in_large", 100)]
    program = build_places("gcc", "-DPLUGINS=" + ",".join(f'"{path}"' for path in plugins))
    stacks = spin_stacks(record(program, 500, "plugins"))
    assert stacks.keys() == {f"main in_plugins * {name} spin" for name in ("in_small", "in_large")}
    assert min(stacks.values()) > 50


@pytest.mark.parametrize("damage", ["absent", "zeros", "noise"])
def test_a_file_with_bad_unwind_data_costs_no_other_frames(record, tmp_path, damage):
    plugin = build_plugin("in_damaged", 200, *(NO_CFI if damage == "absent" else ()))
    section, damaged = tmp_path / "section", tmp_path / "damaged.so"
    subprocess.run(["objcopy", f"--dump-section=.eh_frame={section}", plugin, damaged], check=True)
    size = section.stat().st_size
    section.write_bytes(random.Random(1).randbytes(size) if damage == "noise" else bytes(size))
    subprocess.run(["objcopy", f"--update-section=.eh_frame={section}", damaged], check=True)
    program = build_places("gcc", '-DPLUGINS="./damaged.so"')
    stacks = spin_stacks(record(program, 200, "plugins", "alloca", cwd=tmp_path))
    assert stacks.keys() == {"main in_plugins * in_damaged spin", SPIN_STACKS["alloca"]}


def test_once_the_tables_are_in_no_stack_is_copied(record):
    profile = record(build_places(), 2000, "alloca")
    assert profile.counted("walked.kernel") > 2 * profile.counted("walked.copy") > 0


@pytest.mark.parametrize("flags", [["-g"], ["--call-graph", "dwarf,8192"]])
def test_perfs_spellings_unwind_too(record, flags):
    stacks = spin_stacks(record(build_places(), 100, "callback", flags=flags))
    assert stacks.keys() == {SPIN_STACKS["callback"]}


def test_frame_pointers_alone_load_no_tables(record):
    program = build_places("gcc", "-O0", "-fno-omit-frame-pointer")
    profile = record(program, 200, "alloca", flags=["--call-graph", "fp"])
    (stack, count), = spin_stacks(profile).most_common(1)
    assert stack.endswith(SPIN_STACKS["alloca"]) and count > 100
    assert profile.counted("walked.copy") == 0
