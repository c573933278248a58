"""How much a profiler holds up a program that times its own turns."""

import re
import subprocess

from support.tool import BINARY


def slowdown(command):
    """As the workload measures it, so that neither profiler's start or end counts."""
    run = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    return {"%": float(re.search(r"^held up (.*)", run.stdout, re.MULTILINE)[1])}


def compare_slowdowns(bench, language, command, peer, peer_at, runs):
    """`peer_at(rate)` is the command of a peer that stops the program unless told otherwise."""
    for rate in (100, 1000):
        prefixes = {
            "stacktally": [BINARY, "record", "-F", rate, "-o", bench.scratch / "profile", "--"],
            peer: [*peer_at(rate), "--"],
            f"{peer} --nonblocking": [*peer_at(rate), "--nonblocking", "--"],
            "no profiler": [],
        }
        bench.compare(f"how much a {language} program is held up, sampled at {rate} Hz", {
            name: lambda prefix=prefix: slowdown([*prefix, *command])
            for name, prefix in prefixes.items()
        }, runs=runs, warm_up=False, ratio_at_most={"%": 1})
