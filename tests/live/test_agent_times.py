"""The agent's windows keep times, and its directory holds the open window."""

import json
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from support import workloads
from support.agents import WRITER, add_window, agent, profiles, unpushed, windows
from support.pprof_builder import PprofBuilder
from support.pyroscope import Pyroscope
from support.recorded_times import TimedProfile
from support.recording import checked_profile, inside, new_cgroup, running, through, wait_for
from support.tool import stacktally


@pytest.fixture
def cgroup():
    with new_cgroup() as path:
        yield path


def shares():
    return workloads.build("shares.c", "-O2", "-g")


def open_windows(folder):
    return list(folder.glob(".open-*"))


def long_window():
    """Windows end on round times. This one has many minutes left."""
    return max(range(1500, 1800), key=lambda seconds: -time.time() % seconds)


def read(folder, *options):
    return json.loads(stacktally("info", "--json", folder, *options).stdout)


def wait_for_open_window(sampler, condition):
    sampler.wait_for(lambda: any(condition(checked_profile(path))
                                 for path in open_windows(sampler.folder)))


def test_a_wait_goes_on_from_window_to_window(tmp_path, cgroup):
    with running(*inside(cgroup), "sleep", 600) as sleeper:
        wait_for(lambda: "nanosleep" in Path(f"/proc/{sleeper.pid}/wchan").read_text())
        with agent(tmp_path, "--cgroup", cgroup, "--off-cpu") as sampler:
            sampler.wait_for_windows(4)
            sampler.stop()
    found = [TimedProfile(window.path) for window in windows(tmp_path)]
    for window, profile in zip(windows(tmp_path)[1:-1], found[1:-1]):
        assert profile.timed_count() == profile.count()
        assert profile.events[0].start == pytest.approx(window.start, abs=1e-4)
        assert window.seconds / 2 < profile.events[-1].end - window.start < window.seconds + 1e-4
        assert profile.processes == found[1].processes and list(profile.processes) == [sleeper.pid]


def test_the_open_window_is_read_survives_a_kill_and_is_then_pushed_once(tmp_path, cgroup):
    options = "--cgroup", cgroup, "-F", 999, "--args"
    with Pyroscope() as server:
        with agent(tmp_path, *options, "--push", server.url, window=long_window()) as sampler:
            subprocess.run([*inside(cgroup), shares(), "0.2", "hunter2"], capture_output=True)
            wait_for_open_window(sampler, lambda profile: profile.count(through("ten")))
            assert "sixty" in stacktally("report", tmp_path, "--since", "10m").stdout
            assert "sixty" in stacktally("report", tmp_path, "--time", "0%-100%").stdout
        left = TimedProfile(*open_windows(tmp_path))
        assert not windows(tmp_path) and not unpushed(tmp_path) and not server.requests
        assert read(tmp_path)["samples"] == left.count() == left.timed_count() > 150
        assert any("hunter2" in process.command_line for process in left.processes.values())
        with agent(tmp_path, *options, "--push", server.url) as sampler:
            sampler.wait_for(lambda: server.series)
            sampler.stop()
    assert not open_windows(tmp_path)
    assert profiles(tmp_path)[0].count() == read(tmp_path)["samples"] == left.count()
    assert server.weight() == left.weight()
    assert not any("hunter2" in text for series in server.series for text in series.profile.strings)


def test_the_open_window_has_stacks_that_wait_for_their_jit_names(tmp_path, cgroup):
    folder = tmp_path / "windows"
    with agent(folder, "--cgroup", cgroup, "-F", 999, window=long_window()) as sampler:
        with running(*inside(cgroup), workloads.build("jit_dump.c", "-O2"), "buffered",
                     cwd=tmp_path):
            wait_for_open_window(sampler, lambda profile: profile.count(through("kept")) > 20)
            sampler.stop()
    finished, = profiles(folder)
    assert finished.count(through("kept")) > 20 and not open_windows(folder)


def test_an_open_window_that_was_finished_counts_once(tmp_path, cgroup):
    """As after a crash between writing the one and deleting the other."""
    start = round(time.time()) - 100
    part = add_window(tmp_path, start, 45, PprofBuilder().stack(["main"], [3]))
    shutil.move(part, tmp_path / f".open-{WRITER}.pb.gz")
    assert read(tmp_path)["samples"] == 3
    add_window(tmp_path, start, 60, PprofBuilder().stack(["main"], [4]))
    assert read(tmp_path)["samples"] == 4
    with agent(tmp_path, "--cgroup", cgroup) as sampler:
        sampler.stop()
    assert not open_windows(tmp_path) and TimedProfile(windows(tmp_path)[0].path).count() == 4
    assert [window.start for window in windows(tmp_path)].count(start) == 1


def test_a_damaged_open_window_is_left_out(tmp_path):
    add_window(tmp_path, time.time() - 100, 60, PprofBuilder().stack(["main"], [4]))
    (tmp_path / f".open-{WRITER}.pb.gz").write_bytes(b"\x1f\x8b\x08")
    result = stacktally("info", "--json", tmp_path)
    assert json.loads(result.stdout)["samples"] == 4 and "is left out" in result.stderr
