"""The recorder under the load of 256 busy CPUs, which large_machine.c feeds it from user space."""

import json
import os
import subprocess
import time
from pathlib import Path

from support.recording import running
from support.tool import BUILD, stacktally

LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
FILE_COUNT = 300
# The recorder would take these for runtimes that it has to load the steps of.
RUNTIMES = ("libpython", "libruby", "libnode", "libphp")


def files():
    """The C library, clang's two and the largest others, so that the slowest are needed most."""
    first = [path.resolve() for path in (LIBRARIES / "libc.so.6", LIBRARIES / "libLLVM-14.so.1",
                                         LIBRARIES / "libclang-cpp.so.14")]
    others = [path for path in LIBRARIES.glob("lib*.so*")
              if not path.is_symlink() and path not in first and not path.name.startswith(RUNTIMES)
              and path.stat().st_size < 8 << 20]
    return first + sorted(others, key=lambda path: -path.stat().st_size)[:FILE_COUNT]


def feed(command, *arguments, seconds=None, **variables):
    """Returns the totals of large_machine.c. Its threads have their CPU times under their names."""
    environment = {**os.environ, "FILES": ":".join(map(str, files())), **variables}
    with running("sleep", "infinity") as scope, running(
            BUILD / "large_machine", command, "-p", scope.pid, *arguments, env=environment,
            stderr=subprocess.PIPE) as recorder:
        if seconds:
            assert any("sampling into" in line for line in recorder.stderr)
            time.sleep(seconds)
            recorder.terminate()
        output, errors = recorder.communicate()
        assert recorder.returncode == 0, errors
    totals = {}
    for name, value in map(str.split, output.splitlines()):
        totals[name] = totals.get(name, 0) + float(value)
    return totals


def report(bench, title, totals, profile):
    info = json.loads(stacktally("info", "--json", profile).stdout)
    seconds = info["duration_ns"] / 1e9
    print(f"\n256 CPUs and 5,000 processes, every sample a new stack: {title}")
    bench.figure("samples a second", info["samples"] / seconds)
    bench.figure("files sampled", totals["files"])
    bench.figure("until the last stack was copied", totals["copying"], metric="wall")
    bench.figure("stacks copied", totals["copies"])
    bench.figure("samples lost", info["lost"], at_most=0)
    bench.figure("samples truncated", info["truncated"], at_most=0)
    return info["samples"], seconds


def bench_record(bench):
    totals = feed("record", "-d", 3, "-o", bench.scratch / "out")
    samples, seconds = report(bench, "record, 999 Hz", totals, bench.scratch / "out")
    bench.figure("new stacks symbolized in a second of CPU time",
                 samples / totals["stacktally-name"], at_least=500_000)
    bench.figure("cores for symbolizing", totals["stacktally-name"] / seconds, at_most=1)
    bench.figure("cores for the unwind thread", totals["stacktally-walk"] / seconds)


def bench_backlog(bench):
    """The feeding takes a core, so the drains are held back until it is over."""
    runs = bench.runs or 9
    # The first of each is the warm-up.
    turns = [cpus for run in range(runs + 1) for cpus in ((1, 2) if run % 2 else (2, 1))]
    totals = feed("record", "-d", 2, "-o", bench.scratch / "out",
                  BACKLOG_CPUS=",".join(map(str, turns)))

    def results(cpus):
        return ({"a second": totals[f"rate.{turn}"], "a CPU second": totals[f"cpu-rate.{turn}"]}
                for turn, given in enumerate(turns) if given == cpus).__next__

    bench.compare("new stacks symbolized while drains wait",
                  {"2 cores": results(2), "1 core": results(1)}, runs,
                  at_least={"a second": 2 * 500_000}, ratio_at_least={"a second": 1.4})


def bench_agent(bench):
    totals = feed("agent", "--dir", bench.scratch / "windows", seconds=10)
    _, seconds = report(bench, "agent, 99 Hz", totals, bench.scratch / "windows")
    bench.figure("cores for symbolizing and writing", totals["stacktally-name"] / seconds)
