"""--memory, against programs that know what they hold and against the kernel's own count."""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from support import workloads
from support.agents import agent, profiles
from support.otlp import Collector
from support.pyroscope import Pyroscope
from support.recording import finish, inside, new_cgroup, record, recording, running, through
from support.resident import (CASES, HELD, MB, ROUNDING, SIZE, TOUCHED, assert_case,
                              assert_leak_is_found, program, total)
from support.terminal import terminal
from support.tool import stacktally

__all__ = ["terminal"]


def resident_bytes(pid):
    return 1024 * int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Rss:")[1].split()[0])


def go_on(process):
    """Lets resident.c go from one `waits` to the next."""
    print(file=process.stdin, flush=True)
    assert process.stdout.readline() == "ready\n"


def folded_bytes(name, *arguments):
    lines = [line.rsplit(" ", 1) for line in stacktally("export", *arguments).stdout.splitlines()]
    return sum(int(size) for stack, size in lines if name in stack.split(";")[1:])


@pytest.fixture(scope="module")
def leak(tmp_path_factory):
    return record(tmp_path_factory.mktemp("leak"), "--memory", "--", program(), "leaks")


@pytest.fixture(scope="module")
def every_case(tmp_path_factory):
    return record(tmp_path_factory.mktemp("cases"), "--memory", "--max-overhead", 50, "--",
                  program(), "execs", *CASES)


def test_a_leak_in_c_stands_out_from_a_buffer_that_is_freed(leak):
    assert_leak_is_found(leak, int(leak.run.stdout))


def test_thinned_pages_go_to_the_name_that_their_thread_has(tmp_path):
    """Each case renames the thread, in the midst of faults that are only counted."""
    names = ["advises", "fails_to_unmap", "shrinks", "unmaps", "discards", "maps_over", "moves"]
    profile = record(tmp_path, "--memory", "--no-dwarf", "--max-overhead", 1, "--", program(),
                     *names)
    assert profile.counted("thinned") > 0
    for name in names:
        touched = total(profile, TOUCHED, lambda sample: sample.labels["comm"] == name
                        and sample.labels["page"] == "anon")
        assert touched == pytest.approx(CASES[name][0] * SIZE, abs=ROUNDING), name


def test_a_leak_in_python(tmp_path):
    profile = record(tmp_path, "--memory", "--no-dwarf", "--", sys.executable,
                     workloads.SOURCES / "resident.py")
    assert_leak_is_found(profile, int(profile.run.stdout))


def test_a_program_that_frees_all_as_it_ends_is_told_to_stop_earlier(tmp_path):
    """One string in 4,096 stays, which keeps Python from giving some of its arenas back."""
    script = ("import ctypes; cache = [str(i) * 12 for i in range(400000)]\n"
              "ctypes.pythonapi.Py_IncRef(ctypes.py_object(cache[:80000:4096]))")
    profile = record(tmp_path, "--memory", "--no-dwarf", "--", sys.executable, "-c", script)
    for text in profile.run.stderr, stacktally("summary", profile.path).stdout:
        assert "stop earlier with -d" in " ".join(text.split())


def test_the_checks_of_system_calls_are_charged(tmp_path):
    profile = record(tmp_path, "--memory", "--no-dwarf", "--", "dd", "if=/dev/zero", "of=/dev/null",
                     "bs=1", "count=500000")
    assert profile.counted("overhead_ns") > 500000 * 100


def test_a_leak_in_go(tmp_path):
    profile = record(tmp_path, "--memory", "--no-dwarf", "--", workloads.build("resident.go"))
    assert_leak_is_found(profile, int(profile.run.stdout), "main.keeps", "main.frees")


def test_held_bytes_are_the_default_and_the_weight_of_folded_stacks(leak):
    assert leak.types == [("samples", "count"), ("touched", "bytes"), ("held", "bytes")]
    assert folded_bytes("keeps", leak.path) == total(leak, HELD, through("keeps"))
    assert folded_bytes("frees", leak.path, "--sample-type", "touched") == total(
        leak, TOUCHED, through("frees"))
    assert {sample.labels.get("ended") for sample in leak.samples if sample.values[HELD]} == {
        "exit"}


@pytest.mark.xdist_group("memory-cases")
@pytest.mark.parametrize("name", CASES)
def test_each_way_to_get_pages_and_to_give_them_up(every_case, name):
    assert_case(every_case, name, *CASES[name])
    assert total(every_case, TOUCHED, through(name)) >= CASES[name][0] * SIZE / 2


@pytest.mark.xdist_group("memory-cases")
def test_exec_forgets_all(every_case):
    assert_case(every_case, "execs", 1, 0, "anon")


@pytest.mark.xdist_group("memory-cases")
def test_a_fault_in_a_system_call_has_the_kernels_frames(every_case):
    assert total(every_case, HELD, lambda sample: "has_kernel_write" in sample.names
                 and "vfs_read" in sample.names) == pytest.approx(SIZE, abs=ROUNDING)


@pytest.mark.xdist_group("memory-cases")
def test_copies_after_a_fork_are_the_childs(every_case):
    def pids(name):
        return {sample.labels["pid"] for sample in every_case.samples if name in sample.names}

    assert len(pids("copies")) == 1 and not pids("copies") & pids("sets_aside")


def test_a_running_process_has_only_its_growth(tmp_path):
    """Pages that it had before fault again after a fork, and when a clean page is written to."""
    path = tmp_path / "out.pb.gz"
    with running(program(), "sets_aside", "waits", "has_child_exit", "writes_again", "maps_file",
                 "leaks", "waits") as process:
        process.stdout.readline()
        before = resident_bytes(process.pid)
        with recording(path, "--memory", "--no-dwarf", "-p", process.pid) as recorder:
            go_on(process)
            growth = resident_bytes(process.pid) - before
            profile = finish(recorder, path)
    assert_leak_is_found(profile, growth)
    assert total(profile, HELD, through("writes_again")) < ROUNDING


def test_the_agents_windows_give_the_latest_and_not_a_sum(tmp_path):
    with running(program(), "waits", "sets_aside", "waits", "keeps", "waits", "gives_back",
                 "waits") as process:
        process.stdout.readline()
        with agent(tmp_path, "--memory", "--no-dwarf", "-p", process.pid) as recorder:
            # Where a window ends in a burst, the rest may have no walk to share a stack with.
            recorder.wait_for_windows(1)
            go_on(process)
            recorder.wait_for_windows(3)
            go_on(process)
            recorder.wait_for_windows(3)
            assert folded_bytes("sets_aside", tmp_path) == pytest.approx(SIZE, abs=ROUNDING)
            go_on(process)
            recorder.stop()
    held = [total(window, HELD, through("sets_aside")) for window in profiles(tmp_path)]
    assert sum(size > SIZE - ROUNDING for size in held) >= 4
    assert folded_bytes("sets_aside", tmp_path) < ROUNDING
    assert folded_bytes("keeps", tmp_path) == pytest.approx(MB, abs=ROUNDING)
    assert folded_bytes("sets_aside", tmp_path, "--sample-type", "touched") == pytest.approx(
        SIZE, abs=ROUNDING)


@pytest.mark.full
def test_a_child_that_ended_in_a_later_window_is_forgotten(tmp_path):
    with running("sh", "-c", 'read go; "$0" sets_aside waits; echo ready; read go',
                 program()) as shell:
        with agent(tmp_path, "--memory", "--no-dwarf", "-p", shell.pid) as recorder:
            go_on(shell)
            recorder.wait_for_windows(3)
            assert folded_bytes("sets_aside", tmp_path) == pytest.approx(SIZE, abs=ROUNDING)
            print(file=shell.stdin, flush=True)
            while shell.stdout.readline() != "ready\n":
                pass
            recorder.stop()
    assert not folded_bytes("sets_aside", tmp_path)


@pytest.mark.full
def test_visitors_of_a_cgroup_do_not_add_up(tmp_path):
    """As a container's health checks: their parent is outside, so each is kept as it exits."""
    with new_cgroup() as cgroup:
        with agent(tmp_path, "--memory", "--no-dwarf", "--max-overhead", 50, "--cgroup",
                   cgroup) as recorder:
            for _ in range(3):
                subprocess.run([*inside(cgroup), program(), "sets_aside"], check=True)
                recorder.wait_for_windows(3)
            recorder.stop()
    assert folded_bytes("sets_aside", tmp_path) == pytest.approx(SIZE, abs=ROUNDING)
    assert folded_bytes("sets_aside", tmp_path, "--sample-type", "touched") == pytest.approx(
        3 * SIZE, abs=3 * ROUNDING)


@pytest.mark.full
def test_top_shows_what_is_held_now(terminal):
    def shown(text):
        size = re.search(r"([0-9.]+) MB in", text.splitlines()[0])
        return float(size[1]) * MB if size else 0

    with running(program(), "waits", "sets_aside", "waits", "keeps", "waits", "gives_back",
                 "waits") as process:
        process.stdout.readline()
        terminal.run("top", "--memory", "--no-dwarf", "-p", process.pid, "-d", "100ms",
                     until="[live]")
        go_on(process)
        terminal.wait_until(lambda text: shown(text) > SIZE - ROUNDING)
        go_on(process)
        terminal.wait_until(lambda text: shown(text) > SIZE + MB - ROUNDING)
        assert shown(terminal.text()) < SIZE + MB + 2 * ROUNDING
        go_on(process)
        terminal.wait_until(lambda text: 0 < shown(text) < MB + 2 * ROUNDING)
        terminal.press("q")
        assert terminal.status() == 0


def grow_under_agent(folder, *arguments):
    with running(program(), "waits", "sets_aside", "waits", "gives_back", "waits") as process:
        process.stdout.readline()
        with agent(folder, "--memory", "--no-dwarf", "-p", process.pid, *arguments) as recorder:
            for _ in range(2):
                go_on(process)
                recorder.wait_for_windows(3)
            recorder.stop()


def assert_windows_arrived(held_by_start, folder):
    local = Counter({window.start_ns: total(window, HELD) for window in profiles(folder)})
    assert +held_by_start == +local and max(local.values()) > SIZE - ROUNDING


@pytest.mark.full
def test_pyroscope_gets_what_each_window_holds(tmp_path):
    with Pyroscope() as server:
        grow_under_agent(tmp_path, "--push", server.url)
    held = Counter()
    for series in server.series:
        assert series.labels["__name__"] == "held"
        held[series.profile.start_ns] += total(series.profile,
                                               series.profile.types.index(("held", "bytes")))
    assert_windows_arrived(held, tmp_path)


@pytest.mark.full
@pytest.mark.timeout(1800)
def test_the_collector_gets_what_each_window_holds(tmp_path):
    collector, folder = Collector(tmp_path), tmp_path / "windows"
    with collector.running():
        grow_under_agent(folder, "--otlp", collector.url)
    held = Counter()
    for profile in collector.profiles():
        if profile.type == ("held", "bytes"):
            held[profile.start_ns] += sum(sample.value for sample in profile.samples)
    assert_windows_arrived(held, folder)


@pytest.mark.full
def test_threads_that_take_over_each_others_addresses(tmp_path):
    profile = record(tmp_path, "--memory", "--no-dwarf", "--", program(), "races")
    assert total(profile, HELD, lambda sample: sample.labels["tid"] != sample.labels["pid"]) == (
        pytest.approx(4 * 50 * MB / 4, abs=MB))


@pytest.mark.full
def test_pages_that_find_no_room_are_counted(tmp_path):
    profile = record(tmp_path, "--memory", "--no-dwarf", "--map-entries", 1000, "--", program(),
                     "scatters")
    refused = profile.counted("memory.full_bytes")
    assert refused > 0 and "Raise --map-entries" in profile.run.stderr
    assert total(profile, HELD) + refused == pytest.approx(int(profile.run.stdout), rel=0.1)


@pytest.mark.full
def test_pages_of_unknown_address_are_counted(tmp_path):
    profile = record(tmp_path, "--memory", "--no-dwarf", "--", program(), "locks_all")
    assert profile.counted("memory.unplaced_bytes") == pytest.approx(SIZE, abs=ROUNDING)
    assert "mlockall" in profile.run.stderr


@pytest.mark.full
def test_a_direct_read_fills_its_buffer_without_a_fault(tmp_path):
    profile = record(tmp_path, "--memory", "--no-dwarf", "--", program(), "reads_directly")
    assert_case(profile, "reads_directly", 1, 1, "anon")


@pytest.mark.full
def test_short_processes_leave_room_for_those_that_follow(tmp_path):
    script = 'for i in $(seq 600); do "$0" keeps; done; exec "$0" sets_aside'
    profile = record(tmp_path, "--memory", "--no-dwarf", "--map-entries", 4096, "--", "sh", "-c",
                     script, program())
    assert not profile.counted("memory.full_bytes")
    assert not total(profile, HELD, through("keeps"))
    assert_case(profile, "sets_aside", 1, 1, "anon")
