"""The TUI and its terminal: sizes, endings, and names that would like to be commands."""

import os
import random
import re
import resource
import signal
from pathlib import Path

import pytest

from support.reports import profile
from support.terminal import HINTS, children_of, eventually, terminal

__all__ = ["profile", "terminal"]
KEYS = ["Up", "Down", "Down", "Left", "Right", "Enter", "Enter", "NPage", "PPage", "Home", "End",
        "Tab", "BSpace", *"ecECogvrtdkFSnVijT<>Hp"]
PAGES = ["?", "l", "a", "b", "u"]


@pytest.fixture
def path(profile):
    return profile(("main;a_function_with_a_long_name#x.c:3#0x5", [3], {"comm": "app"}),
                   ("main;日本語の名前;~inner", [1], {"comm": "app"}))


@pytest.fixture
def tui(terminal, path):
    terminal.run("report", path, before="ulimit -c 0;")
    assert terminal.state() != terminal.usual_state
    return terminal


@pytest.mark.parametrize("key, status", [("q", 0), ("C-c", 130), ("C-\\", 131)])
def test_a_key_that_ends_it_restores_the_terminal(tui, key, status):
    tui.press(key)
    assert tui.status() == status


@pytest.mark.parametrize("name", ["TERM", "HUP", "SEGV", "ABRT", "BUS", "KILL"])
def test_a_signal_restores_the_terminal_and_leaves_no_process(tui, name):
    number = signal.Signals["SIG" + name]
    (watchdog,) = children_of(tui.program())
    os.kill(tui.program(), number)
    assert tui.status() == 128 + number
    eventually(lambda: has_ended(watchdog))


def has_ended(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_running_out_of_memory_restores_the_terminal_and_says_so(terminal, tmp_path):
    (tmp_path / "big").write_text("".join(f"main;f{i};g{i} 1\n" for i in range(50_000)))
    terminal.run("report", tmp_path / "big")
    resource.prlimit(terminal.program(), resource.RLIMIT_AS, (1, 1))
    terminal.press("b")
    assert terminal.status() == 1
    assert "stacktally: out of memory" in terminal.text()


def test_ctrl_z_lends_the_terminal_to_the_shell(tui):
    tui.press("C-z", until="Stopped")
    tui.wait_until_restored()
    tui.resize(90, 20)
    tui.type("fg")
    tui.wait_until(lambda text: text.splitlines()[-1].startswith(HINTS))
    tui.press("S", until="Overhead")
    tui.press("q")
    assert tui.status() == 0


def test_ends_with_its_terminal_even_under_nohup(terminal, path):
    terminal.run("report", path, before="trap '' HUP;")
    program = terminal.program()
    terminal.tmux("respawn-pane", "-k", "dash")
    terminal.shell = int(terminal.fact("pane_pid"))
    eventually(lambda: has_ended(program))


def test_a_narrow_window_keeps_the_shares_and_the_name(tui):
    tui.resize(44, 12)
    tui.wait_until(lambda text: re.search(r"75.00% +75.00%  \[.\] a_function_with_a_l", text))
    tui.resize(140, 50)
    tui.wait_until(lambda text: text.splitlines()[-1].startswith(HINTS))
    assert re.search(r"75.00%  app +app +\[.\] a_function_with_a_long_name\n", tui.text())


def mash_keys(tui, choose):
    for size in [(1, 1), (3, 2), (20, 5), (200, 3), (9, 60), (80, 24)]:
        tui.resize(*size)
        for _ in range(3):
            tui.press(*choose.choices(KEYS, k=40))
    # What follows a page's key must not quit if there was no function, and so no page.
    for page in PAGES:
        tui.press(page, *choose.choices(KEYS, k=20))
        tui.resize(choose.randint(1, 60), choose.randint(1, 9))
        tui.resize(80, 24)
        tui.press("Escape", "Escape")
    tui.press("/", "the end", until="Search: the end")
    tui.press("Enter", "q")
    assert tui.status() == 0


@pytest.mark.parametrize("seed", range(3))
def test_survives_any_keys_at_any_size(tui, seed):
    mash_keys(tui, random.Random(seed))


def test_an_empty_profile_draws_a_message(terminal, profile):
    terminal.run("report", profile(), until="The profile has no samples.")
    mash_keys(terminal, random.Random(0))


def test_a_filter_that_keeps_nothing_draws_a_message(terminal, path):
    terminal.run("report", path, "--comms", "other", until="No sample matches the filter.")


def test_a_deep_cursor_stays_in_sight(terminal, profile):
    frames = [f"level{depth}" for depth in range(300)]
    terminal.run("report", profile(*((frames[:depth + 1], [1]) for depth in range(300))),
                 "-s", "comm", "-g", "0")
    terminal.press("e", *["Down"] * 201)
    terminal.wait_until(lambda text: re.search(r"% level200\n", text))


def test_hostile_names_stay_text(terminal, profile):
    name = "A\x1b]2\x07\x1b[2J\r\x9b31m\udcff%n%sZ"
    drawn = "A\ufffd]2\ufffd\ufffd[2J\ufffd\ufffd31m\ufffd%n%sZ"
    clean = name.replace("\udcff", "\x01")
    terminal.resize(200, 30)
    terminal.run("report", profile(([f"{name}@/{clean}#/{clean}:1#0x1"], [1], {"comm": clean}),
                                   comments=[f"stacktally.program={clean}"]))
    assert terminal.press("Enter", "t", until="[comm").count(drawn) == 8
    assert terminal.press("b", until="Callers and").count(drawn) == 3
    assert terminal.press("a", until="(shares of").count(drawn) == 3
    assert terminal.press("s", until="no source").count(drawn) == 3
    assert terminal.fact("window_bell_flag") == "0"
