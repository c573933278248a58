"""--time and --at, and how times last through files, merges and an agent's directory."""

import json
import os
import random
import re
import subprocess
from collections import Counter

import pytest

from support.agents import add_window
from support.pprof import Profile
from support.pprof_builder import PprofBuilder
from support.timelines import (CLOCK_START, TimedProfile, bytes_for_times, folded, perf_text,
                               replaced, steady)
from support.tool import ROOT, stacktally

# 2025-03-01 02:00:00 UTC
EPOCH = 1740794400
MS = 10**6
SAMPLES = replaced(steady(1, 2, threads=2), [(1.2, 1.4)], "main;stall")
SAMPLES = [(int(at * 1000 + 1e-6) / 1000, thread, stack) for at, thread, stack in SAMPLES]


def expected(*periods):
    return Counter(f"app;{stack}" for at, _, stack in SAMPLES
                   if any(start <= at < end for start, end in periods))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "saved.pb.gz"
    stacktally("export", "-", "-o", path, input=perf_text(SAMPLES))
    return path


def weights(*arguments, keys="sym"):
    result = stacktally("report", "--no-children", "-g", "none", "-t", "|", "--show-total-period",
                        "-s", keys, *arguments, env={**os.environ, "TZ": "UTC"})
    rows = [line.split("|") for line in result.stdout.splitlines()[1:]]
    return Counter({"|".join(row[2:]): int(row[1]) for row in rows})


@pytest.mark.parametrize("text, periods", [
    ("1.2,1.4", [(1.2, 1.4)]), (" 1200ms , 1.4s ", [(1.2, 1.4)]), (",0.5", [(0, 0.5)]),
    ("1.5,", [(1.5, 2)]), ("1,100", [(1, 2)]), ("10%-20%", [(0.2, 0.4)]), ("10%/2", [(0.2, 0.4)]),
    ("10%,20%", [(0.2, 0.4)]), ("10%/1,10%/10", [(0, 0.2), (1.8, 2)]),
    ("0%-10%,30%-40%", [(0, 0.2), (0.6, 0.8)]), ("1,1.5 0.1,0.2 1.2,1.6", [(0.1, 0.2), (1, 1.6)]),
])
def test_a_period_has_exactly_its_samples(saved, text, periods):
    assert folded(saved, "--time", text) == expected(*periods)


@pytest.mark.parametrize("text", ["", "4", "4-5", "a,b", "2,1", "1,2,3", "20%-10%", "10%/0",
                                  "10%/11", "0%-101%", "10%", "nan,1", "1e400,"])
def test_what_is_no_period_is_a_usage_error(text):
    assert text.split(",")[0] in stacktally("report", "absent", "--time", text, status=2).stderr


@pytest.mark.parametrize("command", [["report"], ["summary"], ["calls", "-S", "stall"], ["info"],
                                     ["annotate", "-S", "stall"], ["export", "-f", "svg"]])
def test_every_reading_command_takes_a_period(saved, command):
    shown = stacktally(*command, saved, "--time", "1.25,1.35").stdout
    assert "work1" not in shown and ("200" in shown or "100.0" in shown)


def test_a_period_outside_the_recording_is_empty_and_says_so(saved):
    result = stacktally("export", saved, "--time", "50,51")
    assert result.stdout == "" and "It lasts 2.000 s" in result.stderr


@pytest.mark.parametrize("start, stop", [(1.2, 1.4), (None, 0.5), (1.5, None), (-1, 3)])
def test_perfs_time_stamps_are_refused_with_a_spelling_that_selects_them(saved, start, stop):
    stamps = ",".join("" if end is None else f"{CLOCK_START + end:.6f}" for end in (start, stop))
    error = stacktally("export", saved, "--time", stamps, status=1).stderr
    assert folded(saved, *error.split()[-2:]) == expected((start or 0, stop or 2))


def test_a_moment_that_is_a_time_stamp_is_refused_likewise(saved):
    error = stacktally("export", saved, "--at", CLOCK_START + 1.3, status=1).stderr
    assert folded(saved, *error.split()[-2:]) == {"app;main;stall": 2}


def test_seconds_that_could_be_time_stamps_count_from_the_start_with_a_warning():
    text = "".join(f"app 1 {at}.000000: 1 cycles:\n\t1 at{at} (/app)\n\n" for at in range(3, 12))
    result = stacktally("export", "-", "--time", "4,5", input=text)
    assert result.stdout == "app;at7 1\n" and "--time @4,@5" in result.stderr


@pytest.mark.parametrize("option", [["--time", "0,1"], ["--at", "1"]])
def test_a_file_of_the_first_release_says_that_it_has_no_times(option):
    old = ROOT / "tests/fixtures/format-1.pb.gz"
    assert "has no times" in stacktally("report", old, *option, status=1).stderr


def test_diff_compares_a_period_with_the_rest(saved, tmp_path):
    for name, time in (("rest", "0,1.1 1.5,"), ("period", "1.1,1.5")):
        stacktally("export", saved, "--time", time, "-o", tmp_path / f"{name}.pb.gz")
    direct = json.loads(stacktally("diff", "--json", "--time", "1.1,1.5", saved).stdout)
    assert direct == json.loads(stacktally("diff", "--json", "rest.pb.gz", "period.pb.gz",
                                           cwd=tmp_path).stdout)
    assert "+50.00" in stacktally("diff", "--time", "1.1,1.5", saved).stdout
    assert "rest of the" in stacktally("diff", "--time", "0%-100%", saved, status=1).stderr


def test_merging_filtering_and_symbolizing_keep_times(saved, tmp_path):
    stacktally("export", saved, saved, "--tid", 101, "-o", tmp_path / "merged.pb.gz")
    stacktally("symbolize", tmp_path / "merged.pb.gz", "-o", tmp_path / "named.pb.gz")
    assert folded(tmp_path / "named.pb.gz", "--time", "1.3,1.4") == {"app;main;stall": 200}


def two_threads(start=EPOCH):
    """One runs for a second at 100 Hz and then sleeps; one waits throughout, with short waits."""
    profile = TimedProfile(start, 2, "wall")
    profile.add_events(["main", "run"], [(ms, 1, 1, 10 * MS) for ms in range(5, 1000, 10)],
                       comm="app", pid=7, tid=7, state="running")
    profile.add_events(["main", "nap"], [(1000, 1000, 1, 1000 * MS + 7)],
                       comm="app", pid=7, tid=7, state="sleeping")
    profile.add_events(["loop", "poll"], [(0, 700, 1, 700 * MS), (900, 1100, 1, 1100 * MS)],
                       untimed=150 * MS, comm="io", pid=7, tid=8, state="sleeping")
    return profile


@pytest.fixture(scope="module")
def wall(tmp_path_factory):
    path = tmp_path_factory.mktemp("wall") / "wall.pb"
    path.write_bytes(bytes(two_threads()))
    return path


def test_adjoining_periods_add_up_exactly_and_the_rest_is_reported(wall):
    cuts = [0, *sorted(random.Random(1).sample(range(1, 2000), 6)), 2000]
    parts = [weights(wall, "--time", f"{a}ms,{b}ms") for a, b in zip(cuts, cuts[1:])]
    assert sum(parts, Counter()) == {"run": 1000 * MS, "nap": 1000 * MS + 7, "poll": 1800 * MS}
    assert "150.000 ms of 'wall' (3.80%" in stacktally("report", wall, "--time", "0,1").stderr


@pytest.mark.parametrize("text", ["0.5,0.8", "02:00:00.5,02:00:00.8", f"@{EPOCH}.5,0.8",
                                  "2025-03-01 02:00:00.5,2025-03-01T03:00:00.8+01:00"])
def test_a_wait_counts_for_as_long_as_it_lies_in_the_period(wall, text):
    assert weights(wall, "--time", text) == {"run": 300 * MS, "poll": 200 * MS}


@pytest.mark.parametrize("moment, doing", [
    ("0.501", {"7|run", "8|poll"}), ("0.8", {"7|run"}), ("1", {"7|nap", "8|poll"}),
    ("02:00:01.5", {"7|nap", "8|poll"}), ("100%", {"7|nap", "8|poll"}),
])
def test_at_shows_what_each_thread_was_doing(wall, moment, doing):
    assert weights(wall, "--at", moment, keys="tid,sym") == dict.fromkeys(doing, MS)


def test_at_makes_a_row_for_each_thread(wall):
    rows = [line.split() for line in stacktally("report", wall, "--at", 1.5).stdout.splitlines()]
    assert ["50.00%", "io", "8", "sleeping", "[.]", "poll"] in rows


def test_at_says_so_when_no_thread_was_sampled_then():
    text = perf_text([(0, 0, "main"), (2, 0, "main")])
    assert "no thread was sampled" in stacktally("report", "-", "--at", "1", input=text).stderr


@pytest.mark.parametrize("period, warns", [("0.5,0.6", True), ("0,2", False)])
def test_a_period_of_few_ticks_is_said_to_be_blurred(tmp_path, period, warns):
    times = bytearray(two_threads().times())
    times[2] = 6  # The header's halvings, after its size and the number of rows.
    (tmp_path / "coarse.pb").write_bytes(two_threads().with_times(bytes(times)))
    result = stacktally("report", tmp_path / "coarse.pb", "--time", period)
    assert ("only to 64 ms" in result.stderr) == warns


@pytest.mark.parametrize("command, reads", [
    ("report", False), ("calls", False), ("info", False), ("export", False),
    ("report -s process", True), ("summary", True), ("export -f html", True)])
def test_times_are_decoded_only_where_they_are_used(tmp_path, command, reads):
    (tmp_path / "damaged.pb").write_bytes(two_threads().with_times(b"\xff"))
    result = stacktally(*command.split(), tmp_path / "damaged.pb")
    assert ("without its times" in result.stderr) == reads


def test_a_period_spans_windows_and_opens_no_others(tmp_path):
    for number in range(6):
        path = add_window(tmp_path, EPOCH + 2 * number, 2, two_threads(EPOCH + 2 * number))
        if number in (0, 5):
            path.write_text("damaged")
    across = {"nap": 500 * MS + 4, "run": 500 * MS, "poll": 1000 * MS}
    assert weights(tmp_path, "--time", "5.5,6.5") == across
    assert weights(tmp_path, "--time", "02:00:05.5,02:00:06.5") == across
    assert weights(tmp_path, "--since", f"@{EPOCH + 4}", "--time", "1.5,2.5") == across
    assert weights(tmp_path, "--at", "6.001") == {"run": MS, "poll": MS}
    assert "left out" not in stacktally("report", tmp_path, "--time", "5.5,6.5").stderr
    assert "nothing of that" in stacktally("report", tmp_path, "--time", "13,", status=1).stderr


def test_a_period_gets_its_share_of_what_was_lost():
    profile = bytes(two_threads().comment("stacktally.count.lost.maps_full=1030"))
    shown = stacktally("info", "-", "--time", "0,0.5", input=profile, text=False).stdout.decode()
    assert re.search(r"Lost +500 ", shown) and "estimated share" in shown


def test_a_window_without_times_is_reported(tmp_path):
    add_window(tmp_path, EPOCH, 2, PprofBuilder(["samples/count", "wall/nanoseconds"])
               .stack(["old"], [1, 850 * MS]))
    add_window(tmp_path, EPOCH + 2, 2, two_threads(EPOCH + 2))
    assert "1000.000 ms of 'wall'" in stacktally("report", tmp_path, "--time", "1,3").stderr
    assert "has no times" in stacktally("report", tmp_path, "--time", "0,1", status=1).stderr


def test_the_key_process_tells_apart_runs_of_one_program_and_users_of_one_pid(tmp_path):
    profile = TimedProfile(EPOCH, 1, "cpu")
    for pid, start, function, line in [(5, 0, "a", "cc1 a.c"), (6, 0, "b", ""),
                                       (5, 500, "c", "cc1 c.c")]:
        profile.add_process(pid, 1, start, 400, "cc1", line)
        profile.add_events([function], [(start, 1, 1, MS)], comm="sh", pid=pid, tid=pid)
        profile.add_events([function], [(start + 9, 1, 1, MS)], comm="cc1", pid=pid, tid=pid + 10)
    (tmp_path / "build.pb").write_bytes(bytes(profile))
    stacktally("export", "build.pb", "-o", "copy.pb.gz", cwd=tmp_path)
    assert weights(tmp_path / "copy.pb.gz", keys="process") == dict.fromkeys(
        ["5:cc1 a.c", "6:cc1", "5:cc1 c.c"], 2 * MS)


def test_damaged_times_cost_only_the_times(tmp_path):
    chance, whole, warned = random.Random(1), two_threads().times(), 0
    for _ in range(30):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] = chance.randrange(256)
        (tmp_path / "damaged.pb").write_bytes(two_threads().with_times(bytes(damaged)))
        result = stacktally("export", tmp_path / "damaged.pb", "-o", tmp_path / "out.pb.gz")
        warned += "without its times" in result.stderr
        assert Profile(tmp_path / "out.pb.gz").weight() == 3950 * MS + 7
    assert warned


@pytest.mark.parametrize("functions, threads", [(1, 1), (3000, 1), (300, 40)])
def test_times_take_at_most_three_bytes_a_sample(tmp_path, functions, threads):
    samples = steady(1, 8 / threads, threads=threads, functions=functions, busy=0.5)
    stacktally("export", "-", "-o", tmp_path / "timed.pb.gz", input=perf_text(samples))
    assert 0 < bytes_for_times(tmp_path / "timed.pb.gz") <= 3 * len(samples)


@pytest.mark.xdist_group("go-tool-pprof")
def test_go_tool_pprof_reads_past_the_times(saved):
    result = subprocess.run(["go", "tool", "pprof", "-top", "-sample_index=samples", saved],
                            capture_output=True, text=True, check=True)
    assert f"of {len(SAMPLES)} total" in result.stdout and result.stderr == ""
