"""Gecko JSON, read by the Firefox Profiler's own code."""

import json
import os
import subprocess
import tempfile
from collections import Counter

import pytest

from support import nodes
from support.pictures import HOSTILE, HOSTILE_SHOWN
from support.reports import profile
from support.timed_builder import TimedBuilder, stalled_server
from support.tool import stacktally

__all__ = ["profile"]
FETCH_PROFILER = "npm pack -s @firefox-devtools/profiler-cli@0.10.0 && tar xzf *.tgz"


@pytest.fixture
def profiler():
    """Its daemon listens on a Unix socket in this folder, and asks no server for symbols."""
    script = nodes.fetched("profiler-cli", FETCH_PROFILER) / "package/dist/profiler-cli.js"
    with tempfile.TemporaryDirectory() as folder:
        def run(*arguments, check=True):
            return subprocess.run(
                [*nodes.command("24"), script, *map(str, arguments)], check=check, text=True,
                stdout=subprocess.PIPE, env={**os.environ, "PROFILER_CLI_SESSION_DIR": folder,
                                             "PROFILER_CLI_NO_SYMBOLICATE": "1"}).stdout
        yield run
        run("stop", "--all", check=False)


def gecko(path, *options):
    return json.loads(stacktally("export", "-f", "firefox", path, *options).stdout)


def leaves(thread):
    """(time, name) of each sample."""
    stacks, frames = thread["stackTable"]["data"], thread["frameTable"]["data"]
    return [(time, thread["stringTable"][frames[stacks[stack][1]][0]])
            for stack, time, _ in thread["samples"]["data"]]


@pytest.mark.full
def test_the_firefox_profiler_reads_threads_categories_and_waits(profiler, tmp_path):
    def ask(*arguments):
        return json.loads(profiler(*arguments, "--json"))

    stacktally("export", stalled_server(tmp_path / "p.pb"), "-o", tmp_path / "p.json")
    profiler("load", tmp_path / "p.json")
    process, = ask("profile", "info", "--all")["processes"]
    threads = {thread["tid"]: thread["threadHandle"] for thread in process["threads"]}
    assert (process["name"], process["pid"], set(threads)) == ("server", "10", {10, 11, 12})
    categories = ask("thread", "samples", "--thread", threads[12])["categoryBreakdown"]
    assert {each["name"]: each["samples"] for each in categories["categories"]} == {
        "User": 5800, "Sleeping": 200}
    wait, = ask("thread", "markers", "--thread", threads[12], "--list")["flatMarkers"]
    assert (wait["name"], wait["start"], wait["duration"], wait["data"]) == (
        "Sleeping", 4000, 200, {"lock": "table_lock", "waker": "server", "wakerThread": "11"})
    stack = ask("marker", "info", wait["handle"])["stack"]
    assert [frame["name"] for frame in stack["frames"]] == ["[Sleeping]", "lock", "serve", "main"]
    profiler("zoom", "push", "3.9,4.2")
    functions = ask("thread", "samples", "--thread", threads[11])["topFunctionsBySelf"]
    assert {each["name"]: each["selfSamples"] for each in functions if each["selfSamples"]} == {
        "app!rehash": 200, "app!parse": 100}


def test_filters_and_periods_apply_and_perfetto_can_tell_the_format(tmp_path):
    path = stalled_server(tmp_path / "p.pb")
    exported = gecko(path, "--tid", "11", "--time", "3.99,4.01")
    assert next(iter(exported)) == "meta"
    thread, = exported["threads"]
    assert leaves(thread) == [(time, "parse (in app)" if time < 4000 else "rehash (in app)")
                              for time in range(3990, 4010)]
    assert "has no time, and is left out" in stacktally("export", "-f", "firefox", path).stderr


@pytest.mark.full
def test_a_day_of_waits_is_written_at_a_longer_interval(tmp_path):
    hour = 3_600_000
    builder = TimedBuilder((0, 24 * hour))
    builder.wait("main;read", 0, 6 * hour, state="disk", pid=1, tid=1)
    builder.wait("main;poll", 6 * hour, 24 * hour, pid=1, tid=1)
    exported = gecko(builder.write(tmp_path / "p.pb"))
    counts = Counter(name for _, name in leaves(exported["threads"][0]))
    assert counts.total() <= 2_000_000
    interval = exported["meta"]["interval"]
    assert {name: count * interval / hour for name, count in counts.items()} == (
        pytest.approx({"[Disk] (in stacktally)": 6, "[Sleeping] (in stacktally)": 18}))


@pytest.mark.parametrize("mapping, category", [
    ("[kernel.kallsyms]", "Kernel"), ("ext4.ko", "Kernel"), ("/lib/modules/xfs.ko.xz", "Kernel"),
    ("/opt/app.kotlin", "User")])
def test_a_modules_code_is_the_kernels(tmp_path, mapping, category):
    builder = TimedBuilder((0, 10))
    builder.run("work", 0, 1, pid=1, tid=1)
    exported = gecko(builder.write(tmp_path / "p.pb", mapping))
    frames = exported["threads"][0]["frameTable"]
    frame, = frames["data"]
    assert exported["meta"]["categories"][frame[frames["schema"]["category"]]]["name"] == category
    body = stacktally("export", "-f", "otlp", tmp_path / "p.pb", text=False).stdout
    assert (b"\x0a\x06native" in body) == (category == "User")


def test_names_stay_text(tmp_path):
    builder = TimedBuilder((0, 10))
    names = [name for name in HOSTILE if ";" not in name and "\udcff" not in name]
    for name in names:
        builder.run(name, 0, 1, comm=name, pid=1, tid=1)
    thread, = gecko(builder.write(tmp_path / "p.pb"))["threads"]
    assert {name for _, name in leaves(thread)} == {
        f"{HOSTILE[name] or name} (in app)" for name in names}
    assert thread["name"] in HOSTILE_SHOWN


def test_a_profile_without_times_is_refused(profile):
    result = stacktally("export", "-f", "firefox", profile(("main", [1])), status=1)
    assert "the profile has no times" in result.stderr and not result.stdout
