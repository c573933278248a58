"""The BPF program's walk in user space, under the sanitizers, on snapshots of real processes."""

import json
import random

import pytest

from support import pythons, snapshots
from support.recording import running
from support.workloads import build

SCRIPT = """if True:
    import json, sys
    def report():
        stack, frame = [], sys._getframe()
        while frame:
            stack.insert(0, [frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno])
            frame = frame.f_back
        stack[-1][2] = sys._getframe().f_lineno; print(json.dumps(stack), flush=True); input()
    def descend(levels):
        sorted([levels - 1], key=descend) if levels else report()
    descend(5)"""
EITHER_WAY = pytest.mark.parametrize("options", [[], ["--late"]], ids=["kernel", "copy"])


def snapshot_when_ready(folder, *command):
    with running(*command) as process:
        said = process.stdout.readline()
        return snapshots.take(process.pid, folder / "snapshot"), said


@pytest.fixture(scope="module", params=["3.10", "3.13", pythons.DEBIAN])
def python(request, tmp_path_factory):
    program = pythons.find(request.param).program
    snapshot, stack = snapshot_when_ready(tmp_path_factory.mktemp("python"), program, "-c", SCRIPT)
    return snapshot, json.loads(stack)


@EITHER_WAY
def test_a_native_stack_through_a_signal(tmp_path, options):
    snapshot, _ = snapshot_when_ready(tmp_path, build("blocked.c", "-O2"))
    walk = snapshots.replay(snapshot, *options)
    own = [frame.name for frame in walk.frames if frame.mapping.endswith("/blocked")]
    assert own == ["_start", "main", "outer", "handler", "inner"]
    assert walk.is_whole and walk.is_from_copy == bool(options)


@EITHER_WAY
def test_python_frames_are_the_interpreters_own_traceback(python, options):
    snapshot, traceback = python
    walk = snapshots.replay(snapshot, *options)
    assert [list(frame[1:]) for frame in walk.frames
            if frame.mapping == pythons.MAPPING] == traceback
    assert walk.is_whole and "_PyEval_EvalFrameDefault" not in walk.names


def test_damaged_memory_leads_to_no_fault(python, tmp_path):
    """Words of writable memory trade places, so that pointers lead to the wrong objects."""
    snapshot, traceback = python
    generator = random.Random(1)
    writable = {line.partition("-")[0].lstrip("0")
                for line in (snapshot / "maps").read_text().splitlines() if " rw-p " in line}
    for part in snapshot.iterdir():
        if part.name not in writable:
            (tmp_path / part.name).symlink_to(part)
    lengths = set()
    for share in (0.002, 0.02, 0.1):
        for name in sorted(writable):
            words = memoryview(bytearray((snapshot / name).read_bytes())).cast("Q")
            for _ in range(int(share * len(words))):
                words[generator.randrange(len(words))] = generator.choice(words)
            (tmp_path / name).write_bytes(words)
        lengths.add(len(snapshots.replay(tmp_path).frames))
    assert 0 < min(lengths) < len(snapshots.replay(snapshot).frames)
