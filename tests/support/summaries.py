"""Reads summaries back, and checks what must hold of each."""

import json
import os
import re
import subprocess

from support.tool import BINARY, stacktally

NEVER_AN_ANSWER = re.compile(r"__libc_start|\b_start\b|start_thread|_PyEval_|__schedule")


def screen(*arguments, **options):
    text = stacktally("summary", *arguments, **options).stdout
    assert len(text.splitlines()) <= 40 and max(map(len, text.splitlines())) <= 120, text
    assert not NEVER_AN_ANSWER.search(text), text
    return text


def answers(*arguments):
    """The first line of each place, less its figures."""
    return re.findall(r"^ +[\d.]+%  (?: *[\d.]+ .?s  )?(.*?)(?:   .*)?$", screen(*arguments),
                      re.MULTILINE)


def summary(*arguments):
    result = json.loads(stacktally("summary", "--json", *arguments).stdout)
    sections = [result[name] for name in ("running", "blocked", "idle", "runnable")]
    assert sum(section["weight"] for section in sections) == result["kept"]["weight"]
    assert sum(layer["weight"] for layer in result["code"].values()) == result["running"]["weight"]
    for section in sections:
        assert sum(place["weight"] for place in section["places"]) <= section["weight"]
    return result


def places(path, *options, section="running"):
    return {place["name"]: place["weight"] for place in summary(path, *options)[section]["places"]}


def follow_next_steps(*arguments):
    """What each suggested command prints, when pasted into a shell."""
    environment = {**os.environ, "PATH": f"{BINARY.parent}:{os.environ['PATH']}"}
    return [subprocess.check_output(command, shell=True, env=environment, text=True)
            for command in summary(*arguments)["next"] if not command.endswith("...")]
