"""What a thread outside the scope pays, and what sparing it costs one that often sleeps."""

import re
import subprocess
from contextlib import nullcontext
from pathlib import Path

from bench import released
from bench.bpf_time import ON_CPU_1
from support import workloads
from support.guest import ICOUNT_SHIFT, Guest
from support.recording import FRAME_POINTERS, inside, is_sampling, new_cgroup, running, wait_for
from support.tool import BINARY

ATTACHED = "until grep -qs link_id /proc/$!/fdinfo/*; do kill -0 $! || exit; sleep 0.5; done"


def timer_interrupts():
    return int(re.search(r"LOC: +\d+ +(\d+)", Path("/proc/interrupts").read_text())[1])


def take_naps(bench, program, scope, prefix, *naps):
    """Returns the timer interrupts of the thread's CPU, and its CPU time."""
    command = [program, "record", "-o", bench.scratch / "out.pb.gz", *scope]
    with (running(*prefix, *ON_CPU_1, workloads.build("naps.c", "-O2"), *naps) as thread,
          running(*command, stderr=subprocess.PIPE) if program else nullcontext() as recorder):
        wait_for(lambda: not recorder or is_sampling(recorder))
        before = timer_interrupts()
        thread.stdin.write("\n")
        thread.stdin.flush()
        return {"cpu": float(thread.stdout.readline()), "interrupts": timer_interrupts() - before}


def contenders(bench, *arguments):
    programs = {"stacktally": BINARY, "released": released.binary(), "no profiler": None}
    return {name: lambda program=program: take_naps(bench, program, *arguments)
            for name, program in programs.items()}


def bench_interrupts(bench):
    with new_cgroup() as cgroup, running(*inside(cgroup), "taskset", "-c", 0, "sha256sum",
                                         "/dev/zero") as member:
        for scope in (["--cgroup", cgroup], ["-p", member.pid]):
            medians = bench.compare(f"a second of a thread in another cgroup, with {scope[0]}",
                                    contenders(bench, scope, (), 10 ** 6, 0, 1), runs=3,
                                    warm_up=False, show=["interrupts"])
            ours, theirs, alone = (figures["interrupts"] for figures in medians.values())
            bench.figure("percent of the clock's interrupts that it takes",
                         100 * (ours - alone) / (theirs - alone), at_most=10)


def bench_switches(bench):
    with new_cgroup() as cgroup:
        for work, nap, count in ((300, 700, 500), (5, 20, 10000)):
            bench.compare(f"a thread in scope that works for {work} µs and sleeps for {nap}",
                          contenders(bench, ["--cgroup", cgroup], inside(cgroup), work, nap, count),
                          runs=3, warm_up=False, show=["cpu"], ratio_at_most={"cpu": 1.1})


def bench_off_cpu_instructions(bench):
    """The difference is within the noise of bench_sample.py's times, so here it is counted."""
    program = workloads.build("ping_pong.c", *FRAME_POINTERS, "-pthread", compiler="clang")
    # Nothing else runs while it does, the profiler's own processes included.
    play = f"sleep 1; chrt -f 1 {program} 2000"

    def instructions(script):
        run = guest.run(f"sleep 1000 & idle=$!\n{script}\nkill $idle; wait", status=0)
        return {"instructions": float(run.stdout) * 1e9 / 2 ** ICOUNT_SHIFT}

    with Guest("6.12", icount=ICOUNT_SHIFT) as guest:
        bench.compare("a switch between threads out of scope, with --off-cpu, under -icount", {
            "stacktally": lambda: instructions(
                f"{BINARY} record --off-cpu -o /tmp/out -p $idle -- sh -c '{play}'"),
            "offcputime": lambda: instructions(
                f"/usr/sbin/offcputime -p $idle >/dev/null & {ATTACHED}; {play}; kill $!"),
            "no profiler": lambda: instructions(play),
        }, runs=1, warm_up=False, ratio_at_most={"instructions": 1})
