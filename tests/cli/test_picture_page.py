"""The HTML page in headless Chromium and Firefox, with real clicks and keys."""

import json

import pytest
from selenium.webdriver import Keys

from support.page import CHROMIUM, FIREFOX_IF_FULL, Page, browser, export, in_browsers, show
from support.pictures import (HOSTILE, HOSTILE_SAMPLES, HOSTILE_SHOWN, KERNEL, MILLISECOND, TIME,
                              percent, random_profile, shown_name)
from support.reports import write_profile, write_thinned
from support.tool import stacktally
from support.web_browser import start_firefox

__all__ = ["browser", "export", "show"]
pytestmark = in_browsers(CHROMIUM, FIREFOX_IF_FULL)
SMALL = [("main;parse;copy", [50]), ("main;draw;copy", [20]), (f"main;draw;write{KERNEL}", [10]),
         ("main", [20])]


def read_json(*arguments):
    return json.loads(stacktally(*arguments, "--json").stdout)


def assert_table_equals_report(page, path, *options):
    report = read_json("report", path, "-s", "sym", "-g", "none", *options)
    total = report["profile"]["total"]
    assert report["rows"]
    assert sorted((row[4], row[0], row[2]) for row in page.table("functions")) == sorted(
        (shown_name(row["keys"]["sym"]), percent(row["children"], total),
         percent(row["self"], total)) for row in report["rows"])


def test_a_click_zooms_and_back_undoes_it(export):
    page = export(SMALL)
    assert page.row(2) == ["parse", "draw", ""]
    assert page.hover(3, 0.75) == [
        "write", "10.00% (10), 33.33% of its parent", "[kernel.kallsyms]"]
    user, kernel, empty = page.pixel(3, 0.6), page.pixel(3, 0.75), page.pixel(3, 0.9)
    assert user[0] > user[2] and kernel[2] > kernel[0] and empty[3] == 0
    page.zoom(2, 0.6)
    assert page.row(3) == ["copy", "copy", "write"]
    assert page.text("#chosen-name") == "draw"
    page.browser.back()
    assert page.row(2) == ["parse", "draw", ""]
    page.zoom(2, 0.1)
    page.click("Reset zoom")
    assert page.row(2) == ["parse", "draw", ""]


def test_inverted_starts_from_the_sampled_functions(export):
    page = export(SMALL)
    page.click("Inverted")
    assert page.row(1, (0.6, 0.8, 0.95)) == ["copy", "main", "write"]
    assert page.row(2, (0.1, 0.6)) == ["parse", "draw"]
    page = export(SMALL, "--inverted")
    assert page.hover(1, 0.1)[0] == "copy"
    page.click("Callers first")
    assert Page(page.browser, page.browser.current_url).hover(1, 0.1)[0] == "main"


@pytest.mark.parametrize("query, names, share", [
    ("copy", ["copy"], "70.00%"), ("^(draw|copy)$", ["copy", "draw"], "80.00%"),
    ("operator()", ["operator()"], "10.00%"), ("[", [], "0.00%"), ("Copy", [], "0.00%")])
def test_search_marks_frames_and_counts_each_sample_once(export, query, names, share):
    page = export([*SMALL[:3], ("main;operator()", [10]), ("main;operator+", [10])])
    plain = page.pixel(3, 0.1)
    page.press("/", query)
    assert page.names() == names
    assert f", in {share}" in page.text("#notes")
    assert (page.pixel(3, 0.1) != plain) == ("copy" in names)


def test_search_brings_a_deep_match_into_sight(export):
    page = export([([*["down"] * 3000, "needle"], [1])])
    page.press("/", "needle", Keys.ENTER)
    assert page.tooltip()[0] == "needle"
    page.press(Keys.ENTER)
    assert page.text("#chosen-name") == "needle"


def test_the_table_sorts_both_ways_and_grows(export):
    page = export(SMALL)
    assert page.names() == ["copy", "main", "write", "parse", "draw"]
    page.click("Total")
    assert page.names() == ["main", "copy", "parse", "draw", "write"]
    page.click("Function")
    page.click("Function")
    assert page.names() == ["write", "parse", "main", "draw", "copy"]
    page = export([(f"f{number}", [number]) for number in range(1, 81)])
    page.click("Show more (30 left)")
    assert page.names() == [f"f{number}" for number in range(80, 0, -1)]


def test_figures_equal_the_reports_under_each_filter(show, tmp_path):
    path = random_profile(tmp_path / "p.pb", seed=3)
    page = show("export", path)
    assert_table_equals_report(page, path)
    for key, title, name, *options in [
        ("comm", "command", "worker4", "--comms", "worker4"),
        ("pid", "process", "worker3 (10)", "--pid", "10"),
        ("tid", "thread", "worker4 (13)", "--tid", "13"),
        ("container", "container", "db", "--container", "db"),
        ("state", "state", "sleeping", "--state", "sleeping"),
    ]:
        page.choose(key, name)
        assert_table_equals_report(page, path, *options)
        page.choose(key, f"Any {title}")
    page.choose("state", "running")
    page.choose("container", "web")
    page.find("#relative").click()
    assert_table_equals_report(page, path, "--state", "running", "--container", "web",
                               "--percentage", "relative")


@pytest.mark.parametrize("fields", [
    {"hide": "^f[0-5]$|libother"}, {"show": "f1|kallsyms", "hide": "f10"}, {"scripts": None}])
def test_removing_frames_equals_the_reports_options(show, tmp_path, fields):
    path = random_profile(tmp_path / "p.pb", seed=9)
    page = show("export", path)
    for field, pattern in fields.items():
        page.find(f"#{field}").send_keys(pattern or " ")
    options = [f"--{field}={pattern}" if pattern else "--script-frames"
               for field, pattern in fields.items()]
    assert_table_equals_report(page, path, *options)
    assert ("The filter keeps" in page.text("#notes")) == (list(fields) != ["hide"])


def test_a_zoom_outlasts_hiding_its_callers_and_a_bad_pattern_is_named(export):
    page = export(SMALL)
    page.zoom(2, 0.6)
    page.find("#hide").send_keys("(main")
    assert page.text("#notes") == "'(main' is not a regular expression"
    assert page.row(2) == ["draw"] * 3
    page.press(")")
    assert page.row(1) == ["draw"] * 3


@pytest.mark.parametrize("options", [["--focus", "f2", "--no-inline"], ["-S", "f1,read"],
                                     ["--from", "f4", "--percent-limit", "2"]])
def test_the_command_lines_filters_apply(show, tmp_path, options):
    path = random_profile(tmp_path / "p.pb", seed=4)
    assert_table_equals_report(show("export", path, *options), path, *options)


def test_callers_and_callees_equal_those_of_calls(show, tmp_path):
    path = random_profile(tmp_path / "p.pb", seed=5)
    calls = read_json("calls", path)
    page = show("export", path)
    for function in [each for each in calls["functions"] if each["name"] != "f1"][:4]:
        page.click(shown_name(function), within="#functions")
        for side in "callers", "callees":
            assert sorted((row[2], row[0]) for row in page.table(side)) == sorted(
                (shown_name(edge), percent(edge, calls["profile"]["total"]))
                for edge in function[side])


def test_a_functions_callers_and_callees_can_be_followed_and_graphed(export):
    page = export(SMALL)
    page.click("copy")
    page.click("Graph its callers")
    assert page.hover(1, 0.9)[:2] == ["copy", "70.00% (70), 100.00% of its parent"]
    assert page.row(2) == ["parse", "parse", "draw"]
    page.click("draw", within="#callers")
    page.click("Graph its callees")
    assert page.row(2) == ["copy", "copy", "write"]


def test_groups_split_the_graph(export):
    page = export([("main;f", [3], {"comm": "cc", "state": "running"}),
                   ("main;g", [1], {"comm": "ld", "state": "disk"})])
    assert page.row(1) == ["cc", "cc", "ld"]
    page.choose("group", "Group by state")
    assert page.row(1) == ["running", "running", "disk"]
    page.choose("group", "No groups")
    assert page.row(1) == ["main"] * 3


def test_what_is_too_narrow_does_not_pass_for_self(export):
    page = export([("main;big", [4000]), *((f"main;f{number}", [1]) for number in range(1000))])
    assert page.hover(2, 0.9) == ["1000 frames too narrow to draw",
                                  "20.00% (1000), 20.00% of its parent"]


def test_the_address_brings_the_view_back(show, tmp_path):
    def view(page):
        return (page.row(3), page.table("functions"), page.table("callers"), page.text("#notes"),
                page.find("body").value_of_css_property("background-color"))

    page = show("export", random_profile(tmp_path / "p.pb", seed=6))
    first = view(page)
    page.click("Inverted")
    page.choose("container", "web")
    page.zoom(2, 0.02)
    page.click("Total")
    page.press("t", "/", "f1|&=")
    changed = view(page)
    assert all(now != earlier for now, earlier in zip(changed, first))
    assert view(Page(page.browser, page.browser.current_url)) == changed


def test_a_mangled_address_still_draws(export):
    page = export(SMALL, fragment="#zoom=99.x&function=length&from=-7&sort=?&group=__proto__&%")
    assert page.row(2) == ["parse", "draw", ""]


def test_the_keyboard_is_enough(export):
    page = export(SMALL)
    page.press("g", Keys.DOWN, Keys.DOWN, Keys.RIGHT)
    assert page.tooltip()[0] == "draw"
    page.press(Keys.ENTER)
    assert page.row(2) == ["draw"] * 3
    page.press(Keys.BACKSPACE)
    assert page.row(2) == ["parse", "draw", ""]
    page.press("f", Keys.DOWN, Keys.DOWN, Keys.ENTER)
    assert page.text("#chosen-name") == "write"
    page.press("i", Keys.ESCAPE)
    assert page.hover(1, 0.1)[0] == "copy" and not page.find("#chosen").is_displayed()


def test_it_is_dark_where_the_system_is(export, browser, tmp_path):
    def brightness(page):
        return int(page.find("body").value_of_css_property("background-color").split(",")[1])

    page = export(SMALL)
    assert brightness(page) > 200
    if browser.name == "firefox":
        with start_firefox(tmp_path, **{"ui.systemUsesDarkTheme": 1}) as dark:
            assert brightness(Page(dark, browser.current_url)) < 50
        return
    for scheme in "dark", "light":
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        shown = brightness(export(SMALL))
        assert shown < 50 if scheme == "dark" else shown > 200


def test_it_states_the_program_the_units_and_the_losses(export):
    page = export([("main", [31, 1500 * MILLISECOND]), ("[truncated];f", [1, 1125])], types=TIME,
                  comments=["stacktally.program=server", "stacktally.count.lost.full=8",
                            "stacktally.count.truncated.deep=1"])
    assert page.browser.title == "server: cpu profile"
    assert "20.00% lost (8), 3.12% truncated (1)" in page.text("#caption")
    assert [row[3] for row in page.table("functions")] == ["1.500 s", "1.12 us", "0 ns"]


@pytest.mark.parametrize("options", [[], ["--absolute"]])
def test_a_comparison_equals_diffs(show, tmp_path, options):
    paths = [random_profile(tmp_path / f"{seed}.pb", seed) for seed in (7, 8)]
    page = show("diff", *paths, *options)
    for filters in [], ["--container", "db"]:
        page.choose("container", filters[1] if filters else "Any container")
        lines = stacktally("diff", *paths, "--percent-limit", "0", *options, *filters).stdout
        rows = [" ".join(line.replace("[.]", "").replace("[k]", "").split())
                for line in lines.split("# Call paths")[0].splitlines() if line[0] != "#"]
        shown = {" ".join(row[:5]) for row in page.table("functions")}
        assert {"~" in row for row in rows} == {True, False}
        assert set(rows) <= shown and len(shown) - len(rows) <= 1


@pytest.mark.parametrize("walks, change", [(566, "+6.60%~"), (568, "+6.80%")])
def test_a_comparisons_noise_goes_by_the_samples_that_were_walked(show, tmp_path, walks, change):
    """Of 1,000 walks a side at about half, three standard errors are 3 sqrt(0.25 / 500): 6.7%."""
    page = show("diff", write_thinned(tmp_path, 500), write_thinned(tmp_path, walks))
    assert {row[4]: row[2] for row in page.table("functions")}["a"] == change
    name, figures = page.hover(1, 0.1)[:2]
    assert name == "a" and figures.endswith(f"after: {change}")


def test_a_comparison_colours_what_grew_and_what_vanished(show, tmp_path):
    page = show("diff", write_profile(tmp_path / "a", [("main;gone", [600]), ("main;up", [400])]),
                write_profile(tmp_path / "b", [("main;up", [2000])]))
    same, grew, gone = page.pixel(1, 0.5), page.pixel(2, 0.5), page.pixel(2, 0.9)
    assert abs(same[0] - same[2]) < 10 and grew[0] > grew[2] + 50 and gone[2] > gone[0] + 50
    assert page.hover(2, 0.9)[:2] == ["gone", "60.00% (600) before, 0.00% (0) after: -60.00%"]


def test_names_stay_text(export):
    markup = next(iter(HOSTILE))
    page = export([*HOSTILE_SAMPLES, ("main@/lib/<img src=x>", [1], {"comm": markup})],
                  "--full-names", comments=[f"stacktally.program={markup}"])
    assert set(page.names()) == HOSTILE_SHOWN | {"main"}
    assert set(page.row(3, [(box + 0.5) / 9 for box in range(8)])) == HOSTILE_SHOWN
    assert markup in page.text("#summary")
    page.choose("comm", markup)
    page.zoom(2, 0.5)
    assert "<img src=x>" in page.text("#chosen-figures")
    assert page.browser.title == f"{markup}: samples profile"
    assert page.browser.execute_script(
        "return [document.scripts.length, document.images.length]") == [2, 0]


def test_nothing_to_draw_is_said(export):
    assert export([]).text("#message") == "No samples to draw"
    page = export([("f", [1], {"comm": "a", "tid": 1}), ("g", [1], {"comm": "b", "tid": 2})])
    assert page.text("#message") == ""
    page.choose("comm", "a")
    page.choose("tid", "b (2)")
    assert page.text("#message") == "No samples to draw"


def test_a_file_that_was_cut_short_says_so(export, tmp_path):
    page = export(SMALL)
    path = tmp_path / "page.html"
    path.write_text(path.read_text()[:-100])
    assert "damaged" in Page(page.browser, path.as_uri()).text("#message")


def test_bytes_are_written_as_sizes(export, tmp_path):
    page = export([("main;cache", [20 << 20]), ("main;name", [1536]), ("main", [512])],
                  types=["inuse_space/bytes"])
    assert {row[4]: row[3] for row in page.table("functions")} == {
        "cache": "20.00 MB", "name": "1.50 KB", "main": "512 B"}
    assert "(20.00 MB)" in page.hover(2, 0.5)[1]
    assert "cache\n99.99% (20.00 MB)" in stacktally("export", tmp_path / "p.pb", "-f", "svg").stdout
