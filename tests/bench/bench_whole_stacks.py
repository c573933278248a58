"""The share of user stacks that reach the thread's entry, on programs as they ship."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

from bench.harness import MEGABYTE
from bench.measure import run
from support import real_programs, workloads
from support.pprof import Profile
from support.recording import is_truncated
from support.tool import BINARY, stacktally
from support.unwinding import total, with_user_stack

# A peer's stack counts as whole once it gets to libc's start-up code, a frame or two short.
ENTRY = re.compile(r"\b(_start|_dl_start\w*|__libc_start_\w+|start_thread|_*clone3?)\b")
KERNEL_FRAME = re.compile(r"^\s*ffff[0-9a-f]{12} .*$", re.MULTILINE)
NODE = ("const fib = n => n < 2 ? n : fib(n - 1) + fib(n - 2); "
        "for (let i = 0; i < 60; i++) JSON.parse(JSON.stringify(Array(50000).fill(fib(29))))")
PGBENCH = """
    export PATH=$(echo /usr/lib/postgresql/*/bin):$PATH PGHOST=$(mktemp -d) PGDATABASE=postgres
    export PGDATA=$PGHOST/data
    cd $PGHOST
    trap 'pg_ctl stop -s -m fast; rm -rf $PGHOST' EXIT
    initdb --no-sync --auth=trust
    pg_ctl start -s -l log -o "-k $PGHOST -c listen_addresses= -c fsync=off"
    pgbench -q -i
    pgbench -c 2 -t 2000"""


def commands():
    compile_once = shlex.join(["g++", "-O2", "-c", str(workloads.SOURCES / "names.cc"),
                               "-o", "/dev/null"])
    return {
        "sqlite3": real_programs.COMMANDS["sqlite3"],
        "PostgreSQL under pgbench": ["setpriv", "--reuid=nobody", "--regid=nogroup",
                                     "--clear-groups", "sh", "-ec", PGBENCH],
        "a parallel C++ build": ["sh", "-c", f"{compile_once} & {compile_once}; wait"],
        "Node": ["node", "-e", NODE],
        "Python": real_programs.COMMANDS["python3"],
        "65,536 call paths": [workloads.build("call_paths.c", "-O2"), 16, 2],
    }


def percent_whole(stacks):
    stacks = [stack for stack in stacks if stack.strip()]
    return {"% whole": 100 * sum(bool(ENTRY.search(stack)) for stack in stacks) / len(stacks)}


def with_stacktally(bench, command):
    run([BINARY, "record", "-o", bench.scratch / "out.pb.gz", "--", *command])
    samples = with_user_stack(Profile(bench.scratch / "out.pb.gz"))
    return {"% whole": 100 - 100 * total(filter(is_truncated, samples)) / total(samples)}


def with_perf(bench, command, method):
    data = bench.scratch / "perf.data"
    run(["perf", "record", "-e", "cpu-clock", "-F", 999, "--call-graph", method, "-o", data, "--",
         *command])
    text = subprocess.check_output(["perf", "script", "-F", "ip,sym", "--no-inline", "-i", data],
                                   stderr=subprocess.DEVNULL, text=True)
    return percent_whole(KERNEL_FRAME.sub("", stack) for stack in text.split("\n\n"))


def bench_whole_stacks(bench):
    """perf -g stands for bpftrace, which makes the same walk but cannot name what has exited."""
    peers = ("perf dwarf", "perf -g")
    for title, command in commands().items():
        bench.compare(f"whole stacks: {title}", {
            "stacktally": lambda: with_stacktally(bench, command),
            "perf dwarf": lambda: with_perf(bench, command, "dwarf"),
            "perf -g": lambda: with_perf(bench, command, "fp"),
        }, runs=1, warm_up=False, ratio_at_least={("% whole", peer): 1 for peer in peers})


def bench_libllvm(bench):
    output = bench.scratch / "out.pb.gz"
    log = stacktally("record", "-v", "-o", output, "--", shutil.which("clang"), "-O2", "-c",
                     workloads.SOURCES / "places.c", "-o", "/dev/null").stderr
    samples = with_user_stack(Profile(output))
    print("\none run of clang, which maps libLLVM")
    bench.figure("percent whole, from the first sample",
                 100 - 100 * total(filter(is_truncated, samples)) / total(samples), at_least=99.5)
    path, size = re.search(r"(\S+libLLVM\S+): \d+ unwind rows in (\d+) bytes", log).groups()
    bench.figure(f"table of {Path(path).name}", int(size), at_most=16 * MEGABYTE, metric="memory")
