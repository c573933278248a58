"""Leaves the agent on, pushing, while 100 processes start each second: make soak [MINUTES=20]."""

import os
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

PROCESSES_PER_SECOND = 100
PROGRAMS = [["true"], ["ls", "/usr"], ["date"], ["sh", "-c", ":"], ["uname"], ["env"], ["id", "-u"],
            ["sha1sum", "/bin/sh"], ["seq", "999"], ["perl", "-e", "1"]]


def start_processes(seconds, folder):
    """Once a second it is a file that never ran before, and is deleted, as on a build host."""
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    start, fresh = time.monotonic(), Path(folder) / "fresh"
    for number in range(int(seconds) * PROCESSES_PER_SECOND):
        # A load that repeated each second would be sampled at the same 99 points every time.
        due = start + (number + random.random()) / PROCESSES_PER_SECOND
        time.sleep(max(due - time.monotonic(), 0))
        command = PROGRAMS[number % len(PROGRAMS)]
        if number % PROCESSES_PER_SECOND == 0:
            fresh.unlink(missing_ok=True)
            command = [shutil.copy(shutil.which("seq"), fresh), "-f", "%g", "40000"]
        os.posix_spawnp(command[0], command, os.environ, file_actions=quiet)
        if number >= PROCESSES_PER_SECOND:
            os.wait()
    for _ in range(PROCESSES_PER_SECOND):
        os.wait()


def growth(values):
    """From the third quarter to the last: a file is held for ten minutes after it last ran."""
    quarter = len(values) // 4
    return median(values[-quarter:]) / median(values[-2 * quarter:-quarter])


def stolen_and_busy_ticks():
    user, nice, system, _, _, irq, softirq, steal = map(
        int, Path("/proc/stat").read_text().split()[1:9])
    return steal, user + nice + system + irq + softirq


def soak(bench, seconds):
    from bench.harness import MEGABYTE
    from bench.measure import cpu_time, memory, own_processes
    from support.agents import agent, cgroup_cpu_seconds, profiles
    from support.pyroscope import Pyroscope
    from support.recording import inside, new_cgroup, running

    folder, sizes, descriptors = bench.scratch / "windows", [], []
    with new_cgroup() as cgroup, Pyroscope() as server:
        with agent(folder, "--cgroup", cgroup, "--push", server.url, window="10s") as sampler:
            start, ticks = time.monotonic(), stolen_and_busy_ticks()
            with running(*inside(cgroup), sys.executable, __file__, "--load", seconds,
                         bench.scratch) as load:
                while time.sleep(5) or load.poll() is None:
                    pids = own_processes(sampler.pid)
                    sizes.append(memory(pids))
                    descriptors.append(sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids))
                    if len(sizes) % 12 == 0:
                        print(f"  {time.monotonic() - start:5.0f} s  {sizes[-1] / MEGABYTE:6.1f} MB"
                              f"  {descriptors[-1]:5} descriptors", flush=True)
                assert load.returncode == 0
            share = cpu_time(own_processes(sampler.pid)) / (time.monotonic() - start)
            stolen, busy = (now - then for now, then in zip(stolen_and_busy_ticks(), ticks))
            sampler.stop()
            metrics = sampler.metrics()
        sampled = sum(profile.weight() for profile in profiles(folder))
        bench.figure("sampled over used CPU time", sampled / 1e9 / cgroup_cpu_seconds(cgroup),
                     at_least=0.98, at_most=1.02)
        bench.figure("time that a hypervisor took, which is sampled but not used, in %",
                     100 * stolen / busy)
        bench.figure("pushed over sampled", server.weight() / sampled, at_least=1, at_most=1)
    bench.figure("samples", metrics["samples_total"])
    bench.figure("samples lost", metrics["samples_lost_total"], at_most=0)
    bench.figure("samples truncated", metrics["samples_truncated_total"])
    bench.figure("CPU, in % of one core", 100 * share)
    bench.figure("peak memory", max(sizes), at_most=64 * MEGABYTE, metric="memory")
    bench.figure("memory, last quarter over third", growth(sizes), at_most=1.05)
    bench.figure("descriptors, last quarter over third", growth(descriptors), at_most=1.1)


def main():
    if sys.argv[1] == "--load":
        return start_processes(float(sys.argv[2]), sys.argv[3])
    sys.path[0] = str(Path(__file__).resolve().parents[1])
    from bench.harness import Bench

    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch))
        soak(bench, 60 * float(sys.argv[1]))
    return not all(bench.verdicts)


if __name__ == "__main__":
    sys.exit(main())
