"""Each process's start, end and parent, and its command line only on request."""

import gzip
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.recorded_times import TimedProfile
from support.recording import IN_PID_NAMESPACE, record, running, wait_for
from support.tool import BINARY, stacktally

TICK = 0.001
SECRET = "--password=hunter2"
MAKEFILE = "all: a.o slow.o b.o c.o\n%.o: %.c\n\tgcc -O2 -c $<\n"


def timed(folder, *arguments, **options):
    recorded = record(folder, *arguments, **options)
    profile = TimedProfile(recorded.path)
    profile.run, profile.path = recorded.run, recorded.path
    return profile


def called(profile, command):
    return [process for process in profile.processes.values() if process.command == command]


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("build")
    (folder / "Makefile").write_text(MAKEFILE)
    for name, functions in ("a", 1), ("b", 1), ("c", 1), ("slow", 150):
        (folder / f"{name}.c").write_text("".join(
            f"int f{i}(int *p, int n) {{ int s = 0; while (n--) s += p[n] % {i + 3}; return s; }}\n"
            for i in range(functions)))
    environment = {"PATH": "/usr/bin:/bin"}
    return timed(folder, "--args", "--no-dwarf", "--", "make", "-j4", cwd=folder, env=environment)


def test_a_build_keeps_its_tree_of_processes(build):
    make, = called(build, "make")
    assert make.command_line == "make -j4"
    assert {process.command_line for process in called(build, "gcc")} == {
        f"gcc -O2 -c {name}.c" for name in ("a", "b", "c", "slow")}
    assert len(called(build, "cc1")) == len(called(build, "as")) == 4
    for process in called(build, "cc1") + called(build, "as"):
        driver = build.processes[process.parent]
        assert driver.command == "gcc" and driver.parent == make.pid
        assert make.start <= driver.start <= process.start <= process.end <= driver.end <= make.end


def test_a_build_shows_which_compiler_was_slow(build):
    slowest = max(called(build, "cc1"),
                  key=lambda process: build.weight(lambda s: s.labels.get("pid") == process.pid))
    assert " slow.c " in slowest.command_line
    report = stacktally("report", "-s", "process", "-g", "none", build.path).stdout
    assert "slow.c" in next(line for line in report.splitlines() if not line.startswith("#"))
    own = build.events_of(lambda sample: sample.labels.get("pid") == slowest.pid
                          and "[exit]" not in sample.names)
    assert slowest.start <= own[0].start and own[len(own) * 9 // 10].start <= slowest.end


@pytest.mark.parametrize("prefix", [(), IN_PID_NAMESPACE], ids=["plain", "in a PID namespace"])
def test_processes_too_short_to_be_sampled_are_kept_without_arguments(tmp_path, prefix):
    script = f"echo $$; for i in $(seq 50); do /bin/true {SECRET} & echo $!; wait; done"
    before = time.time()
    profile = timed(tmp_path, "-F", 10, "--", "sh", "-c", script, prefix=prefix)
    shell, *children = map(int, profile.run.stdout.split())
    assert [process.pid for process in called(profile, "true")] == children
    lives = [moment for process in called(profile, "true") for moment in process[2:4]]
    assert lives == sorted(lives) and before - TICK <= lives[0] and lives[-1] <= time.time()
    assert {process.parent for process in called(profile, "true")} == {shell}
    assert not any(process.command_line for process in profile.processes.values())
    assert b"hunter2" not in gzip.decompress(profile.path.read_bytes())


def test_a_process_ends_with_its_last_thread_and_an_orphan_keeps_its_parent(tmp_path):
    script = ("import os, threading, time\n"
              "thread = threading.Thread(target=int); thread.start(); thread.join()\n"
              "reader, writer = os.pipe()\n"
              "if not os.fork():\n"
              "    parent = os.getpid()\n"
              "    if not os.fork():\n"
              "        while os.getppid() == parent: pass\n"
              "        print(parent, os.getpid(), flush=True)\n"
              "    os._exit(0)\n"
              "os.close(writer); os.read(reader, 1); time.sleep(0.05)\n"
              "print(os.getpid(), time.time())\n")
    profile = timed(tmp_path, "--args", "--no-dwarf", "--", sys.executable, "-c", script)
    parent, orphan, main, last_moment = map(float, profile.run.stdout.split())
    assert set(profile.processes) == {main, parent, orphan}
    assert profile.processes[orphan].parent == parent
    assert profile.processes[main].end >= last_moment - TICK
    assert profile.processes[orphan].command_line == f"{sys.executable} -c {script}"


@pytest.mark.parametrize("options", [(), ("--args",), ("--args", "--no-timeline")])
def test_a_process_that_was_there_before_is_listed(tmp_path, options):
    before = time.time()
    with running("sleep", "600.5") as sleeper:
        after = time.time()
        wait_for(lambda: "nanosleep" in Path(f"/proc/{sleeper.pid}/wchan").read_text())
        profile = timed(tmp_path, *options, "--off-cpu", "-p", sleeper.pid, "-d", 0.05)
    process, = profile.processes.values()
    assert (process.pid, process.parent, process.command) == (sleeper.pid, os.getpid(), "sleep")
    assert before - 2 * TICK <= process.start <= after and process.end is None
    assert process.command_line == ("sleep 600.5" if options else "")


def test_a_long_command_line_keeps_both_ends(tmp_path):
    words = ["/bin/true", "begin", *["-I/usr/include"] * 2000, "end.c"]
    profile = timed(tmp_path, "--args", "--", *words)
    line = " ".join(words)
    assert called(profile, "true")[0].command_line == f"{line[:2048]} ... {line[-2047:]}"


def test_any_bytes_in_a_command_line_leave_a_valid_file(tmp_path):
    path = tmp_path / "out.pb.gz"
    subprocess.run([BINARY, "record", "-o", path, "--args", "--", "/bin/true", b"caf\xe9", ""],
                   check=True, capture_output=True)
    assert called(TimedProfile(path), "true")[0].command_line == "/bin/true caf\ufffd"
