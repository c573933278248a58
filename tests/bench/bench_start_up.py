"""The fixed cost of a recording."""

import json

from bench.measure import peak_memory, run
from support import workloads
from support.guest import Guest
from support.tool import BINARY

SPIN = "sh -c 'i=0; while [ $((i += 1)) -lt 5000 ]; do :; done'"
PROFILERS = {"stacktally": [BINARY, "record"], "perf": ["perf", "record"]}


def each_profiler(measure, bench, *arguments):
    return {name: lambda record=record: measure([*record, *arguments], cwd=bench.scratch)
            for name, record in PROFILERS.items()}


def bench_record_true(bench):
    bench.compare("record -- true", each_profiler(run, bench, "--", "true"),
                  runs=9, show=["wall", "cpu"], ratio_at_most={"wall": 0.1})


def bench_small_program(bench):
    demo = workloads.build("demo.c", "-O2", "-g")
    bench.compare("record -g of a small program, BPF maps included",
                  each_profiler(peak_memory, bench, "-g", "--", demo),
                  runs=3, warm_up=False, ratio_at_most={"memory": 1})


def kernel_memory(guest, before=""):
    """Of all maps, once the shell text `before` has run under a recorder."""
    folder = guest.new_folder()
    (folder / "steps").write_text(f"{before}\nbpftool --json map show >{folder}/maps")
    # Without tables, whose number depends on what is sampled.
    guest.stacktally("record", "--no-dwarf", "--call-graph", "fp", "-F", 99, "-o", folder / "out",
                     "--", "sh", folder / "steps")
    return sum(found["bytes_memlock"] for found in json.loads((folder / "maps").read_text()))


def bench_memory_for_each_cpu(bench):
    """From Linux 6.4 a map tells the memory that it takes."""
    online = "".join(f"""
        echo 1 >/sys/devices/system/cpu/cpu{cpu}/online; taskset -c {cpu} {SPIN}"""
                     for cpu in range(2, 6))
    with Guest("6.12", cpus=8) as guest:
        few_possible = kernel_memory(guest)
        more_online = kernel_memory(guest, online)
    with Guest("6.12", cpus=24) as guest:
        many_possible = kernel_memory(guest)
    print("\nall BPF maps in a guest, in KB")
    bench.figure("for each CPU that comes online", (more_online - few_possible) / 4 / 1024,
                 at_most=64)
    bench.figure("for each that is only possible", (many_possible - few_possible) / 16 / 1024,
                 at_most=2)
