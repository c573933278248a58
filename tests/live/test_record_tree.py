"""--tree: a running process with its descendants."""

import os
import signal
import subprocess
import sys

import pytest

from support.pprof import Profile
from support.recording import finish, let_run, record, recording, running, wait_for
from support.tool import BINARY, stacktally

# The parent only waits. Its child starts a busy grandchild at once, and another when told to.
SERVER = """
import os, sys
def start_worker():
    if not (pid := os.fork()):
        while True:
            pass
    print(pid, flush=True)
os.setsid()
if os.fork():
    os.wait()
else:
    start_worker()
    while sys.stdin.readline():
        start_worker()
"""


@pytest.fixture
def server():
    with running(sys.executable, "-c", SERVER) as process:
        process.worker = int(process.stdout.readline())
        yield process
        os.killpg(process.pid, signal.SIGKILL)


def pids(profile):
    return {sample.labels["pid"] for sample in profile.samples}


def test_tree_takes_present_and_future_descendants_and_no_bystander(tmp_path, server):
    with (running("sh", "-c", "while :; do :; done") as bystander,
          recording(tmp_path / "out.pb.gz", "--tree", server.pid) as recorder):
        print(file=server.stdin, flush=True)
        later = int(server.stdout.readline())
        for pid in (later, server.worker):
            let_run(pid, 0.3)
        profile = finish(recorder, tmp_path / "out.pb.gz")
    assert {server.worker, later} <= pids(profile) and bystander.pid not in pids(profile)


def test_p_names_tree_where_it_leaves_children_out(tmp_path, server):
    profile = record(tmp_path, "-p", server.pid, "-d", 0.1)
    assert f"--tree {server.pid}" in profile.run.stderr and server.worker not in pids(profile)
    assert "--tree" not in record(tmp_path, "-p", server.worker, "-d", 0.1).run.stderr


def test_the_agent_takes_a_tree(tmp_path, server):
    command = [BINARY, "agent", "--tree", server.pid, "--dir", tmp_path, "--window", 1]
    with running(*command):
        [window, *_] = wait_for(lambda: sorted(tmp_path.glob("*.pb.gz")))
        assert server.worker in pids(Profile(window))


@pytest.mark.parametrize("command", ["record", "top", "agent"])
def test_tree_is_a_scope_of_its_own(command):
    for scopes in (["--tree", 1, "-p", 2], ["-p", 2, "--tree", 1], ["--tree", 1, "-a"]):
        run = stacktally(command, *scopes, status=2, stdin=subprocess.DEVNULL)
        assert "only one of" in run.stderr
