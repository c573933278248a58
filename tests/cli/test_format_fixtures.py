"""A recording of each format version stays readable, whole. Never record one anew."""

import json
from collections import Counter

import pytest

from support.pprof import Profile
from support.reports import shares
from support.tool import ROOT, stacktally

VERSION_1 = ROOT / "tests" / "fixtures" / "format-1.pb.gz"


def contents(profile):
    samples = Counter()
    for sample in profile.samples:
        for column, value in enumerate(sample.values):
            samples[tuple(sample.frames), tuple(sorted(sample.labels.items())), column] += value
    return samples, profile.types, profile.start_ns, profile.duration_ns, profile.period


def test_version_1_keeps_every_frame_label_and_fact(tmp_path):
    stacktally("export", VERSION_1, "-o", tmp_path / "again.pb.gz")
    stored, again = Profile(VERSION_1), Profile(tmp_path / "again.pb.gz")
    assert contents(again) == contents(stored)
    assert again.facts.items() >= stored.facts.items()


def test_version_1_has_its_totals_and_shares():
    info = json.loads(stacktally("info", "--json", VERSION_1).stdout)
    assert [one["total"] for one in info["sample_types"]] == [1117, 10_249_429_179]
    assert (info["facts"]["format"], info["facts"]["host"]) == ("1", "example")
    in_index = Profile(VERSION_1).share(lambda sample: "build_index" in sample.names)
    rows = shares(VERSION_1, "-S", "build_index")
    assert rows["build_index"][0] == pytest.approx(100 * in_index, abs=0.01)
