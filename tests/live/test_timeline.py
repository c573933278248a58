"""Finding a stall in real programs, which say themselves when it was."""

import json
import sys

import pytest

from support import javas, workloads
from support.recording import finish, record, recording, running
from support.timelines import bytes_for_times, folded, periods
from support.tool import stacktally

TOLERANCE = 0.05


@pytest.fixture(scope="module")
def program():
    return workloads.build("stall.c", "-O2", "-g")


def assert_is_found_first(profile, printed):
    start, end = (float(time) - profile.start_ns / 1e9 for time in printed.split())
    first = periods(profile.path)[0]
    assert (first["start"], first["end"]) == pytest.approx((start, end), abs=TOLERANCE)
    return first


def share_in(period, path, function, *filters):
    stacks = folded(path, "--time", f"{period['start']},{period['end']}", *filters)
    return sum(count for stack, count in stacks.items() if function in stack) / sum(stacks.values())


def test_a_change_of_200_ms_in_6_s_is_found_first_and_selected(tmp_path, program):
    profile = record(tmp_path, "--", program, "change", 6)
    first = assert_is_found_first(profile, profile.run.stdout)
    assert first["functions"][0]["name"] == "rebuild_index"
    assert share_in(first, profile.path, "rebuild_index") >= 0.95
    summary = json.loads(stacktally("summary", "--json", profile.path).stdout)
    assert summary["period"]["start"] == first["start"]


@pytest.mark.full
@pytest.mark.parametrize("mode", ["--wall", "--off-cpu"])
def test_a_pause_is_found_with_what_it_waited_for(tmp_path, program, mode):
    profile = record(tmp_path, mode, "--", program, "pause", 4)
    first = assert_is_found_first(profile, profile.run.stdout)
    assert first["functions"][0]["name"] == "wait_for_backend"
    assert share_in(first, profile.path, "wait_for_backend") >= 0.9
    (stack,) = folded(profile.path, "--at", (first["start"] + first["end"]) / 2)
    assert "wait_for_backend" in stack


@pytest.mark.full
def test_a_full_collection_in_a_jvm_is_found_first_and_selected(tmp_path):
    path = tmp_path / "java.pb.gz"
    with running(*javas.java(javas.USUAL, "-XX:+UseSerialGC", "-Xmx1g", "JavaPause")) as java:
        assert java.stdout.readline() == "ready\n"
        with recording(path, "-p", java.pid) as recorder:
            print(file=java.stdin, flush=True)
            printed = java.stdout.readline()
            profile = finish(recorder, path)
    profile.path = path
    first = assert_is_found_first(profile, printed)
    assert share_in(first, path, "VMThread::") >= 0.95


STEADY_PYTHON = """
import json, re, time
end = time.time() + 5
while time.time() < end:
    text = json.dumps([{"id": i, "name": str(i) * 3} for i in range(2000)])
    sorted(re.findall(r"\\d+", text), key=int)
"""


@pytest.mark.full
@pytest.mark.parametrize("mode", [[], ["--wall"]], ids=["cpu", "wall"])
@pytest.mark.parametrize("name", ["c", "python", "pipeline"])
def test_steady_programs_beside_a_noisy_neighbour_raise_no_alarm(tmp_path, program, name, mode):
    command = {"c": [program, "none", 5], "python": [sys.executable, "-c", STEADY_PYTHON],
               "pipeline": ["sh", "-c", "timeout 5 cat /dev/urandom | gzip | sha256sum"]}[name]
    noise = f"while read -t 0.7; [ $? -gt 1 ]; do {program} none 0.5 & {program} none 0.9; done"
    with running("bash", "-c", noise) as neighbour:
        profile = record(tmp_path, *mode, "--", *command)
        neighbour.communicate()
    assert periods(profile.path) == []
    assert bytes_for_times(profile.path) <= 3 * profile.count()
