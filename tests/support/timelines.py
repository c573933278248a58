"""Profiles with times: made-up ones as `perf script` text, and what the commands say of them."""

import json
import random

from support.tool import stacktally

CLOCK_START = 5000


def perf_text(samples, hertz=1000):
    """Each sample is (seconds, thread, "root;...;leaf")."""
    return "".join(
        f"app 100/{100 + thread} {CLOCK_START + seconds:.6f}: {10**9 // hertz} cpu-clock:\n"
        + "".join(f"\t1000 {name} (/bin/app)\n" for name in reversed(stack.split(";"))) + "\n"
        for seconds, thread, stack in sorted(samples))


def steady(seed, seconds=6, hertz=1000, threads=1, functions=8, run_ms=0, busy=1.0):
    """Function i takes 1/i of the time, in runs of random length whose mean is `run_ms`.

    A run is idle with the chance 1 - `busy`.
    """
    chance = random.Random(seed)
    names = [f"main;serve;work{i}" for i in range(1, functions + 1)]
    weights = [1 / i for i in range(1, functions + 1)]
    samples = []
    for thread in range(threads):
        until, phase = 0, chance.random() if thread else 0
        for tick in range(round(seconds * hertz)):
            now = (tick + phase) / hertz
            if now >= until:
                stack = chance.choices(names, weights)[0] if chance.random() < busy else None
                until = now + (chance.expovariate(1000 / run_ms) if run_ms else 0)
            if stack:
                samples.append((now, thread, stack))
    return samples


def replaced(samples, periods, stack, threads=None):
    """With `stack` in each of `periods`, or with a pause there if that is None."""
    def change(seconds, thread, old):
        inside = any(start <= seconds < end for start, end in periods)
        return stack if inside and (threads is None or thread in threads) else old
    return [(seconds, thread, new) for seconds, thread, old in samples
            if (new := change(seconds, thread, old))]


def periods(*arguments, **options):
    return json.loads(stacktally("timeline", "--json", *arguments, **options).stdout)["periods"]


def folded(*arguments):
    """Samples by stack."""
    lines = stacktally("export", "-f", "folded", *arguments).stdout.splitlines()
    return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}
