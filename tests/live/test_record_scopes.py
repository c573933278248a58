"""Each scope takes what it names, and nothing else."""

import os
import shlex
import subprocess

import pytest

from support import workloads
from support.recording import (IN_PID_NAMESPACE, by, checked_profile, finish, inside, is_walked,
                               let_run, new_cgroup, record, recording, running, through)
from support.tool import BINARY


@pytest.fixture
def threads():
    """A running two_threads, with its threads' ids by name as `tids`."""
    with running(workloads.build("two_threads.c", "-O2", "-pthread")) as process:
        lines = [process.stdout.readline().split() for _ in range(2)]
        process.tids = {name: int(tid) for name, tid in lines}
        yield process


def relay(name):
    return workloads.build("relay.c", "-O2", f"-DNAME={name}_work", name=name)


def values(profile, label):
    return {sample.labels.get(label) for sample in profile.samples}


def record_while_it_runs(folder, process, *scope):
    with recording(folder / "out.pb.gz", *scope) as recorder:
        let_run(process.pid, 0.3)
        return finish(recorder, folder / "out.pb.gz")


def test_a_command_brings_its_descendants_and_no_bystander(tmp_path, threads):
    script = f"(setsid {relay('grandchild')} 0.2 &) | cat; {relay('child')} 0.2"
    profile = record(tmp_path, "--", "sh", "-c", script)
    assert profile.share(through("grandchild_work")) > 0.4 < profile.share(through("child_work"))
    assert threads.pid not in values(profile, "pid")
    assert not values(profile, "comm") & {"stacktally", "stacktally-name", "stacktally-walk"}


def test_a_process_brings_all_its_threads(tmp_path, threads):
    profile = record_while_it_runs(tmp_path, threads, "-p", threads.pid)
    assert values(profile, "pid") == {threads.pid}
    for name, tid in threads.tids.items():
        own = [sample for sample in filter(is_walked, profile.samples)
               if sample.labels["tid"] == tid]
        assert own and all(by(name)(sample) and name in sample.names for sample in own)


def test_a_thread_comes_alone(tmp_path, threads):
    profile = record_while_it_runs(tmp_path, threads, "-t", threads.tids["second"])
    assert values(profile, "tid") == {threads.tids["second"]}


def test_cpus_narrow_a_scope(tmp_path, threads):
    for cpu, tid in enumerate(threads.tids.values()):
        os.sched_setaffinity(tid, {cpu})
    profile = record_while_it_runs(tmp_path, threads, "-p", threads.pid, "-C", 1)
    assert values(profile, "tid") == {list(threads.tids.values())[1]}


def test_with_a_scope_the_command_only_sets_how_long(tmp_path, threads):
    profile = record(tmp_path, "-p", threads.pid, "--", relay("timer"), 0.3)
    assert values(profile, "pid") == {threads.pid}


def test_recording_ends_with_the_last_process(tmp_path, threads):
    with recording(tmp_path / "out.pb.gz", "-p", f"{threads.pid}\n") as recorder:
        let_run(threads.pid, 0.1)
        threads.kill()
        assert recorder.wait(60) == 0
    assert checked_profile(tmp_path / "out.pb.gz").count() > 50


def test_a_cgroup_covers_those_made_below_it_later(tmp_path, threads):
    with new_cgroup() as cgroup, recording(tmp_path / "out.pb.gz", "--cgroup", cgroup) as recorder:
        (cgroup / "later").mkdir()
        subprocess.run([*inside(cgroup / "later"), relay("member"), "0.3"], check=True)
        profile = finish(recorder, tmp_path / "out.pb.gz")
    assert profile.count(through("member_work")) == pytest.approx(300, rel=0.1)
    assert all(path.endswith(f"/{cgroup.name}/later") for path in values(profile, "cgroup"))
    assert threads.pid not in values(profile, "pid")


@pytest.mark.parametrize("scope", [[], ["-a"]], ids=["command", "all"])
def test_in_a_pid_namespace_pids_are_the_recorders(tmp_path, threads, scope):
    """The target is one namespace deeper, where it is 1. `outer` is its pid in the middle one."""
    outer = tmp_path / "outer"
    target = f"read pid rest </proc/self/stat; echo $pid >{outer}; exec {relay('deep')} 0.3"
    profile = record(tmp_path, *scope, "--", "unshare", "--pid", "--fork", "sh", "-c", target,
                     prefix=IN_PID_NAMESPACE)
    assert profile.count(through("deep_work")) == pytest.approx(300, rel=0.1)
    assert {sample.labels["pid"] for sample in profile.samples if "deep_work" in sample.names} == {
        int(outer.read_text())}
    outside = [sample for sample in profile.samples if "[outside]" in sample.names]
    assert [(one.names, one.labels) for one in outside] == [(["[outside]"], {})] * len(scope)
    assert not values(profile, "comm") & {"first", "second"}


def test_in_a_pid_namespace_p_takes_its_pids(tmp_path):
    path = tmp_path / "out.pb.gz"
    recorder = shlex.join(map(str, [BINARY, "record", "-o", path, "-d", "0.5", "-p"]))
    script = f"{relay('inner')} 60 & echo $!; {recorder} $!"
    pid = subprocess.check_output([*IN_PID_NAMESPACE, "sh", "-c", script])
    profile = checked_profile(path)
    assert values(profile, "pid") == {int(pid)}
    assert profile.share(through("inner_work")) > 0.9
