"""--off-cpu and --wall, against times that the workload measures itself."""

import re
import shutil
import statistics
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from support import workloads
from support.pprof import Profile
from support.recording import (FRAME_POINTERS, inside, is_truncated, new_cgroup, record, running,
                               through, wait_for)
from support.tool import BINARY, BUILD, stacktally


def waits():
    return workloads.build("waits.c", *FRAME_POINTERS, "-pthread", compiler="clang")


def measured(profile):
    """Nanoseconds by name, from the workload's output."""
    times = Counter()
    for name, seconds in map(str.split, profile.run.stdout.splitlines()):
        times[name] += float(seconds) * 1e9
    return times


def in_state(profile, name, state):
    return profile.weight(lambda sample: name in sample.names and sample.labels["state"] == state)


def all_asleep(pid):
    return all(") S " in path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/stat"))


def test_sleeps_a_mutex_and_a_pipe_are_charged_to_their_stacks(tmp_path):
    profile = record(tmp_path, "--off-cpu", "--", waits(), "known")
    assert profile.types == [("samples", "count"), ("off_cpu", "nanoseconds")]
    times = measured(profile)
    for name, in_kernel in (("long_sleep", "nanosleep"), ("short_sleeps", "nanosleep"),
                            ("contended_mutex", "futex"), ("blocked_pipe", "pipe_read")):
        assert profile.weight(through(name)) == pytest.approx(times[name], rel=0.05)
        longest = max(filter(through(name), profile.samples), key=lambda sample: sample.weight)
        assert longest.labels["state"] == "sleeping" and not is_truncated(longest)
        assert re.search(f"{in_kernel}.*;__schedule$", ";".join(longest.names))


def test_wall_time_adds_up_to_each_threads_life(tmp_path):
    profile = record(tmp_path, "--wall", "-F", 3999, "--", waits(), "lives")
    assert profile.types[1] == ("wall", "nanoseconds")
    lives = measured(profile)
    assert len(lives) == 6
    for tid in filter(str.isdigit, lives):
        counted = profile.weight(lambda sample: sample.labels["tid"] == int(tid))
        assert 0.98 * lives[tid] < counted < 1.02 * lives[f"outer_{tid}"]
    running_samples = profile.count(lambda s: "live" in s.names and s.labels["state"] == "running")
    assert running_samples * profile.period == pytest.approx(1.8e9, rel=0.05)


def test_sleeping_disk_and_waiting_for_a_cpu_are_told_apart(tmp_path):
    # The build folder is on a disk, which a temporary one need not be.
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        profile = record(tmp_path, "--off-cpu", "--", "taskset", "-c", 0, waits(), "states",
                         Path(folder) / "synced")
    times = measured(profile)
    assert in_state(profile, "crowded", "runnable") == pytest.approx(times["crowded"], rel=0.05)
    assert in_state(profile, "long_sleep", "sleeping") == pytest.approx(0.7e9, rel=0.05)
    assert in_state(profile, "synced_writes", "disk") > 0 == in_state(profile, "long_sleep", "disk")
    rows = stacktally("report", "--stdio", "-s", "state", "-g", "none", profile.path).stdout
    assert all(state in rows for state in ("runnable", "sleeping"))


@pytest.mark.parametrize("mode, idle_threads", [("--off-cpu", 300), ("--wall", 0)])
def test_a_deadlock_attached_to_afterwards_shows_where_it_waits(tmp_path, mode, idle_threads):
    with running(waits(), "deadlock", idle_threads) as process:
        process.stdout.readline()
        wait_for(lambda: all_asleep(process.pid))
        profile = record(tmp_path, mode, "-p", process.pid, "-d", 1.5)
    assert len(profile.samples) == idle_threads + 3 and not profile.count(is_truncated)
    for sample in profile.samples:
        assert sample.weight == pytest.approx(profile.duration_ns, rel=0.02)
    for name in ("holds_first", "holds_second"):
        [stack] = [";".join(sample.names) for sample in profile.samples if name in sample.names]
        assert re.search(f"{name};.*pthread_mutex_lock.*futex", stack)


def test_a_wait_that_ends_before_its_thread_is_listed_is_counted(tmp_path):
    """So is one whose end the kernel does not show, which some do to a few of these 20,000."""
    with running(waits(), "nappers", 2000) as process:
        process.stdout.readline()
        profile = record(tmp_path, "--off-cpu", "-p", process.pid, "-d", 1)
    by_thread = Counter()
    for sample in profile.samples:
        by_thread[sample.labels["tid"]] += sample.weight
    assert len(by_thread) == 2001 and profile.counted("truncated.woke_early") > 0
    usual = statistics.median(by_thread.values())
    assert sum(weight < usual - 5e6 for weight in by_thread.values()) < 8
    assert profile.counted("truncated_ns.") == profile.weight(is_truncated)


def test_a_wait_keeps_its_names_after_its_files_were_let_go(tmp_path):
    """With so few descriptors, the programs that follow crowd the sleeper's files out."""
    for number in range(60):
        shutil.copy("/bin/true", tmp_path / f"true{number}")
    script = (f"read go; {waits()} deadlock & sleep 0.3;"
              f"for one in {tmp_path}/true*; do $one; sleep 0.02; done; sleep 1; kill $!")
    windows = tmp_path / "windows"
    with new_cgroup() as cgroup, running(*inside(cgroup), "sh", "-c", script) as shell:
        with running("prlimit", "--nofile=100:100", BINARY, "agent", "--off-cpu",
                     "--cgroup", cgroup, "--dir", windows, "--window", 1) as agent:
            wait_for(lambda: list(windows.glob("*.pb.gz")))
            shell.communicate("\n")
            agent.terminate()
            assert agent.wait() == 0
    stacks = [sample.names for path in windows.glob("*.pb.gz") for sample in Profile(path).samples
              if sample.labels["comm"] == "waits" and sample.weight > 0.5e9]
    assert len(stacks) >= 6
    assert all({"main", "holds_first", "holds_second"} & set(names) for names in stacks)


def test_a_recorder_in_a_time_namespace_times_waits_right(tmp_path):
    with running(waits(), "deadlock") as process:
        process.stdout.readline()
        wait_for(lambda: all_asleep(process.pid))
        profile = record(tmp_path, "--off-cpu", "-p", process.pid, "-d", 1,
                         prefix=("unshare", "--time", "--monotonic", "1000", "--fork"))
    assert profile.weight() == pytest.approx(3 * profile.duration_ns, rel=0.05)


def test_a_cgroups_threads_that_already_wait_are_found(tmp_path):
    with new_cgroup() as cgroup, running(*inside(cgroup), waits(), "deadlock") as process:
        process.stdout.readline()
        wait_for(lambda: all_asleep(process.pid))
        profile = record(tmp_path, "--off-cpu", "--call-graph", "fp", "--cgroup", cgroup, "-d", 0.3)
    assert [sample.labels["pid"] for sample in profile.samples] == [process.pid] * 3


def test_a_new_thread_is_not_taken_for_one_out_of_scope_that_had_its_address(tmp_path):
    """On one CPU, the kernel gives the memory of a task that has ended to the next."""
    shell = ("taskset", "-c", 0, "sh", "-c")
    with running(*shell, "while sleep 0.002; do :; done"):
        profile = record(tmp_path, "--off-cpu", "--no-dwarf", "--", *shell,
                         "for i in $(seq 40); do sleep 0.01; done")
    sleepers = {sample.labels["pid"] for sample in profile.samples
                if (sample.labels.get("comm"), sample.labels["state"]) == ("sleep", "sleeping")}
    assert len(sleepers) >= 38


def test_a_thread_still_blocked_at_the_end_is_counted(tmp_path):
    profile = record(tmp_path, "--off-cpu", "-d", 2, "--", "sleep", 100)
    assert profile.weight() == pytest.approx(profile.duration_ns, rel=0.05)
    assert profile.share(through("clock_nanosleep")) > 0.8


def test_min_block_totals_what_it_leaves_out(tmp_path):
    profile = record(tmp_path, "--off-cpu", "--min-block", "500ms", "--", waits(), "mixed")
    times = measured(profile)
    assert profile.weight(through("tiny_sleeps")) == 0
    assert profile.weight() == pytest.approx(times["long_sleep"], rel=0.05)
    assert profile.counted("short_waits") >= 1000
    assert profile.counted("short_wait_ns") > 0.9 * times["tiny_sleeps"]
    assert f"left out {profile.counted('short_waits')} waits" in profile.run.stderr
    assert re.search(r"Left out +\d+ waits", stacktally("info", profile.path).stdout)


def test_views_show_time(tmp_path):
    profile = record(tmp_path, "--off-cpu", "--", "sleep", 0.3)
    folded = stacktally("export", profile.path).stdout.splitlines()
    assert sum(int(line.split()[-1]) for line in folded) == pytest.approx(
        profile.weight() / 1000, abs=len(folded))
    assert re.search(r"'off_cpu': [\d.]+ m?s", stacktally("report", "--stdio", profile.path).stdout)
