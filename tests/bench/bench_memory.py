"""What --memory costs the program, by its own CPU time."""

import re
import subprocess

from support import workloads
from support.tool import BINARY


def timed(bench, work, *prefix):
    def contender():
        command = [*prefix, workloads.build("allocations.c", "-O2", "-g"), work]
        run = subprocess.run(command, cwd=bench.scratch, capture_output=True, text=True, check=True)
        return {"cpu": float(re.search(r"^seconds (\S+)", run.stdout, re.MULTILINE)[1])}

    return contender


def contenders(bench, work):
    return {"stacktally": timed(bench, work, BINARY, "record", "--memory", "--no-dwarf", "--"),
            "no profiler": timed(bench, work)}


def bench_allocations(bench):
    heaptrack = timed(bench, "heap", "heaptrack", "--output", "heaptrack")
    bench.compare("8 million calls each of malloc and free, in a heap that grows to 250 MB",
                  {**contenders(bench, "heap"), "heaptrack": heaptrack}, runs=3,
                  warm_up=False, ratio_at_most={"cpu": 1.03})


def bench_worst_cases(bench):
    bench.compare("nothing but page faults, on 1 GB", contenders(bench, "faults"))
    bench.compare("nothing but 5 million empty system calls", contenders(bench, "calls"))
