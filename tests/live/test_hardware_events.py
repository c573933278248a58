"""What is asked of a PMU, and what becomes of its answers. The PMU and its sysfs are made up."""

import os
import subprocess
from pathlib import Path

import pytest

from support import workloads
from support.recording import record
from support.tool import BINARY, ROOT, stacktally

DEVICES = "/sys/bus/event_source/devices"
SYSFS = {"type": "42", "format/event": "config:0-7,32-35", "format/umask": "config:8-15",
         "format/inv": "config:23", "format/ldlat": "config1:0-15",
         "events/mem-loads": "event=0xcd,umask=0x1,ldlat=3"}


def mocked(**variables):
    library = workloads.build("mock_counters.c", "-O2", "-shared", "-fPIC")
    return {**os.environ, "LD_PRELOAD": str(library), **variables}


def ask(folder, event):
    for name, text in SYSFS.items():
        path = folder / "devices/core" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    return subprocess.run(
        ["unshare", "--mount", "sh", "-c", f'mount --bind devices {DEVICES} && exec "$@"', "-",
         BINARY, "record", "-e", event, "--", "true"],
        cwd=folder, env=mocked(), capture_output=True, text=True)


def test_names_and_terms_set_the_bits_that_sysfs_gives(tmp_path):
    run = ask(tmp_path, "r01c2:u,core/mem-loads,ldlat=30/,core/event=0x1c2, umask=4,inv/k")
    assert run.returncode == 0
    assert {line for line in run.stderr.splitlines() if line.startswith("asked")} == {
        "asked 4 0x1c2 0 user=1 kernel=0 branches=0",
        "asked 42 0x1cd 0x1e user=1 kernel=1 branches=0",
        "asked 42 0x1008004c2 0 user=0 kernel=1 branches=0"}


@pytest.mark.parametrize("event, words", [
    ("atom/cycles/", "no PMU 'atom'\n  It has: core."),
    ("core/stores/", "Its events are: mem-loads. Its terms are: event, inv, ldlat, umask."),
    ("core/umask=256/", "umask has only 8 bits"),
    ("core/umask=x/", "umask takes a number"),
    ("r11112222333344445", "there is no event")])
def test_a_wrong_name_is_explained(tmp_path, event, words):
    run = ask(tmp_path, event)
    assert run.returncode == 2 and words in run.stderr


def test_an_event_that_one_kind_of_core_lacks_is_sampled_on_the_others(tmp_path):
    profile = record(tmp_path, "-e", "LLC-loads", "--", "taskset", "-c", 0,
                     workloads.build("shares.c", "-O2"), 0.1, env=mocked(LACKING_CPU="1"))
    assert "LLC-loads is not sampled on CPU 1, whose kind of core lacks it" in profile.run.stderr
    assert profile.count() > 50


def test_branches_are_counted_between_their_functions(tmp_path):
    feeder = workloads.build("branch_feeder.c", "-O2", "-g", "-iquote", ROOT, "-lbpf")
    profile = record(tmp_path, "-j", "any_call,u", "-F", 199, "--max-overhead", 50, "--", "taskset",
                     "-c", 0, feeder, 20, env=mocked())
    assert "asked 0 0 0 user=1 kernel=1 branches=0x11" in profile.run.stderr
    assert [name for name, _ in profile.types] == ["samples", "cycles", "branches"]
    assert sum(sample.values[2] for sample in profile.samples) == 120
    lines = stacktally("report", profile.path, "-s", "symbol_from,symbol_to", "-n", "-t",
                       ",").stdout.splitlines()
    assert lines[1] == "50.00,60,left,right" and "16.67,20,right,main" in lines
    assert any(line.startswith("16.67,20,main,") for line in lines)


def test_branches_are_refused_where_the_cpu_has_no_records(tmp_path):
    assert "need a hardware event" in stacktally("record", "-b", "-e", "cs", status=2).stderr
    if any(Path(DEVICES).glob("*/caps/branches")):
        pytest.skip("this CPU has them")
    refused = stacktally("record", "-b", "--", "true", status=125, cwd=tmp_path)
    assert "cannot record those branches" in refused.stderr
