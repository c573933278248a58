"""The time of a profiler's BPF programs, by the kernel's own statistics."""

import ctypes
import os
import re
from contextlib import contextmanager, suppress
from pathlib import Path

from bench.measure import GONE
from support.recording import finish, let_run, recording

ON_CPU_1 = ("taskset", "-c", "1")


@contextmanager
def bpf_statistics():
    """The kernel times BPF programs for as long as this descriptor is open."""
    sys_bpf, enable_stats = 321, 32
    descriptor = ctypes.CDLL(None).syscall(sys_bpf, enable_stats, bytes(4), 4)
    yield
    os.close(descriptor)


def totals_in(descriptors):
    """Nanoseconds and runs so far of the attached perf-event program, with its tail calls."""
    totals = []
    for descriptor in descriptors.split("pos:"):
        fields = dict(re.findall(r"^(\w+):\s+(\d+)$", descriptor, re.MULTILINE))
        if fields.get("prog_type") == "7" and "run_time_ns" in fields:
            totals.append((int(fields["run_time_ns"]), int(fields["run_cnt"])))
    return max(totals)


def program_totals(pid):
    descriptors = ""
    for descriptor in Path(f"/proc/{pid}/fdinfo").iterdir():
        with suppress(*GONE):
            descriptors += descriptor.read_text()
    return totals_in(descriptors)


def time_per_run(before, after):
    return {"µs": (after[0] - before[0]) / (after[1] - before[1]) / 1000}


def workload_program_time(pid, output, *options):
    """Of a process started ON_CPU_1, so that nearly every run of the program is a sample of it."""
    with recording(output, "--no-dwarf", *options, "-C", 1, "-p", pid) as recorder:
        let_run(pid, 2)
        before = program_totals(recorder.pid)
        let_run(pid, 2)
        after = program_totals(recorder.pid)
        finish(recorder, output)
    return time_per_run(before, after)
