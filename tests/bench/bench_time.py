"""Selecting a period from an agent's directory, and finding the periods that stand out."""

import gzip
import os
from datetime import datetime, timezone

from bench.measure import run
from support.agents import WRITER
from support.timelines import CLOCK_START, perf_text, steady
from support.tool import BINARY, stacktally

MINUTES = 24 * 60
CHOSEN = 700
FIRST_START = 1740794400


def window_path(folder, minute):
    date = datetime.fromtimestamp(FIRST_START + 60 * minute, timezone.utc)
    return folder / f"{date:%Y%m%dT%H%M%S}.000Z-60.000s-{WRITER}.pb.gz"


def write_minute(path, minute):
    """Of 16 busy cores at the agent's rate."""
    shift = FIRST_START + 60 * minute - CLOCK_START
    samples = steady(minute, 60, hertz=99, threads=16, functions=20000)
    text = perf_text([(at + shift, thread, stack) for at, thread, stack in samples], 99)
    stacktally("export", "-", "-o", path, input=text)


def bench_minute_from_a_day(bench):
    """The windows far from the minute are links to a near one, which is as costly to read."""
    day = bench.scratch / "day"
    day.mkdir()
    for minute in range(CHOSEN - 1, CHOSEN + 2):
        write_minute(window_path(day, minute), minute)
    for minute in range(MINUTES):
        if not window_path(day, minute).exists():
            os.link(window_path(day, CHOSEN), window_path(day, minute))
    period = f"{60 * CHOSEN},{60 * CHOSEN + 60}"
    bench.compare("report of one minute", {
        "--time, from a day": lambda: run([BINARY, "report", day, "--time", period]),
        "its window, by name": lambda: run([BINARY, "report", window_path(day, CHOSEN)]),
    }, at_most={"wall": 1})


def bench_timeline(bench):
    text, path = bench.scratch / "million.txt.gz", bench.scratch / "million.pb.gz"
    samples = steady(1, 60, threads=16, functions=5000)
    text.write_bytes(gzip.compress(perf_text(samples).encode(), 1))
    stacktally("export", text, "-o", path)
    bench.compare("a million samples", {
        "timeline": lambda: run([BINARY, "timeline", path]),
        "report": lambda: run([BINARY, "report", path]),
    }, at_most={"wall": 2})
