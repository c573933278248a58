"""What names cost, beside llvm-symbolizer and perf."""

from pathlib import Path

from bench.bench_answer import recorded
from bench.measure import peak_memory, run
from support import naming, workloads
from support.tool import BINARY

ADDRESSES = 10000


def large_binaries():
    """{title: (program, the file with its symbols)}"""
    libc, python = Path("/usr/lib/x86_64-linux-gnu/libc.so.6"), Path("/usr/bin/python3.11")
    asan = Path("/usr/lib/x86_64-linux-gnu/libasan.so.8")
    rust = workloads.build("names.rs", "-O", "-g", "-Clink-arg=-Wl,--build-id")
    return {"C, glibc": (libc, naming.build_id_path(libc)),
            "C with LTO, CPython": (python, naming.build_id_path(python)),
            "C++, libasan": (asan, asan),
            "Rust with its standard library": (rust, rust)}


def compare_with_llvm(bench, title, program, symbols):
    addresses = naming.spread_addresses(symbols, ADDRESSES)
    recording = naming.write_recording(bench.scratch / "in", program, addresses)
    ours = [BINARY, "symbolize", recording, "-o", bench.scratch / "out"]
    theirs = ["llvm-symbolizer", f"--obj={symbols}", "--inlines", *map(hex, addresses)]
    bench.compare(f"{ADDRESSES:,} addresses: {title}", {
        "stacktally": lambda: run(ours) | peak_memory(ours, interval=0.002),
        "llvm-symbolizer": lambda: run(theirs) | peak_memory(theirs, interval=0.002),
    }, runs=3, show=["wall", "cpu", "memory"], ratio_at_most={"wall": 1, "memory": 1})
    wrong = naming.disagreements(addresses, naming.chains_in(bench.scratch / "out"), symbols)
    bench.figure("percent that agree", 100 - 100 * len(wrong) / ADDRESSES, at_least=99.9)


def bench_against_llvm_symbolizer(bench):
    for title, files in large_binaries().items():
        compare_with_llvm(bench, title, *files)


def report_with_inlined_frames(bench, *command):
    with open(bench.scratch / "report", "w+") as report:
        cost = run(command, stdout=report, cwd=bench.scratch)
        report.seek(0)
        assert "(inlined)" in report.read(), command
    return cost


def together(*steps):
    return {metric: sum(step[metric] for step in steps) for metric in ("wall", "cpu")}


def bench_report_with_inlined_frames(bench):
    """perf unwinds and names while it reports, and we while we record.

    So the first comparison counts both recorders. In the second, `symbolize` names once more.
    """
    job = [workloads.build("names.cc", "-O2", "-g", "-Wl,--build-id"), 10000]
    ours, named, perfs = (bench.scratch / name for name in ("ours", "named", "perf.data"))

    def record(tool, *options):
        return recorded(bench, [tool, "record", "-e", "cpu-clock", "-F", 999, "--call-graph",
                                "dwarf", *options], job)

    def our_report(path):
        return report_with_inlined_frames(bench, BINARY, "report", "--stdio", path)

    def perf_report():
        return report_with_inlined_frames(bench, "perf", "report", "--stdio", "--inline")

    bench.compare("10 s of C++ with inlined frames: record and report, less the workload", {
        "stacktally": lambda: together(record(BINARY, "-o", ours), our_report(ours)),
        "perf": lambda: together(record("perf", "--no-buildid-cache", "-o", perfs), perf_report()),
    }, runs=1, warm_up=False)
    bench.compare("from those recordings to the report", {
        "symbolize + report": lambda: together(run([BINARY, "symbolize", ours, "-o", named]),
                                               our_report(named)),
        "perf report": perf_report,
    }, runs=3, warm_up=False, ratio_at_most={"wall": 0.1})
