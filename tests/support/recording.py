"""Recording, for the live tests."""

import os
import shlex
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from support import workloads
from support.pprof import Profile
from support.tool import BINARY, stacktally

FRAME_POINTERS = ("-O2", "-g", "-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer")
FIRST_IN_LINE = ("nice", "-n", -19)
IN_PID_NAMESPACE = ("unshare", "--pid", "--fork", "--mount-proc", "--kill-child")


def with_frame_pointers(source):
    """By clang, since gcc gives a leaf no frame."""
    return workloads.build(source, *FRAME_POINTERS, compiler="clang")


def checked_profile(path):
    """The profile at `path`, once its samples are seen to add up."""
    profile = Profile(path)
    assert profile.count() + profile.counted("lost.") == profile.counted("taken")
    assert profile.count(is_truncated) == profile.counted("truncated.")
    return profile


def record(folder, *arguments, **options):
    """Returns the profile, with the finished process as its `run`."""
    path = Path(folder) / "recorded.pb.gz"
    run = stacktally("record", "-o", path, *arguments, **options)
    profile = checked_profile(path)
    profile.run, profile.path = run, path
    return profile


def is_truncated(sample):
    return sample.names[0] == "[truncated]"


def is_walked(sample):
    """Where the budget runs low, a few events can be left with no stack: see docs/overhead.md."""
    return sample.names != ["[thinned]"]


def through(name):
    return lambda sample: name in sample.names


def by(comm):
    return lambda sample: sample.labels.get("comm") == comm


def assert_paths_are_real(profile, depth, innermost=("leaf", "spin")):
    """Of a recording of call_paths.c. spin() is inlined, so it takes DWARF to see it."""
    stacks = [sample.user_names for sample in profile.samples
              if innermost[-1] in sample.names and not is_truncated(sample)]
    assert stacks
    for names in stacks:
        calls = [name for name in names[names.index("main") + 1:] if name != "descend"]
        assert set(calls[:depth]) <= {"left", "right"} and calls[depth:] == list(innermost)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return result


def cpu_seconds(pid):
    """Of all its threads."""
    return time.clock_gettime(~pid << 3 | 2)


def let_run(pid, seconds):
    """Waits until `pid` has used that much more CPU time, however busy the machine is."""
    goal = cpu_seconds(pid) + seconds
    wait_for(lambda: cpu_seconds(pid) >= goal)


@contextmanager
def running(*command, **options):
    """A process that is killed at the end of the block."""
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, **options}
    with subprocess.Popen([str(word) for word in command], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def is_sampling(recorder):
    """It opens its signalfd when all else is ready."""
    assert recorder.poll() is None, recorder.stderr.read()
    try:
        return any("signalfd" in os.readlink(link)
                   for link in Path(f"/proc/{recorder.pid}/fd").iterdir())
    except FileNotFoundError:
        return False


@contextmanager
def recording(path, *arguments, prefix=(), **options):
    """A recorder that has started to sample. The block ends it."""
    with running(*prefix, BINARY, "record", "-o", path, *arguments, stderr=subprocess.PIPE,
                 **options) as recorder:
        wait_for(lambda: is_sampling(recorder))
        time.sleep(0.05)
        yield recorder


def finish(recorder, path):
    recorder.terminate()
    assert recorder.wait(120) == 0, recorder.stderr.read()
    return checked_profile(path)


def record_from_copies(folder, command, rate, wait):
    """No table for `command` is built until `wait(process, recorder)` returns."""
    def builders():
        return [int(pid) for thread in Path(f"/proc/{recorder.pid}/task").iterdir()
                if (thread / "comm").read_text() == "stacktally-tabl\n"
                for pid in (thread / "children").read_text().split()]

    # One CPU means one builder.
    path, one_cpu = folder / "out.pb.gz", ("taskset", "-c", min(os.sched_getaffinity(0)))
    script = f"until [ -e {folder}/go ]; do :; done; exec {shlex.join(map(str, command))}"
    with running("sh", "-c", script) as target:
        with recording(path, "-F", rate, "-p", target.pid, prefix=one_cpu) as recorder:
            [builder] = wait_for(builders)
            os.kill(builder, signal.SIGSTOP)
            (folder / "go").touch()
            wait(target, recorder)
            os.kill(builder, signal.SIGCONT)
            return finish(recorder, path)


@contextmanager
def new_cgroup():
    mount = subprocess.check_output(["findmnt", "-nfo", "TARGET", "-t", "cgroup2"], text=True)
    cgroup = Path(mount.strip()) / f"stacktally-test-{os.getpid()}"
    cgroup.mkdir()
    try:
        yield cgroup
    finally:
        if cgroup.exists():
            wait_for(lambda: "populated 0" in (cgroup / "cgroup.events").read_text())
        for folder, _, _ in os.walk(cgroup, topdown=False):
            os.rmdir(folder)


def inside(cgroup):
    """A prefix that runs a command in `cgroup`."""
    return ("sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', cgroup)
