"""How long large libraries go without their unwind tables, and what building those takes."""

import shlex
import subprocess
import threading
import time

from bench import released
from bench.measure import memory, own_processes
from support import workloads
from support.recording import running
from support.tool import BINARY

LIBRARIES = ("libLLVM", "libclang-cpp")


def until_tables_are_in(program, scratch, watches_memory):
    compile_once = shlex.join(["clang", "-O2", "-c", str(workloads.SOURCES / "names.cc"),
                               "-o", "/dev/null"])
    script = f"echo started >&2; while {compile_once}; do :; done"
    sizes, done = [], threading.Event()

    def watch():
        while not done.wait(0.002):
            sizes.append(memory(own_processes(recorder.pid)))

    def await_lines(*texts):
        missing = set(texts)
        for line in recorder.stderr:
            missing -= {text for text in missing if all(part in line for part in text)}
            if not missing:
                return time.perf_counter()
        raise RuntimeError(f"the recorder ended before it said {missing}")

    with running(program, "record", "-v", "-o", scratch / "out", "--", "sh", "-c", script,
                 stderr=subprocess.PIPE) as recorder:
        start = await_lines(("started\n",))
        watcher = threading.Thread(target=watch if watches_memory else None)
        watcher.start()
        end = await_lines(*((library, "its table is in") for library in LIBRARIES))
        done.set()
        watcher.join()
        recorder.terminate()
        recorder.stderr.read()
    return {"memory": max(sizes)} if watches_memory else {"wall": end - start}


def bench_clang(bench):
    """Watching memory costs CPU time, so that is a run of its own."""
    def contender(program):
        return lambda: (until_tables_are_in(program, bench.scratch, False) |
                        until_tables_are_in(program, bench.scratch, True))

    bench.compare("from clang's start until the tables of its two libraries are in", {
        "stacktally": contender(BINARY),
        "released": contender(released.binary()),
    }, at_most={"wall": 0.4}, ratio_at_most={"wall": 1 / 3})
