"""How much slower a Python program runs while it is profiled, beside py-spy at the same rate."""

import re
import subprocess

from bench.bench_sample import ON_CPU_1, bpf_statistics, workload_program_time
from support import pythons
from support.recording import running
from support.tool import BINARY
from support.workloads import SOURCES

WORKLOAD = SOURCES / "python_steady.py"


def slowdown(prefix):
    """As the workload measures it, so that neither profiler's start or end counts."""
    command = [*prefix, pythons.find(pythons.DEBIAN).program, WORKLOAD, 8000]
    run = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    return {"%": float(re.search(r"^held up (.*)", run.stdout, re.MULTILINE)[1])}


def bench_slowdown(bench):
    output = bench.scratch / "profile"
    for rate in (100, 1000):
        py_spy = [pythons.py_spy(), "record", "-r", rate, "-f", "raw", "-o", output]
        prefixes = {
            "stacktally": [BINARY, "record", "-F", rate, "-o", output, "--"],
            "py-spy": [*py_spy, "--"],
            "py-spy --nonblocking": [*py_spy, "--nonblocking", "--"],
            "no profiler": [],
        }
        bench.compare(f"how much a Python program is held up, sampled at {rate} Hz", {
            name: lambda prefix=prefix: slowdown(prefix) for name, prefix in prefixes.items()
        }, warm_up=False, ratio_at_most={"%": 1})


def program_time(version, output):
    with running(*ON_CPU_1, pythons.find(version).program, WORKLOAD, 10 ** 9) as workload:
        return workload_program_time(workload.pid, output)


def bench_program_time(bench):
    with bpf_statistics():
        bench.compare("the BPF program's time for a sample with 31 Python frames", {
            version: lambda version=version: program_time(version, bench.scratch / "profile")
            for version in sorted(pythons.VERSIONS + pythons.FURTHER_VERSIONS, reverse=True)
        }, runs=3, warm_up=False)
