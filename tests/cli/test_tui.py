"""The interactive report shows what the printed one does."""

import random
import re

import pytest

from support.reports import parse_report, profile, report_rows
from support.terminal import screen_rows, terminal
from support.tool import stacktally

__all__ = ["profile", "terminal"]
KERNEL = "@[kernel.kallsyms]"
TIME = ("samples/count", "cpu/nanoseconds")


def sample(stack, count, comm="app", tid=7):
    return stack, [count, count * 1_000_000], {"comm": comm, "tid": tid}


@pytest.fixture
def shop(profile):
    return profile(
        sample("main;serve;parse;copy@/lib/libc.so", 400),
        sample("main;serve;parse", 100),
        sample("main;serve;store;copy@/lib/libc.so", 200),
        sample(f"main;serve;store;write@/lib/libc.so;sys_write{KERNEL}", 149),
        sample("main;serve;~check", 50),
        sample("main;serve;rare", 1),
        sample("start;f(a+b)[0];copy@/lib/libc.so", 100, "worker", 8), types=TIME)


@pytest.fixture
def tui(terminal, shop):
    terminal.run("report", shop)
    return terminal


def expect_rows(tui, path, *options):
    rows = [(row.shares, row.cells) for row in report_rows(path, "-g", "none", *options)]
    assert rows
    tui.wait_until(lambda text: screen_rows(text) == rows)


def expect_lines(tui, *lines):
    """Somewhere on the screen, one after the other, whatever the blanks."""
    wanted = "\n" + "\n".join(lines) + "\n"
    tui.wait_until(lambda text: wanted in re.sub(r"(?m)^ +| +(?= )", "", text))


def go_to(tui, name):
    tui.type("/" + name, until=f"[search {name}]")


@pytest.mark.parametrize("keys, options", [
    ([], []),
    (["S"], ["--no-children"]),
    (["t"], ["--comms", "app"]),
    (["t", "F"], ["--comms", "app", "--percentage", "relative"]),
    (["k"], ["--dsos", "[kernel.kallsyms]"]),
    (["S", "d"], ["--no-children", "--dsos", "libc.so"]),
    (["/store", "Enter", "r"], ["--from", "^store$"]),
    (["/f(a", "Enter", "r", "t"], ["--from", r"^f\(", "--comms", "worker"]),
    (["s", "tid,dso", "Enter", "End", "t"], ["-s", "tid,dso", "--tid", "8"]),
    (["L", "20", "Enter"], ["--percent-limit", "20"]),
    (["i"], ["--no-inline"]),
    (["x", "libc", "Enter", "x", "|^serve", "Enter"], ["--hide", "libc|^serve"]),
    (["X", "^s|copy", "Enter", "x", "store", "Enter", "Escape"], ["--show", "^s|copy"]),
], ids=lambda words: " ".join(words))
def test_a_key_gives_the_rows_of_its_option(tui, shop, keys, options):
    tui.press(*keys)
    expect_rows(tui, shop, *options)


@pytest.mark.parametrize("options", [["-s", "caller"], ["-b"], ["--focus", "store", "-s", "sym"]])
def test_options_count_as_in_text(terminal, shop, options):
    terminal.run("report", shop, *options)
    expect_rows(terminal, shop, *options)


def summary_lines(path, *options):
    """Less the commands to run next, and with single blanks."""
    text = stacktally("summary", path, *options).stdout.split("\n\nNext\n")[0]
    return [" ".join(line.split()) for line in text.splitlines()]


def test_opens_with_the_summary_at_hand(tui, shop):
    tui.resize(130, 50)
    lines = summary_lines(shop)
    first = next(number for number, line in enumerate(lines) if re.match(r"\d+\.\d%", line))
    assert "parse" in lines[first]
    expect_lines(tui, f"{lines[first - 1]} (u: the whole summary)", lines[first])
    tui.press("u")
    expect_lines(tui, *lines)
    tui.press("Enter", until="Callers and callees of parse")
    tui.press("q", "q", "t", "u")
    expect_lines(tui, *summary_lines(shop, "--comms", "app"))


def test_namesakes_are_zoomed_into_and_followed_one_by_one(terminal, profile):
    terminal.run("report", profile(
        ("main;run@[python]#/app/billing.py:3;tax", [50]),
        ("main;run@[python]#/app/search.py:7;rank", [30]),
        ("main;init@/lib/liba.so;alpha", [15]), ("main;init@/lib/libb.so;beta", [5])), "-s", "sym")
    for name, share, names in [("run (search", 30, {"run (search.py)", "rank"}),
                               ("init", 15, {"init", "alpha"})]:
        go_to(terminal, name)
        terminal.press("b", until=f"{share}.00%   100.00%")
        terminal.press("q", "r")
        terminal.wait_until(lambda text: {
            cells[0].removeprefix("[.] ") for _, cells in screen_rows(text)} == names)
        terminal.press("Escape", until="main")


def test_j_keeps_script_frames_and_a_bad_pattern_is_named(terminal, profile):
    path = profile(("main;run@[python];dot@/lib/libblas.so", [3]), ("main;gc", [1]))
    terminal.run("report", path)
    terminal.press("x", "(", "Enter", until="'(' is not a regular expression")
    terminal.press("j", until="script frames only")
    expect_rows(terminal, path, "--script-frames")


def test_escape_undoes_the_search_and_then_each_zoom(tui, shop):
    tui.press("t", "k", "/nothing", "Enter", until="No row matches the search")
    for options in (["--comms", "app", "--dsos", "[kernel.kallsyms]"], ["--comms", "app"], []):
        tui.press("Escape")
        expect_rows(tui, shop, *options)


def test_opens_a_level_at_a_time_and_accounts_for_all_weight(tui):
    tui.press("Enter")
    expect_lines(tui, "main", "serve", "+ 55.56% parse", "+ 38.78% store",
                 "5.56% check (inlined)", "+ 0.11% [...]")
    tui.press("Down", "Down", "Down", "Right", until="50.00% of total: 500.00 ms in 500 sam")
    expect_lines(tui, "- 55.56% parse", "80.00% copy", "20.00% [self]", "+ 38.78% store")
    tui.press("Left", "Down", "Down", "Down", "Enter")
    expect_lines(tui, "+ 55.56% parse", "+ 38.78% store", "5.56% check (inlined)", "0.11% rare")
    tui.press("C")
    tui.wait_until(lambda text: "55.56%" not in text)


def test_switches_order_type_and_value(tui):
    go_to(tui, "copy")
    tui.press("o", "Enter")
    expect_lines(tui, "copy", "+ 66.67% parse", "+ 33.33% store")
    tui.press("g")
    expect_lines(tui, "copy", "+ 40.00% parse", "+ 20.00% store")
    tui.press("v")
    expect_lines(tui, "copy", "+ 400.00 ms parse", "+ 200.00 ms store")
    tui.press("v", "g")
    expect_lines(tui, "400", "copy", "parse", "serve", "main", "200")
    tui.press("g")
    expect_lines(tui, "400 copy;parse;serve;main", "200 copy;store;serve;main")


@pytest.mark.parametrize("graph", ["fractal,caller", "graph,callee"])
def test_open_trees_equal_the_printed_ones(terminal, profile, graph):
    choose = random.Random(6)
    path = profile(*((choose.choices("abcd", k=choose.randint(1, 5)), [choose.randint(5, 9)])
                     for _ in range(12)))
    options = (path, "-s", "sym", "-g", graph)
    branch = re.compile(r"(?:(\d+\.\d\d%)(?:--| ))?([a-d]|\[self\])$", re.M)
    printed = branch.findall(stacktally("report", *options).stdout)
    assert len(printed) > 40
    terminal.resize(120, 200)
    terminal.run("report", *options)
    terminal.press("E")
    terminal.wait_until(
        lambda text: branch.findall(text.split("Symbol")[-1].split("% of total")[0]) == printed)


def test_a_hierarchy_opens_key_by_key(terminal, shop):
    terminal.run("report", shop, "--hierarchy", "--no-children")
    expect_lines(terminal, "+ 90.00% app", "+ 10.00% worker")
    terminal.press("Down", "e")
    expect_lines(terminal, "+ 90.00% app", "- 10.00% worker", "- 10.00% libc.so",
                 "- 10.00% [.] copy", "copy", "f(a+b)[0]", "start")


def test_walks_callers_and_callees(tui):
    go_to(tui, "store")
    tui.press("b")
    expect_lines(tui, "34.90% 100.00% 349.00 ms <- serve app",
                 "34.90% 100.00% 349.00 ms store app", "20.00% 57.31% 200.00 ms -> copy libc.so",
                 "14.90% 42.69% 149.00 ms -> write libc.so")
    tui.press("Down", "Enter")
    expect_lines(tui, "10.00% 14.29% 100.00 ms <- f(a+b)[0] app",
                 "20.00% 28.57% 200.00 ms <- store app", "40.00% 57.14% 400.00 ms <- parse app")
    tui.press("Left", until="callees of store")
    tui.press("q", until="[search store]")


def test_annotates_the_function_at_the_cursor(terminal, profile, tmp_path):
    source = tmp_path / "a.c"
    source.write_text("".join(f"statement_{line}\n" for line in range(1, 301)))
    terminal.run("report", profile((f"f#{source}:20#0x10", [1]), (f"f#{source}:200#0x20", [3])))
    assert "statement_20\n" not in terminal.press("a", until="75.00%     200  statement_200")
    terminal.press("t", "t", "Tab")
    expect_lines(terminal, "1 1 20 statement_20")
    terminal.press("s", until="No instructions: the profile has no build id")
    terminal.press("q", until="? help")


def test_shows_time_with_its_unit(terminal, profile):
    path = profile(("main;sleep", [2, 1_500_000_000]), ("main;lock", [5, 2_500]),
                   types=("samples/count", "off_cpu/nanoseconds"))
    terminal.run("report", path, "-s", "sym", "--no-children")
    terminal.press("n", until="Event 'off_cpu': 1.500 s in 7 samples")
    expect_lines(terminal, "+ 100.00% 2 1.500 s [.] sleep", "+ 0.00% 5 2.50 us [.] lock")
    terminal.press("T", until="Event 'samples'")
    expect_lines(terminal, "+ 71.43% 5 5 [.] lock")


def test_help_and_errors_stay_on_the_screen_and_errors_outlast_it(tui):
    tui.press("?", until="callers first or callees first")
    tui.press("q", "s", "colour", "Enter", until="there is no sort key 'colour'")
    tui.press("l", until="The keys are comm")
    tui.press("q", "q")
    assert tui.status() == 0
    assert "stacktally: there is no sort key 'colour'" in tui.text()


@pytest.mark.parametrize("before, options", [("", ["--stdio"]), ("TERM=dumb", []),
                                             ("TERM=unheard-of", [])])
def test_prints_text_where_asked_or_where_it_must(terminal, shop, before, options):
    terminal.run("report", shop, "-g", "none", *options, before=before, until="# Children")
    assert terminal.status() == 0
    printed = terminal.text().split("$")[0]
    assert parse_report(printed[printed.index("# Event"):]) == report_rows(shop, "-g", "none")


def test_takes_keys_when_the_profile_came_through_a_pipe(terminal, shop):
    terminal.run("report", "-", before=f"cat {shop} |")
    terminal.press("S")
    expect_rows(terminal, shop, "--no-children")
    terminal.press("q")
    assert terminal.status() == 0


@pytest.mark.parametrize("before, coloured", [("", True), ("NO_COLOR=1", False)])
def test_honours_no_color(terminal, shop, before, coloured):
    terminal.run("report", shop, before=before)
    assert ("[31m" in terminal.text("-e")) == coloured


def test_bytes_are_written_as_sizes(terminal, profile):
    terminal.run("report", profile(("cache", [20 << 20]), types=["inuse_space/bytes"]))
    terminal.press("n", until="Size")
    terminal.wait_until(lambda text: re.search(r"100.00% +20.00 MB .*cache", text))
