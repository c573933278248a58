"""--memory, against programs that know what they hold and against the kernel's own count."""

import sys
from pathlib import Path

import pytest

from support import workloads
from support.agents import agent, profiles
from support.recording import finish, record, recording, running, through
from support.resident import (CASES, HELD, MB, ROUNDING, SIZE, TOUCHED, assert_case,
                              assert_leak_is_found, program, total)
from support.tool import stacktally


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


def test_a_leak_in_python(tmp_path):
    profile = record(tmp_path, "--memory", "--no-dwarf", "--", sys.executable,
                     workloads.SOURCES / "resident.py")
    assert_leak_is_found(profile, int(profile.run.stdout))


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
