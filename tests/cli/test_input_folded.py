"""Folded stacks, and what all text input shares: saving habits, gzip, foreign files, limits."""

import gzip
import lzma
import random
import subprocess

import pytest

from support.convert import Converter
from support.pprof_builder import PprofBuilder
from support.tool import stacktally

CLEAN = "main 1\nmain;parse;next token 20\nmain;run 300\n"
ZIPPED = gzip.compress(CLEAN.encode())


def zstd(data, program="zstd"):
    return subprocess.check_output([program, "-qc"], input=data)


ZSTD = zstd(CLEAN.encode())


@pytest.fixture
def convert(tmp_path):
    return Converter(tmp_path)


SAVED = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "no last newline": CLEAN.rstrip(),
    "blank lines": "\n\n" + CLEAN.replace("\n", "\n \t\n"),
    "comments": "# run 7\n" + CLEAN + "  #main;run 5\n",
    "spacing": "  main\t1 \nmain ; parse; next token      20\t\nmain;run \t 300\n",
    "split and unsorted": "main;run 100\nmain 1.0\nmain;parse;next token 20\nmain;run 200\nx 0\n",
    "gzip": ZIPPED,
    "zstd": ZSTD,
    "joined zstd": zstd(CLEAN[:11].encode()) + zstd(CLEAN[11:].encode()),
    "pzstd": zstd(CLEAN.encode(), "pzstd"),
    "zstd of many blocks": zstd(b"# padding\n" * 100_000 + CLEAN.encode()),
    "joined gzip": gzip.compress(CLEAN[:11].encode()) + gzip.compress(CLEAN[11:].encode()),
}


@pytest.mark.parametrize("habit", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(convert, habit):
    assert convert.folded(SAVED[habit]) == CLEAN
    assert convert.stderr == ""


@pytest.mark.parametrize("data", [CLEAN.encode(), ZIPPED], ids=["plain", "gzip"])
def test_standard_input(data):
    assert stacktally("export", "-", input=data, text=False).stdout.decode() == CLEAN


def test_standard_input_is_not_read_twice():
    assert "only once" in stacktally("export", "-", "-", input=CLEAN, status=1).stderr


def test_crlf_split_between_reads_keeps_the_line_numbers(convert):
    assert convert.folded("ab 1\r\n" * 200_000 + "oops\r\n") == "ab 200000\n"
    assert "skipped 1 line, line 200001" in convert.stderr


def test_skipped_lines_are_counted_in_a_warning(convert):
    assert convert.folded("Stacks by count\n=====\n" + CLEAN + "done\n") == CLEAN
    assert "0: skipped 3 lines, the first being line 1" in convert.stderr


def test_a_title_that_ends_in_a_number_is_pointed_out(convert):
    assert convert.folded("Results of run 3\n" + CLEAN) == "Results of run 3\n" + CLEAN
    assert "line 1 ends in a number" in convert.stderr


def test_fractions_keep_their_weight(convert):
    assert convert.folded("a 2\nb 0.25\na 0.000001\n") == "a 2.000001\nb 0.250000\n"


@pytest.mark.parametrize("text", [
    "dd 12 [000] 1.5: x;y 7\n", "cafe 12\n", "worker 1: idle 5\n", "a                    12\n",
    "2\x01a;b 3\n", "a/P/-/-/0;b 3\n", "\tadd 3\n",
])
def test_a_folded_line_is_not_taken_for_another_format(convert, text):
    assert convert.profile(text).weight() == int(text.split()[-1])


@pytest.mark.parametrize("seed", range(10))
def test_depth_and_weight_survive_any_name(convert, seed):
    rng = random.Random(seed)
    pieces = [b";", b"\n", b"\r", b" ", b"\t", b" 12", b"#", b"\xff", b"\x1b", b"f",
              b"\xef\xbb\xbf"]
    source, expected = PprofBuilder(), {}
    for depth in range(1, 30):
        names = [b"".join(rng.choices(pieces, k=rng.randrange(4))) for _ in range(depth)]
        expected[depth] = rng.randrange(1, 10**15)
        source.stack(names, [expected[depth]])
    folded = convert.folded(source)
    assert "\x1b" not in folded
    assert convert.folded(folded) == folded
    assert {len(s.frames): s.weight for s in convert.profile(folded).samples} == expected


REFUSED = {
    "empty": (b"", "0: the file is empty"),
    "only comments": ("# nothing\n", "0: no samples"),
    "prose": ("Dear reader,\nthis is prose.\n", "0: line 1: not a profile"),
    "a log with one number": ("took 5\n" + "some words\n" * 50, "0: line 2: not a profile"),
    "cut line": (CLEAN + "main;pa", "0: line 4: the file is cut off"),
    "cut gzip": (ZIPPED[:-4], f"0: byte {len(ZIPPED) - 4}: the gzip data is cut off"),
    "gzip checksum": (ZIPPED[:-8] + bytes(4) + ZIPPED[-4:], "the gzip data is damaged"),
    "text after gzip": (ZIPPED + CLEAN.encode(), "the gzip data is damaged"),
    "gzip twice": (gzip.compress(ZIPPED), "gzipped twice"),
    "xz": (lzma.compress(CLEAN.encode()), "compressed with xz"),
    "cut zstd": (ZSTD[:-2], "the zstd data is cut off"),
    "zstd checksum": (ZSTD[:-4] + bytes(4), "the zstd data is damaged"),
    "perf.data": (b"PERFILE2h" + bytes(99), "0: `perf script` could not read"),
    "two counts": ("a;b 1 2\na 3 4\n", "every line ends in two numbers"),
    "two counts under a title": ("Run no. 3\na;b 1 2\na 3 4\n", "every line ends in two numbers"),
    "thousands": ("a;b 30\na;c 1,500\n", "line 2: the weight 1,500 is ambiguous"),
    "other thousands": ("a 1.500.000\na;c 3\n", "line 1: the weight 1.500.000 is ambiguous"),
    "a letter with a year": ("Dear reader,\nit is 2024\n", "not a profile"),
    "counters": ("count 5\nunhandled 0\nlast 0 ms\n", "line 3: not a profile"),
    "counters under a title": ("Name cat\npid 5\nuid 0\nsize 4 kB\nthreads 1\n", "not a profile"),
    "keys and values": ("rchar: 6976\nwchar: 0\n", "line 1: not a profile"),
    "thousands with underscores": ("a;b 30\na;c 1_500\n", "the weight 1_500 is ambiguous"),
    "perf stat": (" Performance counter stats for 'true':\n\n"
                  "              0.41 msec task-clock     #    0.512 CPUs utilized\n"
                  "                 0      context-switches   #    0.000 /sec\n\n"
                  "       0.000800 seconds time elapsed\n", "not a profile"),
    "a log": ("12:00 request took 5\n12:01 request took 7\n", "not a profile"),
    "program": (b"\x7fELF\2\1" + bytes(99), "a program, not a profile"),
    "utf-16": (CLEAN.encode("utf-16"), "UTF-16"),
    "json": ('{"nodes": [], "startTime": 5}', "JSON"),
    "binary": (b"GIF89a\1\0\1\0", "0: byte 7: not a profile"),
    "hole": ("a 1\n" * 100_000 + "\0" * 9, "0: line 100001: a zero byte"),
    "huge weight": (f"a 1\nb {2**63}\n", "0: line 2: the weights add up to more than"),
    "huge sum": (f"a {2**62}\na {2**62}\n", "0: line 2: the weights add up to more than"),
    "huge total": (f"a {2**62}\nb {2**62}\n", "0: the weights add up to more than"),
    "deep": ("f;" * 65536 + "f 1\n", "0: line 1: a stack of more than 65536 frames"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_bad_input_names_the_file_the_place_and_the_cause(convert, case):
    content, message = REFUSED[case]
    assert message in convert.refusal(content)


def test_the_deepest_stack_and_the_largest_weight_are_kept(convert):
    line = "f;" * 65535 + f"f {2**63 - 1}\n"
    assert convert.folded(line) == line


def test_a_line_past_the_limit_is_refused(convert):
    assert "line 1: longer than 16 MiB" in convert.refusal(gzip.compress(b"a" * (17 << 20), 1))


@pytest.mark.parametrize("unit", [b"a" * 1022 + b" 1\n", b"\x32\x00"], ids=["text", "pprof"])
def test_a_gzip_bomb_is_refused(convert, unit):
    mebibyte = gzip.compress(unit * ((1 << 20) // len(unit)))
    assert "expands more than 200 times" in convert.refusal(mebibyte * 4096)


def test_a_zstd_bomb_is_refused(convert):
    assert "expands more than 200" in convert.refusal(zstd((b"a" * 1022 + b" 1\n") * 1024) * 4096)


@pytest.mark.parametrize("path, cause", [
    ("absent", "cannot read absent: No such file"), (".", ". is a directory with no windows")])
def test_a_path_that_cannot_be_read(tmp_path, path, cause):
    result = stacktally("export", path, cwd=tmp_path, status=1)
    assert cause in result.stderr


def test_weights_with_an_exponent(convert):
    assert convert.folded("a;b 1.23457e+06\na;c 7\na;d 9E+18\n") == (
        "a;b 1234570\na;c 7\na;d 9000000000000000000\n")
    assert convert.folded("a 2.5e-05\n") == convert.folded("a 0.000025\n")
    assert "line 1" in convert.refusal("a 1e+9999\n")
