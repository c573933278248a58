"""The SVG flame graph, read back as geometry."""

import json
import re
from collections import Counter, namedtuple
from xml.etree import ElementTree

import pytest

from support.pictures import (HOSTILE_SAMPLES, HOSTILE_SHOWN, KERNEL, MILLISECOND, TIME, percent,
                              random_profile, shown_name)
from support.reports import profile
from support.tool import stacktally

__all__ = ["profile"]
SVG = "{http://www.w3.org/2000/svg}"
GRAPH_WIDTH, ROW_HEIGHT, GAP = 1176, 17, 0.5
Box = namedtuple("Box", "name figures label x y width colour")


class Picture:
    def __init__(self, *arguments):
        self.root = ElementTree.fromstring(stacktally(*arguments, "-f", "svg").stdout)
        self.notes = [text.text for text in self.root.findall(f"{SVG}text")]
        self.boxes = []
        for group in self.root.iter(f"{SVG}g"):
            rect = group.find(f"{SVG}rect")
            self.boxes.append(Box(
                *group.findtext(f"{SVG}title").split("\n")[:2], group.findtext(f"{SVG}text"),
                *(float(rect.get(key)) for key in ("x", "y", "width")),
                tuple(bytes.fromhex(rect.get("fill")[1:]))))

    def path(self, box):
        """The names of the boxes that the eye finds between `all` and this one."""
        base, middle = self.boxes[0].y, box.x + box.width / 2
        column = [each for each in self.boxes if each.x <= middle <= each.x + each.width
                  and 0 < abs(each.y - base) <= abs(box.y - base)]
        return ";".join(each.name for each in sorted(column, key=lambda each: abs(each.y - base)))

    def by_path(self):
        return {self.path(box): box for box in self.boxes}

    def shares(self):
        return {path: round(100 * (box.width + GAP) / GRAPH_WIDTH, 1)
                for path, box in self.by_path().items()}


@pytest.fixture
def small(profile):
    return profile(("main;a;leaf", [50]), ("main;b;leaf", [20]), ("main;b", [10]), ("main", [20]))


def test_functions_stand_on_their_callers_as_wide_as_their_share(small):
    picture = Picture("export", small)
    assert picture.shares() == {"": 100, "main": 100, "main;a": 50, "main;a;leaf": 50,
                                "main;b": 30, "main;b;leaf": 20}
    boxes = picture.by_path()
    assert boxes["main;a"].y == boxes["main"].y - ROW_HEIGHT
    assert boxes["main;a"].x < boxes["main;b"].x


def test_inverted_hangs_callers_below_the_sampled_functions(small):
    picture = Picture("export", small, "--inverted")
    assert picture.shares() == {
        "": 100, "leaf": 70, "leaf;a": 50, "leaf;a;main": 50, "leaf;b": 20, "leaf;b;main": 20,
        "main": 20, "b": 10, "b;main": 10}
    assert picture.by_path()["leaf"].y == picture.boxes[0].y + ROW_HEIGHT


@pytest.mark.parametrize("options", [[], ["--tid", "10,15"], ["--no-inline", "--focus", "f3"],
                                     ["--container", "db", "--percentage", "relative"]])
def test_figures_equal_the_reports(tmp_path, options):
    path = random_profile(tmp_path / "p.pb", seed=1)
    report = json.loads(stacktally("report", path, "--json", "-s", "sym", "--no-children",
                                   "-g", "none", *options).stdout)
    picture = Picture("export", path, "--inverted", "--percent-limit", "0", *options)
    innermost = [box for box in picture.boxes if box.y == picture.boxes[0].y + ROW_HEIGHT]
    assert len(innermost) > 5
    assert Counter((box.name, box.figures.split()[0]) for box in innermost) == Counter(
        (shown_name(row["keys"]["sym"]), percent(row["self"], report["profile"]["total"]))
        for row in report["rows"])


def test_several_commands_each_have_a_box(profile):
    path = profile(("main;f", [1], {"comm": "ld"}), ("main;g", [3], {"comm": "cc"}))
    assert Picture("export", path).shares() == {
        "": 100, "cc": 75, "cc;main": 75, "cc;main;g": 75, "ld": 25, "ld;main": 25, "ld;main;f": 25}
    assert set(Picture("export", path, "--comms", "cc").shares()) == {"", "main", "main;g"}


def test_each_kind_of_code_has_a_colour_in_the_legend(profile):
    scripts = "f@[python];f@[java];f@[js];f@[php];f@[ruby]"
    picture = Picture("export", profile((f"f;~f;f@[jit];{scripts};f{KERNEL}", [1])))
    assert len({box.colour for box in picture.boxes}) == 10
    assert {"user", "inlined", "kernel", "JIT", "Python", "Java", "JavaScript", "PHP",
            "Ruby"} < set(picture.notes)
    assert "kernel" not in Picture("export", profile(("f", [1]))).notes


def test_time_has_units_and_losses_are_stated(profile):
    picture = Picture("export", profile(("main", [3, 3 * MILLISECOND]), types=TIME, comments=[
        "stacktally.program=server", "stacktally.count.lost.full=1"]))
    assert picture.by_path()["main"].figures == "100.00% (3.00 ms)"
    assert picture.notes[0] == "server: cpu profile"
    assert "Samples: 25.00% lost (1)" in picture.notes


def test_what_is_too_narrow_does_not_pass_for_self(profile):
    path = profile(("main;big", [9000]), *((f"main;f{number}", [1]) for number in range(1000)))
    assert Picture("export", path).shares() == {
        "": 100, "main": 100, "main;big": 90, "main;[...]": 10}
    assert len(Picture("export", path, "--percent-limit", "0.01").boxes) == 1003


def test_a_thin_tower_is_cut_and_a_wide_one_is_not(profile):
    path = profile((["wide"] * 100, [99]), (["thin"] * 5000, [1]))
    picture = Picture("export", path)
    heights = Counter(box.name for box in picture.boxes)
    assert heights["wide"] == 100 and heights["thin"] < 110
    assert any("are cut" in note for note in picture.notes)
    assert len(Picture("export", path, "--percent-limit", "0").boxes) == 5101


def test_labels_fit_and_keep_the_end_of_a_qualified_name(profile):
    name = "outer::middle::inner::Thing<std::pair<int, int>>::run"
    path = profile(([name], [8]), (["x" * 5000], [92]))
    long, qualified = Picture("export", path).boxes[1:]
    assert qualified.name == "outer::middle::inner::Thing<...>::run"
    assert qualified.label == "\u2026ng<...>::run"
    assert re.fullmatch("x{150,165}\u2026", long.label)
    assert Picture("export", path, "--full-names").boxes[2].name == name


def test_a_difference_shows_what_grew_shrank_vanished_and_is_noise(profile):
    before = profile(("main;up", [1000]), ("main;gone", [4000]), ("main;same", [5000]))
    after = profile(("main;up", [4000]), ("main;new", [990]), ("main;same", [5010]))
    picture = Picture("diff", before, after)
    assert picture.shares() == pytest.approx(
        {"": 100, "main": 100, "main;same": 50, "main;up": 25, "main;gone": 20, "main;new": 5},
        abs=0.11)
    boxes = picture.by_path()
    redness = {path: box.colour[0] - box.colour[2] for path, box in boxes.items()}
    assert redness["main;new"] > redness["main;up"] > 50 and redness["main;gone"] < -50
    assert boxes["main;same"].colour == boxes["main"].colour
    assert boxes["main;up"].figures == "10.00% (1000) before, 40.00% (4000) after: +30.00%"
    assert boxes["main;same"].figures.endswith("+0.10%, within noise")
    assert "gone;main" in Picture("diff", before, after, "--inverted").shares()


def test_names_stay_text(profile):
    path = profile(*HOSTILE_SAMPLES, (["main", "not\uffffxml@/lib/<b>&.so"], [1]),
                   comments=["stacktally.program=<script>&"])
    for picture in Picture("export", path, "--full-names"), Picture("diff", path, path,
                                                                    "--full-names"):
        assert {box.name for box in picture.boxes[2:]} == HOSTILE_SHOWN | {"not\ufffdxml"}
        assert {node.tag.removeprefix(SVG) for node in picture.root.iter()} == {
            "svg", "style", "rect", "text", "g", "title"}
        assert picture.notes[0].startswith("<script>&: ")


def test_nothing_to_draw_is_said(profile, small):
    for arguments in (["export", profile()], ["export", small, "--focus", "absent"],
                      ["diff", small, small, "--focus", "absent"]):
        picture = Picture(*arguments)
        assert not picture.boxes and "No samples to draw" in picture.notes


@pytest.mark.parametrize("name, start", [("x.svg", "<?xml"), ("x.HTML", "<!doctype html>"),
                                         ("x.dot", "digraph")])
def test_the_ending_chooses_the_picture(small, tmp_path, name, start):
    stacktally("export", small, "-o", tmp_path / name)
    assert (tmp_path / name).read_text().startswith(start)


def test_inverted_is_refused_where_it_would_do_nothing(small):
    for command in ["export", small], ["diff", small, small]:
        assert "--inverted is for pictures" in stacktally(*command, "--inverted", status=2).stderr
