"""What a host's limits and layout cost is either nothing, or told with its true cause."""

import os
import resource
import shutil
import signal
import subprocess
from contextlib import suppress

import pytest

from support import engines
from support.naming import share_in
from support.recording import (by, finish, inside, is_truncated, let_run, new_cgroup, record,
                               recording, running)
from support.tool import stacktally
from support.workloads import build

FLAGS = ["-O2", "-g", "-Wl,--build-id"]


@pytest.fixture
def program():
    return build("names.c", *FLAGS)


def after(setup):
    """A prefix that runs shell text in a new mount namespace first."""
    return ("unshare", "--mount", "sh", "-ec", f'{setup}; exec "$@"', "-")


@pytest.mark.parametrize("mode", [[], pytest.param(["--wall"], marks=pytest.mark.full)],
                         ids=["cpu", "wall"])
def test_64_descriptors_are_enough(mode, program, tmp_path):
    profile = record(tmp_path, *mode, "--", program, 300, prefix=("prlimit", "--nofile=64:64"))
    assert profile.share(is_truncated) < 0.05 and share_in(profile, "spin") > 0.5


def test_descriptors_that_run_out_get_the_blame_and_more_of_them_help(program, tmp_path):
    def record_with(descriptors):
        fixed = ("prlimit", "--nofile=79:79", "setpriv", "--bounding-set=-sys_resource")
        with running("sh", "-c", f"read go; exec {program} 600000") as shell, recording(
                tmp_path / "out", "-p", shell.pid, prefix=fixed) as recorder:
            resource.prlimit(recorder.pid, resource.RLIMIT_NOFILE, (descriptors, 79))
            print(file=shell.stdin, flush=True)
            let_run(shell.pid, 1)
            resource.prlimit(recorder.pid, resource.RLIMIT_NOFILE, (79, 79))
            profile = finish(recorder, tmp_path / "out")
            assert "only 79 files can be open" in recorder.stderr.read()
        return profile

    assert record_with(79).share(is_truncated) < 0.05
    profile = record_with(16)
    assert profile.counted("truncated.too_many_files") > 0.9 * profile.count(is_truncated) > 0
    told = stacktally("info", tmp_path / "out").stdout
    assert "ulimit -Hn" in told
    for wrong in ("--table-memory", "as root", "CAP_SYSLOG"):
        assert wrong not in told


def test_a_thread_that_cannot_start_is_not_called_out_of_memory(program, tmp_path):
    """A thread's stack is as large as `ulimit -s`."""
    result = stacktally("record", "-o", tmp_path / "out", "--", program, status=None,
                        prefix=("prlimit", f"--stack={1 << 36}", f"--as={1 << 35}"))
    assert result.returncode and "cannot start a thread" in result.stderr
    assert "ulimit -u" in result.stderr and "out of memory" not in result.stderr


def test_a_table_that_ran_out_of_time_is_blamed_and_tried_again(program, tmp_path):
    """Stopped workers stand for a busy machine."""
    def workers():
        found = subprocess.run(["pgrep", "-xP", str(recorder.pid), "stacktally-work"],
                               capture_output=True, text=True)
        return [int(pid) for pid in found.stdout.split()]

    def await_line(text):
        assert any(text in line for line in recorder.stderr)

    def await_tables(*names):
        """So that the next table to be built is the one that the test is about."""
        while names:
            line = next(recorder.stderr)
            names = [name for name in names if name not in line or "its table is in" not in line]

    script = (f"until [ -e {tmp_path}/stop ]; do {program} 1; done; echo; read go;"
              f"exec {tmp_path}/late 600000")
    shutil.copy(program, tmp_path / "late")
    with running("sh", "-c", script) as shell, recording(
            tmp_path / "out", "-v", "--symbol-timeout=1s", "-p", shell.pid) as recorder:
        await_tables(str(program), os.path.realpath("/bin/sh"), "/libc.so", "/ld-linux")
        (tmp_path / "stop").touch()
        shell.stdout.readline()
        for worker in workers():
            with suppress(ProcessLookupError):
                os.kill(worker, signal.SIGSTOP)
        print(file=shell.stdin, flush=True)
        await_line("late: 0 unwind rows")
        await_line("late: its table is in")
        await_line("late: its table is in")
        let_run(shell.pid, 0.2)
        profile = finish(recorder, tmp_path / "out")
    assert profile.count(lambda s: by("late")(s) and "main" in s.names) > 0
    assert profile.counted("truncated.table_timeout") > 0.9 * profile.count(is_truncated) > 0
    assert "Raise --symbol-timeout" in stacktally("info", tmp_path / "out").stdout


def overlay(folder, program):
    for name in ("lower", "changes", "merged"):
        (folder / name).mkdir()
    shutil.copy(program, folder / "lower/program")
    return (f"cd {folder}; mount -t tmpfs none changes; mkdir changes/upper changes/work;"
            "mount -t overlay none merged"
            " -o metacopy=on,lowerdir=lower,upperdir=changes/upper,workdir=changes/work")


def test_a_touched_program_on_overlayfs_with_metacopy(program, tmp_path):
    """Without -h, touch opens the file for writing, which copies its data up too."""
    prefix = after(f"{overlay(tmp_path, program)}; touch -h merged/program;"
                   "if cmp -s lower/program changes/upper/program; then exit 9; fi")
    profile = record(tmp_path, "--", tmp_path / "merged/program", 200, prefix=prefix)
    assert share_in(profile, "spin") > 0.8 and profile.share(is_truncated) < 0.05


def test_a_symlinked_docker_folder_is_found_from_inside_a_container(program, tmp_path):
    """Process 1 has the link and what it leads to. The recorder, in another root, has neither."""
    container = engines.make_id("linked")
    (state, text), = engines.docker(container, "web", str(tmp_path / "moved")).items()
    os.makedirs(os.path.dirname(state))
    with open(state, "w") as file:
        file.write(text)
    (tmp_path / "root").mkdir()
    with new_cgroup() as parent:
        cgroup = parent / f"docker-{container}.scope"
        cgroup.mkdir()
        script = f"""
            mount -t tmpfs none /var/lib; ln -s {tmp_path}/moved /var/lib/docker
            cd {tmp_path}; mount -t tmpfs none root; cd root
            unshare --mount sh -ec '
                for name in $(ls /); do
                    case $name in var|lost+found) continue; esac
                    [ ! -d /$name ] || {{ mkdir -p new/$name; mount --rbind /$name new/$name; }}
                done
                mount -t tmpfs none new{tmp_path}/moved
                exec chroot new "$@"' - "$@"; exit $?"""
        profile = record(tmp_path, "--", *inside(cgroup), program, 100, prefix=(
            "unshare", "--pid", "--fork", "--mount-proc", "sh", "-ec", script, "-"))
    assert profile.count(lambda s: s.labels.get("container") == "web") > 0
