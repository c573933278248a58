"""Writes small profiles from a line a stack, and reads reports back."""

import itertools
import re
from collections import namedtuple

import pytest

from support.pprof_builder import PprofBuilder
from support.tool import stacktally

FRAME = re.compile(r"(~?)([^@#]*)(?:@([^#]*))?(?:#(.*):(\d+))?(?:#0x(\w+))?")
ROW = re.compile(r" +(\d+\.\d\d)%(?: +(\d+\.\d\d)%)?(?: +|$)(.*)")
Row = namedtuple("Row", "shares cells graph")


def write_profile(path, samples, types=("samples/count",), comments=()):
    """A sample is (stack, values) or (stack, values, labels), and a stack "a;b" or a list.

    A frame is `[~]NAME[@DSO][#FILE:LINE][#0xADDRESS]`, where ~ marks an inlined call.
    """
    builder = PprofBuilder(types).comment(*comments)
    mappings, locations = {}, {}

    def location(frames):
        if frames not in locations:
            lines = []
            for _, name, _, file, line, _ in frames:
                lines.insert(0, (len(builder.body) + 1, int(line or 0)))
                builder.function(lines[0][0], name.encode(errors="surrogateescape"), file or "")
            dso, address = frames[0][2] or "/bin/app", frames[0][5] or "0"
            if dso not in mappings:
                builder.mapping(mappings.setdefault(dso, len(mappings) + 1), dso)
            locations[frames] = len(locations) + 1
            builder.location(locations[frames], lines, mappings[dso], int(address, 16))
        return locations[frames]

    for stack, values, *labels in samples:
        physical = []
        for frame in stack.split(";") if isinstance(stack, str) else stack:
            parts = FRAME.fullmatch(frame).groups()
            physical.append((physical.pop() if parts[0] else ()) + (parts,))
        builder.sample([location(frames) for frames in physical][::-1], values, **dict(*labels))
    path.write_bytes(bytes(builder))
    return path


def write_thinned(folder, walks):
    """1,000 walks that each stand for 64 samples, of which so many are in a and the rest in b."""
    builder = PprofBuilder().comment("stacktally.count.thinned=63000")
    builder.stack(["a"], [64 * walks], thinning=64)
    builder.stack(["b"], [64 * (1000 - walks)], thinning=64)
    path = folder / f"{walks}.pb"
    path.write_bytes(bytes(builder))
    return path


def parse_report(text):
    rows = []
    for line in text.splitlines():
        match = ROW.fullmatch(line)
        if match and match[3]:
            shares = tuple(float(share) for share in match.groups()[:2] if share)
            rows.append(Row(shares, re.split(" {2,}", match[3].rstrip()), []))
        elif line and not line.startswith("#"):
            rows[-1].graph.append(line.removeprefix(" " * 12))
    return rows


def row_name(row):
    return " ".join(cell.removeprefix("[.] ") for cell in row.cells)


def report_rows(path, *options):
    return parse_report(stacktally("report", path, *options).stdout)


def shares(path, *options):
    """{cells: (Children, Self) or (Self,)}, by function unless `options` give keys."""
    keys = [] if "-s" in options else ["-s", "sym"]
    rows = report_rows(path, *keys, "-g", "none", *options)
    assert len({row_name(row) for row in rows}) == len(rows)
    return {row_name(row): row.shares for row in rows}


def graph(path, name, *options):
    """The lines under the row called `name`, less the bar that starts a tree."""
    keys = [] if "-s" in options else ["-s", "sym"]
    (row,) = [row for row in report_rows(path, *keys, *options) if row_name(row) == name]
    return [line for line in row.graph if line != "|"]


@pytest.fixture
def profile(tmp_path):
    """profile(SAMPLE, ...) is write_profile() to a new file."""
    numbers = itertools.count()
    return lambda *samples, **options: write_profile(
        tmp_path / f"{next(numbers)}.pb", samples, **options)
