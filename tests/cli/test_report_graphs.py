"""Call graphs under rows, and the short default report."""

import pytest

from support.reports import graph, profile, report_rows, row_name, shares
from support.tool import stacktally

__all__ = ["profile"]


@pytest.fixture
def forked(profile):
    """f has 80 of 100: 20 of its own, 40 in a;x, 20 in b. m calls it for 70, n for 10."""
    return profile(("m;f", 10), ("n;f", 10), ("m;f;a;x", 40), ("m;f;b", 20), ("m", 20))


def test_fractal_is_of_the_parent_and_counts_its_own_weight(forked):
    assert graph(forked, "f", "-g", "fractal") == [
        "---f",
        "   |--50.00%--a",
        "   |          x",
        "   |--25.00%--b",
        "    --25.00%--[self]"]


def test_graph_is_of_the_total(forked):
    assert graph(forked, "m", "-g", "graph") == [
        "---m",
        "   |--70.00%--f",
        "   |          |--40.00%--a",
        "   |          |          x",
        "   |          |--20.00%--b",
        "   |           --10.00%--[self]",
        "    --20.00%--[self]"]


def test_flat_and_folded_list_whole_chains(forked):
    assert graph(forked, "f", "-g", "folded") == ["40.00% f;a;x", "20.00% f", "20.00% f;b"]
    assert graph(forked, "f", "-g", "flat,callee") == [
        "70.00%", "    f", "    m", "10.00%", "    f", "    n"]
    assert graph(forked, "f", "-g", "none") == []


def test_chains_by_order_and_mode(profile):
    path = profile(("m;f;g;f;h", 3), ("n;f", 1))

    def chains(*options, row="f"):
        return graph(path, row, "-g", "folded,count", *options)

    assert chains() == chains("-G") == ["3 f;g;f;h", "1 f"]
    assert chains("-g", "callee") == ["3 f;g;f;m", "1 f;n"]
    assert chains("--no-children") == ["1 f;n"]
    assert chains("--no-children", "-G") == ["1 n;f"]
    assert chains("-s", "comm", row="[none]") == ["3 m;f;g;f;h", "1 n;f"]
    assert chains("-s", "comm", "-g", "callee", row="[none]") == ["3 h;f;g;f;m", "1 f;n"]


def test_threshold_is_held_against_the_printed_share_and_spares_rows(forked):
    assert graph(forked, "f", "-g", "fractal,25")[3] == "   |--25.00%--b"
    assert graph(forked, "f", "-g", "graph,25")[3:] == [
        "   |--20.00%--[self]", "    --20.00%--[...]"]
    assert graph(forked, "f", "-g", "folded,25") == ["40.00% f;a;x", "40.00% [...]"]
    assert graph(forked, "n", "-g", "graph,25") == ["---[...]"]


def test_limit_caps_siblings_or_chains(forked):
    assert graph(forked, "f", "-g", "fractal,0,1")[3:] == [
        "   |--25.00%--[self]", "    --25.00%--[...]"]
    assert graph(forked, "m", "-g", "folded,0,2") == [
        "40.00% m;f;a;x", "20.00% m", "30.00% [...]"]


def test_percent_limit_hides_rows_and_is_the_threshold_unless_g_has_one(forked):
    assert list(shares(forked, "--percent-limit", "40")) == ["m", "f", "a", "x"]
    assert graph(forked, "f", "--percent-limit", "40%", "-g", "folded")[1] == "40.00% [...]"
    assert len(graph(forked, "f", "--percent-limit", "40", "-g", "folded,0")) == 3


def test_key_says_what_merges(profile):
    path = profile(("m#m.c:1#0x10;f", 5), ("m#m.c:1#0x18;f", 3), ("m#m.c:2#0x20;f", 2))
    assert graph(path, "m", "-g", "folded,count,function") == ["10 m;f"]
    assert graph(path, "m", "-g", "folded,count,srcline") == ["8 m m.c:1;f", "2 m m.c:2;f"]
    assert graph(path, "m", "-g", "folded,count,address") == [
        "5 m 0x10;f", "3 m 0x18;f", "2 m 0x20;f"]


def test_value_says_what_is_printed(profile):
    path = profile(("m;a", [1, 2_500_000_000]), ("m;b", [7, 1500]),
                   types=("samples/count", "off_cpu/nanoseconds"))
    assert graph(path, "m", "-g", "0,period")[1:] == ["   |--2.500 s--a", "    --1.50 us--b"]
    assert graph(path, "m", "-g", "0,count")[1:] == ["   |--1--a", "    --7--b"]


@pytest.mark.parametrize("spelling", [
    ["-g", "callee,count,25,gr"], ["-ggraph,25%,,callee,cou"],
    ["--call-graph=Graph, 25, CALLEE, count"], ["-g", "g,25", "-g", "co,callee"]])
def test_fields_may_be_reordered_or_abbreviated(forked, spelling):
    assert graph(forked, "f", *spelling) == ["---f", "   |--70--m", "    --10--[...]"]


def test_the_word_after_g_is_a_file_unless_it_reads_as_a_value(forked):
    plain = stacktally("report", forked, "-g").stdout
    assert stacktally("report", "-g", forked).stdout == plain
    assert stacktally("report", "-g", "-", input=forked.read_bytes(), text=False).stdout == \
        plain.encode()
    assert stacktally("report", forked, "-g", "fractal,0.5,caller,function,percent").stdout == plain


def test_default_report_is_short(profile):
    path = profile(("s;m;a", 600), ("s;m;b;c", 390), ("s;m;b;d", 4), ("s;m;e", 6))
    rows = {row_name(row): row.graph[1:] for row in report_rows(path, "-s", "sym")}
    assert rows == {"s": [], "a": [], "b": [], "c": [], "e": [], "m": [
        "---m",
        "   |--60.00%--a",
        "   |--39.40%--b",
        "   |          |--98.98%--c",
        "   |           --1.02%--[...]",
        "    --0.60%--e"]}
    assert "--percent-limit 0" in stacktally("report", path).stdout.splitlines()[-1]
    assert all(row.graph for row in report_rows(path, "--percent-limit", "0"))
    assert shares(path)["d"] == (0.4, 0.4)


def test_functions_that_recurse_through_each_other_keep_a_tree(profile):
    path = profile(("a;b;a;x", 1), ("b;a;b;x", 1))
    assert graph(path, "a") == ["---a", "   b", "   |--50.00%--a", "   |          x",
                                "    --50.00%--x"]


def test_a_long_default_report_draws_each_call_once_and_stays_narrow(profile):
    chain = [f"f{depth}" for depth in range(50)]
    path = profile(*[(chain[:depth + 1] + [f"leaf{depth}"], 1) for depth in range(50)])
    lines = [line for row in report_rows(path) for line in row.graph]
    assert sorted(line.split("--")[-1] for line in lines if "--leaf" in line) == \
        sorted(f"leaf{depth}" for depth in range(49))
    assert max(map(len, lines)) < 100
    assert "# Most Self:" in stacktally("report", path).stdout


@pytest.mark.parametrize("name, short", [
    ("std::map<int, std::less<int> >::at", "std::map<...>::at"),
    ("box<long>::operator<", "box<...>::operator<"),
    ("operator<< <char, traits>", "operator<< <...>"),
    ("f<&A::operator>, int>", "f<...>"),
    ("std::operator>><char, traits<char> >", "std::operator>><...>"),
    ("operator<<char, traits>", "operator<<...>"),
    ("task::operator()<int, long>", "task::operator()<...>"),
    ("std::operator+<char, traits>", "std::operator+<...>"),
    ("f<binary_operator<int>, long>::g", "f<...>::g"),
    ("core::drop<fn() -> u8>", "core::drop<...>"),
    ("<Vec<u64> as Drop>::drop", "<Vec<u64> as Drop>::drop"),
    ("Outer.<locals>.<lambda>", "Outer.<locals>.<lambda>"),
    ("never<closed, at all", "never<closed, at all")])
def test_template_arguments_are_shortened(profile, name, short):
    path = profile((name, 1), ("other", 1))
    assert shares(path, "-S", name) == shares(path, "-S", short) == {short: (50, 50)}
    assert name in shares(path, "--full-names")
