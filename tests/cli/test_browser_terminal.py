"""The browser and its terminal: sizes, endings, and names that would like to be commands."""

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
        "Tab", "BSpace", *"ecECogvrtdkFSnViT<>Hp"]
PAGES = ["?", "l", "a", "b"]


@pytest.fixture
def path(profile):
    return profile(("main;a_function_with_a_long_name#x.c:3#0x5", [3], {"comm": "app"}),
                   ("main;日本語の名前;~inner", [1], {"comm": "app"}))


@pytest.fixture
def browser(terminal, path):
    terminal.run("report", path, before="ulimit -c 0;")
    assert terminal.state() != terminal.usual_state
    return terminal


@pytest.mark.parametrize("key, status", [("q", 0), ("C-c", 130), ("C-\\", 131)])
def test_a_key_that_ends_it_restores_the_terminal(browser, key, status):
    browser.press(key)
    assert browser.status() == status


@pytest.mark.parametrize("name", ["TERM", "HUP", "SEGV", "ABRT", "BUS", "KILL"])
def test_a_signal_restores_the_terminal_and_leaves_no_process(browser, name):
    number = signal.Signals["SIG" + name]
    (heir,) = children_of(browser.program())
    os.kill(browser.program(), number)
    assert browser.status() == 128 + number
    eventually(lambda: has_ended(heir))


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


def test_ctrl_z_lends_the_terminal_to_the_shell(browser):
    browser.press("C-z", until="Stopped")
    browser.wait_until_restored()
    browser.resize(90, 20)
    browser.type("fg")
    browser.wait_until(lambda text: text.splitlines()[-1].startswith(HINTS))
    browser.press("S", until="Overhead")
    browser.press("q")
    assert browser.status() == 0


def test_ends_with_its_terminal_even_under_nohup(terminal, path):
    terminal.run("report", path, before="trap '' HUP;")
    program = terminal.program()
    terminal.tmux("respawn-pane", "-k", "dash")
    terminal.shell = int(terminal.fact("pane_pid"))
    eventually(lambda: has_ended(program))


def test_a_narrow_window_keeps_the_shares_and_the_name(browser):
    browser.resize(44, 12)
    browser.wait_until(lambda text: re.search(r"75.00% +75.00%  \[.\] a_function_with_a_l", text))
    browser.resize(140, 50)
    browser.wait_until(lambda text: text.splitlines()[-1].startswith(HINTS))
    assert re.search(r"75.00%  app +app +\[.\] a_function_with_a_long_name\n", browser.text())


def mash_keys(browser, choose):
    for size in [(1, 1), (3, 2), (20, 5), (200, 3), (9, 60), (80, 24)]:
        browser.resize(*size)
        for _ in range(3):
            browser.press(*choose.choices(KEYS, k=40))
    # What follows a page's key must not quit if there was no function, and so no page.
    for page in PAGES:
        browser.press(page, *choose.choices(KEYS, k=20))
        browser.resize(choose.randint(1, 60), choose.randint(1, 9))
        browser.resize(80, 24)
        browser.press("Escape", "Escape")
    browser.press("/", "the end", until="Search: the end")
    browser.press("Enter", "q")
    assert browser.status() == 0


@pytest.mark.parametrize("seed", range(3))
def test_survives_any_keys_at_any_size(browser, seed):
    mash_keys(browser, random.Random(seed))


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
