"""From the start of a recording to its report on the screen, and how that cost grows."""

import subprocess

from bench.measure import peak_memory, run
from support import workloads
from support.pprof import Profile
from support.tool import BINARY

RATE = 10000


def call_paths():
    return workloads.build("call_paths.c", "-O2", "-g", "-fno-omit-frame-pointer")


def leaves_per_second():
    return 50000 / float(subprocess.check_output([call_paths(), "8", "0", "50000"]))


def profilers(output):
    """The commands that record and that report."""
    perf = ["perf", "record", "-e", "cpu-clock", "-F", RATE, "-m", "16M", "-o", output]
    perf_report = ["perf", "report", "--stdio", "-i", output]
    return {
        "stacktally": ([BINARY, "record", "-F", RATE, "-o", output],
                       [BINARY, "report", "--stdio", output]),
        "perf dwarf": ([*perf, "--call-graph", "dwarf"], perf_report),
        "perf -g": ([*perf, "-g"], perf_report),
    }


def recorded(bench, record, command):
    """What the recorder cost beside the command's own run, and how long that run took."""
    times = bench.scratch / "times"
    whole = run([*record, "--", workloads.build("timed.c", "-O2"), times, *command])
    wall, cpu = map(float, times.read_text().split())
    return {"wall": whole["wall"] - wall, "cpu": whole["cpu"] - cpu, "workload": wall}


def answer(bench, name, command):
    output = bench.scratch / "recorded"
    record, report = profilers(output)[name]
    recording, reporting = recorded(bench, record, command), run(report)
    size = output.stat().st_size
    output.unlink()
    wall = recording["wall"] + reporting["wall"]
    return {"wall": wall, "cpu": recording["cpu"] + reporting["cpu"], "file bytes": size,
            "start to end": wall + recording["workload"]}


def compare_answers(bench, samples, times_less, runs, **more_targets):
    command = [call_paths(), 8, 0, int(leaves_per_second() * samples / RATE)]
    print(f"\nAlone, the workload takes {run(command)['wall']:.2f} s.", end="")
    bench.compare(f"{samples:,} samples over 256 call paths: record and report, less the workload",
                  {name: lambda name=name: answer(bench, name, command) for name in profilers("")},
                  runs=runs, warm_up=False,
                  ratio_at_most={"wall": 1 / times_less, "cpu": 1 / times_less, **more_targets})


def bench_40_000_samples(bench):
    compare_answers(bench, 40_000, 5, runs=3, **{"cpu": 1 / 15, "file bytes": 1 / 1000})


def bench_400_000_samples(bench):
    compare_answers(bench, 400_000, 20, runs=1)


def cost(bench, command, *options):
    output = bench.scratch / "recorded"
    record = [*profilers(output)["stacktally"][0], *options]
    figures = recorded(bench, record, command)
    figures |= peak_memory([*record, "--", *command], interval=0.1)
    return {"cpu": figures["cpu"], "memory": figures["memory"],
            "file bytes": output.stat().st_size, "stacks": len(Profile(output).samples)}


def compare_growth(bench, title, larger, smaller, *options, **targets):
    bench.compare(title, {"ten times": lambda: cost(bench, larger, *options),
                          "once": lambda: cost(bench, smaller, *options)},
                  runs=1, warm_up=False, ratio_at_most=targets)


def bench_ten_times_the_duration(bench):
    # The peak moves by a few percent between equal runs.
    compare_growth(bench, "30 s beside 3 s over the same 16 call paths, with --no-timeline",
                   [call_paths(), 4, 30], [call_paths(), 4, 3], "--no-timeline",
                   memory=1.05, **{"file bytes": 1.5})


def bench_ten_times_the_stacks(bench):
    compare_growth(bench, "200,000 samples beside 20,000, nearly each on a new call path",
                   [call_paths(), 24, 20], [call_paths(), 24, 2], cpu=13, memory=13)


def bench_ten_times_the_processes(bench):
    larger, smaller = (["bash", "-c", f"for ((i = 0; i < {count}; i++)); do /bin/true; done"]
                       for count in (20000, 2000))
    compare_growth(bench, "20,000 processes beside 2,000", larger, smaller, cpu=13, memory=13)
