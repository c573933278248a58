"""--wakers, on programs whose waits have known causes."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from support import agents, javas, pythons, workloads
from support.recorded_times import TimedProfile
from support.recording import (FIRST_IN_LINE, FRAME_POINTERS, finish, inside, new_cgroup, record,
                               recording, running, wait_for)
from support.reports import shares
from support.summaries import screen
from support.summary_programs import AS_NOBODY, POSTGRES
from support.tool import stacktally
from support.wakers import assert_75_to_25, asleep_in, percent, program, waiter, waker

WAKERS = ("--off-cpu", "--wakers")
ROUNDS = 80


def full(*values):
    return pytest.param(*values, marks=pytest.mark.full)


def on_lock(name):
    return lambda sample: sample.labels.get("lock") == name


def printed(profile):
    return {name: float(value) for name, value in map(str.split, profile.run.stdout.splitlines())}


@pytest.mark.parametrize("mode", ["--off-cpu", full("--wall")])
def test_a_mutex_splits_its_waiters_time_by_who_held_it(tmp_path, mode):
    profile = record(tmp_path, mode, "--wakers", "--", program(), "mutex", ROUNDS)
    waits = asleep_in(profile, "want")
    assert_75_to_25(waits)
    assert percent(waits, on_lock("table_lock")) == 100
    assert sum(sample.weight for sample in waits) == pytest.approx(
        (printed(profile)["hold_long"] + printed(profile)["hold_short"]) * 1e9, rel=0.05)

    longest = max(waits, key=lambda sample: sample.weight)
    assert re.fullmatch(r".*;want;.*futex.*;__schedule;\[woken by\];_start;.*;main;hold_long;"
                        r".*futex_wake.*;try_to_wake_up", ";".join(longest.names))
    pid = longest.labels["pid"]
    assert [longest.labels[key] for key in ("waker", "waker_pid", "waker_tid")] == [
        program().name, pid, pid]
    rows = shares(profile.path, "-s", "lock,waker", "--no-children", "--focus", "^want$",
                  "--state", "sleeping", "--percentage", "relative")
    assert rows["table_lock hold_long"][0] == pytest.approx(75, abs=3)
    assert re.search(r"want waited [\d.]+ m?s on table_lock, released by hold_long 7\d%, "
                     r"hold_short 2\d%", screen(profile.path))


@pytest.mark.parametrize("way, lock", [("pipe", None), ("condition", "queue_ready"),
                                       full("tcp", None), full("member", "registry+0x60")])
def test_other_waits_split_the_same_way(tmp_path, way, lock):
    waits = asleep_in(record(tmp_path, *WAKERS, "--", program(), way, ROUNDS), "want")
    assert_75_to_25(waits)
    assert percent(waits, on_lock(lock)) > 99


@pytest.mark.full
def test_a_lock_without_a_symbol_is_named_by_its_address_and_process(tmp_path):
    profile = record(tmp_path, *WAKERS, "--", program(), "heap", 10)
    assert {sample.labels["lock"] for sample in asleep_in(profile, "want")} == {
        f"{int(printed(profile)['lock']):#x} in pid {profile.samples[0].labels['pid']}"}


@pytest.mark.parametrize("version", pythons.each([pythons.DEBIAN], ["3.10", "3.12", "3.15"]))
def test_a_thread_that_wants_the_gil_waits_once_however_often_it_times_out(tmp_path, version):
    """A release wakes nobody while the waiter waits for a CPU, so it is first in line for one."""
    profile = record(tmp_path, *WAKERS, "--", *FIRST_IN_LINE, pythons.find(version).program, "-IS",
                     workloads.SOURCES / "wakers.py", "calls", ROUNDS)
    waits = list(filter(on_lock("GIL"), asleep_in(profile, "want")))
    assert_75_to_25(waits)
    # The longer hold lasts through seven timeouts.
    assert sum(sample.count for sample in waits if "hold_long" in waker(sample)) < ROUNDS
    events = TimedProfile(profile.path).events_of(
        lambda sample: on_lock("GIL")(sample) and "hold_long" in waker(sample))
    assert sum(event.end - event.start > 0.02 for event in events) > ROUNDS / 4
    assert re.search(r"want waited .* on GIL, released by hold_long", screen(profile.path))


@pytest.mark.full
@pytest.mark.parametrize("way", ["bytecode", "apart"])
def test_a_gil_that_is_handed_over_at_a_timeout_has_its_holder(tmp_path, way):
    profile = record(tmp_path, *WAKERS, "--", *FIRST_IN_LINE, "/usr/bin/python3", "-IS",
                     workloads.SOURCES / "wakers.py", way, 3 * ROUNDS)
    waits = list(filter(on_lock("GIL"), asleep_in(profile, "want")))
    times = printed(profile)
    assert percent(waits, lambda sample: waker(sample) == ["[timer]"]) < 3
    assert percent(waits, lambda sample: "hold_long" in waker(sample)) == pytest.approx(
        100 * times["hold_long"] / sum(times.values()), abs=5)


def test_a_librarys_lock_in_python_is_not_handed_over_as_the_gil_is(tmp_path):
    library = workloads.build("timed_condition.c", "-O2", "-shared", "-fPIC")
    script = ("import ctypes, sys, threading; library = ctypes.CDLL(sys.argv[1]); "
              "threading.Thread(target=library.contend, args=[30]).start(); library.tick(30)")
    profile = record(tmp_path, *WAKERS, "--", "/usr/bin/python3", "-ISc", script, library)
    waits = asleep_in(profile, "time_out")
    assert percent(waits, lambda sample: waker(sample) == ["[timer]"]) > 90


@pytest.mark.parametrize("version", [javas.USUAL, full(javas.NEWEST)])
def test_a_java_monitor_splits_by_the_method_that_held_it(tmp_path, version):
    path = tmp_path / "out.pb.gz"
    with running(*javas.java(version, "JavaWakers", ROUNDS)) as java:
        java.stdout.readline()
        with recording(path, *WAKERS, "-p", java.pid) as recorder:
            java.communicate("\n")
            profile = finish(recorder, path)
    waits = asleep_in(profile, "JavaWakers.want")
    # The JVM leaves no anchor at an unlock, so its methods take libjvm's unwind table.
    named = [sample for sample in waits if "[unknown]" not in waker(sample)]
    assert percent(waits, lambda sample: sample in named) > 75
    assert_75_to_25(named, "JavaWakers.holdLong", "JavaWakers.holdShort")


@pytest.mark.full
def test_a_row_lock_in_postgresql_splits_by_the_process_that_held_it(tmp_path):
    path = tmp_path / "out.pb.gz"
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        shutil.chown(folder, "nobody")
        place = {"cwd": folder, "env": {
            "PATH": f"{POSTGRES}:{os.environ['PATH']}", "PGDATA": f"{folder}/data",
            "PGHOST": folder, "PGDATABASE": "postgres"}}

        def ask(session, text):
            print(text, file=session.stdin, flush=True)
            return session.stdout.readline().strip()

        subprocess.run([*AS_NOBODY, "initdb", "--no-sync", "--auth=trust"], check=True,
                       stdout=subprocess.DEVNULL, **place)
        recorder = stack.enter_context(recording(
            path, *WAKERS, "--", *AS_NOBODY, "postgres", "-k", folder, "-c", "listen_addresses=",
            "-c", "fsync=off", **place))
        try:
            wait_for(lambda: not subprocess.run([*AS_NOBODY, "psql", "-c", "create table t as "
                                                 "select 1 n"], capture_output=True,
                                                **place).returncode)
            sessions = [stack.enter_context(running(*AS_NOBODY, "psql", "-At", **place))
                        for _ in range(3)]
            slow, quick, blocked = [int(ask(each, "select pg_backend_pid();")) for each in sessions]
            held = [0, 0]
            for turn in range(1, 11):
                for number, seconds in enumerate((0.15, 0.05)):
                    holder = sessions[number]
                    assert (ask(holder, "begin;"), ask(holder, "update t set n = 2;")) == (
                        "BEGIN", "UPDATE 1")
                    print("update t set n = 3;", file=sessions[2].stdin, flush=True)
                    start = time.monotonic()
                    wait_for(lambda: ask(holder, f"select pg_blocking_pids({blocked});") != "{}")
                    time.sleep(max(0.01, turn * seconds - held[number] - time.monotonic() + start))
                    assert ask(holder, "commit;") == "COMMIT"
                    held[number] += time.monotonic() - start
                    assert sessions[2].stdout.readline() == "UPDATE 1\n"
            for session in sessions:
                session.communicate("")
        finally:
            profile = finish(recorder, path)
    waits = asleep_in(profile, "XactLockTableWait")
    assert {sample.labels["pid"] for sample in waits} == {blocked}
    for pid, share in ((slow, 75), (quick, 25)):
        assert percent(waits, lambda sample: sample.labels.get("waker_pid") == pid and
                       "LockReleaseAll" in waker(sample)) == pytest.approx(share, abs=3)


def test_timers_are_named_and_timeouts_in_two_places_stay_apart(tmp_path):
    profile = record(tmp_path, *WAKERS, "--", program(), "timers", 20, 10000)
    # A kernel may hide a wakeup now and then: see docs/limits.md.
    waits = list(filter(waker, asleep_in(profile, "use_timers")))
    assert percent(asleep_in(profile, "use_timers"), waker) > 80
    assert {(waker(sample)[0], sample.labels["waker"], sample.labels.get("waker_pid"))
            for sample in waits} == {("[timer]", "[timer]", None)}
    assert not any("main" in waker(sample) for sample in waits)
    for name, seconds in (("pause_long", 0.6), ("pause_short", 0.2)):
        assert sum(sample.weight for sample in asleep_in(profile, name)) == pytest.approx(
            seconds * 1e9, rel=0.1)


def test_a_waker_outside_the_scope_gives_only_its_command(tmp_path):
    """The wait began before the recording, and goes on through several drains."""
    path, name = tmp_path / "out.pb.gz", Path("/proc/self/comm").read_text().strip()
    with running("cat") as cat:
        wait_for(lambda: "pipe" in Path(f"/proc/{cat.pid}/wchan").read_text())
        with recording(path, *WAKERS, "-p", cat.pid) as recorder:
            time.sleep(1.2)
            assert cat.communicate("\n")[0] == "\n"
            profile = finish(recorder, path)
    longest = max(profile.samples, key=lambda sample: sample.weight)
    assert longest.weight > 1.2e9 and waiter(longest)[-1] == "__schedule"
    assert waker(longest) == [longest.labels["waker"]] == [name]
    assert not {"waker_pid", "waker_tid"} & longest.labels.keys()
    assert not any("pipe_write" in text or "python3." in text for text in profile.strings)


@pytest.mark.full
def test_waits_below_the_minimum_have_a_lock_and_no_waker(tmp_path):
    profile = record(tmp_path, "--off-cpu", "--wakers=40ms", "--", program(), "mutex", 20, 20000)
    waits = asleep_in(profile, "want")
    assert percent(waits, on_lock("table_lock")) == 100
    assert percent(waits, lambda sample: not waker(sample)) == pytest.approx(25, abs=5)
    assert not any(waker(sample) and sample.weight < 40e6 * sample.count for sample in waits)


@pytest.mark.full
def test_a_deadlock_shows_its_locks(tmp_path):
    with running(workloads.build("waits.c", "-O2", "-pthread"), "deadlock") as process:
        process.stdout.readline()
        wait_for(lambda: all(") S " in stat.read_text()
                             for stat in Path(f"/proc/{process.pid}/task").glob("*/stat")))
        profile = record(tmp_path, *WAKERS, "-p", process.pid, "-d", 0.3)
    assert [sample.labels["lock"] for name in ("holds_first", "holds_second")
            for sample in asleep_in(profile, name)] == ["locks+0x28", "locks+0x0"]
    assert re.search("holds_first waited .* on locks.0x28, with no waker", screen(profile.path))


@pytest.mark.full
def test_generated_code_is_named_by_each_of_the_two_processes(tmp_path):
    profile = record(tmp_path, *WAKERS, "--", workloads.build("wakers_jit.c", *FRAME_POINTERS))
    for path in profile.run.stdout.split():
        Path(path).unlink()
    assert percent(asleep_in(profile, "jit_take"), lambda sample: "jit_give" in waker(sample)) > 90


@pytest.mark.full
def test_a_window_names_a_bounded_number_of_locks(tmp_path):
    profile = record(tmp_path, *WAKERS, "--max-overhead", 50, "--", program(), "many", 6000, 100)
    locks = {sample.labels.get("lock") for sample in profile.samples} - {None}
    assert len(locks) == 4096 + 1 and "[other locks]" in locks


@pytest.mark.full
def test_the_agent_keeps_wakers_and_its_windows_add_up(tmp_path):
    with new_cgroup() as cgroup, agents.agent(tmp_path / "windows", *WAKERS, "--cgroup", cgroup,
                                              window="500ms") as agent:
        run = subprocess.run([*map(str, inside(cgroup)), program(), "mutex", "240"], check=True,
                             capture_output=True, text=True)
        agent.stop()
    windows = agents.profiles(tmp_path / "windows")
    waits = [sample for window in windows for sample in asleep_in(window, "want")]
    assert len(windows) > 3
    assert_75_to_25(waits)
    assert sum(sample.weight for sample in waits) == pytest.approx(
        1e9 * sum(map(float, run.stdout.split()[1:4:2])), rel=0.05)
    assert "table_lock" in stacktally("report", "-s", "lock", tmp_path / "windows").stdout


@pytest.mark.full
def test_wakers_beyond_the_budget_are_thinned_and_their_time_stays(tmp_path):
    copies = f"for i in 1 2 3 4; do {program()} mutex 400 1100 & done; wait"
    profile = record(tmp_path, *WAKERS, "--max-overhead", 0.5, "--", "sh", "-c", copies)
    woken = list(filter(waker, profile.samples))
    assert percent(woken, lambda sample: "[thinned]" in waker(sample)) > 0
    # Each CPU's share, and the bursts of its three buckets.
    assert profile.counted("overhead_ns") < os.cpu_count() * (0.005 * profile.duration_ns + 6e6)
