"""`report` against `go tool pprof -top` on one large profile, and on ten times the stacks."""

import random
import subprocess

from bench.measure import run
from support.tool import BINARY

STACKS = 300_000
FUNCTIONS = 20_000


def write_profile(path, stack_count):
    """Distinct walks of 20 to 30 calls down a call graph in which some callees are hot."""
    chance = random.Random(1)
    names = [f"module{number % 97}::function_{number}" for number in range(FUNCTIONS)]
    callees = [[chance.randrange(FUNCTIONS) for _ in range(4)] for _ in names]
    choices = [0] * 9 + [1] * 4 + [2] * 2 + [3]
    seen = set()
    command = [BINARY, "export", "-", "-o", path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as export:
        while len(seen) < stack_count:
            function, walk = 0, ["main"]
            for byte in chance.randbytes(chance.randint(19, 29)):
                function = callees[function][choices[byte & 15]]
                walk.append(names[function])
            stack = ";".join(walk)
            if hash(stack) not in seen:
                seen.add(hash(stack))
                export.stdin.write(f"{stack} {chance.randint(1, 20)}\n")
    assert export.returncode == 0
    return path


def report(path, *options):
    return lambda: run([BINARY, "report", path, *options])


def bench_report(bench):
    profile = write_profile(bench.scratch / "large.pb.gz", STACKS)
    # Finding the tool first keeps the go command, and any build, out of the figures.
    pprof = subprocess.check_output(["go", "tool", "-n", "pprof"], text=True).strip()
    medians = bench.compare(f"report on {STACKS:,} stacks", {
        "report -g none": report(profile, "-g", "none"),
        "pprof -top": lambda: run([pprof, "-top", "-symbolize=none", profile]),
        "report": report(profile),
    }, runs=3, warm_up=False, ratio_at_most={"wall": 1 / 3, "rss": 1 / 3})
    bench.figure("default report's wall time over pprof's",
                 medians["report"]["wall"] / medians["pprof -top"]["wall"], at_most=1)

    larger = write_profile(bench.scratch / "larger.pb.gz", 10 * STACKS)
    for options in (["-g", "none"], []):
        bench.compare(" ".join(["report", *options, "on ten times the stacks"]), {
            f"{10 * STACKS:,} stacks": report(larger, *options),
            f"{STACKS:,} stacks": report(profile, *options),
        }, runs=3, warm_up=False, ratio_at_most={"wall": 13, "rss": 13})


def bench_report_json(bench):
    deep = bench.scratch / "deep.folded"
    deep.write_text(";".join(f"function_{number}" for number in range(3000)) + " 1\n")
    bench.compare("report's JSON of one stack of 3,000 frames", {
        "--json=compact": report(deep, "--json=compact"),
        "--json": report(deep, "--json"),
    }, runs=3, warm_up=False, ratio_at_most={"wall": 1 / 10})
