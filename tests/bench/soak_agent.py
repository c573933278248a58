"""Leaves the agent on, pushing, while processes come and go: make soak [MINUTES=20] [ONLY=wall].

In each case 100 processes start each second. `runtimes` adds programs of every runtime, and `wall`
records that load with --wall --wakers.
"""

import itertools
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter, namedtuple
from contextlib import ExitStack
from pathlib import Path
from statistics import median

sys.path[0] = str(Path(__file__).resolve().parents[1])
from bench.harness import MEGABYTE, Bench  # noqa: E402
from bench.measure import cpu_time, memory, own_processes  # noqa: E402
from support import javas, nodes, pythons, scripts, wakers, workloads  # noqa: E402
from support.agents import agent, cgroup_cpu_seconds, windows  # noqa: E402
from support.pyroscope import Pyroscope  # noqa: E402
from support.recording import checked_profile, inside, new_cgroup, running  # noqa: E402

Case = namedtuple("Case", "loads options most_megabytes")
CASES = {
    "processes": Case(["processes"], [], 64),
    "runtimes": Case(["processes", "runtimes"], [], 64),
    # No smaller bound is promised than the default of --max-memory.
    "wall": Case(["processes", "runtimes"], ["--wall", "--wakers"], 256),
}
MAPPINGS = (javas.MAPPING, nodes.MAPPING, scripts.PHP, pythons.MAPPING, scripts.RUBY)
GO_LABELS = "Go's labels"
SECONDS_BETWEEN_RUNTIMES = 1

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


def runtime_programs():
    """Each is a command, and a script with its arguments or nothing."""
    return [
        (javas.java(javas.USUAL, "-Xmx64m", "JavaChurn", 10), []),
        (javas.cases(javas.USUAL, 0.2, "split", "lambdas", "jni"), []),
        ([*nodes.command(nodes.OWN), "--expose-gc"],
         [nodes.CASES, 0.1, "split", "churn", "worker"]),
        (scripts.php("8.2").command, [workloads.SOURCES / "php_cases.php", 0.03]),
        ([pythons.find(pythons.DEBIAN).program], [pythons.CASES, 0.02]),
        ([pythons.find("3.13").program], [workloads.SOURCES / "python_churn.py"]),
        (scripts.ruby("3.1").command, [workloads.SOURCES / "ruby_cases.rb", 0.03]),
        ([workloads.build("labels.go")], []),
        ([wakers.program(), "condition", 20], []),
    ]


def start_runtimes(seconds, folder):
    """One after another. A script has a new name each time, so that its code is new too."""
    programs, end = itertools.cycle(runtime_programs()), time.monotonic() + seconds
    for number, (command, script) in enumerate(programs):
        due = time.monotonic() + SECONDS_BETWEEN_RUNTIMES
        if due > end:
            return
        with tempfile.TemporaryDirectory(prefix=f"{number}-", dir=folder) as own:
            script = script and [shutil.copy(script[0], own), *script[1:]]
            subprocess.run([str(word) for word in (*command, *script)], check=True,
                           stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        time.sleep(max(due - time.monotonic(), 0))


LOADS = {"processes": start_processes, "runtimes": start_runtimes}


def growth(values):
    """From the third quarter to the last: a file is held for ten minutes after it last ran."""
    quarter = len(values) // 4
    return median(values[-quarter:]) / median(values[-2 * quarter:-quarter])


def stolen_and_busy_ticks():
    user, nice, system, _, _, irq, softirq, steal = map(
        int, Path("/proc/stat").read_text().split()[1:9])
    return steal, user + nice + system + irq + softirq


def watch(sampler, loads):
    """The agent's memory and its number of descriptors, every 5 s until the loads have ended."""
    start, sizes, descriptors = time.monotonic(), [], []
    while time.sleep(5) or all(load.poll() is None for load in loads):
        pids = own_processes(sampler.pid)
        sizes.append(memory(pids))
        descriptors.append(sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids))
        if len(sizes) % 12 == 0:
            print(f"  {time.monotonic() - start:5.0f} s  {sizes[-1] / MEGABYTE:6.1f} MB"
                  f"  {descriptors[-1]:5} descriptors", flush=True)
    assert not any(load.poll() for load in loads) and not any(load.wait() for load in loads)
    return sizes, descriptors


def tally(some_windows):
    """Weights, and for each runtime the samples with its frames and those that lack a name."""
    sums = Counter()
    for window in some_windows:
        profile = checked_profile(window.path)
        # With waits, a sample that has no state is thinned time off the CPU.
        on_cpu = "running" if profile.types[-1][0] == "wall" else None
        for sample in profile.samples:
            sums["all"] += sample.weight
            sums["running"] += sample.weight * (sample.labels.get("state") == on_cpu)
            sums["woken"] += sample.count * (wakers.WOKEN_BY in sample.names)
            sums[GO_LABELS] += sample.count * ("tenant" in sample.labels)
            # The loads themselves are Python programs, which never exit.
            if any(frame.file == __file__ for frame in sample.frames):
                continue
            names = {(frame.mapping, frame.name) for frame in sample.frames}
            for mapping in {mapping for mapping, _ in names} & set(MAPPINGS):
                sums[mapping] += sample.count
                sums["scripts"] += sample.count
                sums["unnamed"] += sample.count * ((mapping, "[unknown]") in names)
    return sums


def judge_the_end(bench, case, sums):
    """An agent that had stopped seeing a runtime or wakers would lose nothing by its own count."""
    if "runtimes" in case.loads:
        for kind in (*MAPPINGS, GO_LABELS):
            bench.figure(f"samples with {kind} in the last half", sums[kind], at_least=1)
        bench.figure("of the runtimes' samples, those with an unnamed frame, in %",
                     100 * sums["unnamed"] / sums["scripts"], at_most=2)
    if "--wakers" in case.options:
        bench.figure("waits with a waker in the last half", sums["woken"], at_least=1)


def soak(bench, case, seconds):
    folder = bench.scratch / "windows"
    if "runtimes" in case.loads:
        # Builds them, which is no part of the load.
        runtime_programs()
    with new_cgroup() as cgroup, Pyroscope() as server:
        with (agent(folder, "--cgroup", cgroup, "--push", server.url, *case.options, window="10s")
              as sampler, ExitStack() as started):
            start, ticks = time.monotonic(), stolen_and_busy_ticks()
            sizes, descriptors = watch(sampler, [
                started.enter_context(running(*inside(cgroup), sys.executable, __file__, "--load",
                                              load, seconds, bench.scratch))
                for load in case.loads])
            share = cpu_time(own_processes(sampler.pid)) / (time.monotonic() - start)
            stolen, busy = (now - then for now, then in zip(stolen_and_busy_ticks(), ticks))
            sampler.stop()
            metrics = sampler.metrics()
        written = windows(folder)
        late = tally(written[len(written) // 2:])
        sums = tally(written[:len(written) // 2]) + late
        bench.figure("sampled over used CPU time",
                     sums["running"] / 1e9 / cgroup_cpu_seconds(cgroup),
                     at_least=0.98, at_most=1.02)
        bench.figure("time that a hypervisor took, which is sampled but not used, in %",
                     100 * stolen / busy)
        bench.figure("pushed over sampled", server.weight() / sums["all"], at_least=1, at_most=1)
    bench.figure("samples", metrics["samples_total"])
    bench.figure("samples lost", metrics["samples_lost_total"], at_most=0)
    bench.figure("samples truncated", metrics["samples_truncated_total"])
    judge_the_end(bench, case, late)
    bench.figure("CPU, in % of one core", 100 * share)
    bench.figure("peak memory", max(sizes), at_most=case.most_megabytes * MEGABYTE, metric="memory")
    bench.figure("memory, last quarter over third", growth(sizes), at_most=1.05)
    bench.figure("descriptors, last quarter over third", growth(descriptors), at_most=1.1)


def main():
    if sys.argv[1] == "--load":
        return LOADS[sys.argv[2]](float(sys.argv[3]), sys.argv[4])
    verdicts = []
    for name in sys.argv[2:] or CASES:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(Path(scratch))
            soak(bench, CASES[name], 60 * float(sys.argv[1]))
        verdicts += bench.verdicts
    return not all(verdicts)


if __name__ == "__main__":
    sys.exit(main())
