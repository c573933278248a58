"""Filters, as `report` and `export` apply them."""

import pytest

from support.pprof import Profile
from support.reports import graph, profile, shares
from support.tool import stacktally

__all__ = ["profile"]


@pytest.fixture
def mixed(profile):
    return profile(("m;a;r@libr.so;b;r@libr.so;c", 4), ("m;b;r@libr.so", 3), ("m;c", 2), ("t", 1))


@pytest.mark.parametrize("options, expected", [
    (["--focus", "^[at]$"], ["m;a;r;b;r;c 4", "t 1"]),
    (["--ignore", "r"], ["m;c 2", "t 1"]),
    (["--focus", "r", "--ignore", "a"], ["m;b;r 3"]),
    (["--from", "r"], ["r 3", "r;b;r;c 4"]),
    (["--from-dso", "libr.so"], ["r 3", "r;b;r;c 4"]),
    (["--ignore-callees", "r"], ["m;a;r 4", "m;b;r 3", "m;c 2", "t 1"]),
    (["--max-stack", "2"], ["[truncated];b;r 3", "[truncated];r;c 4", "m;c 2", "t 1"]),
    (["--from", "b", "--ignore-callees", "r"], ["b;r 7"]),
    (["-S", "a,t"], ["m;a;r;b;r;c 4", "t 1"])])
def test_filters_on_stacks(mixed, options, expected):
    assert sorted(stacktally("export", mixed, *options).stdout.splitlines()) == expected


@pytest.mark.parametrize("name, found", [
    ("libz.so", {"old", "new"}), ("libz.so.1", {"old"}), ("libz.so.1.2.13", {"old"}),
    ("libz.so.1.2.1", set()), ("libz", set())])
def test_a_library_is_found_without_its_version(profile, name, found):
    path = profile(("m;old@/lib/libz.so.1.2.13", 1), ("m;new@libz.so.12", 1), ("m;x@libz.sort", 1))
    assert set(shares(path, "--from-dso", name)) == set(shares(path, "--dsos", name)) == found


@pytest.mark.parametrize("options, name", [
    (["calls", "-S", "pars"], "ns::Parse"), (["report", "--from-dso", "libz"], "libz.so.1")])
def test_a_near_miss_gets_suggestions(profile, options, name):
    path = profile((["m", "ns::Parse", "deflate@libz.so.1"], 1))
    assert stacktally(*options, path).stderr.endswith(f"the profile has: {name}\n")


def test_symbols_and_dsos_keep_rows_with_their_whole_graphs(mixed):
    assert shares(mixed, "-S", "b,t") == {"b": (70, 0), "t": (10, 10)}
    assert shares(mixed, "--dsos", "libr.so") == {"r": (70, 30)}
    assert shares(mixed, "--dsos", "libr") == shares(mixed, "--dsos", "app", "-S", "r") == {}
    assert graph(mixed, "b", "-S", "b", "-g", "folded") == ["40.00% b;r;c", "30.00% b;r"]


def test_a_filter_does_not_depend_on_the_sort_keys(mixed):
    assert shares(mixed, "--dsos", "libr.so", "-s", "comm") == {"[none]": (70, 30)}
    assert shares(mixed, "-S", "c", "-s", "dso", "--no-children") == {"app": (60,)}


def test_relative_shares_are_of_what_was_kept_in_rows_and_graphs(mixed):
    options = "--ignore", "b|t", "--percentage", "relative"
    assert shares(mixed, *options[:2])["c"] == (20, 20)
    assert shares(mixed, *options)["c"] == (100, 100)
    assert graph(mixed, "m", *options, "-g", "folded") == ["100.00% m;c"]
    assert shares(mixed, "-S", "r,t", "--no-children", *options[2:]) == {"r": (75,), "t": (25,)}
    assert "keeps 20.00%" in stacktally("report", mixed, *options).stdout


def test_an_inlined_call_is_found_by_the_name_that_the_report_shows(profile):
    path = profile(("m;~f<std::string>", 1), ("m", 3))
    assert shares(path, "-S", "f<...> (inlined)") == {"f<...> (inlined)": (25, 25)}


def test_a_cgroup_holds_those_below_it_and_not_its_namesakes(profile):
    path = profile(*[(name, 1, {"cgroup": cgroup}) for name, cgroup in
                     [("own", "/a"), ("below", "/a/b"), ("namesake", "/ab")]])
    for spelling in ("/a", "a/", "0::/a", "/sys/fs/cgroup/a", "/sys/fs/cgroup/unified/a"):
        assert set(shares(path, "--cgroup", spelling)) == {"own", "below"}
    for root in ("/", "0::/", "/sys/fs/cgroup", "/sys/fs/cgroup/unified"):
        assert len(shares(path, "--cgroup", root)) == 3


def test_containers_of_one_name_are_told_apart_by_their_pods(profile):
    path = profile(("a", 5, {"pod": "shop/cart", "container": "web"}),
                   ("b", 3, {"pod": "shop/cart", "container": "db"}),
                   ("c", 2, {"pod": "shop/till", "container": "web"}))
    assert shares(path, "-s", "pod") == {"shop/cart": (80, 80), "shop/till": (20, 20)}
    for name, kept in [("web", "ac"), ("shop/cart", "ab"), ("shop/cart/web", "a")]:
        assert set(shares(path, "--container", name)) == set(kept)


@pytest.mark.parametrize("command", ["report", "calls", "export"])
def test_nothing_to_show_gives_a_message(profile, mixed, command):
    assert "no samples" in stacktally(command, profile()).stderr
    assert "no sample matches" in stacktally(command, mixed, "--focus", "zzz").stderr
    assert "no 'pid' labels" in stacktally(command, mixed, "--pid", "1").stderr


def test_an_exported_profile_holds_nothing_that_was_filtered_out(profile, tmp_path):
    path = profile(("m;a", [2, 50], {"comm": "x"}), ("m;secret", [1, 9], {"comm": "hidden"}),
                   types=("samples/count", "cpu/nanoseconds"))
    stacktally("export", path, "--comms", "x", "-o", tmp_path / "out.pb.gz")
    written = Profile(tmp_path / "out.pb.gz")
    assert [(sample.names, sample.values) for sample in written.samples] == [(["m", "a"], [2, 50])]
    assert not {"secret", "hidden"} & set(written.strings)


def test_export_chooses_its_format_by_f_or_by_the_ending(mixed, tmp_path):
    stacktally("export", mixed, "-o", tmp_path / "a.FOLDED")
    stacktally("export", mixed, "-f", "pprof", "-o", tmp_path / "b.folded")
    assert "m;c 2\n" in (tmp_path / "a.FOLDED").read_text()
    assert Profile(tmp_path / "b.folded").count() == 10
    assert "-f" in stacktally("export", mixed, "-o", tmp_path / "c.png", status=2).stderr
    assert not (tmp_path / "c.png").exists()
