"""What one sample, and one context switch, cost the thread that they interrupt."""

import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path

from bench.bpf_time import ON_CPU_1, bpf_statistics, program_totals, time_per_run
from bench.measure import cpu_time, process_tree
from support import workloads
from support.recording import FRAME_POINTERS, recording, running, with_frame_pointers
from support.tool import BINARY

RATE = 4000


def samplers(bench):
    baseline = workloads.build(Path(__file__).with_name("baseline.c"), "-O2", "-lbpf")
    ours = [BINARY, "record", "-F", RATE, "-C", 1, "-o", bench.scratch / "out.pb.gz"]
    perf = ["perf", "record", "-F", RATE, "-e", "cpu-clock", "-o", bench.scratch / "perf.data"]
    return {
        "stacktally": [*ours, "--"],
        "perf -g": [*perf, "-g", "--"],
        "perf dwarf": [*perf, "--call-graph", "dwarf", "--"],
        "stacktally fp": [*ours, "--call-graph", "fp", "--"],
        "bpftrace": ["bpftrace", "-e",
                     f"profile:hz:{RATE} /pid == cpid/ {{ @[kstack, ustack] = count(); }}", "-c"],
        "two stack ids": [baseline, "stackid", RATE],
        "empty program": [baseline, "empty", RATE],
    }


def program_time(command):
    """Runs for other threads are nearly free and would flatter, so this counts by CPU time."""
    program = with_frame_pointers("interruptions.c")

    def totals():
        workload = [pid for pid in process_tree(process.pid)
                    if os.path.realpath(f"/proc/{pid}/exe") == str(program.resolve())]
        return program_totals(process.pid)[0], cpu_time(workload) * RATE

    with running(*command, *ON_CPU_1, program, 3, stderr=subprocess.DEVNULL) as process:
        time.sleep(1.2)
        before = totals()
        time.sleep(1.5)
        after = totals()
        process.wait()
    return time_per_run(before, after)


def bench_program_time(bench):
    commands = samplers(bench)
    with bpf_statistics():
        bench.compare("the BPF program's time for a sample of 20 frames", {
            name: lambda name=name: program_time(commands[name])
            for name in ("stacktally", "two stack ids", "stacktally fp", "empty program")
        }, warm_up=False, ratio_at_most={"µs": 1})


def bench_interruption(bench):
    def median_gap(command):
        workload = [shutil.which("taskset"), "-c", 1, with_frame_pointers("interruptions.c"), 2]
        words = [*command, *([" ".join(map(str, workload))] if "-c" in command else workload)]
        output = subprocess.check_output([*map(str, words)], stderr=subprocess.DEVNULL)
        return {"µs": int(re.search(rb"^\d+$", output, re.MULTILINE)[0]) / 1000}

    bench.compare("median interruption of a running thread, 20 frames", {
        name: lambda command=command: median_gap(command)
        for name, command in samplers(bench).items()
    }, warm_up=False, ratio_at_most={"µs": 1, ("µs", "empty program"): 1.1})


@contextmanager
def offcputime(pid):
    with running("/usr/sbin/offcputime", "-p", pid, stdout=subprocess.DEVNULL) as tool:
        time.sleep(1)
        yield
        assert tool.poll() is None
        tool.send_signal(signal.SIGINT)


def bench_context_switch(bench):
    program = workloads.build("ping_pong.c", *FRAME_POINTERS, "-pthread", compiler="clang")

    def switch_time(watch, in_scope=True):
        with running(*ON_CPU_1, program, 200000) as players, running("sleep", 600) as bystander:
            with watch((players if in_scope else bystander).pid):
                players.stdin.write("\n")
                players.stdin.flush()
                return {"µs": float(players.stdout.readline()) * 1e6}

    def ours(method):
        return lambda pid: recording(bench.scratch / "out.pb.gz", "--off-cpu", "--call-graph",
                                     method, "-p", pid)

    bench.compare("a pipe write, a read and a context switch, with --off-cpu", {
        "stacktally fp": lambda: switch_time(ours("fp")),
        "offcputime": lambda: switch_time(offcputime),
        "stacktally dwarf": lambda: switch_time(ours("dwarf")),
        "no profiler": lambda: switch_time(nullcontext),
    }, warm_up=False, ratio_at_most={"µs": 1})
    bench.compare("the same for threads out of scope", {
        "stacktally": lambda: switch_time(ours("fp"), in_scope=False),
        "offcputime": lambda: switch_time(offcputime, in_scope=False),
        "no profiler": lambda: switch_time(nullcontext),
    }, warm_up=False)
