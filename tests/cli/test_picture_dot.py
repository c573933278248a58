"""The call graph, as Graphviz reads it."""

import json
import subprocess
from collections import Counter

import pytest

from support.pictures import HOSTILE_SAMPLES, HOSTILE_SHOWN, percent, random_profile, shown_name
from support.reports import profile
from support.tool import stacktally

__all__ = ["profile"]


def drawn_lines(thing):
    return [step["text"].strip() for step in thing["_ldraw_"] if step["op"] == "T"]


class Graph:
    def __init__(self, path, *options):
        source = stacktally("export", path, "-f", "dot", *options).stdout
        # Any layout gives the same text, and this one is quick.
        result = subprocess.run(["dot", "-Kosage", "-Tjson"], input=source, capture_output=True,
                                text=True, check=True)
        assert not result.stderr
        graph = json.loads(result.stdout)
        self.caption = drawn_lines(graph)
        self.nodes = [drawn_lines(node) for node in graph["objects"]]
        self.names = [lines[0] for lines in self.nodes]
        self.edges = Counter(
            (self.names[edge["tail"]], self.names[edge["head"]], edge["label"].strip(),
             *edge.get("style", "").split()) for edge in graph.get("edges", []))


@pytest.mark.parametrize("options", [[], ["--state", "running"]])
def test_figures_equal_those_of_calls(tmp_path, options):
    path = random_profile(tmp_path / "p.pb", seed=2, stacks=40)
    calls = json.loads(stacktally("calls", path, "--json", *options).stdout)
    total = calls["profile"]["total"]
    graph = Graph(path, "--percent-limit", "0", *options)
    assert Counter((name, *(line.split()[1] for line in lines)) for name, _, *lines in graph.nodes
                   ) == Counter((shown_name(each), *(percent(each[part], total) for part in
                                                     ("total", "self") if each[part]["weight"]))
                                for each in calls["functions"])
    assert graph.edges == Counter((shown_name(each), shown_name(callee), percent(callee, total))
                                  for each in calls["functions"] for callee in each["callees"])


def test_a_dashed_edge_bridges_what_was_left_out(profile):
    graph = Graph(profile(("main;malloc", [700]),
                          *((f"main;f{number};malloc", [1]) for number in range(300))))
    assert set(graph.edges) == {("main", "malloc", "70.00%"),
                                ("main", "malloc", "30.00%", "dashed")}
    assert graph.caption[-1].startswith("Shown: 2 of 302 functions")


def test_long_chains_do_not_crowd_out_the_hot_functions(profile):
    chain = [f"wrapper{number}" for number in range(200)]
    graph = Graph(profile(*(([*chain, f"hot{number}"], [1]) for number in range(20))))
    assert len(graph.nodes) == 50
    assert {"wrapper0", "wrapper199", *(f"hot{number}" for number in range(20))} < set(graph.names)
    assert {callee for _, callee, *_ in graph.edges} == set(graph.names) - {"wrapper0"}


def test_names_stay_text(profile):
    path = profile(*HOSTILE_SAMPLES, (["main", "&" * 50000], [1]),
                   comments=['stacktally.program="\\G'])
    graph = Graph(path, "--full-names")
    assert set(graph.names) == HOSTILE_SHOWN | {"main", "&" * 999 + "\u2026"}
    assert graph.caption[0].endswith('of "\\G')


def test_nothing_to_draw_is_said(profile):
    assert Graph(profile()).names == ["No samples to draw"]
