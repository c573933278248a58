"""A recording of each format version and of each kind stays readable, whole. Never record one anew.

Each is of a program in tests/workloads as it then was, run on a host called "example".
"""

import gzip
import json
from collections import Counter

import pytest

from support.pprof import Profile
from support.recorded_times import TimedProfile
from support.reports import shares
from support.tool import ROOT, stacktally

FIXTURES = ROOT / "tests" / "fixtures"
VERSION_1 = FIXTURES / "format-1.pb.gz"
EACH_FILE = pytest.mark.parametrize("path", sorted(FIXTURES.rglob("*.pb.gz")),
                                    ids=lambda path: path.name)
MB = 1 << 20


def contents(profile):
    samples = Counter()
    for sample in profile.samples:
        for column, value in enumerate(sample.values):
            samples[tuple(sample.frames), tuple(sorted(sample.labels.items())), column] += value
    return samples, profile.types, profile.start_ns, profile.duration_ns, profile.period


def timeline(profile):
    return Counter((*event[:3], tuple(event.sample.frames)) for event in profile.events)


def weight(name, stack, *options):
    """Of the folded stacks that have this run of frames. Times are in microseconds."""
    lines = stacktally("export", "-f", "folded", FIXTURES / name, *options).stdout.splitlines()
    return sum(int(value) for frames, value in (line.rsplit(" ", 1) for line in lines)
               if f";{stack};" in f";{frames};")


def described(command, name, *options):
    return json.loads(stacktally(command, "--json", FIXTURES / name, *options).stdout)


@EACH_FILE
def test_every_frame_label_fact_and_time_is_kept(path, tmp_path):
    stacktally("export", path, "-o", tmp_path / "again.pb.gz")
    stored, again = TimedProfile(path), TimedProfile(tmp_path / "again.pb.gz")
    assert contents(again) == contents(stored)
    assert again.facts.items() >= stored.facts.items()
    assert (timeline(again), again.processes) == (timeline(stored), stored.processes)


@EACH_FILE
def test_none_tells_where_it_was_recorded(path):
    assert Profile(path).facts["host"] == "example"
    assert not any(folder in gzip.decompress(path.read_bytes())
                   for folder in (b"/home/", b"/root/", b"/build/workloads/", bytes(ROOT) + b"/"))


def test_version_1_has_its_totals_and_shares():
    info = json.loads(stacktally("info", "--json", VERSION_1).stdout)
    assert [one["total"] for one in info["sample_types"]] == [1117, 10_249_429_179]
    assert (info["facts"]["format"], info["facts"]["host"]) == ("1", "example")
    in_index = Profile(VERSION_1).share(lambda sample: "build_index" in sample.names)
    rows = shares(VERSION_1, "-S", "build_index")
    assert rows["build_index"][0] == pytest.approx(100 * in_index, abs=0.01)


def test_times_and_processes():
    """record --args -F 499 -- sh -c './stall change 1.5; ./shares 0.3; true'"""
    printed_start, printed_end, printed_seconds = 1798685210.736642, 1798685210.936680, 0.301160
    found = described("timeline", "times.pb.gz")
    period, = [period for period in found["periods"]
               if period["functions"][0]["name"] == "rebuild_index"]
    assert [found["origin"] + period[edge] for edge in ("start", "end")] == pytest.approx(
        [printed_start, printed_end], abs=0.01, rel=0)
    during = ("--time", f"@{printed_start + 0.002},@{printed_end - 0.002}")
    assert weight("times.pb.gz", "rebuild_index", *during) == weight("times.pb.gz", "main", *during)
    assert weight("times.pb.gz", "rebuild_index", *during) > 0
    rows = shares(FIXTURES / "times.pb.gz", "-s", "process")
    rows = {name.partition(":")[2]: row for name, row in rows.items()}
    assert set(rows) == {"./stall change 1.5", "./shares 0.3"}
    seconds = described("info", "times.pb.gz")["sample_types"][1]["total"] / 1e9
    assert rows["./shares 0.3"][0] / 100 * seconds == pytest.approx(printed_seconds, rel=0.1)


def test_waits_with_their_lock_and_wakers():
    """record --wall --wakers -- ./wakers mutex 40"""
    printed_seconds = {"table_lock hold_long": 0.244877, "table_lock hold_short": 0.113724}
    seconds = described("info", "wakers.pb.gz")["sample_types"][-1]["total"] / 1e9
    rows = shares(FIXTURES / "wakers.pb.gz", "-s", "lock,waker", "-S", "want")
    assert {name: rows[name][0] / 100 * seconds for name in printed_seconds} == pytest.approx(
        printed_seconds, rel=0.01)


@pytest.mark.parametrize("function, page, touched, held", [("unmaps", "anon", 16, 8),
                                                           ("maps_file", "file", 8, 8)])
def test_resident_memory(function, page, touched, held):
    """record --memory -- ./resident unmaps maps_file"""
    found = [weight("memory.pb.gz", f"main;{function}", "--label", f"page={page}", *options)
             for options in (["--sample-type", "touched"], [])]
    assert found == pytest.approx([touched * MB, held * MB], abs=MB / 8)


def test_several_events():
    """record -e cpu-clock,page-faults,raw_syscalls:sys_enter, of `waits faults 20000` and then
    `waits paced_syscalls 300`. Its walks were thinned."""
    types = [one["name"] for one in described("info", "events.pb.gz")["sample_types"]]
    assert types == ["samples", "cpu", "page-faults", "raw_syscalls:sys_enter"]
    assert weight("events.pb.gz", "touch_pages", "--sample-type", types[2]) == pytest.approx(
        20000, rel=0.01)
    assert weight("events.pb.gz", "ask_for_parent", "--sample-type", types[3]) == 300


@pytest.mark.parametrize("event", ["uprobe:/srv/example/probed:target",
                                   "usdt:/srv/example/probed:shop:sale"])
def test_probes(event):
    """record -e EVENT,EVENT -- ./probed calls 50"""
    assert [weight("probes.pb.gz", f"both;{caller};target", "--sample-type", event)
            for caller in ("often", "seldom")] == [150, 50]


@pytest.mark.parametrize("mapping, stack, seconds", [
    ("[python]", "method;Shape.__init__;Shape.area", 0.6),
    ("[php]", r"Shop\Item::price;Shop\Item::tax;Shop\spin", 0.3),
    ("[ruby]", "Shop::Priced#price;Shop::Item.tax;Object#spin", 0.3),
    ("[js]", "run;split;heavy", 0.5 * 2 / 3),
    ("[java]", "JavaCases.split;JavaCases.work(int);JavaCases.spin", 0.5 * 2 / 3)])
def test_frames_of_runtimes(mapping, stack, seconds):
    """record --no-dwarf -F 199, of one case of each runtime's workload for a known time."""
    samples = weight("runtimes.pb.gz", stack, "--script-frames")
    assert samples / 199 == pytest.approx(seconds, rel=0.15)
    assert shares(FIXTURES / "runtimes.pb.gz", "-s", "dso")[mapping][0] > 0


def test_labels_of_goroutines():
    """record -F 997 -- ./labels"""
    for function, labels in (("acme", ["tenant=acme"]), ("inherited", ["tenant=größe"]),
                             ("nested", ["tenant=größe", "go.pid=mine", "route=/a b=c"])):
        whole = weight("go-labels.pb.gz", f"main.{function}")
        assert whole > 40
        for label in labels:
            assert weight("go-labels.pb.gz", f"main.{function}", "--label", label) == whole
    assert weight("go-labels.pb.gz", "main.unlabelled", "--label", "tenant=acme") == 0


def test_a_recording_from_arm64():
    """record -F 999 -- ./known_work 100000000, with signed return addresses."""
    weights = [weight("arm64.pb.gz", f"main;{name}") for name in ("sixty", "thirty", "ten")]
    assert [100 * one / sum(weights) for one in weights] == pytest.approx([60, 30, 10], abs=5)
    assert weight("arm64.pb.gz", "_start") >= 0.99 * described("info", "arm64.pb.gz")["samples"]


def test_an_agents_directory_has_its_open_window_once():
    """Copied from a running agent. `shares 1` ran in the finished window, `stall` in the open."""
    finished, still_open = (Profile(next((FIXTURES / "agent").glob(pattern)))
                            for pattern in ("2*.pb.gz", ".open-*"))
    assert described("info", "agent")["samples"] == finished.count() + still_open.count()
    assert weight("agent", "burn") / 99 == pytest.approx(1, rel=0.05)
    assert weight("agent", "rebuild_index") == still_open.count(
        lambda sample: "rebuild_index" in sample.names) > 0
    assert weight("agent", "rebuild_index", "--until", "2026-12-31T02:46:00Z") == 0
