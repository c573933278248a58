"""Under stress the samples still add up, no name is wrong, and the program is unharmed.

checked_profile(), behind each recording here, holds recorded + lost to taken.
"""

import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import workloads
from support.recording import (FIRST_IN_LINE, assert_paths_are_real, by, finish, is_truncated,
                               let_run, record, record_from_copies, recording, running, through,
                               with_frame_pointers)
from support.tool import BINARY
from support.unwinding import SPIN_STACKS, assert_whole, build_places, spin_stacks


def relay(name):
    return workloads.build("relay.c", "-O2", f"-DNAME={name}_work", name=name)


def stress():
    return workloads.build("stress.c", "-O2", "-pthread")


@pytest.mark.alone
def test_after_a_fork_storm_a_new_process_is_still_named(tmp_path):
    script = f"{stress()} forks 5000 & {stress()} forks 5000; wait; {relay('newcomer')} 0.2"
    profile = record(tmp_path, "--", "sh", "-c", script)
    assert profile.run.stdout == "5000\n5000\n" and profile.counted("lost.") == 0
    assert profile.count(through("newcomer_work")) == pytest.approx(200, rel=0.1)
    assert profile.count(lambda s: "newcomer_work" in s.names and not by("newcomer")(s)) == 0
    assert profile.count(is_truncated) < 0.01 * profile.count()


@pytest.mark.parametrize("mode", [[], ["--wall"]], ids=["cpu", "wall"])
@pytest.mark.alone
def test_5000_threads(tmp_path, mode):
    profile = record(tmp_path, *mode, "--", stress(), "threads", 5000)
    assert profile.run.stdout == "5000\n" and profile.counted("lost.") == 0
    working = [sample for sample in profile.samples if "thread_work" in sample.names]
    assert len({sample.labels["tid"] for sample in working}) > 1000
    callers = {sample.names[sample.names.index("thread_work") - 1] for sample in working}
    assert callers <= {"start_thread", "[truncated]"}
    assert profile.count(is_truncated) < 0.05 * profile.count()


def test_60000_mappings(tmp_path):
    path = tmp_path / "out.pb.gz"
    with running(stress(), "mappings", 60000) as target:
        target.stdout.readline()
        with recording(path, "-p", target.pid) as recorder:
            assert target.communicate("\n")[0] == "60000\n"
            profile = finish(recorder, path)
    assert profile.counted("walked.copy") > 0 == profile.count(is_truncated)
    assert profile.weight(through("mappings")) == pytest.approx(0.3e9, rel=0.1)


def test_libraries_that_come_and_go(tmp_path):
    libraries = [workloads.build("stress_plugin.c", "-O2", "-shared", "-fPIC", f"-DNAME={name}",
                                 name=f"lib{name}.so") for name in ("ping", "pong")]
    profile = record(tmp_path, "-F", 5000, "--", stress(), "plugins", 3000, *libraries)
    assert profile.run.stdout == "3000\n"
    for own, other in (("ping", "pong"), ("pong", "ping")):
        assert profile.count(lambda s: f"call_{own}" in s.names and own in s.names) > 200
        assert profile.count(lambda s: f"call_{own}" in s.names and other in s.names) == 0
    assert profile.count(is_truncated) < 0.01 * profile.count()


def test_a_low_descriptor_limit(tmp_path):
    """More programs run than the recorder may hold open."""
    programs = []
    for number in range(100):
        programs.append(tmp_path / f"copy{number}")
        programs[-1].write_bytes(relay(("even", "odd")[number % 2]).read_bytes())
        programs[-1].chmod(0o755)
    script = "; ".join(f"{program} 0.02" for program in programs)
    profile = record(tmp_path, "--", "sh", "-c", script, prefix=("prlimit", "--nofile=80:80"))
    for sample in profile.samples:
        for parity, name in enumerate(("even_work", "odd_work")):
            assert name not in sample.names or int(sample.labels["comm"][4:]) % 2 == parity
    assert profile.share(lambda s: {"even_work", "odd_work"} & set(s.names)) > 0.7


def test_a_full_disk_spares_the_earlier_profile(tmp_path):
    script = (f"mount -t tmpfs -o size=16k none {tmp_path}; cd {tmp_path};"
              "echo earlier >stacktally.pb.gz;"
              f"{BINARY} record -- sh -c 'cat /dev/zero >filler; echo finished'; echo $?;"
              "ls -A; cat stacktally.pb.gz")
    result = subprocess.run(["unshare", "-m", "sh", "-c", script], capture_output=True, text=True)
    assert result.stdout.split() == ["finished", "125", "filler", "stacktally.pb.gz", "earlier"]
    assert "cannot write stacktally.pb.gz: No space left on device" in result.stderr


def test_a_stopped_recorder_counts_what_it_missed(tmp_path):
    path = tmp_path / "out.pb.gz"
    with running(with_frame_pointers("call_paths.c"), 20, 1000) as target:
        with recording(path, "-F", 5000, "--map-entries", 2000, "-p", target.pid) as recorder:
            let_run(target.pid, 0.3)
            recorder.send_signal(signal.SIGSTOP)
            let_run(target.pid, 1)
            recorder.send_signal(signal.SIGCONT)
            let_run(target.pid, 0.1)
            profile = finish(recorder, path)
        assert target.poll() is None
    assert profile.counted("taken") > 0.95 * 1.4 * 5000 and profile.counted("lost.") > 2000
    assert_paths_are_real(profile, 20)


def test_deep_stacks_stay_whole_while_a_table_takes_seconds(tmp_path):
    """The copies come to about 100 MB, and only 64 MB may wait, but most pages are the same."""
    profile = record_from_copies(tmp_path, [build_places(), 60000, "900_calls"], 999,
                                 lambda target, _: let_run(target.pid, 5))
    assert profile.counted("walked.copy") > 4500
    assert_whole(profile, 0.99, at_least=4500)
    assert spin_stacks(profile)[SPIN_STACKS["900_calls"]] > 1000


def test_copies_do_not_wake_the_recorder_in_step_with_the_clock(tmp_path):
    """Its work would be at one point of each period, where it can hide a thread from the clock."""
    def sleeps(recorder):
        status = Path(f"/proc/{recorder.pid}/status").read_text()
        return int(re.search(r"^voluntary_ctxt_switches:\s*(\d+)", status, re.M)[1])

    def measure(target, recorder):
        before, start = sleeps(recorder), time.monotonic()
        let_run(target.pid, 1)
        rates.append((sleeps(recorder) - before) / (time.monotonic() - start))

    rates = []
    command = [*FIRST_IN_LINE, build_places(), 60000, "alloca"]
    assert record_from_copies(tmp_path, command, 999, measure).counted("walked.copy") > 750
    assert rates[0] < 999 / 2


def test_two_recorders_at_once_each_see_everything(tmp_path):
    paths = [tmp_path / "one.pb.gz", tmp_path / "two.pb.gz"]
    with running("sh", "-c", f"read go; {relay('shared')} 1; echo done; read end") as target:
        with (recording(paths[0], "-p", target.pid) as one,
              recording(paths[1], "-F", 1499, "-p", target.pid) as two):
            target.stdin.write("\n")
            target.stdin.flush()
            assert target.stdout.readline() == "done\n"
            profiles = finish(one, paths[0]), finish(two, paths[1])
    for profile in profiles:
        assert profile.weight(through("shared_work")) == pytest.approx(1e9, rel=0.05)
