"""A terminal with a shell in it: a tmux server of the test's own."""

import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest

from support.tool import BINARY

PATIENCE = 60
HINTS = "? help"
ROW = re.compile(r"[-+ ] +(\d+\.\d\d)%(?: +(\d+\.\d\d)%)?  (\S.*)")


def eventually(probe, describe=lambda: ""):
    """The first true value that `probe` returns."""
    deadline = time.monotonic() + PATIENCE
    while not (value := probe()):
        assert time.monotonic() < deadline, describe()
        time.sleep(0.02)
    return value


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


class Terminal:
    """The shell is dash, which has job control and, unlike bash, mends no terminal modes."""

    def __init__(self, folder):
        self.folder = Path(folder)
        environment = {"PATH": os.environ["PATH"], "PS1": "$ ", "LANG": "C.UTF-8"}
        self.tmux("new-session", "-d", "-x", 120, "-y", 40, "-c", folder, "dash", "-i",
                  env=environment)
        self.shell = int(self.fact("pane_pid"))
        self.wait_for("$")
        self.usual_state = self.state()

    def tmux(self, *words, **options):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.folder / "tmux", *map(str, words)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8",
                              **options).stdout

    def close(self):
        for job in children_of(self.shell):
            with suppress(ProcessLookupError):
                os.killpg(job, signal.SIGKILL)
        self.tmux("kill-server")

    def fact(self, *names):
        return self.tmux("display", "-p", " ".join(f"#{{{name}}}" for name in names)).strip()

    def state(self):
        """All that a full-screen program changes and has to put back."""
        modes = subprocess.check_output(["stty", "-g", "-F", self.fact("pane_tty")])
        return modes, self.fact("alternate_on", "cursor_flag", "keypad_cursor_flag", "keypad_flag")

    def text(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def lines(self):
        return self.text().splitlines()

    def wait_until(self, condition):
        return eventually(lambda: condition(self.text()), self.text)

    def wait_for(self, wanted):
        return self.wait_until(lambda text: wanted in text and text)

    def wait_until_restored(self):
        eventually(lambda: self.state() == self.usual_state,
                   lambda: (self.state(), self.usual_state, self.text()))

    def press(self, *keys, until=None):
        self.tmux("send-keys", *keys)
        return until and self.wait_for(until)

    def type(self, line, until=None):
        self.tmux("send-keys", "-l", line)
        return self.press("Enter", until=until)

    def run(self, *arguments, before="", until=HINTS):
        command = shlex.join(map(str, (BINARY, *arguments)))
        return self.type(f"clear; {before} {command}", until)

    def program(self):
        (pid,) = children_of(self.shell)
        return pid

    def status(self):
        """Waits for the program's end, with the terminal as it was."""
        eventually(lambda: not children_of(self.shell), self.text)
        self.wait_until_restored()
        self.type('echo "status=$?"')
        return int(self.wait_until(lambda text: re.search(r"status=(\d+)", text))[1])

    def resize(self, columns, lines):
        self.tmux("resize-window", "-x", columns, "-y", lines)


def screen_rows(text):
    """[(shares, cells)], as parse_report() has them."""
    matches = filter(None, map(ROW.fullmatch, text.splitlines()))
    return [(tuple(float(share) for share in match.groups()[:2] if share),
             re.split(" {2,}", match[3])) for match in matches]


@pytest.fixture
def terminal():
    # Not tmp_path, which can be too long for a socket's name.
    with tempfile.TemporaryDirectory() as folder:
        terminal = Terminal(folder)
        yield terminal
        terminal.close()
