"""What profiling costs a Node program, beside --cpu-prof at the same rate."""

import subprocess

from bench.bpf_time import ON_CPU_1, bpf_statistics, workload_program_time
from support import nodes
from support.recording import running
from support.tool import BINARY

RATE = 100
# Node runs this first. It leaves out either profiler's start and end.
TIMER = """const start = performance.now(), exit = process.exit;
process.exit = () => { console.log(performance.now() - start); exit(); };"""


def compile_time(prefix, flags, timer):
    command = [*prefix, "node", *flags, "--require", timer, *nodes.TSC]
    run = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    return {"ms": float(run.stdout.split()[-1])}


def bench_slowdown(bench):
    timer = bench.scratch / "timer.js"
    timer.write_text(TIMER)
    record = [BINARY, "record", "-F", RATE, "-o", bench.scratch / "profile", "--"]
    cpu_prof = ["--cpu-prof", f"--cpu-prof-interval={10 ** 6 // RATE}",
                f"--cpu-prof-dir={bench.scratch}"]
    bench.compare(f"the TypeScript compiler's time, sampled at {RATE} Hz", {
        "stacktally": lambda: compile_time(record, [], timer),
        "--cpu-prof": lambda: compile_time([], cpu_prof, timer),
        "no profiler": lambda: compile_time([], [], timer),
    })


def program_time(flags, output):
    with running(*ON_CPU_1, "node", *flags, nodes.CASES, 1000, "deep",
                 stderr=subprocess.DEVNULL) as workload:
        return workload_program_time(workload.pid, output, "-F", RATE)


def bench_program_time(bench):
    tiers = {"compiled": ["--no-turbo-inlining"], "interpreted": ["--jitless"]}
    with bpf_statistics():
        bench.compare("the BPF program's time for a sample with 50 JavaScript frames", {
            tier: lambda flags=flags: program_time(flags, bench.scratch / "profile")
            for tier, flags in tiers.items()
        }, runs=3, warm_up=False)
