"""The TUI's strip of time, and the range that is chosen on it."""

import pytest

from support.reports import profile, report_rows
from support.terminal import screen_rows, terminal
from support.timed_builder import stalled_server

__all__ = ["profile", "terminal"]
# In 120 columns, 6 s are 100 columns of 60 ms.
FULL, HALF = "\u2587", "\u2584"


@pytest.fixture
def server(terminal, tmp_path):
    path = stalled_server(tmp_path / "p.pb")
    terminal.run("report", path)
    return path


def expect_rows(terminal, path, *options):
    rows = [(row.shares, row.cells) for row in report_rows(path, "-g", "none", *options)]
    assert rows
    terminal.wait_until(lambda text: screen_rows(text) == rows)


def test_the_strip_shows_the_stall_and_a_range_has_the_rows_of_time(terminal, server):
    terminal.wait_for(f"0 s {FULL * 66}\u2586{HALF * 3}{FULL * 30} 6 s")
    terminal.press("R", *["NPage"] * 7, *["Left"] * 3, until="[time 4.020,4.080]")
    terminal.press("Space", "Right", "S-Right", "Enter", until="[time 4.020,4.200]")
    terminal.wait_for("? help")
    expect_rows(terminal, server, "--time", "4.02,4.2")
    terminal.press("R", "Home", until="[time 0.000,0.180]")
    terminal.press("Escape", until="[time 4.020,4.200]")
    terminal.press("Escape")
    expect_rows(terminal, server)


def test_the_strip_zooms_and_follows_the_filter(terminal, server):
    terminal.press("R", *["NPage"] * 7, "Left", "+", "Right", until="[time 4.141,4.142]")
    terminal.wait_for(f"4.14 s {FULL * 60} 4.2 s")
    terminal.press("-", "Enter", "/", "rehash", "Enter", "r")
    terminal.wait_for(f"0 s {' ' * 66}\u2582{FULL * 3}{' ' * 30} 6 s")


def test_a_profile_without_times_has_no_strip(terminal, profile):
    assert " 0 s " not in terminal.run("report", profile(("main", [1])))
    terminal.press("R", until="The profile has no times")
