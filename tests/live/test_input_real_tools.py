"""Files as perf, bpftrace and Go write them, against what those tools say is in them."""

import gzip
import os
import re
import shutil
import subprocess
from collections import Counter

import pytest

from support.tool import stacktally
from support.workloads import build

SOURCE = """
#include <time.h>
volatile long sum;
void leaf(void) { for (int i = 0; i < 3000000; i++) sum++; }
void middle(void) { leaf(); for (int i = 0; i < 1000000; i++) sum++; }
int main(void) { while (clock() < CLOCKS_PER_SEC / 4) middle(); }
"""


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, **options).stdout


def stacks(text):
    return {stack: int(weight) for stack, weight in
            (line.rsplit(" ", 1) for line in text.splitlines())}


def shares(text):
    """Of the two functions' own code, whatever is above main."""
    weights = stacks(text)
    return [sum(weight for stack, weight in weights.items() if stack.endswith(end))
            / sum(weights.values()) for end in ("main;middle;leaf", "main;middle")]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """Its name looks like a time and an event, and its folder's bracket is not closed."""
    folder = tmp_path_factory.mktemp("tools") / "a (b"
    folder.mkdir()
    run("gcc", "-O0", "-no-pie", "-xc", "-", "-o", folder / "9.5: 7 e:", input=SOURCE.encode())
    return folder / "9.5: 7 e:"


@pytest.fixture(scope="module")
def data(program):
    path = program.with_name("-i $(false) 'x.data")
    run("perf", "record", "-N", "-g", "-e", "cpu-clock", "-F", "2000", "-o", path, program)
    return path


@pytest.fixture(scope="module")
def folded(data):
    return stacktally("export", data).stdout


@pytest.fixture
def sleeper():
    with subprocess.Popen(["sh", "-c", "while sleep 0.05; do :; done"]) as process:
        yield process
        process.kill()


def test_perf_data_has_perfs_own_counts(program, data, folded):
    symbols = run("perf", "script", "-i", data, "-G", "-F", "ip,sym", text=True).splitlines()
    expected = Counter(line.split()[1] for line in symbols)
    ours = stacks(folded)
    assert sum(ours.values()) == len(symbols)
    assert {stack.split(";")[0] for stack in ours} == {program.name}
    assert shares(folded) == [expected[name] / len(symbols) for name in ("leaf", "middle")]
    assert "leaf" in stacktally("report", data, "-d", program.name, "-s", "pid,sym").stdout


def test_perf_data_from_a_pipe_or_compressed(data, folded):
    content = data.read_bytes()
    for form in content, gzip.compress(content), run("zstd", input=content):
        assert stacktally("export", "-", input=form, text=False).stdout.decode() == folded


def test_perf_data_that_cannot_be_read(data, tmp_path):
    assert "needs perf" in stacktally("export", data, env={"PATH": str(tmp_path)}, status=1).stderr
    copy = tmp_path / "perf.data"
    copy.write_bytes(data.read_bytes()[:200])
    assert "could not read" in stacktally("export", copy, status=1).stderr
    shutil.copy(data, copy)
    os.chown(copy, 65534, 65534)
    assert "another user" in stacktally("export", copy, status=1).stderr


@pytest.mark.parametrize("options", [
    "-g folded", "--no-children -g folded", "--no-children -n -g folded,0,caller,count",
    "-s comm -g folded,0,caller,count", "--no-children -s comm -g folded,0,callee,period",
    "-q -g folded",
])
def test_perf_reports_folded_chains(data, folded, options):
    text = run("perf", "report", "-i", data, "--stdio", *options.split(), text=True)
    ours = stacktally("export", "-", input=text).stdout
    assert shares(ours) == pytest.approx(shares(folded), abs=0.002)


@pytest.mark.parametrize("keys", [
    "ustack", pytest.param("comm, ustack(perf), kstack", marks=pytest.mark.full)])
def test_bpftraces_stacks(program, tmp_path, keys):
    copy = shutil.copy(program, tmp_path / "spin")
    # Names are looked up when the map is printed, so the program must still run then.
    script = (f"profile:hz:997 /pid == cpid/ {{ @[{keys}] = count(); @n++; "
              "if (@n == 100) { print(@); clear(@); } if (@n >= 100) { exit(); } }")
    text = run("bpftrace", "-e", script, "-c", copy, text=True)
    ours = stacktally("export", "-", input=text).stdout
    assert sum(stacks(ours).values()) == sum(map(int, re.findall(r"\]: (\d+)$", text, re.M)))
    assert shares(ours)[0] > 0.4


@pytest.mark.full
def test_bccs_stacks(sleeper):
    text = run("/usr/sbin/offcputime", "-p", str(sleeper.pid), "1", text=True)
    ours = stacks(stacktally("export", "-", input=text).stdout)
    assert sum(ours.values()) == sum(map(int, re.findall(r"^ +(\d+)$", text, re.M)))
    assert re.match("sh;.*;schedule;__schedule", max(ours, key=ours.get))


@pytest.mark.parametrize("kind, debug", [("goroutine", "1"), ("goroutine", "2"), ("allocs", "1")])
@pytest.mark.full
def test_gos_text_profiles_are_refused_by_name(tmp_path, kind, debug):
    run(build("self_profile.go"), kind, tmp_path / "text", debug)
    assert "Go's text profiles" in stacktally("report", tmp_path / "text", status=1).stderr
