"""Reading profiles of --memory: sizes in every view, and windows together."""

import json
import re

import pytest

from support.agents import add_window
from support.pprof_builder import PprofBuilder
from support.tool import stacktally

MB = 1 << 20
START = 1_740_794_400


def memory(*samples, host="a"):
    """Each sample is a pid, a function, and the megabytes that it touched and holds."""
    pprof = PprofBuilder(("samples/count", "touched/bytes", "held/bytes"))
    pprof.comment("stacktally.format=1", f"stacktally.host={host}")
    for pid, name, touched, held in samples:
        pprof.stack(["main", name], [1, int(touched * MB), int(held * MB)], pid=pid, page="anon")
    return pprof


def cpu(pid, name, seconds):
    return PprofBuilder(("samples/count", "cpu/nanoseconds")).stack(
        ["main", name], [1, seconds * 10 ** 9], pid=pid).comment("stacktally.host=a")


def megabytes(*arguments):
    lines = stacktally("export", *arguments).stdout.splitlines()
    return {line.split()[0].removeprefix("main;"): int(line.split()[1]) / MB for line in lines}


@pytest.fixture
def hours(tmp_path):
    add_window(tmp_path, START, 60, memory((1, "cache", 10, 10), (1, "start", 5, 5),
                                           (2, "other", 3, 3)))
    add_window(tmp_path, START + 60, 60, memory((1, "cache", 20, 30)))
    add_window(tmp_path, START + 120, 60, memory((1, "cache", 1.5, 31.5), (1, "temp", 2048, 0)))
    return tmp_path


def test_windows_give_each_processs_latest_in_any_order(hours):
    first, second, third = sorted(hours.glob("*.pb.gz"))
    for paths in ([hours], [third, first, second], [second, third, first, third]):
        assert megabytes(*paths) == {"cache": 31.5, "other": 3}
    assert megabytes(hours, "--sample-type", "touched") == {
        "cache": 31.5, "start": 5, "other": 3, "temp": 2048}


def test_one_pid_on_two_hosts_is_two_processes(tmp_path):
    add_window(tmp_path / "a", START, 60, memory((1, "cache", 1, 1)))
    add_window(tmp_path / "b", START + 60, 60, memory((1, "cache", 2, 2), host="b"))
    assert megabytes(tmp_path / "a", tmp_path / "b") == {"cache": 3}


@pytest.mark.parametrize("command", [("report",), ("summary",), ("calls", "-S", "cache")])
def test_views_write_sizes(hours, command):
    text = stacktally(*command, hours).stdout
    assert re.search(r"31\.50 MB .*cache", text) and "34.50 MB" in text


def test_info_writes_sizes_and_json_exact_bytes(hours):
    assert "touched: 2.04 GB" in stacktally("info", hours).stdout
    types = json.loads(stacktally("info", "--json", hours).stdout)["sample_types"]
    assert types[-1] == {"name": "held", "unit": "bytes", "total": 34.5 * MB, "default": True}


def test_diff_shows_growth_in_bytes(hours):
    first, _, third = sorted(hours.glob("*.pb.gz"))
    text = stacktally("diff", first, third).stdout
    assert re.search(r"10\.00 MB +31\.50 MB +\+21\.50 MB .*cache", text)
    assert re.search(r"5\.00 MB +0 B +-5\.00 MB .*start", text)


def test_windows_with_other_sample_types_are_read_together(hours):
    add_window(hours, START - 30, 30, cpu(1, "early", 6))
    assert megabytes(hours) == {"cache": 31.5, "other": 3}
    add_window(hours, START + 180, 30, cpu(1, "late", 24))
    run = stacktally("summary", hours)
    assert "60.000 s of wall time, 30.000 s of CPU time" in run.stdout
    assert "cpu (the default), touched" in run.stderr
    assert megabytes(hours, "--sample-type", "held") == {"cache": 31.5, "other": 3}


@pytest.mark.parametrize("options", [
    ("-e", "cycles"), ("-F", "99"), ("-c", "2"), ("-C", "0"), ("--idle",), ("--wall",),
    ("--off-cpu",), ("--min-block", "1ms"), ("--wakers",)])
def test_options_that_do_not_go_with_memory(options):
    run = stacktally("record", "--memory", *options, "--", "true", status=2)
    assert options[0] in run.stderr
