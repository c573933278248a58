"""A filesystem that stops answering costs its own files' names, and holds nothing up."""

import os
import shutil
import signal
import socket
import struct
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from support import engines
from support.agents import agent, profiles
from support.naming import share_in
from support.pprof import Profile
from support.recording import (by, finish, inside, is_truncated, let_run, new_cgroup, record,
                               recording, running, through, wait_for)
from support.tool import BINARY, stacktally
from support.workloads import build

FLAGS = ["-O2", "-g", "-Wl,--build-id"]
STALLED = "filesystem did not answer"
FOR_GOOD = 600000


class StallingMount:
    """Shows `files` at `path`, in a mount namespace that `enter` leads to."""

    def __init__(self, files, path, server):
        self.files, self.path, self.server = files, path, server
        self.enter = ("nsenter", f"--mount=/proc/{server.pid}/ns/mnt")

    def stall(self, what="all"):
        self.server.send_signal({"all": signal.SIGSTOP, "reads": signal.SIGUSR1}[what])

    @contextmanager
    def spinning(self, name="far"):
        shutil.copy(build("names.c", *FLAGS, "-DSPIN=far_spin"), self.files / name)
        with running(*self.enter, self.path / name, FOR_GOOD) as process:
            let_run(process.pid, 0.1)
            yield process


@pytest.fixture
def mount(tmp_path):
    files, path = tmp_path / "files", tmp_path / "mount"
    files.mkdir()
    path.mkdir()
    with running("unshare", "--mount", build("stalling_fs.c", "-O1"), files, path) as server:
        assert server.stdout.readline() == "mounted\n"
        yield StallingMount(files, path, server)


@pytest.fixture
def near():
    with running(build("names.c", *FLAGS), FOR_GOOD) as process:
        yield process


@pytest.mark.parametrize("what", [pytest.param("all", marks=pytest.mark.full), "reads"])
def test_a_stalled_program_costs_only_its_own_names(what, mount, near, tmp_path):
    with mount.spinning() as far:
        mount.stall(what)
        profile = record(tmp_path, "-d", 0.5, "-p", f"{far.pid},{near.pid}", timeout=25)
    assert share_in(profile, "spin", by("names")) > 0.8
    assert profile.count(lambda s: by("names")(s) and is_truncated(s)) == 0
    assert profile.count(by("far")) > 0 and share_in(profile, "far_spin", by("far")) == 0
    assert f"{mount.path}/far: its filesystem does not answer" in profile.run.stderr
    told = stacktally("info", profile.path).stdout
    assert STALLED in told and "gone, changed" not in told and "frame pointers" not in told


@pytest.mark.full
def test_many_stalled_programs_cost_a_neighbour_on_another_filesystem_nothing(mount, tmp_path):
    """Their paths begin alike, and the neighbour starts once that mount gets no more time."""
    near = shutil.copy(build("names.c", *FLAGS), tmp_path / "near")
    with ExitStack() as stack:
        far = [stack.enter_context(mount.spinning(f"far{i}")) for i in range(9)]
        shell = stack.enter_context(running("sh", "-c", f"read go; exec {near} 500"))
        mount.stall("reads")
        pids = ",".join(str(process.pid) for process in (*far, shell))
        recorder = stack.enter_context(recording(tmp_path / "out", "-v", "-F", 199, "-p", pids))
        for _ in far:
            next(line for line in recorder.stderr if "its filesystem does not answer" in line)
        for process in far:
            process.kill()
        shell.communicate("\n")
        recorder.communicate(timeout=25)
    assert share_in(Profile(tmp_path / "out"), "spin", by("near")) > 0.8


def test_a_command_on_a_mount_that_has_stalled_does_not_hold_up_the_duration(mount, tmp_path):
    mount.stall()
    run = subprocess.run([*mount.enter, BINARY, "record", "-o", tmp_path / "out", "-d", "0.2", "--",
                          mount.path / "far"], capture_output=True, text=True, timeout=25)
    assert run.returncode == 0 and "does not answer" in run.stderr
    assert Profile(tmp_path / "out").duration_ns < 5e9


@pytest.mark.full
def test_a_mount_that_has_stalled_does_not_hold_up_a_command_elsewhere(mount, tmp_path):
    mount.stall()
    run = subprocess.run([*mount.enter, BINARY, "record", "-o", tmp_path / "out", "--debug-dir",
                          mount.path, "--", "sh", "-c", f"{build('names.c', *FLAGS)} 200",
                          mount.path / "python3"], capture_output=True, text=True, timeout=40)
    assert run.returncode == 0
    assert f"--debug-dir {mount.path}: its filesystem does not answer" in run.stderr
    assert "a program that it names, does not answer" in run.stderr
    assert share_in(Profile(tmp_path / "out"), "spin") > 0.8


def test_the_agent_writes_windows_through_a_stall_and_names_return_after_it(mount, tmp_path):
    def latest_share():
        return max((share_in(p, "far_spin") for p in profiles(tmp_path / "store") if p.count()),
                   default=0)

    with mount.spinning() as far:
        mount.stall()
        with agent(tmp_path / "store", "-p", far.pid) as sampler:
            sampler.wait_for_windows(3)
            assert latest_share() == 0
            mount.server.send_signal(signal.SIGCONT)
            wait_for(lambda: latest_share() > 0.8, seconds=60)
            mount.stall()
            sampler.stop()


@pytest.mark.full
def test_a_stalled_debug_directory_leaves_a_programs_own_names(mount, tmp_path):
    program = build("names.c", "-O2", "-Wl,--build-id")
    with running("sh", "-c", f"read go; exec {program} 200") as shell, recording(
            tmp_path / "out", "--debug-dir", mount.path, "-p", shell.pid,
            prefix=mount.enter) as recorder:
        mount.stall()
        shell.communicate("\n")
        assert "debug files does not answer" in recorder.communicate(timeout=25)[1]
    assert share_in(Profile(tmp_path / "out"), "spin") > 0.8


@pytest.mark.full
def test_a_stalled_jit_map_is_blamed_on_its_filesystem(mount, tmp_path):
    over_tmp = ("unshare", "--mount", "sh", "-c", 'mount --bind "$0" /tmp && exec "$@"', mount.path)
    code = ("import ctypes, mmap; m = mmap.mmap(-1, 9, mmap.MAP_PRIVATE, 7);"
            "m.write(b'\\xeb\\xfe');"
            "print(flush=True);"
            "ctypes.CFUNCTYPE(None)(ctypes.addressof(ctypes.c_char.from_buffer(m)))()")
    with running(*mount.enter, *over_tmp, "/usr/bin/python3", "-c", code) as jit:
        assert jit.stdout.readline() == "\n"
        mount.stall()
        profile = record(tmp_path, "-d", 0.3, "-p", jit.pid, timeout=25)
    assert STALLED in stacktally("info", profile.path).stdout


def children(pid, name):
    found = subprocess.run(["pgrep", "-xP", str(pid), name], capture_output=True, text=True)
    return [int(child) for child in found.stdout.split()]


@pytest.mark.full
@pytest.mark.parametrize("mishap", ["stall", "death"])
def test_files_that_are_named_together_lose_only_what_a_mishap_touches(mishap, mount, near,
                                                                       tmp_path):
    """Once the worker has both programs, it is asked for their names in one request."""
    store = tmp_path / "store"
    with mount.spinning() as far, agent(store, "-p", f"{far.pid},{near.pid}") as sampler:
        sampler.wait_for(lambda: any(profile.count(through("far_spin")) and
                                     profile.count(through("spin")) for profile in profiles(store)))
        if mishap == "stall":
            mount.stall()
        for worker in children(sampler.pid, "stacktally-work") if mishap == "death" else ():
            os.kill(worker, signal.SIGKILL)
        before = len(profiles(store))
        sampler.wait_for_windows(4)
        later = profiles(store)[before:]
        sampler.stop()
    assert min(share_in(profile, "spin", by("names")) for profile in later) > 0.8
    if mishap == "death":
        assert min(share_in(profile, "far_spin", by("far")) for profile in later) > 0.8


def test_engine_state_is_parsed_without_privileges_and_may_stall(mount, tmp_path):
    """Docker's file has no name, so the search goes on to Podman's folder, which stalls."""
    def parser_status():
        statuses = [Path(f"/proc/{parser}/status").read_text()
                    for describer in children(recorder.pid, "stacktally-cont")
                    for parser in children(describer, "stacktally-work")]
        return "".join(status for status in statuses if "Seccomp:\t2" in status)

    container = engines.make_id("stalled")
    state = f"/var/lib/docker/containers/{container}"
    cover = ("sh", "-ec", f"mount -t tmpfs none /var/lib; mkdir -p {state};"
             f'echo {{}} >{state}/config.v2.json; ln -s "$0" /var/lib/containers; exec "$@"',
             mount.path)
    mount.stall()
    with new_cgroup() as parent:
        cgroup = parent / f"docker-{container}.scope"
        cgroup.mkdir()
        with running(*mount.enter, *cover, BINARY, "record", "-o", tmp_path / "out", "--",
                     *inside(cgroup), build("names.c", *FLAGS), 200,
                     stderr=subprocess.PIPE) as recorder:
            assert "Uid:\t65534" in wait_for(parser_status, seconds=25)
            said = recorder.communicate(timeout=25)[1]
    assert "engine's files: the filesystem does not answer" in said
    assert share_in(Profile(tmp_path / "out"), "spin",
                    lambda s: s.labels.get("container") == container[:12]) > 0.8


def test_a_stack_on_a_stalled_file_does_not_hold_up_the_listing_of_waits(mount, tmp_path):
    (mount.files / "stack").write_bytes(bytes(1 << 20))
    with running(*mount.enter, build("stack_in_file.c", "-O1"), mount.path / "stack") as stuck:
        assert stuck.stdout.readline() == "waiting\n"
        with running("cat") as later:
            print(file=later.stdin, flush=True)
            later.stdout.readline()
            mount.stall("reads")
            profile = record(tmp_path, "--off-cpu", "-v", "-d", 0.2, "-p",
                             f"{stuck.pid},{later.pid}", timeout=25)
    assert "memory could not be read in time" in profile.run.stderr
    assert profile.count(lambda s: by("cat")(s) and not is_truncated(s)) > 0


def test_the_recorder_has_none_of_the_files_open_and_outlives_the_opener(near, tmp_path):
    def holders():
        return [pid for pid in (recorder.pid, *children(recorder.pid, "stacktally-open"))
                if near.args[0] in subprocess.run(["ls", "-l", f"/proc/{pid}/fd"],
                                                  capture_output=True, text=True).stdout]

    with recording(tmp_path / "out", "-p", near.pid) as recorder:
        opener, = wait_for(holders)
        assert opener != recorder.pid
        os.kill(opener, signal.SIGKILL)
        wait_for(lambda: set(holders()) - {opener})
        let_run(near.pid, 0.2)
        assert share_in(finish(recorder, tmp_path / "out"), "spin") > 0


def test_a_copy_with_file_capabilities_opens_files_only_for_its_own_recorder(near, tmp_path):
    capabilities = sum(1 << number for number in (2, 19, 21, 38, 39, 40))
    tool = shutil.copy(BINARY, tmp_path)
    os.setxattr(tool, "security.capability",
                struct.pack("<5I", 0x02000001, capabilities & 0xFFFFFFFF, 0, capabilities >> 32, 0))
    tmp_path.chmod(0o777)
    options = {"cwd": tmp_path, "user": 4321, "timeout": 25}
    subprocess.run(["./stacktally", "record", "-o", "out", "-d", "0.3", "-p", str(near.pid)],
                   check=True, **options)
    assert share_in(Profile(tmp_path / "out"), "spin") > 0.8
    ours, theirs = socket.socketpair()
    with ours, theirs:
        assert subprocess.run(["sh", "-c", ": | ./stacktally open_files 3<&1 4<&0"], stdout=theirs,
                              **options).returncode == 2


@pytest.mark.full
@pytest.mark.parametrize("what", ["all", "reads"])
def test_a_probe_on_a_mount_that_has_stalled_is_refused(what, mount, tmp_path):
    shutil.copy(build("names.c", *FLAGS), mount.files / "far")
    mount.stall(what)
    run = subprocess.run([*mount.enter, BINARY, "record", "-o", tmp_path / "out", "-e",
                          f"uprobe:{mount.path}/far:main", "--", "true"], capture_output=True,
                         text=True, timeout=25)
    assert run.returncode == 125 and "far: its filesystem does not answer" in run.stderr
