"""The fixed cost of a recording."""

from bench.harness import MEGABYTE
from bench.measure import peak_memory, run
from support import workloads
from support.tool import BINARY

PROFILERS = {"stacktally": [BINARY, "record"], "perf": ["perf", "record"]}


def each_profiler(measure, bench, *arguments):
    return {name: lambda record=record: measure([*record, *arguments], cwd=bench.scratch)
            for name, record in PROFILERS.items()}


def bench_record_true(bench):
    bench.compare("record -- true", each_profiler(run, bench, "--", "true"),
                  show=["wall", "cpu"], ratio_at_most={"wall": 0.25})


def bench_small_program(bench):
    demo = workloads.build("demo.c", "-O2", "-g")
    bench.compare("record -g of a small program, BPF maps included",
                  each_profiler(peak_memory, bench, "-g", "--", demo),
                  runs=3, warm_up=False, at_most={"memory": 64 * MEGABYTE})
