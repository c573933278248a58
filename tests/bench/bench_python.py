"""How much slower a Python program runs while it is profiled, beside py-spy at the same rate."""

from bench import released
from bench.bench_overhead import AFTER_START_UP
from bench.bpf_time import ON_CPU_1, bpf_statistics, time_per_run, totals_in, workload_program_time
from bench.slowdown import compare_slowdowns
from support import pythons
from support.guest import ICOUNT_SHIFT, Guest, shell_words
from support.pprof import Profile
from support.recording import running
from support.tool import BINARY
from support.workloads import SOURCES

WORKLOAD = SOURCES / "python_steady.py"
RELEASED_VERSIONS = ("3.10", "3.11", "3.12", "3.13")
# After AFTER_START_UP, this prints the statistics of the recorder's descriptors twice.
READ_TWICE = ("sh", "-c", "cd /proc/$RECORDER/fdinfo; cat *; echo later; sleep 1; cat *")


def bench_slowdown(bench):
    def py_spy(rate):
        return [pythons.py_spy(), "record", "-r", rate, "-f", "raw",
                "-o", bench.scratch / "profile"]

    command = [pythons.find(pythons.DEBIAN).program, WORKLOAD, 8000]
    compare_slowdowns(bench, "Python", command, "py-spy", py_spy, runs=5)


def program_time(version, output):
    with running(*ON_CPU_1, pythons.find(version).program, WORKLOAD, 10 ** 9) as workload:
        return workload_program_time(workload.pid, output)


def bench_program_time(bench):
    with bpf_statistics():
        medians = bench.compare("the BPF program's time for a sample with 31 Python frames", {
            version: lambda version=version: program_time(version, bench.scratch / "profile")
            for version in sorted(pythons.VERSIONS + pythons.FURTHER_VERSIONS, reverse=True)
        }, runs=3, warm_up=False)
    for version, figures in medians.items():
        bench.figure(f"µs on {version}", figures["µs"], at_most=15)


def instructions(guest, binary, pid):
    """The rate is low enough for no walk to be thinned."""
    output = guest.new_folder() / "profile"
    run = guest.run([binary, "record", "--no-dwarf", "-e", "cpu-clock:u", "-F", 199, "-o", output,
                     "-p", pid, "--", *AFTER_START_UP, *READ_TWICE], status=0)
    assert Profile(output).count(lambda sample: len(pythons.python_stack(sample)) >= 31) > 150
    before, after = map(totals_in, run.stdout.split("later"))
    return {"instructions": time_per_run(before, after)["µs"] * 1000 / 2 ** ICOUNT_SHIFT}


def bench_instructions(bench):
    """With the kernel's helpers. The guest's clock counts instructions."""
    binaries = {"stacktally": BINARY, "released": released.binary()}
    with Guest("6.12", icount=ICOUNT_SHIFT) as guest:
        guest.run("sysctl kernel.bpf_stats_enabled=1 kernel.sched_autogroup_enabled=0", status=0)
        for version in RELEASED_VERSIONS:
            workload = ["nice", "-n", 19, pythons.find(version).program, "-IS", WORKLOAD, 10 ** 9]
            pid = int(guest.run(f"{shell_words(workload)} & sleep 1; echo $!", status=0).stdout)
            bench.compare(f"instructions for a sample with 31 frames of Python {version}", {
                name: lambda binary=binary: instructions(guest, binary, pid)
                for name, binary in binaries.items()
            }, runs=1, warm_up=False, ratio_at_most={"instructions": 0.5})
            guest.run(f"kill {pid}", status=0)
