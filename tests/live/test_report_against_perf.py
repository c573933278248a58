"""One perf recording, reported by perf and by us."""

import re
import subprocess

import pytest

from support.reports import parse_report
from support.tool import stacktally
from support.workloads import build

# Code without a symbol has a row per address, which the two spell differently.
UNNAMED = re.compile(r"0x[0-9a-f]+|\b[0-9a-f]{16}\b|\[unknown\]")


def perf(folder, *arguments):
    return subprocess.run(["perf", *arguments], cwd=folder, check=True, capture_output=True,
                          text=True).stdout


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = tmp_path_factory.mktemp("perf")
    program = build("report_shapes.c", "-O0", "-pthread")
    perf(folder, "record", "-N", "-o", "perf.data", "-g", "-e", "cpu-clock", "-F", "4000",
         program)
    (folder / "script.txt").write_text(perf(folder, "script", "-i", "perf.data", "--no-inline"))
    return folder


def named_rows(text):
    return {tuple(row.cells): row.shares for row in parse_report(text)
            if not UNNAMED.search(" ".join(row.cells))}


@pytest.mark.parametrize("mode", ["--children", "--no-children"])
@pytest.mark.parametrize("keys", ["comm,dso,sym", "sym", "dso", "comm"])
def test_rows_equal_perfs(recording, keys, mode):
    options = "--stdio", "-g", "none", "--no-inline", "-s", keys, mode
    # Left to itself, perf cuts a command's name to the width of a later one.
    widths = "-w", ",".join(["80"] * 5)
    theirs = named_rows(perf(recording, "report", "-i", "perf.data", *widths, *options))
    ours = named_rows(stacktally("report", recording / "script.txt", *options).stdout)
    assert theirs and ours.keys() == theirs.keys()
    for row, shares in theirs.items():
        assert ours[row] == pytest.approx(shares, abs=0.0101), row
