"""Go's inlined calls in each layout of its table, and a goroutine's pprof labels."""

import os
import struct

import pytest

from support.recording import record
from support.tool import stacktally
from support.workloads import SOURCES, build

OURS = {"comm", "pid", "tid", "cgroup", "container", "pod", "thinning"}
LABELS = {
    "main.unlabelled": {},
    "main.acme": {"tenant": "acme"},
    "main.nested": {"tenant": "größe", "go.pid": "mine", "route": "/a b=c"},
    "main.inherited": {"tenant": "größe", "go.pid": "mine"},
    "main.tooLong": {"tenant": "long"},
}
STRIPPED = "-ldflags=-s -w"


def full(*values):
    return pytest.param(*values, marks=pytest.mark.full)


def build_with(monkeypatch, version, *flags):
    if version == "1.19":
        monkeypatch.setenv("PATH", "/usr/lib/go-1.19/bin:" + os.environ["PATH"])
    elif version != "current":
        monkeypatch.setenv("GOTOOLCHAIN", f"go{version}.0")
    return build("labels.go", *flags, name=f"labels-{version}")


def own_labels(sample):
    return {name: value for name, value in sample.labels.items() if name not in OURS}


def line_of(text, source="labels.go"):
    lines = (SOURCES / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


@pytest.mark.parametrize("version, flags", [
    ("current", [STRIPPED]), ("1.19", []), full("1.27", [STRIPPED]), full("1.23", [STRIPPED]),
    full("1.24", []), full("current", ["-buildmode=pie"]),
    full("current", ["-buildmode=pie", "-ldflags=-s -linkmode=external"]),
], ids=str)
def test_samples_have_their_goroutines_labels_and_inlined_calls(tmp_path, monkeypatch, version,
                                                                flags):
    profile = record(tmp_path, "-F", 2999, "--", build_with(monkeypatch, version, *flags))
    for function, labels in LABELS.items():
        samples = [sample for sample in profile.samples if function in sample.names]
        assert sum(sample.count for sample in samples) > 10, function
        assert all(own_labels(sample) == labels for sample in samples), function
    turns = {(sample.labels["turn"], name) for sample in profile.samples
             for name in {"main.even", "main.odd"} & set(sample.names)}
    assert len(turns) > 20
    assert all(name == ["main.even", "main.odd"][int(turn) % 2] for turn, name in turns)
    assert profile.counted("incomplete.") == profile.counted("incomplete.labels") == (
        profile.count(lambda sample: sample.labels.get("tenant") == "long"))
    places = {tuple((frame.name, frame.line) for frame in sample.frames[-3:])
              for sample in profile.samples if sample.names[-1] == "main.mix"}
    assert places == {(("main.spin", line_of("s = step")), ("main.step", line_of("func step")),
                       ("main.mix", line_of("func mix")))}


def test_a_layout_that_is_not_understood_is_counted_and_moves_no_line(tmp_path, monkeypatch):
    """Word 38 of Go 1.19's module data leads to the inlined calls, and only tracebacks need it."""
    monkeypatch.setenv("PATH", "/usr/lib/go-1.19/bin:" + os.environ["PATH"])
    content = bytearray(build("inlined.go", STRIPPED, name="old").read_bytes())
    header = 0x400000 + content.index(b"\xf0\xff\xff\xff\0\0\x01\x08")
    struct.pack_into("Q", content, content.rindex(struct.pack("Q", header)) + 38 * 8, 0)
    program = tmp_path / "changed"
    program.write_bytes(content)
    program.chmod(0o755)
    profile = record(tmp_path, "-F", 2999, "--", "env", "GODEBUG=asyncpreemptoff=1", program)
    lost = profile.count(lambda sample: "[inlined]" in sample.names)
    assert lost > 0.3 * profile.count() and profile.counted("incomplete.go_layout") == lost
    lines = {frame.line for sample in profile.samples for frame in sample.frames
             if frame.name == "main.spin"}
    assert not lines & {line_of("func mix", "inlined.go"), line_of("func step", "inlined.go")}


def test_a_program_without_labels_loads_nothing_for_them(tmp_path):
    def found(program):
        run = stacktally("record", "-v", "-o", tmp_path / "profile", "--", program)
        return "a Go program" in run.stderr

    assert found(build("labels.go", STRIPPED, name="labels-current"))
    assert not found(build("inlined.go"))
