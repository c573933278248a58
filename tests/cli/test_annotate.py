"""annotate, on profiles written by hand."""

import os
import re
import shutil
import subprocess

import pytest

from support.annotations import annotate, line_with
from support.pprof_builder import PprofBuilder
from support.reports import profile, shares
from support.terminal import eventually, terminal
from support.tool import stacktally
from support.workloads import build

__all__ = ["profile", "terminal"]
BUILD_ID = "ab" * 20


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "src" / "a.c"
    path.parent.mkdir()
    path.write_text("".join(f"line_{number}\n" for number in range(1, 101)))
    return path


@pytest.fixture
def recursive(profile, source):
    return profile((f"f#{source}:2#0x10", [10]),
                   (f"f#{source}:3#0x20;~g#{source}:90#0x20", [20]),
                   (f"f#{source}:3#0x28;~g#{source}:91#0x28;~h#{source}:95#0x28", [5]),
                   (f"f#{source}:4#0x30;f#{source}:4#0x30;f#{source}:2#0x10", [30]),
                   (f"f#{source}:60#0x40;k", [15]), ("other", [20]))


def sampled(*arguments):
    return [line for line in annotate(*arguments) if line.children]


def test_lines_nest_inlined_code_and_count_recursion_once(recursive):
    assert sampled(recursive, "-S", "f", "-n", "--no-instructions") == [
        (40, 40, "2 line_2"), (25, 0, "3 line_3"), (20, 20, "> a.c:90 line_90 in g (inlined)"),
        (5, 0, "> a.c:91 line_91 in g (inlined)"), (5, 5, "> a.c:95 line_95 in h (inlined)"),
        (30, 0, "4 line_4"), (15, 0, "60 line_60")]
    assert sampled(recursive, "-S", "f", "-n", "--no-source") == [
        (40, 40, "offset 0x10"), (20, 20, "offset 0x20"), (5, 5, "offset 0x28"),
        (30, 0, "offset 0x30"), (15, 0, "offset 0x40")]


def test_figures_equal_the_report(recursive, source):
    children, own = shares(recursive)["f"]
    assert (f"Children {children:.2f}% (80), Self {own:.2f}%, in inlined calls 25.00%"
            in stacktally("annotate", recursive, "-S", "f").stdout)
    by_line = shares(recursive, "-s", "srcline")
    lines = annotate(recursive, "-S", "f", "--percent-type", "global", "--no-instructions")
    for number in (2, 3, 4, 60):
        assert (*by_line[f"a.c:{number}"], f"{number} line_{number}") in lines
    assert (50, 50, "2 line_2") in annotate(recursive, "-S", "f") == annotate(recursive, "-s", "f")


def test_an_inlined_function_has_lines_of_its_own(recursive):
    assert sampled(recursive, "-S", "g", "--no-instructions") == [
        (80, 80, "90 line_90"), (20, 0, "91 line_91"), (20, 20, "> a.c:95 line_95 in h (inlined)")]


def test_long_runs_without_samples_shrink_unless_full(recursive):
    assert (0, 0, "... 47 lines without samples") in annotate(recursive, "-S", "f")
    assert (0, 0, "30 line_30") in annotate(recursive, "-S", "f", "--full")


def test_the_hottest_of_many_lines_come_first(profile, recursive, source):
    assert "Hottest" not in stacktally("annotate", recursive, "-S", "f").stdout
    weights = {line: line * 7 % 31 for line in range(1, 31)}
    path = profile(*((f"f#{source}:{line}#0x10", [weight]) for line, weight in weights.items()))
    text = stacktally("annotate", path, "-S", "f", "-n").stdout
    listed = re.findall(r"(?m)^# +(\d+) +\d+ +(\d+)  line_", text)
    assert listed == [(str(weights[line]), str(line))
                      for line in sorted(weights, key=weights.get, reverse=True)[:8]]


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_other_line_endings_give_the_same(recursive, source, ending):
    clean = annotate(recursive, "-S", "f", "--full")
    source.write_bytes(("\ufeff" + source.read_text().replace("\n", ending)[:-1]).encode())
    assert annotate(recursive, "-S", "f", "--full") == clean


@pytest.mark.parametrize("replace, reason", [
    (lambda path: None, "No such file"), (os.mkfifo, "not a regular file"),
    (lambda path: path.symlink_to("/dev/zero"), "not a regular file"),
    (lambda path: path.touch() or os.truncate(path, 1 << 30), "larger than 64 MB")])
def test_missing_source_is_said_and_the_lines_still_count(recursive, source, replace, reason):
    source.unlink()
    replace(source)
    lines = annotate(recursive, "-S", "f")
    assert reason in line_with(lines, f"{source}: no source").text
    assert (50, 50, "2") in lines


def test_source_dir_finds_a_tree_that_moved(recursive, source, tmp_path):
    moved = tmp_path / "moved"
    moved.mkdir()
    shutil.move(source.parent, moved)
    (moved / "a.c").write_text("a namesake\n" * 100)
    lines = annotate(recursive, "-S", "f", "--source-dir", moved)
    assert (50, 50, "2 line_2") in lines and (0, 0, f"{moved}/src/a.c") in lines


def test_source_newer_than_the_recording_is_flagged(recursive, source):
    recursive.write_bytes(recursive.read_bytes() + PprofBuilder(()).set(9, 10**18).body)
    assert line_with(annotate(recursive, "-S", "f"), "written after the recording")
    os.utime(source, (1, 1))
    assert (0, 0, str(source)) in annotate(recursive, "-S", "f")


def test_source_stays_text(recursive, source):
    source.write_bytes(b"\n\x1b[2J\xff\x07%n\n")
    assert (50, 50, "2 \ufffd[2J\ufffd\ufffd%n") in annotate(recursive, "-S", "f")


def test_a_wrong_name_gets_suggestions(profile):
    path = profile(("main;ns::Parse", [1]))
    errors = stacktally("annotate", path, "-S", "parse", status=1).stderr
    assert "function called 'parse'" in errors and "the profile has: ns::Parse" in errors
    assert "-S SYMBOL" in stacktally("annotate", path, status=2).stderr


def objdump(program, function):
    """[(address, offset in the file, text)]"""
    text = subprocess.check_output(["objdump", f"--disassemble={function}", "-F", "-Mintel",
                                    "--no-show-raw-insn", program], text=True)
    start, offset = re.search(rf"(\w+) <{function}> \(File Offset: (\w+)\)", text).groups()
    bias = int(start, 16) - int(offset, 16)
    return [(int(address, 16), int(address, 16) - bias, rest)
            for address, rest in re.findall(r"(?m)^ +(\w+):\t(.*)", text)]


def profile_at(folder, weights, *mappings):
    builder = PprofBuilder().function(1, "work")
    for mapping, (program, build_id) in enumerate(mappings, 1):
        builder.mapping(mapping, str(program), build_id=build_id)
        for offset, weight in weights.items():
            builder.location(offset * 10 + mapping, [(1, 0)], mapping, offset)
            builder.sample([offset * 10 + mapping], [weight])
    (folder / "at.pb").write_bytes(bytes(builder))
    return folder / "at.pb"


def program_built(*flags, build_id=BUILD_ID):
    return build("annotated.c", "-O2", f"-Wl,--build-id=0x{build_id}", *flags)


@pytest.mark.parametrize("flags, strip", [(["-g"], False), (["-no-pie"], False), ([], True)])
def test_instructions_are_those_of_objdump(tmp_path, flags, strip):
    program = program_built(*flags)
    expected = objdump(program, "work")
    if strip:
        subprocess.run(["strip", program, "-o", tmp_path / "stripped"], check=True)
        program = tmp_path / "stripped"
    call = next(i for i, (_, _, text) in enumerate(expected) if text.startswith("call"))
    spin = next(i for i, (_, _, text) in enumerate(expected) if text.startswith("dec"))
    path = profile_at(tmp_path, {expected[call + 1][1] - 1: 3, expected[spin][1]: 7},
                      (program, BUILD_ID))
    lines = [line for line in annotate(path, "-S", "work", "-n", "--no-source", "--full")
             if line.text[0] != ";"]
    assert [int(line.text.split(":")[0], 16) for line in lines] == [each[0] for each in expected]
    assert {i: line.children for i, line in enumerate(lines) if line.children} == {call: 3, spin: 7}
    assert lines[spin].text.split()[1:] == expected[spin][2].split()
    assert lines[call].text.split()[1:3] == ["call", "0x" + expected[call][2].split()[1]]
    assert strip or lines[call].text.endswith("<callee>")


def test_enter_follows_a_jump_and_left_comes_back(tmp_path, terminal):
    def expect_cursor(address):
        reversed_line = rf"\x1b\[(0;)?7m[^\n]* {address:x}:  "
        eventually(lambda: re.search(reversed_line, terminal.text("-e")), terminal.text)

    program = program_built()
    address, offset, text = next(each for each in objdump(program, "work") if "jne" in each[2])
    terminal.run("report", profile_at(tmp_path, {offset: 1}, (program, BUILD_ID)))
    terminal.press("a")
    expect_cursor(address)
    terminal.press("Enter")
    expect_cursor(int(text.split()[1], 16))
    terminal.press("Left")
    expect_cursor(address)
    terminal.press("Left", until="? help")


def test_only_the_same_build_is_disassembled(tmp_path):
    program, other = program_built(), program_built(build_id="cd" * 20)
    weights = {objdump(program, "work")[0][1]: 1}

    def code(*mappings, options=()):
        path = profile_at(tmp_path, weights, *mappings)
        return stacktally("annotate", path, "-S", "work", *options).stdout

    os.mkfifo(tmp_path / "fifo")
    for mappings, reason in [([(other, BUILD_ID)], "is now another build"),
                             ([(tmp_path / "fifo", BUILD_ID)], "is not at hand"),
                             ([(program, "")], "no build id"),
                             ([(program, BUILD_ID), (program, "cd" * 20)], "several builds")]:
        assert reason in code(*mappings) and "dec " not in code(*mappings)
    assert "dec " in code((other, BUILD_ID), options=["--debug-dir", program.parent])
