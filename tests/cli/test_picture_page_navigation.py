"""Finding one's way in the HTML page: zooms, Back, long lists and small windows."""

import pytest
from selenium.webdriver import ActionChains, Keys

from support.page import CHROMIUM, FIREFOX, browser, export, in_browsers, show
from support.reports import write_profile
from support.tool import stacktally

__all__ = ["browser", "export", "show"]
pytestmark = in_browsers(CHROMIUM, FIREFOX)
TWO_BRANCHES = [("main;parse;copy", [50]), ("main;draw;copy", [20]), ("main;draw;fill;write", [10]),
                ("main", [20])]
TWO_COMMANDS = [("cc;lex;copy", [30], {"comm": "cc"}), ("ld;lex;copy", [30], {"comm": "ld"}),
                ("ld;link;copy", [15], {"comm": "ld"}), ("ld", [25], {"comm": "ld"})]
LIBRARIES = [("main;deflate@/lib/libz.so.1", [60]), ("main;__libc_init", [5]),
             ("main;deflate@/lib/libz.so.1;memcpy@/lib/libc.so.6", [25]),
             ("main;sha@/lib/libcrypto.so.3", [10])]
CHOSEN = "#functions [aria-current]"


def test_it_opens_with_the_summary_whose_places_lead_to_functions(export, tmp_path):
    page = export(LIBRARIES[:1] + TWO_BRANCHES)
    printed = stacktally("summary", tmp_path / "p.pb").stdout.split("\n\nNext\n")[0]
    assert page.text("#summary").split() == printed.split()
    place = page.find("#summary [role=link]")
    assert page.is_in_view("#summary [role=link]") and "main" in place.text
    place.click()
    assert page.text("#chosen-name") == "main" and page.text("#summary") == ""
    page.click("Summary")
    assert place.is_displayed()


def test_namesakes_stay_apart_and_match_their_bare_name(export):
    page = export([("run@[python]#/app/billing.py:3;f", [50]), ("init@/lib/liba.so;f", [15]),
                   ("run@[python]#/app/search.py:7;f", [30]), ("init@/lib/libb.so;f", [5])])
    assert page.row(1, (0.1, 0.6)) == ["run (billing.py)", "run (search.py)"]
    page.click("f")
    assert page.browser.execute_script(
        "return [...document.querySelectorAll('#callers td button')]"
        ".map(each => getComputedStyle(each, '::after').content != 'none' && each.dataset.library)"
    ) == [False, False, "liba.so", "libb.so"]
    page.press("/", "^run$")
    assert page.names() == ["run (billing.py)", "run (search.py)"]


def test_back_undoes_a_search_or_a_theme_and_leaves_the_zoom(export):
    page = export(TWO_BRANCHES)
    page.zoom(2, 0.6)
    page.press("t", "/", "copy")
    assert page.names() == ["copy"]
    for is_dark in True, False:
        page.browser.back()
        assert page.find("#search").get_property("value") == "" and len(page.names()) == 6
        assert bool(page.find("html").get_attribute("class")) == is_dark
        assert page.row(2) == ["draw"] * 3


def test_what_a_filter_keeps_is_a_share_of_everything(export):
    page = export(TWO_COMMANDS)
    page.choose("comm", "cc")
    page.find("#relative").click()
    assert page.table("functions")[0][0] == "100.00%"
    assert page.text("#notes") == "The filter keeps 30.00% (30)"


@pytest.mark.parametrize("command", ["export", "diff"])
def test_names_can_be_read_in_a_narrow_window(show, tmp_path, command):
    path = write_profile(tmp_path / "p.pb", [
        ("main;storage::engine::compact_all_levels@/lib/libstorage_engine.so.12", [123456789])])
    page = show(command, *[path] * (1 + (command == "diff")), size=(400, 800))
    page.click("storage::engine::compact_all_levels")
    assert page.is_in_view(f"{CHOSEN} bdi") and page.find(f"{CHOSEN} .name").rect["width"] > 180
    assert page.browser.execute_script(
        "return [...document.querySelectorAll('html, section, .text')]"
        ".every(each => each.scrollWidth <= each.clientWidth + 1)")


def test_the_callers_in_all_commands_are_one_graph(export):
    page = export(TWO_COMMANDS)
    page.click("copy")
    page.click("Graph its callers")
    assert page.row(1) == ["copy"] * 3
    assert page.hover(2, 0.1)[:2] == ["lex", "60.00% (60), 80.00% of its parent"]
    page.click("Callers first")
    page.click("Reset zoom")
    assert page.row(1) == ["ld", "ld", "cc"]


def test_inverting_keeps_to_the_zoomed_part(export):
    page = export(TWO_BRANCHES)
    page.zoom(2, 0.6)
    page.click("Inverted")
    assert page.hover(0, 0.5) == ["zoom: draw", "30.00% (30)"]
    assert page.hover(1, 0.1)[:2] == ["copy", "20.00% (20), 66.67% of its parent"]
    assert page.row(2) == ["draw", "draw", "fill"]
    page.click("Callers first")
    assert page.row(3) == ["copy", "copy", "fill"]
    page.click("Inverted")
    page.zoom(1, 0.9)
    page.click("Callers first")
    assert page.row(3) == ["fill"] * 3
    page.click("Reset zoom")
    assert page.row(2) == ["parse", "draw", ""]


def test_a_double_click_is_one_step(export):
    page = export([("a;b;c;d;e;f;g;h;i;j", [1]), ("a;b;c;d;other", [1])])
    page.move(5, 0.1, clicks=2)
    assert page.text("#chosen-name") == "e"
    ActionChains(page.browser, duration=0).double_click(page.find("#callers tbody tr")).perform()
    assert page.text("#chosen-name") == "d"


def test_search_finds_a_library(export):
    page = export(LIBRARIES)
    for query, names, share in [("libz", ["deflate"], "85.00%"), ("libcry", ["sha"], "10.00%"),
                                ("libc", ["memcpy", "__libc_init"], "30.00%"),
                                ("a", ["deflate", "sha", "main"], "100.00%")]:
        page.press("/", query)
        assert page.names() == names and f", in {share}" in page.text("#notes")
        page.press(Keys.ESCAPE)


def test_a_library_groups_the_samples_that_end_in_it(export):
    page = export(LIBRARIES)
    page.choose("group", "Group by library")
    assert [page.hover(1, place)[:2] for place in (0.1, 0.7)] == [
        ["libz.so.1", "60.00% (60), 60.00% of its parent"],
        ["libc.so.6", "25.00% (25), 25.00% of its parent"]]


def test_the_table_keeps_the_chosen_row_in_view(export):
    page = export([(f"main;f{number}", [number]) for number in range(1, 81)])
    page.zoom(1, 0.5)
    for _ in "last", "first":
        assert page.text(f"{CHOSEN} .name") == "main" and page.is_in_view(CHOSEN, "section")
        page.click("Self")
    page.click("Show more (31 left)")
    assert page.names() == [*(f"f{number}" for number in range(80, 0, -1)), "main"]


def test_a_long_tooltip_stays_in_the_window(export):
    name = "long_" * 110
    page = export([([name] * 12, [1])], size=(400, 500))
    for row, place in (1, 0.02), (9, 0.98):
        assert page.hover(row, place)[0] == name and page.is_in_view("#tooltip")


def test_matches_outside_the_zoom_are_pointed_out(export):
    page = export(TWO_BRANCHES)
    page.zoom(2, 0.6)
    page.press("/", "write")
    assert "Outside" not in page.text("#notes")
    page.press(Keys.ESCAPE, "/", "copy")
    assert "Outside the zoom: 50.00% (50)" in page.text("#notes")
    page.click("Zoom out")
    assert page.row(2) == ["parse", "draw", ""] and "Outside" not in page.text("#notes")


def test_all_callers_and_callees_can_be_reached(export):
    page = export([(f"f{number};hub;g{number}", [number]) for number in range(1, 61)])
    page.click("Total")
    page.click("hub")
    for side, letter in ("callers", "f"), ("callees", "g"):
        page.find(f"#more-{side}").click()
        assert [row[2] for row in page.table(side)] == [f"{letter}{n}" for n in range(60, 0, -1)]
    page.click("g1", within="#callees")
    assert page.text("#chosen-name") == "g1"
