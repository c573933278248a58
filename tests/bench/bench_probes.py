"""What the budget leaves to a program that calls a probed function without pause."""

import shutil
import subprocess

from support import workloads
from support.recording import record

# Of 4 calls each, and some seconds in all.
ROUNDS = 200_000_000


def bench_uprobe_storm(bench):
    program = shutil.copy(workloads.build("probed.c", "-O2", "-pthread"), bench.scratch)
    command = ["/usr/bin/time", "-f", "%U %S", program, "storm", str(ROUNDS)]

    def seconds(text):
        line = next(line for line in text.splitlines() if line[:1].isdigit())
        return {"times": sum(map(float, line.split()))}

    def alone():
        return seconds(subprocess.run(command, capture_output=True, text=True, check=True).stderr)

    def probed():
        profile = record(bench.scratch, "-e", f"uprobe:{program}:target", "--", *command)
        return seconds(profile.run.stderr)

    bench.compare("CPU time of a loop around a probed function, over its own",
                  {"stacktally": probed, "no profiler": alone}, runs=3, warm_up=False,
                  ratio_at_most={"times": 1.2})
