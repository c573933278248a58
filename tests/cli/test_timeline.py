"""`stacktally timeline` on made-up recordings, in which the stalls are known."""

import json
import shlex
import time

import pytest

from support.agents import add_window
from support.timelines import TimedProfile, folded, perf_text, periods, replaced, steady
from support.tool import stacktally

STALL = [(4, 4.2)]
EVERY_SECOND = [(second + 0.5, second + 0.53) for second in range(6)]


def write(folder, samples, hertz=1000):
    path = folder / "made-up.pb.gz"
    stacktally("export", "-", "-o", path, input=perf_text(samples, hertz))
    return path


def times(found):
    return sorted((period["start"], period["end"]) for period in found)


def assert_times(found, expected, tolerance=0.015):
    assert times(found) == [pytest.approx(period, abs=tolerance) for period in expected]


@pytest.fixture(scope="module")
def stalled(tmp_path_factory):
    return write(tmp_path_factory.mktemp("stalled"),
                 replaced(steady(1, run_ms=3), STALL, "main;rebuild;sort"))


def test_a_change_at_constant_cpu_use_is_found_with_the_command_that_selects_it(stalled):
    (period,) = periods(stalled)
    assert (period["start"], period["end"], period["kind"]) == (4, 4.2, "change")
    assert [(function["name"], function["percent"], function["usual_percent"])
            for function in period["functions"]] == [("sort", 100, 0)]
    program, command, *arguments = shlex.split(period["command"])
    assert (program, command) == ("stacktally", "report")
    assert folded(*arguments) == {"app;main;rebuild;sort": 200}


def test_the_text_draws_each_thread_and_marks_the_period(stalled):
    lines = stacktally("timeline", stalled).stdout.splitlines()
    row = next(index for index, line in enumerate(lines) if line.startswith("app 100 "))
    bars, marks, axis = lines[row:row + 3]
    assert bars.endswith(" " + "█" * 60) and marks.strip() == "11"
    assert marks.index("1") == axis.index("|4") == bars.index("█") + 40
    assert "1. 4.000-4.200 s: a change of 200 ms" in lines
    assert "   sort 100% (usually 0%)" in lines


def test_summary_names_the_first_period(stalled):
    text = stacktally("summary", stalled).stdout
    assert "4.000-4.200 s: a change of 200 ms; sort 100% (usually 0%)" in text
    assert json.loads(stacktally("summary", "--json", stalled).stdout)["period"]["start"] == 4


def test_seconds_count_from_the_recordings_start_within_a_period_too(stalled):
    assert times(periods(stalled, "--time", "3,5.5")) == STALL
    assert periods(stalled, "--time", "0,4") == periods(stalled, "--ignore", "work1|sort",
                                                        "--time", "0,4") == []


@pytest.mark.parametrize("hertz", [99, 1000])
@pytest.mark.parametrize("kind, expected, make", [
    ("change", STALL, lambda work, hertz: replaced(work, STALL, "main;serve;work8")),
    ("pause", STALL, lambda work, hertz: replaced(work, STALL, None)),
    ("burst", [(2, 2.3)],
     lambda work, hertz: work + [(2 + at, 1, stack) for at, _, stack in steady(2, 0.3, hertz)]),
], ids=["common function", "pause", "burst"])
def test_each_kind_is_found(hertz, kind, expected, make):
    found = periods("-", input=perf_text(make(steady(1, hertz=hertz), hertz), hertz))
    assert_times(found, expected, tolerance=0.025)
    assert found[0]["kind"] == kind


@pytest.mark.parametrize("stack", ["main;collect", None])
def test_a_short_stall_is_found_when_it_repeats_and_not_alone(stack):
    found = periods("-", input=perf_text(replaced(steady(1), EVERY_SECOND, stack)))
    assert_times(found, EVERY_SECOND)
    assert {(period["occurrences"], period["every"]) for period in found} == {(6, 1)}
    assert periods("-", input=perf_text(replaced(steady(1), EVERY_SECOND[2:3], stack))) == []


def test_stalls_do_not_hide_each_other_and_the_longest_comes_first():
    work = replaced(steady(1), [(1, 1.1), (4, 4.5)], "main;rebuild")
    found = periods("-", input=perf_text(replaced(work, [(2.5, 2.7)], "main;flush")))
    assert_times(found, [(1, 1.1), (2.5, 2.7), (4, 4.5)])
    assert found[0]["start"] == 4


def test_one_thread_of_several_is_enough():
    work = replaced(steady(1, hertz=250, threads=6), STALL, "main;rebuild", threads=[3])
    assert_times(periods("-", input=perf_text(work, 250)), STALL)


def test_a_regular_cycle_is_steady_and_does_not_hide_a_stall():
    cycle = [(tick / 1000, 0, "main;a" if tick % 40 < 30 else "main;b") for tick in range(6000)]
    assert periods("-", input=perf_text(cycle)) == []
    assert_times(periods("-", input=perf_text(replaced(cycle, STALL, "main;c"))), STALL)


@pytest.mark.parametrize("seed", [6, 26, 30])
def test_a_short_run_among_a_few_dozen_long_ones_is_no_period(seed):
    assert periods("-", input=perf_text(steady(seed, hertz=500, run_ms=200), 500)) == []


def test_a_neighbour_that_takes_half_the_cpu_for_a_while_is_no_period():
    work = [sample for sample in steady(1) if not 1 < sample[0] < 5 or sample[0] * 1000 % 8 < 4]
    assert periods("-", input=perf_text(work)) == []


def test_the_time_between_two_recordings_is_no_pause(tmp_path):
    later = [(5 + at, thread, stack) for at, thread, stack in steady(2, 4)]
    (tmp_path / "later.txt").write_text(perf_text(later))
    assert periods(write(tmp_path, steady(1, 4)), tmp_path / "later.txt") == []


@pytest.mark.parametrize("count, warning, expected", [
    ("lost_times=200", "200 samples or their times", []),
    ("lost.maps_full=200", "200 samples or their times", []),
    ("gap_ns=200000000", "off for 0.20 s", []),
    ("lost_times=3", "3 samples or their times", STALL),
])
def test_what_the_recorder_missed_is_no_pause(tmp_path, count, warning, expected):
    """200 samples are under 1% of these."""
    profile = TimedProfile(1_800_000_000, 30, "cpu")
    profile.add_events(["work"], [(at, 1, 1, 10**6) for at in range(30000)
                                  if not 4000 <= at < 4200], comm="app", tid=1)
    path = tmp_path / "missed.pb"
    path.write_bytes(bytes(profile.comment(f"stacktally.count.{count}")))
    result = stacktally("timeline", "--json", path)
    assert times(json.loads(result.stdout)["periods"]) == expected and warning in result.stderr
    if count.startswith("lost_times"):
        assert times(periods(path, "--time", "0,25")) == expected


@pytest.mark.parametrize("since", [["--since", "10m"], ["--since=10m"]])
def test_the_command_for_a_directory_does_not_depend_on_when_it_is_run(tmp_path, since):
    start = int(time.time()) - 60
    window = TimedProfile(start, 6, "cpu")
    for name, ticks in ("work", [*range(4000), *range(4200, 6000)]), ("stall", range(4000, 4200)):
        window.add_events([name], [(at, 1, 1, 10**6) for at in ticks], comm="app", tid=1)
    add_window(tmp_path, start, 6, window)
    (period,) = periods(*since, tmp_path)
    arguments = shlex.split(period["command"])[2:]
    assert arguments == [str(tmp_path), "--time", f"@{start + 4}.000,@{start + 4}.200"]
    assert folded(*arguments, "--sample-type", "samples") == {"app;stall": 200}


def test_names_cannot_drive_the_terminal():
    text = perf_text(replaced(steady(1, hertz=99), STALL, "main;a\x1b[2Jb"), 99)
    shown = stacktally("timeline", "-", input=text.replace("app ", "\x1b[1m ")).stdout
    assert "[2Jb 100%" in shown and "\x1b" not in shown


def test_a_profile_without_times_is_refused():
    assert "has no times" in stacktally("timeline", "-", input="main 1\n", status=1).stderr
