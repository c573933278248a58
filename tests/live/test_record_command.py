"""How `record` starts, ends and fails."""

import os
import pty
import pwd
import re
import signal
import stat
import subprocess

import pytest

from support import workloads
from support.recording import (checked_profile, let_run, record, recording, running, through,
                               wait_for)
from support.tool import BINARY, stacktally

EARLIER = b"an earlier profile"
NOBODY = pwd.getpwnam("nobody")


def shares():
    return workloads.build("shares.c", "-O2")


def with_only(*capabilities):
    bounds = ",".join(["-all", *(f"+{name}" for name in capabilities)])
    return ("setpriv", f"--bounding-set={bounds}", "--inh-caps=-all")


def only_message(result):
    assert result.stderr.count("stacktally:") == 1, result.stderr
    return result.stderr


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 7", 7), ("kill -9 $$", 137)])
def test_the_status_is_the_commands(tmp_path, script, status):
    assert record(tmp_path, "sh", "-c", script, status=status).facts["program"] == "sh"


@pytest.mark.parametrize("arguments, status, message", [
    (["--", "/no/such/program"], 127, "cannot run /no/such/program: No such file"),
    (["--", "/etc/passwd"], 126, "cannot run /etc/passwd: Permission denied"),
    (["-p", "4194303"], 1, "there is no process 4194303"),
    (["-t", "4194303", "--", "true"], 125, "there is no thread 4194303"),
    (["--cgroup", "no/such/cgroup"], 1, "there is no cgroup no/such/cgroup"),
    (["--run-as", "no-such-user", "--", "true"], 125, "there is no user 'no-such-user'"),
    (["-C", "8000", "-p", os.getpid()], 1, "none of the CPUs in -C is online"),
], ids=lambda value: value.split()[-1] if isinstance(value, str) else "")
def test_a_failure_has_one_message_and_spares_the_earlier_profile(tmp_path, arguments, status,
                                                                  message):
    (tmp_path / "stacktally.pb.gz").write_bytes(EARLIER)
    assert message in only_message(stacktally("record", *arguments, status=status, cwd=tmp_path))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [EARLIER]


@pytest.mark.parametrize("output", ["missing/out.pb.gz", ".", "/proc/out.pb.gz"])
def test_an_unwritable_output_is_found_before_the_command_runs(tmp_path, output):
    result = stacktally("record", "-o", output, "--", "touch", "ran", status=125, cwd=tmp_path)
    assert f"cannot write {output}" in only_message(result)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("held, missing", [
    ([], "CAP_BPF and CAP_PERFMON"), (["bpf"], "CAP_PERFMON"), (["perfmon"], "CAP_BPF")])
def test_a_missing_capability_is_named(tmp_path, held, missing):
    result = stacktally("record", "--", "touch", "ran", status=125, cwd=tmp_path,
                        prefix=with_only(*held))
    assert f"lacks {missing})" in only_message(result) and "sudo" in result.stderr
    assert not list(tmp_path.iterdir())
    assert re.search(f"FAIL +privileges .*lacks {missing}\n +Run it with sudo",
                     stacktally("doctor", status=1, prefix=with_only(*held)).stdout)


def test_missing_btf_is_named(tmp_path):
    hidden = ("unshare", "-m", "sh", "-c", 'mount -t tmpfs none /sys/kernel/btf && exec "$@"', "-")
    result = stacktally("record", "--", "true", status=125, cwd=tmp_path, prefix=hidden)
    assert "no BTF" in only_message(result)
    assert re.search("FAIL +BTF", stacktally("doctor", status=1, prefix=hidden).stdout)


def test_a_limit_on_file_size_needs_room_for_the_profile_alone(tmp_path):
    """The kernel's types, which libbpf reads from a file in memory, take more than this."""
    profile = record(tmp_path, "--no-dwarf", "--", "true", prefix=("prlimit", "--fsize=16384"))
    assert profile.facts["program"] == "true"


def test_doctor_passes_a_host_that_records():
    assert re.search("ok +sampler", stacktally("doctor").stdout)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_writes_the_profile(tmp_path, number):
    path = tmp_path / "out.pb.gz"
    with running(shares(), 100) as target, recording(path, "-p", target.pid) as recorder:
        let_run(target.pid, 0.1)
        recorder.send_signal(number)
        assert recorder.wait(60) == 0
        assert target.poll() is None
    assert checked_profile(path).count(through("sixty")) > 50


def test_sigterm_is_passed_on_to_the_command(tmp_path):
    path = tmp_path / "out.pb.gz"
    with recording(path, "--", "sleep", 100) as recorder:
        recorder.terminate()
        assert recorder.wait(60) == 128 + signal.SIGTERM
    assert checked_profile(path).facts["program"] == "sleep"


def test_a_killed_recorder_leaves_only_the_earlier_profile(tmp_path):
    (tmp_path / "out.pb.gz").write_bytes(EARLIER)
    with recording(tmp_path / "out.pb.gz", "-p", os.getpid()) as recorder:
        recorder.kill()
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [EARLIER]


def test_a_duration_ends_the_command(tmp_path):
    profile = record(tmp_path, "-d", "300ms", "--", shares(), 1000)
    assert 0.3e9 <= profile.duration_ns < 10e9 and profile.run.stdout == ""


@pytest.mark.alone
def test_on_a_terminal_there_is_a_status_line_and_ctrl_c_writes_the_profile(tmp_path):
    ours, theirs = pty.openpty()
    screen = bytearray()

    def shows(pattern):
        screen.extend(os.read(ours, 4096))
        return re.search(pattern, screen)

    with running("setsid", "--ctty", BINARY, "record", "--", shares(), 1000, cwd=tmp_path,
                 stdin=theirs, stdout=theirs, stderr=theirs) as recorder:
        wait_for(lambda: shows(rb"recording: [\d.]+ s, [1-9]\d+ samples, 0 lost"))
        os.write(ours, b"\x03")
        wait_for(lambda: shows(b"wrote stacktally.pb.gz"))
        assert recorder.wait(60) == 128 + signal.SIGINT
    assert checked_profile(tmp_path / "stacktally.pb.gz").count() >= 10
    os.close(ours)
    os.close(theirs)


def test_the_file_is_private_and_belongs_to_who_ran_sudo(tmp_path):
    sudo = {**os.environ, "SUDO_UID": str(NOBODY.pw_uid), "SUDO_GID": str(NOBODY.pw_gid)}
    status = record(tmp_path, "--", "true", env=sudo).path.stat()
    assert (stat.S_IMODE(status.st_mode), status.st_uid) == (0o600, NOBODY.pw_uid)


def test_run_as_drops_root_for_the_command(tmp_path):
    script = "id -u; id -G; echo $HOME; grep CapEff /proc/self/status"
    run = record(tmp_path, "--run-as", "nobody", "--", "sh", "-c", script).run
    assert run.stdout.split() == [str(NOBODY.pw_uid), str(NOBODY.pw_gid), NOBODY.pw_dir,
                                  "CapEff:", "0" * 16]


def test_the_command_inherits_nothing_of_the_recorder(tmp_path):
    command = ["sh", "-c", "ls /proc/self/fd; ulimit -n; grep -E 'Sig(Blk|Ign)' /proc/self/status"]
    low_limit = ("prlimit", "--nofile=500:")
    plain = subprocess.check_output([*low_limit, *command], text=True)
    assert record(tmp_path, "--", *command, prefix=low_limit).run.stdout == plain


@pytest.mark.alone
def test_report_prints_the_call_graph_and_nothing_else_to_standard_output(tmp_path):
    run = record(tmp_path, "--report", "-g", "--", "sh", "-c", f"{shares()} 0.3 >/dev/null").run
    assert run.stdout == stacktally("report", "--stdio", tmp_path / "recorded.pb.gz").stdout
    assert re.search(r"--[\d.]+%--sixty", run.stdout)
    assert re.search(r"\d+ samples in .* 0 lost, [\d.]+% truncated, [\d.]+% unnamed", run.stderr)


def test_a_profile_goes_through_a_pipe(tmp_path):
    run = stacktally("record", "-o", "-", "--", shares(), 0.2, text=False)
    assert b";main;sixty;burn" in stacktally("export", "-", input=run.stdout, text=False).stdout


@pytest.mark.parametrize("picture, start", [("x.svg", "<svg"), ("x.HTML", "<html")])
def test_a_picture_is_written_beside_its_profile(tmp_path, picture, start):
    stacktally("record", "-o", picture, "--", shares(), 0.2, cwd=tmp_path)
    assert checked_profile(tmp_path / "x.pb.gz").count(through("sixty")) > 50
    assert start in (tmp_path / picture).read_text()[:300]


def test_an_output_that_is_a_mount_point_is_refused_before_the_command_runs(tmp_path):
    script = f"touch a b; mount --bind a b; {BINARY} record -o b -- echo ran; echo $?"
    result = subprocess.run(["unshare", "-m", "sh", "-c", script], capture_output=True, text=True,
                            cwd=tmp_path)
    assert result.stdout == "125\n" and "it is a mount point" in result.stderr


@pytest.mark.parametrize("event", ["cpu-clock", "sched:sched_switch"])
def test_cpus_that_are_not_online_are_named(tmp_path, event):
    arguments = ("record", "-o", tmp_path / "out", "-e", event, "-p", os.getpid(), "-d", 0.1)
    assert "none of the CPUs" in stacktally(*arguments, "-C", 8000, status=1).stderr
    assert "some of the CPUs" in stacktally(*arguments, "-C", "0,8000").stderr
