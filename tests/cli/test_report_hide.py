"""--hide, --show and --script-frames."""

import re
import subprocess

import pytest

from support.reports import profile, shares
from support.tool import stacktally

__all__ = ["profile"]

SAMPLES = [
    ("main#/src/main.c:1;glue#/src/glue.c:2;~work#/src/work.c:3", [50]),
    ("main#/src/main.c:1;parse#/src/parse.c:4;malloc@/lib/libc.so.6", [30]),
    ("main#/src/main.c:1;work#/src/work.c:3;~glue#/src/glue.c:2", [15]),
    ("start@/lib/libc.so.6", [5]),
]
SCRIPTS = [
    ("main;eval;<module>@[python];eval;fit@[python];dgemm@/lib/blas.so", [60]),
    ("main;eval;<module>@[python];eval", [10]),
    ("main;JS:render@[jit];memcpy;fault@[kernel.kallsyms]", [20]),
    ("main;collect", [10]),
]


def pprof_shares(path, *options):
    text = subprocess.run(["go", "tool", "pprof", "-top", "-symbolize=none", *options, path],
                          capture_output=True, text=True, check=True).stdout
    rows = re.findall(r"^ +(\d+) +\S+% +\S+% +(\d+) +\S+% +(\w+)", text, re.MULTILINE)
    return {name: (int(total), int(own)) for own, total, name in rows}


@pytest.mark.parametrize("options", [
    ["hide=glue"], ["hide=libc"], [r"hide=parse\.c"], ["show=^(work|main)$"], ["show=libc"],
    ["show=/src/", "hide=main"], ["focus=glue", "hide=glue"],
])
def test_hide_and_show_agree_with_pprof(profile, options):
    path = profile(*SAMPLES)
    ours = {}
    for name, (total, own) in shares(path, *(f"--{option}" for option in options)).items():
        before = ours.get(name := name.removesuffix(" (inlined)"), (0, 0))
        ours[name] = (before[0] + total, before[1] + own)
    assert ours == pprof_shares(path, *(f"-{option}" for option in options))


def test_script_frames_charges_native_time_to_the_calling_script(profile):
    assert shares(profile(*SCRIPTS), "--script-frames") == {
        "<module>": (70, 10), "fit": (60, 60), "JS:render": (20, 20)}


@pytest.mark.parametrize("mapping", ["[java]", "[js]", "[php]", "[ruby]"])
def test_script_frames_keeps_each_runtimes_frames_and_their_inlined_calls(profile, mapping):
    path = profile((f"main;serve@{mapping};~price;write@/lib/libc.so.6", [3]), ("main;gc", [1]))
    assert shares(path, "--script-frames") == {"serve": (75, 0), "price (inlined)": (75, 75)}


def test_script_frames_says_when_there_are_none(profile):
    assert "interpreted or JIT" in stacktally("report", profile(*SAMPLES), "--script-frames").stderr


@pytest.mark.parametrize("command", [["calls"], ["export"], ["export", "-f", "svg"],
                                     ["export", "-f", "dot"], ["diff"]])
@pytest.mark.parametrize("option", ["--hide=dgemm", "--show=fit", "--script-frames"])
def test_every_reading_command_removes_frames(profile, command, option):
    paths = [profile(*SCRIPTS), profile(*SCRIPTS[1:])]
    assert "dgemm" in stacktally(*command, *paths).stdout
    text = stacktally(*command, *paths, option).stdout
    assert "fit" in text and "dgemm" not in text


def test_an_inlined_call_keeps_its_library_when_its_caller_is_hidden(profile, tmp_path):
    path = profile(("main;glue@/lib/libx.so;~work", [1]))
    stacktally("export", path, "--hide=glue", "-o", tmp_path / "out.pb.gz")
    assert set(shares(tmp_path / "out.pb.gz", "-s", "dso,sym")) == {"app main", "libx.so work"}
