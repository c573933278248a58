"""Rows and sort keys. Each expected share is worked out from the stacks beside it."""

import pytest

from support.reports import graph, profile, report_rows, row_name, shares
from support.tool import stacktally

__all__ = ["profile"]
CPU = ("samples/count", "cpu/nanoseconds")


def test_one_sample_gives_each_frame_everything(profile):
    path = profile(("a;b;c", 1))
    assert shares(path) == {"a": (100, 0), "b": (100, 0), "c": (100, 100)}
    assert stacktally("report", path).stdout.startswith("# Event 'samples': 1\n")


def test_recursion_counts_once(profile):
    path = profile(("m;f;f;f", 10), ("m;f;g;f;g", 10), ("m", 80))
    assert shares(path) == {"m": (100, 80), "f": (20, 10), "g": (10, 10)}


def test_order_is_by_children_then_callers_first_or_else_by_self(profile):
    path = profile(("z;y;x", 6), ("z;y;w;v", 3), ("z;y", 1))
    assert list(shares(path)) == ["z", "y", "x", "w", "v"]
    assert list(shares(path, "--no-children").items()) == [("x", (60,)), ("v", (30,)), ("y", (10,))]
    assert shares(path, "--no-children", "-s", "inclusive") == shares(path)
    assert shares(path, "-s", " Symbol ") == shares(path)


def test_weight_is_the_period_and_n_the_count(profile):
    path = profile(("m;a", [1, 3_000_000]), ("m;b", [4, 1_000_000]), types=CPU)
    rows = report_rows(path, "--no-children", "-n", "--show-total-period", "-s", "sym", "-gnone")
    assert [(row.shares, row.cells) for row in rows] == [
        ((75,), ["1", "3.00 ms", "[.] a"]), ((25,), ["4", "1.00 ms", "[.] b"])]
    assert shares(path, "--no-children", "--sample-type", "samples") == {"a": (20,), "b": (80,)}


def test_kinds_of_sample_are_never_summed(profile):
    path = profile(("a", [1, 30, 0]), ("b", [2, 10, 5]), ("c", [1, 0, 15]),
                   types=("samples/count", "cycles/count", "faults/count"))
    assert shares(path, "--sample-type", "cycles") == {"a": (75, 75), "b": (25, 25)}
    assert shares(path, "--sample-type", "faults") == {"c": (75, 75), "b": (25, 25)}
    assert "samples, cycles, faults" in stacktally("report", path, "--sample-type=x",
                                                   status=1).stderr
    assert "how many samples" in stacktally("report", path, "-n", status=1).stderr


def test_default_lines_look_like_perfs(profile):
    path = profile(("main;read@[kernel.kallsyms]", 2, {"comm": "cat"}),
                   ("main;ext4_read@/lib/ext4.ko.xz", 1, {"comm": "cat"}),
                   ("main;f@/lib/lib.kore.so", 1, {"comm": "cat"}))
    assert stacktally("report", "--stdio", "-g", "none", "-i", path).stdout.splitlines()[2:] == [
        "# Children      Self  Command  Shared Object      Symbol",
        "#",
        "   100.00%     0.00%  cat      app                [.] main",
        "    50.00%    50.00%  cat      [kernel.kallsyms]  [k] read",
        "    25.00%    25.00%  cat      ext4.ko.xz         [k] ext4_read",
        "    25.00%    25.00%  cat      lib.kore.so        [.] f"]


def test_threads_in_one_row_bring_all_their_stacks(profile):
    path = profile(*[(stack, count, {"comm": "foo", "tid": count})
                     for stack, count in [("m;a", 100), ("m;b", 10), ("m;c", 3)]])
    assert graph(path, "foo", "-s", "comm", "-g", "folded,count") == ["100 m;a", "10 m;b", "3 m;c"]


@pytest.mark.parametrize("key, first, second", [
    ("comm", "x", "y"), ("pid", 7, 8), ("tid", 7, 8), ("cgroup", "/a", "/b"),
    ("container", "web", "db"), ("state", "running", "sleeping")])
def test_label_keys_and_their_filters(profile, key, first, second):
    path = profile(("m;a", 5, {key: first}), ("m;b", 1, {key: first}), ("m", 3, {key: second}),
                   ("m", 1))
    assert shares(path, "-s", key) == {
        str(first): (60, 60), str(second): (30, 30), "[none]": (10, 10)}
    option = "--comms" if key == "comm" else "--" + key
    assert shares(path, option, first) == {"m": (60, 0), "a": (50, 50), "b": (10, 10)}
    assert shares(path, option, f"{first}, {second}")["m"] == (90, 30)


def test_any_label_is_a_key_and_a_filter(profile):
    path = profile(("a", 4, {"tenant": "x", "Route": "/p=q,r"}), ("b", 3, {"tenant": "x"}),
                   ("c", 2, {"tenant": "y", "size": 7}), ("d", 1))
    assert shares(path, "-s", "label:tenant") == {"x": (70, 70), "y": (20, 20), "[none]": (10, 10)}
    assert shares(path, "-s", "LABEL:Route")["/p=q,r"] == (40, 40)
    for labels, kept in [("tenant=x", "ab"), ("tenant=x tenant=y", "abc"), ("size=7", "c"),
                         ("tenant=x Route=/p=q,r", "a"), ("tenant=", "d")]:
        assert set(shares(path, *(f"--label={label}" for label in labels.split()))) == set(kept)
    assert "no 'route' labels" in stacktally("report", path, "--label", "route=/").stderr
    assert "NAME=VALUE" in stacktally("report", path, "--label", "tenant", status=2).stderr
    assert "label:NAME" in stacktally("report", path, "-s", "label:", status=2).stderr
    many = ",".join(f"label:{number}" for number in range(99))
    assert "room for" in stacktally("report", path, "-s", many, status=2).stderr


def test_one_name_in_two_files_is_two_rows(profile):
    path = profile(("m;init@/lib/a.so", 3), ("m;init@/lib/b.so", 1))
    rows = report_rows(path, "-s", "sym", "--no-children")
    assert [(row_name(row), row.shares) for row in rows] == [("init", (75,)), ("init", (25,))]
    assert shares(path, "-s", "dso") == {"app": (100, 0), "a.so": (75, 75), "b.so": (25, 25)}


def test_source_keys(profile):
    path = profile(("m#/s/m.c:3;f#/s/f.c:10", 2), ("m#/s/m.c:4;f#/s/f.c:11", 1),
                   ("m#/s/m.c:4;bare", 1))
    assert shares(path, "-s", "srcline") == {
        "m.c:3": (50, 0), "m.c:4": (50, 0), "f.c:10": (50, 50), "f.c:11": (25, 25),
        "bare": (25, 25)}
    assert shares(path, "-s", "srcfile") == {
        "m.c": (100, 0), "f.c": (75, 75), "[unknown]": (25, 25)}


def test_calls_inlined_on_one_line_stay_apart(profile):
    path = profile(("m#m.c:5;~f#m.c:1", 6), ("m#m.c:5;~g#m.c:1;h", 3), ("m#m.c:6", 1))
    assert shares(path) == {
        "m": (100, 10), "f (inlined)": (60, 60), "g (inlined)": (30, 0), "h": (30, 30)}
    assert shares(path, "--no-inline") == {"m": (100, 70), "h": (30, 30)}
    assert graph(path, "m", "-g", "folded") == [
        "60.00% m;f (inlined)", "30.00% m;g (inlined);h", "10.00% m"]
    assert graph(path, "m", "-g", "folded,srcline") == [
        "60.00% m m.c:5;f m.c:1 (inlined)", "30.00% m m.c:5;g m.c:1 (inlined);h", "10.00% m m.c:6"]


def test_caller_key_gives_a_tree_for_each_way_into_a_library(profile):
    path = profile(("m;a;open@libfoo.so;x@libfoo.so", 4), ("m;b;open@libfoo.so;cb", 1),
                   ("t;close@libfoo.so", 3), ("t;other", 2))
    assert shares(path, "-s", "caller") == {"m": (50, 50), "t": (50, 50)}
    options = "-s", "caller", "--from-dso", "libfoo.so", "--no-children"
    assert shares(path, *options) == {"open": (50,), "close": (30,)}
    assert graph(path, "open", *options) == ["---open", "   |--80.00%--x", "    --20.00%--cb"]


def test_parent_is_the_innermost_match(profile):
    path = profile(("sys_a;sys_b;x", 5), ("sys_a;x", 3), ("y", 2))
    options = "-s", "parent", "--parent", "^sys_", "--no-children"
    assert shares(path, *options) == {"sys_b": (50,), "sys_a": (30,), "[other]": (20,)}
    assert shares(path, *options, "-x") == {"sys_b": (50,), "sys_a": (30,)}
    assert shares(path, "-p", "_b", "--no-children")["x sys_b"] == (50,)


def test_edges_from_call_chains_count_once_a_sample(profile):
    path = profile(("m;f;f;f", 1), ("m;g@l.so;f", 2), ("m", 1))
    expected = {"m g": (50,), "g f": (50,), "m f": (25,), "f f": (25,)}
    for source in (["-b", "callchain"], ["-b"], []):
        assert shares(path, "-s", "symbol_from,symbol_to", *source) == expected
    assert shares(path, "-s", "dso_from,dso_to") == {
        "app l.so": (50,), "l.so app": (50,), "app app": (25,)}
    assert "no branch records" in stacktally("report", "-b", "branch", path, status=1).stderr
    assert "no call chains" in stacktally("report", "-b", profile(("m", 1)), status=1).stderr


def test_edges_from_branch_records_weigh_one_each(tmp_path):
    path = tmp_path / "branches.txt"
    path.write_text(
        "app 1 1.0: 900 cycles: 10 a (/app) a+0x1/b+0x0/P/-/-/0 a+0x1/b+0x0/P/-/-/0\n"
        "app 1 1.1: 100 cycles: 20 b (/app) b+0x4/a+0x2/P/-/-/0 a+0x1/b+0x0/P/-/-/0\n")
    for source in (["-b", "branch"], ["-b"]):
        assert shares(path, "-s", "symbol_from,symbol_to", *source) == {"a b": (75,), "b a": (25,)}
    assert shares(path) == {"a": (90, 90), "b": (10, 10)}
    assert "no call chains" in stacktally("report", path, "-b", "callchain", status=1).stderr


def test_hierarchy_nests_a_level_for_each_key(profile):
    path = profile(("m;f@l.so;g@l.so", 6, {"comm": "x"}), ("m", 1, {"comm": "x"}),
                   ("m", 3, {"comm": "y"}))
    assert stacktally("report", path, "--hierarchy", "-g", "none").stdout.splitlines()[4:] == [
        "    70.00%    70.00%  x",
        "       70.00%    10.00%  app",
        "          70.00%    10.00%  [.] m",
        "       60.00%    60.00%  l.so",
        "          60.00%     0.00%  [.] f",
        "          60.00%    60.00%  [.] g",
        "    30.00%    30.00%  y",
        "       30.00%    30.00%  app",
        "          30.00%    30.00%  [.] m"]


def test_a_sample_without_frames_is_counted(profile):
    path = profile(([], 1), ("m", 3))
    for options in ([], ["--ignore", "x"]):
        assert shares(path, *options) == {"m": (75, 75), "[unknown]": (25, 25)}


def test_header_says_what_was_lost_truncated_and_unnamed(profile):
    path = profile(("m", [5, 1_500_000_000]), ("[truncated];f", [2, 1]), ("m;app+0x10", [1, 1]),
                   types=CPU, comments=["stacktally.count.lost.full=2"])
    assert stacktally("report", path).stdout.splitlines()[:2] == [
        "# Event 'cpu': 1.500 s in 8 samples",
        "# Samples: 20.00% lost (2), 25.00% truncated (2), 12.50% unnamed (1)"]


@pytest.mark.parametrize("options, words", [
    (["-s", "colour"], "no sort key 'colour'"), (["-s", ""], "no sort key"),
    (["-s", "parent"], "--parent"), (["-x"], "--parent"), (["-b", "-s", "sym"], "symbol_from"),
    (["-b", "lbr"], "neither"), (["--focus", "("], "regular expression"),
    (["--pid", "1,x"], "'x' is no number"), (["--max-stack", "0"], "--max-stack"),
    (["--percent-limit", "101"], "0 to 100"), (["--percentage", "x"], "relative"),
    (["-t", ""], "separator"), (["-t,", "--json"], "either"),
    (["-g", "fractal,sideways"], "'sideways' is no type"), (["-g", "call"], "caller or callee"),
    (["-g", "1,2,3"], "third number"), (["-g", "1,2.5"], "limit"), (["-g200"], "threshold")])
def test_a_bad_option_is_a_usage_error(profile, options, words):
    assert words in stacktally("report", profile(("m", 1)), *options, status=2).stderr


@pytest.mark.parametrize("samples, words", [
    ([("a", -1)], "negative"), ([("a", 1 << 62), ("b", 1 << 62)], "sum|add up")])
def test_weights_that_give_no_shares_are_refused(profile, samples, words):
    message = stacktally("report", profile(*samples), status=1).stderr
    assert any(word in message for word in words.split("|"))
