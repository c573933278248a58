"""What profiling costs a JVM, beside async-profiler at the same rate, and what it costs us."""

import subprocess

from bench.bench_agent import watch
from bench.bpf_time import ON_CPU_1, bpf_statistics, workload_program_time
from bench.harness import MEGABYTE
from bench.measure import memory, own_processes
from bench.slowdown import slowdown
from support import async_profiler, javas
from support.agents import agent, profiles
from support.recording import inside, new_cgroup, running
from support.tool import BINARY

RATE = 100
DEPTH = 50
FOR_EVER = 2 ** 31 - 1
# Each method is compiled after a few calls, and keeps a frame of its own.
COMPILED = ("-XX:-Inline", "-Xbatch", "-XX:TieredStopAtLevel=1", "-XX:Tier3InvocationThreshold=8",
            "-XX:Tier0InvokeNotifyFreqLog=2", "-XX:-UseCodeCacheFlushing")


def steady(bench, chains, turns, *options):
    """A command whose work is under `chains` times DEPTH different methods."""
    folder = bench.scratch / f"chains{chains}"
    if not folder.exists():
        folder.mkdir()
        levels = "".join(f"static void level{level}() {{ level{level - 1}(); }}\n"
                         for level in range(1, DEPTH))
        for number in range(chains):
            (folder / f"Chain{number}.java").write_text(
                f"public class Chain{number} implements Runnable {{\n"
                f"static void level0() {{ JavaSteady.work(); }}\n{levels}"
                f"public void run() {{ level{DEPTH - 1}(); }} }}\n")
        subprocess.run([javas.home(javas.USUAL) / "bin" / "javac", "-cp", javas.classes(),
                        *folder.iterdir()], check=True)
    return javas.java(javas.USUAL, "-cp", f"{javas.classes()}:{folder}", *options, "JavaSteady",
                      chains, turns)


def bench_slowdown(bench):
    output = bench.scratch / "profile"
    plain = steady(bench, 1, 20000, *COMPILED)
    commands = {
        "stacktally": [BINARY, "record", "-F", RATE, "-o", output, "--", *plain],
        "async-profiler": steady(bench, 1, 20000, *COMPILED, async_profiler.option(output, RATE)),
        "no profiler": plain,
    }
    bench.compare(f"how much a Java program is held up, sampled at {RATE} Hz", {
        name: lambda command=command: slowdown(command) for name, command in commands.items()
    }, warm_up=False, ratio_at_most={"%": 1})


def program_time(command, output):
    with running(*ON_CPU_1, *command) as workload:
        workload.stdout.readline()
        return workload_program_time(workload.pid, output, "-F", RATE)


def bench_program_time(bench):
    modes = {"compiled": COMPILED, "interpreted": ("-Xint",)}
    with bpf_statistics():
        bench.compare(f"the BPF program's time for a sample with {DEPTH} Java frames", {
            name: lambda options=options: program_time(steady(bench, 1, FOR_EVER, *options),
                                                       bench.scratch / "profile")
            for name, options in modes.items()
        }, runs=3, warm_up=False, at_most={"µs": 25})


def agent_memory(folder, command):
    """Its peak over two windows, what it holds after them, and how many methods they have."""
    with new_cgroup() as cgroup, running(*inside(cgroup), *command) as workload:
        workload.stdout.readline()
        with agent(folder, "--cgroup", cgroup, window=10) as sampler:
            _, peak = watch(sampler.pid, 22)
            held = memory(own_processes(sampler.pid))
            sampler.stop()
    return peak, held, len({frame.name for profile in profiles(folder)
                            for sample in profile.samples for frame in javas.java_stack(sample)})


def bench_agent_memory(bench):
    *without, _ = agent_memory(bench.scratch / "without",
                               ["sh", "-c", "echo; while :; do :; done"])
    *with_jvm, methods = agent_memory(bench.scratch / "with",
                                      steady(bench, 20000 // DEPTH, FOR_EVER, *COMPILED))
    print("\nagent: a JVM that runs 20,000 compiled methods in turn, against a shell's loop")
    bench.figure("methods in its windows", methods)
    for when, ours, base in zip(("at its peak", "at the end"), with_jvm, without):
        bench.figure(f"more memory {when}", ours - base, metric="memory", at_most=20 * MEGABYTE)
