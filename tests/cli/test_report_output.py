"""CSV, JSON, the terminal and the pager: names stay text, and output ends cleanly."""

import csv
import json
import os
import pty
import subprocess
from contextlib import suppress

import pytest

from support.reports import profile
from support.tool import BINARY, stacktally

__all__ = ["profile"]


def on_terminal(*arguments, **environment):
    controller, terminal = pty.openpty()
    with subprocess.Popen([BINARY, *arguments], stdout=terminal, stderr=terminal,
                          env={"PATH": os.environ["PATH"], **environment}):
        os.close(terminal)
        output = b""
        with suppress(OSError), open(controller, "rb", buffering=0) as screen:
            while data := screen.read(4096):
                output += data
    return output.decode()


def test_csv_has_every_row_and_no_formula(profile):
    names = ["=cmd|'x'!A1", "+1", "-[View draw]", " =1", 'say "a,b"', "f<int, long>"]
    path = profile(*[([name], 1) for name in names], ("heavy", 994))
    for separator in (",", ";", "\t", "."):
        text = stacktally("report", path, "-t", separator, "-n", "-s", "sym").stdout
        heading, heavy, *rows = csv.reader(text.splitlines(), delimiter=separator)
        assert heading == ["children", "self", "samples", "sym"]
        assert heavy == ["99.40", "99.40", "994", "heavy"]
        assert {row[3] for row in rows} == {"'" + name for name in names[:4]} | set(names[4:])


def test_json_has_rows_and_trees(profile):
    path = profile(("m;~f", [1, 30]), ("m", [2, 10]), types=("samples/count", "cpu/nanoseconds"))
    document = json.loads(stacktally("report", path, "--json", "-s", "sym").stdout)
    assert (document["profile"]["unit"], document["profile"]["total"]) == ("nanoseconds", 40)
    own, everything = {"weight": 10, "percent": 25, "samples": 2}, \
        {"weight": 40, "percent": 100, "samples": 3}
    assert document["rows"][0] == {
        "keys": {"sym": {"name": "m", "dso": "app"}}, "children": everything, "self": own,
        "branches": [{"name": "m", "dso": "app", **everything, "branches": [
            {"name": "f", "dso": "app", "inlined": True, "weight": 30, "percent": 75, "samples": 1,
             "branches": []},
            {"name": "[self]", **own}]}]}
    assert json.loads(stacktally("report", profile(), "--json").stdout)["rows"] == []


@pytest.mark.parametrize("command", [
    ["report"], ["report", "-g", "flat"], ["report", "--hierarchy"], ["report", "-t,"],
    ["report", "--json"], ["calls"], ["calls", "--json"], ["diff"], ["diff", "--json"]])
def test_names_stay_text(profile, command):
    name = "e\x1b[2J\u009b\r\n\udcff\"\\"
    files = [profile((["m", f"{name}@/lib/\x1b.so"], weight, {"comm": "\x1b]0"}), ("m", 1),
                     types=["\x1bx/\x1by"]) for weight in (1, 9)]
    text = stacktally(*command, *files, text=False).stdout.decode()
    assert not set("\x1b\r\u009b") & set(text)
    if "--json" in command:
        assert ascii(name.replace("\udcff", "\ufffd")) in ascii(json.loads(text))
    else:
        assert "e\ufffd[2J\ufffd\ufffd\ufffd\ufffd" in text


def test_colour_is_for_terminals_that_want_it(profile):
    command = "report", "--stdio", profile(("m", 1))
    assert "\x1b[31m   100.00%\x1b[m" in on_terminal(*command)
    assert "\x1b" not in on_terminal(*command, NO_COLOR="1")
    assert "\x1b" not in on_terminal(*command, TERM="dumb")
    assert "\x1b" not in stacktally(*command).stdout


def test_pager_is_for_terminals(profile):
    command = "report", "--stdio", profile(("m", 1))
    assert on_terminal(*command, PAGER="tr E 3").startswith("# 3vent")
    assert "the pager 'false' failed" in on_terminal(*command, PAGER="false")
    assert stacktally(*command, env={"PAGER": "tr E 3"}).stdout.startswith("# Event")


def test_pprof_is_not_written_to_a_terminal(profile):
    assert "not for a terminal" in on_terminal("export", "-f", "pprof", profile(("m", 1)))


@pytest.mark.parametrize("command", [["report", "-g"], ["report", "--json"], ["calls"], ["export"]])
def test_a_closed_pipe_ends_quietly_and_a_full_disk_does_not(profile, command):
    command = [BINARY, *command, profile(*[(f"m;f{number}", 1) for number in range(150)])]
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe, open("/dev/full", "wb") as full:
        closed = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE)
        failed = subprocess.run(command, stdout=full, stderr=subprocess.PIPE)
    assert (closed.returncode, closed.stderr) == (0, b"")
    assert failed.returncode == 1 and b"No space left" in failed.stderr


@pytest.mark.parametrize("options", [[], ["--json"], ["-g", "flat,callee"]])
def test_the_deepest_stack_is_drawn_whole(options):
    depth = 65536
    text = stacktally("report", "-", *options, input=";".join(["again"] * depth) + " 1\n").stdout
    assert text.count("again") == 1 + depth
