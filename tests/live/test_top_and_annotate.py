"""top in a terminal, and annotate, on a program that really runs."""

import os
import re
import signal
import subprocess
import termios
import time
from pathlib import Path

import pytest

from support.annotations import annotate, line_with
from support.reports import report_rows, shares
from support.terminal import eventually, screen_rows, terminal
from support.tool import stacktally
from support.workloads import build

__all__ = ["terminal"]
SHARES = {"[.] work": 50, "[.] inlined (inlined)": 30, "[.] callee": 20}


@pytest.fixture(scope="module")
def program():
    return build("annotated.c", "-O2", "-g")


@pytest.fixture
def running(program):
    with subprocess.Popen([program]) as process:
        yield process
        process.kill()


def samples_shown(text):
    match = re.search(r" in (\d+) samples", text.splitlines()[0])
    return int(match[1]) if match else 0


def save(top, name="saved.pb.gz"):
    top.press("w", "C-u", name, "Enter", until=f"Saved {name}")
    return top.folder / name


def test_annotate_finds_the_known_shares_of_lines_and_instructions(program, tmp_path):
    path = tmp_path / "p.pb.gz"
    stacktally("record", "-F", 2999, "-o", path, "--", program, 1)
    lines = annotate(path, "-S", "work", "--no-instructions")
    for text, expected in {"its own": (50, 50), "calls callee": (20, 0), "calls inlined": (30, 0),
                           "/* in inlined": (30, 30)}.items():
        assert line_with(lines, text)[:2] == pytest.approx(expected, abs=8)
    code = annotate(path, "-S", "work", "--no-source", "--percent-type", "global")
    assert line_with(code, "<callee>").children == pytest.approx(
        shares(path, "-S", "callee")["callee"][0], abs=0.5)
    assert sum(line.self for line in code) == pytest.approx(
        shares(path, "--no-inline", "-S", "work")["work"][1], abs=0.1)
    assert sum(line.self for line in code if re.search(": (dec|jnz) ", line.text)) > 70
    inlined = annotate(path, "-S", "inlined", "--no-source", "--full")
    assert line_with(inlined, ": dec ") and not [line for line in inlined if ": call" in line.text]


def test_annotate_reads_a_program_that_only_its_container_has(program, tmp_path):
    inside, path = tmp_path / "inside", tmp_path / "p.pb.gz"
    inside.mkdir()
    script = f"mount -t tmpfs none {inside} && cp {program} {inside}/app && exec {inside}/app"
    with subprocess.Popen(["unshare", "--mount", "sh", "-c", script]) as process:
        try:
            eventually(lambda: Path(f"/proc/{process.pid}/comm").read_text() == "app\n")
            stacktally("record", "-o", path, "-p", process.pid, "-d", "500ms")
            assert line_with(annotate(path, "-S", "work"), "<callee>")
        finally:
            process.kill()
    assert line_with(annotate(path, "-S", "work"), f"{inside}/app is not at hand")


def test_shows_pauses_annotates_and_saves_what_report_reads(terminal, running):
    terminal.run("top", "-p", running.pid, "-F", 2999, "-d", "200ms", "--keep", "60s")
    terminal.wait_until(lambda text: samples_shown(text) > 2500)
    paused = terminal.press("p", until="[paused]")
    rows = screen_rows(paused)
    assert {cells[-1]: own for (own,), cells in rows[:3]} == pytest.approx(SHARES, abs=8)
    time.sleep(0.5)
    assert terminal.text() == paused
    saved = save(terminal)
    printed = report_rows(saved, "--no-children", "-g", "none")
    assert rows == [(row.shares, row.cells) for row in printed][:len(rows)]
    before = saved.read_bytes()
    terminal.press("w", "C-u", saved.name, "Enter", until="not saved: saved.pb.gz is taken")
    assert saved.read_bytes() == before
    terminal.press("a", until="/* its own */")
    terminal.press("s", until="jnz")
    terminal.press("q", "p", "Enter", until="[live]")
    terminal.wait_until(lambda text: samples_shown(text) > samples_shown(paused) + 500
                        and re.search(r"(?m)^- .* work\n +work\n", text))
    terminal.press("q")
    assert terminal.status() == 0
    assert running.poll() is None


def test_old_samples_leave_and_z_drops_them_at_once(terminal, running):
    for options, keys in ((["--keep", "500ms"], []), (["--keep", "60s"], ["z"])):
        running.send_signal(signal.SIGCONT)
        terminal.run("top", "-p", running.pid, "-d", "100ms", *options, until="[.] work")
        running.send_signal(signal.SIGSTOP)
        if keys:
            time.sleep(0.6)
            assert "[.] work" in terminal.text()
        terminal.wait_until(lambda text: terminal.press("Home", *keys) or "No samples" in text)
        terminal.press("q")
        assert terminal.status() == 0


def test_waits_are_shown_as_time_and_by_children(terminal):
    terminal.run("top", "--off-cpu", "-d", "200ms", "--keep", "1s", "-s", "sym", "--", "sleep", 100,
                 until="Children")
    terminal.wait_until(lambda text: re.search(r"'off_cpu': 1\.\d+ s.* over 1\.\d+ s", text))
    terminal.press("/nanosleep", "Enter")
    terminal.wait_until(lambda text: re.search(r"100.00% +0.00% .*nanosleep", text))
    terminal.press("q")
    assert terminal.status() == 0


def test_a_blocked_terminal_does_not_hold_up_the_windows(terminal, running):
    terminal.run("top", "-p", running.pid, "-d", "100ms", "--keep", "300ms", until="[.] work")
    drain = next(task for task in Path(f"/proc/{terminal.program()}/task").iterdir()
                 if (task / "comm").read_text() == "drain\n")

    def wakeups():
        return int(re.search(r"\nvoluntary_ctxt_switches:\s+(\d+)",
                             (drain / "status").read_text())[1])

    with open(terminal.fact("pane_tty"), "wb", opener=lambda path, flags: os.open(
            path, os.O_WRONLY | os.O_NOCTTY)) as tty:
        termios.tcflow(tty, termios.TCOOFF)
        before = wakeups()
        eventually(lambda: wakeups() > before + 30)
        termios.tcflow(tty, termios.TCOON)
    terminal.press("q")
    assert terminal.status() == 0


def test_a_command_stays_off_the_screen_and_its_end_stays_on(terminal, program):
    terminal.run("top", "-v", "-d", "100ms", "--keep", "60s", "--", "sh", "-c",
                 f"echo NOISE; echo NOISE >&2; read line; {program} 0.3", until="[ended]")
    assert "NOISE" not in terminal.wait_until(lambda text: samples_shown(text) > 250 and text)
    terminal.press("q")
    assert terminal.status() == 0


@pytest.mark.parametrize("ending", ["q", "C-c", signal.SIGTERM])
def test_however_it_is_told_to_end_its_command_ends_too(terminal, program, ending):
    text = terminal.run("top", "-d", "100ms", "-s", "pid,sym", "--", program, until="[.] work")
    command = Path("/proc") / screen_rows(text)[0][1][0]
    assert command.exists()
    if ending == signal.SIGTERM:
        os.kill(terminal.program(), ending)
    else:
        terminal.press(ending)
    assert terminal.status() == 0
    assert not command.exists()


def test_failures_are_said_in_plain_text(terminal):
    assert "top needs a terminal" in stacktally("top", "--", "true", status=1).stderr
    assert "600 times" in stacktally("top", "--keep", "1h", "--", "true", status=2).stderr
    terminal.run("top", "--", "/no/such", until="cannot run /no/such: there is no such command")
    assert terminal.status() == 1
