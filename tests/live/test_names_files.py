"""A frame gets the name from the file that ran, whatever has become of its path."""

import os
import shutil
import sys

import pytest

from support.agents import agent, profiles
from support.naming import (build_id_path, function, marked_line, move, record, share_in,
                            split_debug_info)
from support.pprof import Profile
from support.recording import inside, new_cgroup, running, through
from support.tool import stacktally
from support.workloads import build

FLAGS = ["-O2", "-g", "-Wl,--build-id"]


def variant(name, *flags):
    return build("names.c", *FLAGS, f"-DSPIN={name}", *flags)


def in_burn(sample):
    return "burn" in sample.names


def check_named(profile, name="spin", among=in_burn):
    assert profile.count(among) > 100
    assert share_in(profile, name, among) > 0.9


@pytest.fixture
def folder(tmp_path):
    """Holds two programs, `program` and `other`, that differ only in one function's name."""
    shutil.copy(variant("spin"), tmp_path / "program")
    shutil.copy(variant("impostor"), tmp_path / "other")
    return tmp_path


@pytest.mark.parametrize("flags", ["-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld", "-fuse-ld=mold",
                                   "-no-pie", "-no-pie -fuse-ld=lld", "-static", "-static-pie"])
def test_each_way_of_linking_gives_the_same_stack(flags, tmp_path):
    profile = record(tmp_path, "--", variant("spin", *flags.split()), 200)
    check_named(profile)
    inlined = {tuple((frame.name, frame.line, frame.inlined) for frame in sample.frames[-3:])
               for sample in profile.samples if sample.names[-1] == "inner"}
    assert inlined == {tuple((name, marked_line("names.c", name), name != "spin")
                             for name in ("spin", "outer", "inner"))}
    assert {tuple(sample.names[-5:-3]) for sample in profile.samples
            if sample.names[-1] == "inner"} == {("main", "burn")}


def test_a_program_deleted_before_it_starts(folder):
    check_named(record(folder, "--", "sh", "-c", "exec 7<program; rm program; /proc/self/fd/7 300"))


def test_a_program_in_a_memfd(folder):
    script = ("import os; fd = os.memfd_create('code'); os.write(fd, open('program', 'rb').read());"
              "os.unlink('program'); os.execve(fd, ['program', '300'], {})")
    check_named(record(folder, "--", sys.executable, "-c", script))


def test_a_program_replaced_while_it_runs_and_its_successor(folder):
    profile = record(folder, "--", "sh", "-c",
                     "exec 7<program; /proc/self/fd/7 300 & echo $!; mv other program; wait;"
                     "./program 300")
    first = int(profile.run.stdout)
    check_named(profile, "spin", lambda sample: in_burn(sample) and sample.labels["pid"] == first)
    assert share_in(profile, "impostor", lambda sample: sample.labels["pid"] == first) == 0
    check_named(profile, "impostor",
                lambda sample: in_burn(sample) and sample.labels["pid"] != first)


def test_a_program_overwritten_in_place_never_lends_its_names(folder):
    profile = record(folder, "--", "sh", "-c",
                     "./program 100 & echo $!; wait; cat other >program; ./program 300")
    first = int(profile.run.stdout)
    assert share_in(profile, "impostor", lambda sample: sample.labels["pid"] == first) == 0
    check_named(profile, "impostor",
                lambda sample: in_burn(sample) and sample.labels["pid"] != first)


def test_a_program_that_earlier_windows_have_named_is_checked_again(folder):
    """The worker still maps it, and each window asks for its names anew."""
    windows = folder / "windows"
    with new_cgroup() as cgroup, agent(windows, "--cgroup", cgroup, "-F", 999) as sampler:
        with running(*inside(cgroup), folder / "program", 600_000):
            sampler.wait_for(lambda: sum(profile.count(through("spin")) > 0
                                         for profile in profiles(windows)) >= 3)
        shutil.copyfile(folder / "other", folder / "program")
        sampler.stop()
    assert not any("impostor" in sample.names for profile in profiles(windows)
                   for sample in profile.samples)


def test_a_rewrite_that_keeps_size_and_time_is_another_program(folder):
    for name in ("program", "other"):
        os.truncate(folder / name, 1 << 20)
        os.utime(folder / name, (1, 1))
    profile = record(folder, "--", "sh", "-c",
                     "./program 400 & echo $!; wait; cp -p other program; ./program 300")
    first = int(profile.run.stdout)
    assert share_in(profile, "impostor", lambda sample: sample.labels["pid"] == first) == 0
    check_named(profile, "impostor",
                lambda sample: in_burn(sample) and sample.labels["pid"] != first)


def test_another_file_at_the_same_path_in_a_mount_namespace(folder):
    profile = record(folder, "--", "unshare", "--mount", "sh", "-c",
                     "mount --bind other program && ./program 300")
    check_named(profile, "impostor")
    assert share_in(profile, "spin") == 0


def test_a_program_on_an_overlay_that_is_gone_before_the_end(folder):
    script = """set -e; mkdir layers root; mount -t tmpfs none layers
        mkdir layers/upper layers/work lower; mv program lower
        mount -t overlay none -o lowerdir=lower,upperdir=layers/upper,workdir=layers/work root
        root/program 300"""
    check_named(record(folder, "--", "unshare", "--mount", "--pid", "--fork", "sh", "-c", script))


def test_a_debug_file_is_found_in_the_processs_own_root(tmp_path):
    program = variant("spin", "-static")
    _, debug = split_debug_info(program, tmp_path, link=False)
    move(debug, tmp_path / "kept")
    link = build_id_path(program, tmp_path / "usr/lib/debug")
    link.parent.mkdir(parents=True)
    link.symlink_to("/kept")
    profile = record(tmp_path, "--", "/usr/sbin/chroot", tmp_path, "/bin/names", 300)
    check_named(profile)
    assert share_in(profile, "inner") > 0


def test_a_link_in_the_processs_root_does_not_lead_out_of_it(tmp_path):
    program, root = variant("spin", "-static"), tmp_path / "root"
    root.mkdir()
    _, debug = split_debug_info(program, root, link=False)
    link = build_id_path(program, root / "usr/lib/debug")
    link.parent.mkdir(parents=True)
    link.symlink_to(move(debug, tmp_path / "outside"))
    profile = record(tmp_path, "--", "/usr/sbin/chroot", root, "/bin/names", 300)
    assert share_in(profile, f"names+{function(program, 'spin').start:#x}") > 0.8


def test_two_libraries_that_take_turns_at_one_address(tmp_path):
    libraries = [variant(name, "-shared", "-fPIC") for name in ("first_spin", "other_spin")]
    profile = record(tmp_path, "--", build("names_turns.c", "-O2"), *libraries)
    assert len(set(profile.run.stdout.split())) == 1
    for turn, own, others in [("first_turn", "first_spin", "other_spin"),
                              ("second_turn", "other_spin", "first_spin")]:
        def in_turn(sample, turn=turn):
            return turn in sample.names

        assert profile.count(in_turn) > 0.45 * profile.count()
        assert share_in(profile, own, in_turn) >= 0.97
        assert share_in(profile, others, in_turn) == 0


def test_a_stripped_function_is_one_row_and_symbolize_names_it_elsewhere(tmp_path):
    program = variant("spin", "-fuse-ld=lld")
    stripped, debug = split_debug_info(program, tmp_path)
    before = record(tmp_path, "--", stripped, 400)
    stand_in = f"names+{function(program, 'spin').start:#x}"
    assert share_in(before, stand_in) > 0.9
    assert len({sample.frames[-1].address for sample in before.samples
                if sample.names[-1] == stand_in}) > 1

    stripped.unlink()
    stacktally("symbolize", "profile", "-o", "named", "--debug-dir", debug.parent, cwd=tmp_path)
    after = Profile(tmp_path / "named")
    assert (after.count(), after.weight(), after.facts) == (
        before.count(), before.weight(), before.facts)
    assert share_in(after, "spin") == share_in(before, stand_in)
    assert share_in(after, "inner") > 0


def test_symbolize_says_which_file_has_no_build_id(tmp_path):
    stripped, _ = split_debug_info(variant("spin", "-Wl,--build-id=none"), tmp_path)
    record(tmp_path, "--", stripped, 50)
    log = stacktally("symbolize", "profile", "-o", "named", cwd=tmp_path).stderr
    assert f"in {stripped} stay unnamed: the profile has no build id for it" in log


def test_the_vdso_is_named(tmp_path):
    profile = record(tmp_path, "--", build("names_vdso.c", "-O2"))
    leaves = [(sample.frames[-1].name, sample.count) for sample in profile.samples
              if sample.frames[-1].mapping == "[vdso]"]
    assert sum(count for _, count in leaves) > 100
    assert {name for name, _ in leaves} <= {"[vdso]", "clock_gettime", "__vdso_clock_gettime"}
