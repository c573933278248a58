"""Reading an agent's directory by time."""

import json
import os
import random
import time
from datetime import datetime, timezone
from zoneinfo import ZoneInfo

import pytest

from support.agents import add_window, windows
from support.pprof import Profile
from support.pprof_builder import PprofBuilder
from support.tool import stacktally

TWO_O_CLOCK = datetime(2025, 3, 1, 2, tzinfo=timezone.utc).timestamp()


def add_minutes(folder, start, numbers):
    """Minute N spends its time in at_N. Like real ones, it starts a little late."""
    for number in numbers:
        add_window(folder, start + 60 * number + 0.002, 60,
                   PprofBuilder().stack(["main", f"at_{number}"], [1000]))


def run(*arguments, zone="UTC", **options):
    return stacktally(*arguments, env={**os.environ, "TZ": zone}, **options)


def minutes(*arguments, **options):
    lines = run("export", *arguments, **options).stdout.splitlines()
    return sorted(int(line.split()[0].removeprefix("main;at_")) for line in lines)


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    folder = tmp_path_factory.mktemp("night")
    add_minutes(folder, TWO_O_CLOCK, range(90))
    (folder / "notes.txt").write_text("not a profile")
    (folder / "other.pb.gz").write_text("nor this")
    return folder


def test_a_directory_is_all_its_windows(night):
    assert minutes(night) == minutes("-i", f"{night}/") == list(range(90))


@pytest.mark.parametrize("since, zone", [
    ("2025-03-01 03:10", "UTC"), ("2025-03-01T03:10:00", "UTC"), (" 2025-3-1  3:10\r\n", "UTC"),
    ("2025-03-01t03:10:00.250z", "Asia/Tokyo"), ("2025-03-01 03:10 UTC", "Asia/Tokyo"),
    ("2025-03-01T04:10+01:00", "UTC"), ("2025-02-28 21:40 -0530", "UTC"),
    ("2025-03-01 04:10", "Europe/Berlin"), (f"@{TWO_O_CLOCK + 4200:.0f}", "Asia/Tokyo"),
    ("2025-03-01 04:10:00 CET", "Europe/Berlin"),
])
def test_spellings_of_one_instant(night, since, zone):
    assert minutes(night, "--since", since, zone=zone) == list(range(70, 90))


def test_a_time_of_day_ends_the_day_that_began(night):
    assert minutes(night, "--since", "2025-03-01 03:10", "--until", "03:12") == [70, 71]
    assert minutes(night, "--since", "2025-02-28 23:00", "--until", "02:02") == [0, 1]
    assert minutes(night, "--since", "2025-03-01", "--until", "02:01") == [0]


def test_a_range_inside_a_window_gives_that_window(night):
    assert minutes(night, "--since", "2025-03-01 03:10:01", "--until", "03:10:05") == [70]


def test_ranges_that_meet_share_out_the_windows(night):
    for cut in random.Random(7).sample(range(60, 89 * 60), 10):
        at = f"@{TWO_O_CLOCK + cut}"
        assert minutes(night, "--until", at) + minutes(night, "--since", at) == list(range(90))


def test_times_before_now(tmp_path):
    now = time.time()
    add_minutes(tmp_path, now - 3000 * 60, [0, 1560, 1620, 2940, 2985, 2995])
    for since in ("10m", "10 min ago", "-10m", "600"):
        assert minutes(tmp_path, f"--since={since}", "--until", "now") == [2995]
    assert minutes(tmp_path, "--since", "2h", "--until", "10m") == [2940, 2985]

    def clock(seconds):
        return time.strftime("%H:%M:%S", time.gmtime(now + seconds))

    assert minutes(tmp_path, "--since", clock(-1200)) == [2985, 2995]
    assert minutes(tmp_path, "--since", clock(1200), "--until", clock(7200)) == [1620]
    # Where it is about noon, so that the day does not change under the test.
    zone = f"NOON{time.gmtime(now).tm_hour - 12:+}"
    assert minutes(tmp_path, "--since", "Yesterday", "--until", "today", zone=zone) == [1560, 1620]


def test_the_hour_that_daylight_saving_repeats(tmp_path):
    first = datetime(2025, 10, 26, 2, 30, tzinfo=ZoneInfo("Europe/Berlin")).timestamp()
    add_minutes(tmp_path, first, [0, 60])
    options = {"zone": "Europe/Berlin"}
    assert "twice" in run("info", tmp_path, "--since", "2025-10-26 02:30", status=2,
                          **options).stderr
    assert "does not exist" in run("info", tmp_path, "--since", "2025-03-30 02:30", status=2,
                                   **options).stderr
    assert minutes(tmp_path, "--since", "2025-10-26 02:30 +01:00", **options) == [60]
    assert minutes(tmp_path, "--since", "2025-10-26 02:30 CET", **options) == [60]
    assert minutes(tmp_path, "--since", "2025-10-26 02:30 CEST", **options) == [0, 60]


@pytest.mark.parametrize("text", ["", "soon", "25:00", "2025-02-30", "2025-13-01", "25-03-01",
                                  "03/01/2025", "03:10 pm", "1740798600", "10 parsecs", "@"])
def test_what_is_no_time_is_refused(night, text):
    assert f"'{text}'" in run("report", night, "--since", text, status=2).stderr


def test_a_range_with_nothing_in_it_says_what_there_is(night, tmp_path):
    assert "is empty" in run("report", night, "--since", "1m", "--until", "2m", status=2).stderr
    assert "from 2025-03-01 02:00:00 UTC to 2025-03-01 03:30:00 UTC" in run(
        "report", night, "--since", "10m", status=1).stderr
    assert "no windows" in run("report", tmp_path, status=1).stderr
    assert "not an agent's" in run("report", night / "other.pb.gz", "--since", "1m",
                                   status=1).stderr


def test_gaps_are_told(night, tmp_path):
    add_minutes(tmp_path, TWO_O_CLOCK, [0, 1, 4])
    assert "no window for 120.0 s" in run("report", tmp_path).stderr
    assert "warning" not in run("report", night).stderr


def test_windows_given_by_name_are_chosen_too(night):
    assert minutes(*night.glob("2*"), "--until", "2025-03-01 02:02") == [0, 1]


@pytest.mark.parametrize("command", ["report", "calls", "export"])
def test_reading_commands_take_a_time(night, command):
    output = run(command, night, "--since", "2025-03-01 03:10", "--until", "03:11").stdout
    assert "at_70" in output and "at_69" not in output and "at_71" not in output


def test_info_and_symbolize_take_a_time(night, tmp_path):
    assert "120.000 s" in run("info", night, "--since", "2025-03-01 03:28").stdout
    run("symbolize", night, "--since", "2025-03-01 03:28", "-o", tmp_path / "out")
    assert Profile(tmp_path / "out").count() == 2000


@pytest.mark.parametrize("before, expected", [
    (["--before-since", "2025-03-01 02:10"], [10, 11]),
    (["--before-since", "02:10"], [10, 11]),
    (["--before-until", "03:10"], [68, 69]),
    (["--before-until", "2025-03-01 02:10"], [8, 9]),
    (["--before-since", "2025-03-01 02:10", "--before-until", "02:13"], [10, 11, 12]),
])
def test_diff_gives_each_side_its_time(night, tmp_path, before, expected):
    for name, numbers in (("before", expected), ("after", [70, 71])):
        (tmp_path / name).write_text("".join(f"main;at_{number} 1000\n" for number in numbers))
    by_hand = json.loads(run("diff", "--json", tmp_path / "before", tmp_path / "after").stdout)
    by_time = json.loads(run("diff", "--json", night, "--since", "2025-03-01 03:10",
                             "--until", "03:12", *before).stdout)
    assert len(by_hand["rows"]) >= 4 and by_time["rows"] == by_hand["rows"]


def test_diff_of_two_hosts_at_one_time(night, tmp_path):
    add_minutes(tmp_path, TWO_O_CLOCK - 60, [0, 1, 2])
    output = run("diff", night, tmp_path, "--since", "2025-03-01 02:00", "--until", "02:01").stdout
    assert "at_0" in output and "at_1" in output and "at_2" not in output
    assert "--since is missing" in run("diff", night, "--before-since", "1h", status=2).stderr


def test_since_leaves_out_windows_dated_in_the_future(tmp_path):
    now = time.time()
    add_minutes(tmp_path, now - 300, [0, 1, 600])
    assert minutes(tmp_path, "--since", "10m") == [0, 1]
    assert minutes(*tmp_path.glob("2*"), "--since", "10m") == [0, 1]
    assert "1 window dated in the future" in run("info", tmp_path, "--since", "10m").stderr
    assert "1 window dated in the future" in run("info", tmp_path, "--since", "now",
                                                 status=1).stderr
    assert minutes(tmp_path, "--since", "10m", "--until", f"@{now + 86400:.0f}") == [0, 1, 600]
    assert minutes(tmp_path, "--since", f"@{now + 3600:.0f}") == [600]
    assert minutes(tmp_path) == [0, 1, 600]


@pytest.mark.parametrize("position", [0, 1, 2])
def test_a_damaged_window_is_left_out_and_named(tmp_path, position):
    add_minutes(tmp_path, TWO_O_CLOCK, range(3))
    bad = windows(tmp_path)[position].path
    whole = bad.read_bytes()
    cuts = [whole[:size] for size in (0, 1, 2, 10, len(whole) // 2, len(whole) - 8, -1)]
    for content in (*cuts, bytes(len(whole))):
        bad.write_bytes(content)
        assert minutes(tmp_path) == sorted({0, 1, 2} - {position})
        assert f"warning: {bad} is left out" in run("info", tmp_path).stderr


def test_only_a_gate_or_a_name_makes_a_damaged_window_a_failure(tmp_path):
    folder = tmp_path / "windows"
    add_minutes(folder, TWO_O_CLOCK, range(2))
    bad, good = (window.path for window in windows(folder))
    bad.write_bytes(b"")
    for command in (["report"], ["calls"], ["export"], ["symbolize", "-o", tmp_path / "out"],
                    ["diff", folder]):
        assert f"{bad} is left out" in run(*command, folder).stderr
    assert str(bad) in run("diff", "--fail-above", 5, good, folder, status=1).stderr
    assert str(bad) in run("report", good, bad, status=1).stderr
    good.write_bytes(b"")
    assert "no whole profile" in run("report", folder, status=1).stderr
