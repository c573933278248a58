"""`report --json=compact`, and characters that are obeyed rather than drawn."""

import json
import subprocess
from collections import Counter
from xml.etree import ElementTree

import pytest

from support.reports import profile
from support.tool import stacktally

__all__ = ["profile"]

STACKS = {"m;a;b": 50, "m;a": 30, "m;b;a;b": 15, "other": 5}
UNPRINTABLE = ("\u061c\u200b\u200e\u200f\u2028\u2029\u202a\u202b\u202c\u202d\u202e\u2066\u2067"
               "\u2068\u2069\ufdd0\ufeff\ufff9\ufffe\uffff\U0001fffe\U000e0041\U0010ffff\x7f\x9b")


def report(path, *options):
    return json.loads(stacktally("report", path, *options).stdout)


def stacks_of(document):
    paths, weights = [], Counter()
    for node in document["nodes"]:
        above = paths[node["parent"]] if "parent" in node else []
        paths.append([*above, document["frames"][node["frame"]]["name"]])
        weights[";".join(paths[-1])] += node["self"]
    return +weights


def test_compact_has_the_same_rows_and_one_tree_of_all_stacks(profile):
    path = profile(*STACKS.items())
    compact, full = report(path, "--json=compact"), report(path, "--json", "-g", "none")
    assert {key: compact[key] for key in full} == full
    assert stacks_of(compact) == STACKS
    assert [node["weight"] for node in compact["nodes"] if "parent" not in node] == [95, 5]
    assert stacks_of(report(path, "--json=compact", "-g", "callee")) == {
        ";".join(stack.split(";")[::-1]): weight for stack, weight in STACKS.items()}
    assert stacks_of(report(path, "--json=compact", "--percent-limit=20")) == {
        "m;a;b": 50, "m;a": 30}
    assert "compact" in stacktally("report", path, "--json=tiny", status=2).stderr


def test_compact_grows_in_proportion_to_the_depth(profile):
    def size(depth):
        path = profile(([f"f{number}" for number in range(depth)], 1))
        return len(stacktally("report", path, "--json=compact").stdout)

    assert size(2000) < 2.1 * size(1000)


@pytest.mark.parametrize("command", [["report"], ["report", "-t,"], ["calls"], ["export"],
                                     ["export", "-f", "dot"], ["export", "-f", "svg"],
                                     ["report", "--json"], ["info"], ["info", "--json"],
                                     ["summary"], ["summary", "--json"]])
def test_no_view_passes_on_what_reorders_or_hides_text(profile, command):
    samples = [(f"m;a{mark}z@/lib/l{mark}.so", 1, {"comm": f"c{mark}"}) for mark in UNPRINTABLE]
    path = profile(*samples, comments=[f"stacktally.program={UNPRINTABLE}"])
    assert not set(stacktally(*command, path).stdout) & set(UNPRINTABLE)


def test_json_keeps_such_names_and_text_keeps_joiners(profile):
    assert report(profile((UNPRINTABLE, 1)), "--json")["rows"][0]["keys"]["sym"]["name"] == (
        UNPRINTABLE)
    assert "\u0645\u06cc\u200c\u0631" in stacktally(
        "report", profile(("\u0645\u06cc\u200c\u0631", 1))).stdout


def test_graphviz_makes_well_formed_svg_of_such_names(profile):
    dot = stacktally("export", "-f", "dot", profile((f"m;a{UNPRINTABLE}", 1))).stdout
    svg = subprocess.run(["dot", "-Tsvg"], input=dot.encode(), capture_output=True, check=True)
    assert "a\ufffd" in "".join(ElementTree.fromstring(svg.stdout).itertext())
