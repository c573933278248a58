"""What the timeline adds to a recording: BPF time, and bytes in the file."""

import sys

from bench.bench_answer import call_paths
from bench.bench_sample import program_time, samplers
from bench.bpf_time import bpf_statistics
from support import workloads
from support.recorded_times import size_of_times
from support.recording import record

FAULTS = "for turn in range(150): bytearray(b'x') * ((33 + turn * turn % 31) << 20)"


def bench_program_time(bench):
    *timed, end = samplers(bench)["stacktally"]
    with bpf_statistics():
        bench.compare("the BPF program's time for a sample of 20 frames", {
            "timeline": lambda: program_time([*timed, end]),
            "--no-timeline": lambda: program_time([*timed, "--no-timeline", end]),
        }, runs=7, warm_up=False, ratio_at_most={"µs": 1.05})


def added_bytes(bench, *arguments):
    """Two recordings differ in their stacks, so this takes the times out of one."""
    profile = record(bench.scratch, "--no-dwarf", *arguments)
    return size_of_times(profile.path) / profile.count()


def bench_file_bytes(bench):
    stopwatch = workloads.build("stopwatch.c", "-O2", "-g")
    print("\nbytes that times and processes add to the file, for each sample")
    for name, arguments in {
        "256 call paths": ["--", call_paths(), 8, 5],
        "nearly each on a new call path": ["--", call_paths(), 24, 5],
        "--wall, with waits of 1 to 9 ms": [
            "--wall", "--", stopwatch,
            *(step for turn in range(600) for step in (f"nap:{turn * turn % 9 + 1}", "first:2"))],
        "page faults at -F 999, whose periods vary": [
            "-e", "page-faults", "-F", 999, "--", sys.executable, "-c", FAULTS],
        "2,000 short processes": ["--", "bash", "-c", "for i in {1..2000}; do /bin/true; done"],
    }.items():
        bench.figure(name, added_bytes(bench, *arguments), at_most=3)
