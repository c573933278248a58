"""The process that parses files: what it may do, and what happens when it or its files go."""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from bench.measure import GONE, own_processes
from support.damage import with_endless_dwarf
from support.naming import (NO_DEBUGINFOD, build_id, chains_in, function, move, record, run,
                            share_in, split_debug_info, write_recording)
from support.pprof import Profile
from support.recording import wait_for
from support.tool import BINARY, stacktally
from support.workloads import build

FLAGS = ["-O2", "-g", "-Wl,--build-id"]
NOBODY = "65534"


@pytest.fixture
def binary():
    return build("names.c", *FLAGS)


@contextmanager
def started(*command, **options):
    with subprocess.Popen([str(word) for word in command], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {key: value.split() for key, _, value in (line.partition(":") for line in lines)}


def worker_holding(process, path):
    def find():
        for pid in own_processes(process.pid)[1:]:
            with suppress(*GONE):
                if str(path) in Path(f"/proc/{pid}/maps").read_text():
                    return pid
        return None

    return wait_for(find)


def has_ended(pid):
    with suppress(*GONE):
        return status_of(pid)["State"][0] == "Z"
    return True


@contextmanager
def busy_worker(binary, folder, *prefix):
    """Yields `symbolize`, and the pid of its worker, which has minutes of work before it."""
    folder.chmod(0o777)
    tool = shutil.copy(BINARY, folder)
    slow = with_endless_dwarf(binary, folder / "slow")
    write_recording(folder / "in", binary, [function(binary, "spin").start], "slow")
    with started(*prefix, f"./{Path(tool).name}", "symbolize", "in", "-o", "-", cwd=folder,
                 stdout=subprocess.DEVNULL, env={**os.environ, "SECRET": "x"}) as process:
        yield process, worker_holding(process, slow)
    slow.unlink()


@pytest.mark.parametrize("prefix, user", [
    ([], NOBODY),
    (["setpriv", "--reuid=4321", "--regid=4321", "--clear-groups", "--inh-caps=+sys_admin,+bpf",
      "--ambient-caps=+sys_admin,+bpf"], "4321"),
], ids=["root", "capabilities"])
def test_the_worker_has_no_privileges(prefix, user, binary, tmp_path):
    with busy_worker(binary, tmp_path, *prefix) as (_, worker):
        status = status_of(worker)
        assert set(status["Uid"] + status["Gid"]) == {user} and not status["Groups"]
        assert {int(status[f"Cap{name}"][0], 16) for name in ("Prm", "Eff", "Inh", "Amb")} == {0}
        assert (status["NoNewPrivs"], status["Seccomp"]) == (["1"], ["2"])
        assert os.getsid(worker) == worker
        assert Path(f"/proc/{worker}/environ").read_bytes() == b""
        files = {os.readlink(fd) for fd in Path(f"/proc/{worker}/fd").iterdir()}
        assert {file for file in files if file.startswith("/")} == {str(tmp_path / "slow")}


def test_a_busy_worker_dies_with_its_parent(binary, tmp_path):
    with busy_worker(binary, tmp_path) as (parent, worker):
        parent.kill()
        wait_for(lambda: has_ended(worker), seconds=10)


def record_two_turns(folder, program, between, *arguments):
    """Calls between(recorder) while `program` has run once, and has yet to run again."""
    script = f'"$0" 300; read go; "$0" 300 & echo $! >{folder}/second; wait'
    with started(BINARY, "record", "-o", folder / "profile", *arguments, "--", "sh", "-c", script,
                 program, stdin=subprocess.PIPE) as recorder:
        between(recorder)
        recorder.communicate(b"go\n", timeout=120)
        assert recorder.returncode == 0
    second = int((folder / "second").read_text())
    return share_in(Profile(folder / "profile"), "spin",
                    lambda sample: sample.labels["pid"] == second)


def test_a_worker_that_is_killed_is_replaced(binary, tmp_path):
    stripped, debug = split_debug_info(binary, tmp_path)

    def kill_worker(recorder):
        os.kill(worker_holding(recorder, debug), signal.SIGKILL)

    assert record_two_turns(tmp_path, stripped, kill_worker, "--debug-dir", debug.parent) > 0.8


def test_a_debug_file_that_shrinks_leaves_the_programs_own_names(binary, tmp_path):
    program, debug = split_debug_info(binary, tmp_path)
    run("objcopy", "--strip-debug", f"--add-gnu-debuglink={debug}", binary, program)

    def shrink(recorder):
        worker_holding(recorder, debug)
        os.truncate(debug, 0)

    assert record_two_turns(tmp_path, program, shrink, "--debug-dir", debug.parent) > 0.8


def test_a_file_with_endless_dwarf_does_not_end_a_recording(binary, tmp_path):
    slow = with_endless_dwarf(binary, tmp_path / "slow")
    profile = record(tmp_path, "--symbol-timeout=2", "--", slow, 300)
    slow.unlink()
    assert share_in(profile, "spin") > 0.8 and share_in(profile, "inner") == 0


def test_debug_files_come_from_debuginfod_only_on_request(binary, tmp_path):
    """The server listens on every address, so it gets a network that has only loopback."""
    stripped, debug = split_debug_info(binary, tmp_path, link=False)
    move(debug, tmp_path / "served" / "names.debug")
    url = "http://127.0.0.1:8002"
    with started("unshare", "--net", "sh", "-c",
                 "busybox ip link set lo up && exec debuginfod -d :memory: -p 8002 -F served",
                 cwd=tmp_path, env=NO_DEBUGINFOD, stderr=subprocess.DEVNULL) as server:
        wait_for(lambda: status_of(server.pid)["Name"] == ["debuginfod"])
        inside = ["nsenter", f"--net=/proc/{server.pid}/ns/net"]
        probe = [*inside, "busybox", "wget", "-Y", "off", "-qO/dev/null",
                 f"{url}/buildid/{build_id(binary)}/debuginfo"]
        wait_for(lambda: subprocess.run(probe, capture_output=True).returncode == 0)
        options = {"prefix": inside, "env": {"PATH": os.environ["PATH"], "DEBUGINFOD_URLS": url}}

        assert share_in(record(tmp_path, "--", stripped, 200, **options), "spin") == 0
        fetched = record(tmp_path, "--debuginfod", "--", stripped, 200, **options)
        assert share_in(fetched, "spin") > 0.8 and share_in(fetched, "inner") > 0

        write_recording(tmp_path / "in", binary, [function(binary, "spin").start], "/gone/names")
        stacktally("symbolize", "in", "-o", "out", f"--debuginfod={url}", cwd=tmp_path,
                   prefix=inside, env={"PATH": os.environ["PATH"]})
        assert chains_in(tmp_path / "out")[0][0][0] == "spin"
