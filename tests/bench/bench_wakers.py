"""What --wakers adds to a context switch."""

import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, nullcontext

from support import workloads
from support.recording import FRAME_POINTERS, recording, running

OFFWAKETIME = shutil.which("offwaketime-bpfcc") or shutil.which("offwaketime")


@contextmanager
def offwaketime(pid):
    with running(OFFWAKETIME, "-p", pid, stdout=subprocess.DEVNULL,
                 stderr=subprocess.DEVNULL) as tool:
        # It compiles its program first.
        time.sleep(4)
        yield tool.poll() is None
        tool.send_signal(signal.SIGINT)


def offwaketime_runs():
    """It needs bcc, the kernel's headers and kprobes."""
    if not OFFWAKETIME:
        return False
    with running("sleep", 600) as bystander, offwaketime(bystander.pid) as runs:
        return runs


def bench_switch(bench):
    def switch_time(source, watch):
        program = workloads.build(source, *FRAME_POINTERS, "-pthread", compiler="clang")
        with running("taskset", "-c", 1, program, 100000) as players, watch(players.pid):
            players.stdin.write("\n")
            players.stdin.flush()
            return {"µs": float(players.stdout.readline()) * 1e6}

    def ours(*options):
        return lambda pid: recording(bench.scratch / "out.pb.gz", "--off-cpu", *options, "-p", pid)

    watchers = {"--wakers": ours("--wakers"), "--off-cpu": ours(), "no profiler": nullcontext}
    if offwaketime_runs():
        watchers["offwaketime"] = offwaketime
    else:
        print("\nbcc's offwaketime does not run here")
    for source, wait in (("ping_pong.c", "a pipe"), ("ping_pong_semaphores.c", "a futex")):
        bench.compare(f"a context switch through {wait}, with --wakers", {
            name: lambda watch=watch: switch_time(source, watch) for name, watch in watchers.items()
        }, warm_up=False, ratio_at_most={"µs": 1.2})
