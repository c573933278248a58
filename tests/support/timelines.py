"""Made-up profiles with times, and what the commands say of them."""

import gzip
import json
import random
from itertools import accumulate

from support.pprof import fields
from support.pprof_builder import PprofBuilder, field, varint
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
    sums = list(accumulate(1 / i for i in range(1, functions + 1)))
    samples = []
    for thread in range(threads):
        until, phase = 0, chance.random() if thread else 0
        for tick in range(round(seconds * hertz)):
            now = (tick + phase) / hertz
            if now >= until:
                stack = chance.random() < busy and chance.choices(names, cum_weights=sums)[0]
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


def zigzag(number):
    return number << 1 ^ number >> 63


class TimedProfile(PprofBuilder):
    """Writes times as docs/format.md specifies them, with a track for each sample."""

    def __init__(self, start, seconds, weight):
        super().__init__(["samples/count", f"{weight}/nanoseconds"])
        self.set(9, start * 10**9).set(10, seconds * 10**9)
        self.start_ms, self.length_ms = start * 1000, seconds * 1000
        self.parts = [[] for _ in range(8)]
        self.rows = self.last_start_ms = self.last_pid = self.last_start_us = 0

    def add_events(self, names, events, untimed=0, **labels):
        """Each is (ms from the start, length, count, weight), weighing as its length or count."""
        tracks, series, references, gaps, lengths, counts, scales, _ = self.parts
        self.stack(names, [sum(event[2] for event in events),
                           sum(event[3] for event in events) + untimed], **labels)
        end = events[0][0]
        tracks += [len(events), zigzag(self.start_ms + end - self.last_start_ms)]
        is_waits = any(length > 1 for _, length, _, _ in events)
        series += [zigzag(min(self.rows, 1)), 4 + 2 + is_waits, untimed]
        self.rows, self.last_start_ms = self.rows + 1, self.start_ms + end
        for place, (start, length, count, _) in enumerate(events):
            references.append(min(place, 1))
            gaps.append(zigzag(start - end))
            lengths.append(length)
            counts.append(count)
            scales.append(0)
            end = start + length

    def add_process(self, pid, parent, start_ms, length_ms, command, command_line):
        start_us = (self.start_ms + start_ms) * 1000
        self.parts[-1] += [zigzag(pid - self.last_pid), parent,
                           zigzag(start_us - self.last_start_us), length_ms * 1000 + 1,
                           self.text(command), self.text(command_line)]
        self.last_pid, self.last_start_us = pid, start_us

    def times(self):
        header = [self.rows, 0, 1, self.start_ms, self.length_ms]
        parts = (b"".join(map(varint, part)) for part in (header, *self.parts))
        return b"".join(varint(len(part)) + part for part in parts)

    def with_times(self, times):
        return super().__bytes__() + field(5, field(1, 1 << 40) + field(1002, times))

    def __bytes__(self):
        return self.with_times(self.times())


def bytes_for_times(path):
    """By how much the file would shrink without them."""
    whole = bare = gzip.decompress(path.read_bytes())
    for function in fields(whole)[5]:
        if fields(function)[1002]:
            bare = bare.replace(field(5, function), b"")
    return len(gzip.compress(whole, 3)) - len(gzip.compress(bare, 3))


def periods(*arguments, **options):
    return json.loads(stacktally("timeline", "--json", *arguments, **options).stdout)["periods"]


def folded(*arguments):
    """Samples by stack."""
    lines = stacktally("export", "-f", "folded", *arguments).stdout.splitlines()
    return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}
