"""Seeded random profiles, against invariants and a naive model of the rules."""

import json
import random
from collections import Counter

import pytest

from support.reports import write_profile
from support.tool import stacktally

pytestmark = pytest.mark.parametrize("seed", range(12))


def random_samples(seed):
    chance = random.Random(seed)
    names = "abcdefghijkl"[:chance.randint(2, 12)]
    return [(chance.choices(names, k=chance.randint(1, 9)), chance.randint(1, 50),
             {"comm": chance.choice("xyz"), "tid": chance.randint(1, 5)})
            for _ in range(chance.randint(1, 150))]


@pytest.fixture
def samples(seed):
    return random_samples(seed)


@pytest.fixture
def path(samples, tmp_path):
    return write_profile(tmp_path / "random.pb", samples)


def document(*arguments):
    return json.loads(stacktally(*arguments, "--json").stdout)


def names_of(terms):
    return tuple(term["name"] for term in terms)


def chain_for(stack, name, children, order):
    if not children:
        chain = stack if stack[-1] == name else []
    elif name not in stack:
        chain = []
    elif order == "caller":
        chain = stack[stack.index(name):]
    else:
        chain = stack[:len(stack) - stack[::-1].index(name)]
    return tuple(chain if order == "caller" else chain[::-1])


@pytest.mark.parametrize("order", ["caller", "callee"])
@pytest.mark.parametrize("children", [True, False])
def test_rows_and_chains_equal_the_model(samples, path, children, order):
    expected = {}
    for stack, weight, labels in samples:
        for name in set(stack):
            if chain := chain_for(stack, name, children, order):
                expected.setdefault((labels["comm"], name), Counter())[chain] += weight
    rows = document("report", path, "-s", "comm,sym", "-g", f"folded,0,{order}",
                    "--children" if children else "--no-children")["rows"]
    assert len(rows) == len(expected)
    for row in rows:
        chains = expected[names_of(row["keys"].values())]
        assert {names_of(chain["frames"]): chain["weight"] for chain in row["chains"]} == chains
        assert row["children" if children else "self"]["weight"] == chains.total()


def check_siblings(branches, weight):
    assert sum(branch["weight"] for branch in branches) == weight
    weights = [branch["weight"] for branch in branches if branch["name"] != "[...]"]
    assert weights == sorted(weights, reverse=True)
    for branch in branches:
        if branch.get("branches"):
            check_siblings(branch["branches"], branch["weight"])


@pytest.mark.parametrize("keys, fields", [
    ("sym", "fractal,10"), ("tid,dso", "graph,1,callee"), ("caller,sym", "fractal,0,2")])
def test_self_sums_to_the_total_and_siblings_to_their_parent(samples, path, keys, fields):
    total = sum(weight for _, weight, _ in samples)
    rows = document("report", path, "-s", keys, "-g", fields)["rows"]
    assert sum(row["self"]["weight"] for row in rows) == total
    for row in rows:
        assert row["self"]["weight"] <= row["children"]["weight"] <= total
        check_siblings(row["branches"], row["children"]["weight"])


def test_edges_agree_in_both_directions_and_with_the_model(samples, path):
    expected = Counter()
    for stack, weight, _ in samples:
        expected.update(dict.fromkeys(zip(stack, stack[1:]), weight))
    functions = document("calls", path)["functions"]
    assert expected == {(function["name"], edge["name"]): edge["weight"]
                        for function in functions for edge in function["callees"]}
    assert expected == {(edge["name"], function["name"]): edge["weight"]
                        for function in functions for edge in function["callers"]}
    assert {function["name"] for function in functions if function["recursive"]} == {
        name for stack, _, _ in samples for name in stack if stack.count(name) > 1}


def test_order_of_merging_and_a_trip_through_pprof_change_nothing(samples, path, tmp_path):
    parts = [write_profile(tmp_path / f"{part}.pb", samples[part::3][::-1]) for part in range(3)]
    stacktally("export", path, "-o", tmp_path / "copy.pb.gz")
    whole = stacktally("report", path, "-g", "0").stdout
    for files in (parts, parts[::-1], [tmp_path / "copy.pb.gz"]):
        assert stacktally("report", *files, "-g", "0").stdout == whole


def test_diff_paths_equal_the_model(seed, samples, path, tmp_path):
    later = samples[::2] + random_samples(seed + 100)
    expected = Counter()
    for side, sign in ((samples, -1), (later, 1)):
        for stack, weight, _ in side:
            expected[tuple(stack)] += sign * weight
    paths = document("diff", path, write_profile(tmp_path / "later.pb", later), "--absolute",
                     "--percent-limit", "0")["paths"]
    assert {names_of(each["frames"]): each["after"]["weight"] - each["before"]["weight"]
            for each in paths} == {stack: gain for stack, gain in expected.items() if gain}
