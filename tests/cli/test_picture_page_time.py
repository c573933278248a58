"""The page's heat map and tracks, and the range of time that they choose."""

import json
import random
import xml.etree.ElementTree as ElementTree
from urllib.parse import parse_qs, urlsplit

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import Select

from support.page import CHROMIUM, FIREFOX_IF_FULL, Page, browser, export, in_browsers, show
from support.page_charts import Charts
from support.pictures import HOSTILE, percent
from support.timed_builder import TimedBuilder, stalled_server
from support.tool import stacktally

__all__ = ["browser", "export", "show"]
pytestmark = in_browsers(CHROMIUM, FIREFOX_IF_FULL)


@pytest.fixture
def server(tmp_path):
    return stalled_server(tmp_path / "server.pb")


def setting(page, key):
    return parse_qs(urlsplit(page.browser.current_url).fragment).get(key, [None])[0]


def self_shares(page):
    return {row[4]: row[2] for row in page.table("functions") if row[2] != "0.00%"}


def assert_table_equals_report(page, *arguments):
    report = json.loads(
        stacktally("report", *arguments, "-s", "sym", "-g", "none", "--json").stdout)
    total = report["profile"]["total"]
    assert report["rows"]
    assert sorted((row[4], row[0], row[2]) for row in page.table("functions")) == sorted(
        (row["keys"]["sym"]["name"], percent(row["children"], total), percent(row["self"], total))
        for row in report["rows"])


def test_a_file_without_times_shows_nothing_of_them(export):
    page = export([("main;work", [1])], fragment="#time=1,2")
    assert not page.find("#timeline").is_displayed()
    assert not page.find("#show-timeline").is_displayed()
    assert "heat map" not in page.text("#keys") and not page.text("#notes")
    assert self_shares(page) == {"work": "100.00%"}


def test_a_drag_over_the_heat_map_selects_the_stall_and_the_url_keeps_it(show, server):
    page = show("export", server)
    charts = Charts(page, seconds=6)
    assert charts.heat(4.1) < 0.6 * charts.heat(3.1)
    charts.drag(charts.cell(4.01), charts.cell(4.19))
    assert setting(page, "time") == "4,4.2"
    assert self_shares(page) == dict.fromkeys(["rehash", "lock", "join"], "33.33%")
    assert sorted(page.row(3, (0.1, 0.5))) == ["lock", "rehash"]
    assert "3.00 ms without a time" in page.text("#notes")
    assert_table_equals_report(page, server, "--time", "4,4.2")
    url = page.browser.current_url
    page.browser.back()
    assert "parse" in self_shares(page)
    assert "parse" not in self_shares(Page(page.browser, url))


def test_a_drag_over_the_tracks_selects_too_and_a_click_clears(show, server):
    page = show("export", server)
    charts = Charts(page, seconds=6)
    charts.drag(charts.track(1, 4.5), charts.track(2, 3.5))
    assert [float(time) for time in setting(page, "time").split(",")] == pytest.approx(
        [3.5, 4.5], abs=0.02)
    assert_table_equals_report(page, server, "--time", setting(page, "time"))
    charts.click(charts.track(1, 1))
    assert setting(page, "time") is None


def test_the_keyboard_selects_on_both_and_zooms(show, server):
    page = show("export", server)

    def with_shift(*keys):
        actions = ActionChains(page.browser)
        actions.key_down(Keys.SHIFT).send_keys(*keys).key_up(Keys.SHIFT).perform()

    page.press("m", Keys.RIGHT * 4)
    with_shift(Keys.DOWN * 9)
    assert setting(page, "time") == "4,4.2" and "parse" not in self_shares(page)
    page.press("+")
    assert setting(page, "axis") == "4,4.2"
    page.press("---", Keys.ESCAPE)
    assert (setting(page, "axis"), setting(page, "time")) == (None, None)
    page.press("r", Keys.END)
    with_shift(Keys.LEFT * 3)
    assert setting(page, "time") == "5.8,6"
    page.find("#time").clear()
    page.find("#time").send_keys("soon", Keys.ENTER)
    assert page.text("#notes") == "'soon' is not START,STOP in seconds"


@pytest.mark.parametrize("options", [
    ["--tid", "3"], *(pytest.param(each, marks=pytest.mark.full) for each in (
        [], ["--tid", "3", "--percentage", "relative"], ["--sample-type", "samples"]))])
def test_any_range_has_the_figures_of_report(show, tmp_path, options):
    chance, builder = random.Random(1), TimedBuilder((0, 3000), sample_ms=3)
    for tid in range(1, 5):
        times = [0, *sorted(chance.sample(range(3, 3000, 3), 40)), 3000]
        for start, end in zip(times, times[1:]):
            stack = ";".join(["main", *chance.choices("abcde", k=2)])
            if chance.random() < 0.5:
                builder.run(stack, start, end, state="running", pid=1, tid=tid)
            else:
                builder.wait(stack, start, end, untimed_ns=12345, pid=1, tid=tid)
    path = builder.write(tmp_path / "p.pb")
    page = show("export", path, *options, fragment="#time=0.701,1.913")
    assert_table_equals_report(page, path, *options, "--time", "0.701,1.913")


@pytest.mark.full
def test_a_page_of_a_period_counts_from_the_recordings_start(show, server):
    page = show("export", server, "--time", "3,5", fragment="#time=3.9,4.1")
    assert_table_equals_report(page, server, "--time", "3.9,4.1")


def test_the_period_that_stands_out_is_offered(show, server):
    page = show("export", server)
    Select(page.find("#periods")).select_by_index(1)
    assert [float(time) for time in setting(page, "time").split(",")] == pytest.approx(
        [4, 4.2], abs=0.02)


def test_the_heat_map_shows_when_a_function_ran(show, server):
    page = show("export", server)
    charts = Charts(page, seconds=6)
    page.press("/", "rehash")
    assert charts.heat(4.1) > 0 == charts.heat(3.1)


def test_tracks_are_coloured_by_state_and_lead_to_the_waker(show, server):
    page = show("export", server)
    charts = Charts(page, seconds=6)
    assert [charts.state(2, time) for time in (3.9, 4.1, 4.3)] == ["running", "sleeping", "running"]
    assert charts.hover(charts.track(2, 4.1)) == [
        "server (12)", "thread of server (10) \u00b7 ran 5.800 s",
        "sleeping 4 s to 4.2 s (200 ms), on table_lock", "lock \u2190 serve \u2190 main",
        "woken by server (11): click or w goes there", "unlock \u2190 serve \u2190 main"]
    charts.click(charts.track(2, 4.1))
    title, _, moment, frames = page.tooltip()
    assert (title, moment, frames[:6]) == ("server (11)", "running at 4.199 s", "rehash")
    page.press(Keys.ENTER)
    assert setting(page, "tid") == "11" and set(self_shares(page)) == {"parse", "rehash"}


def test_a_wakers_stack_is_set_apart_and_counts_for_no_function(show, server):
    page = show("export", server, fragment="#time=4,4.2&tid=12")
    assert [page.hover(row, 0.5)[0] for row in range(1, 8)] == [
        "main", "serve", "lock", "[woken by]", "main", "serve", "unlock"]
    waiter, waker = page.pixel(1, 0.5), page.pixel(5, 0.5)
    assert waiter[0] > waiter[2] and waker[0] < waker[2]
    assert_table_equals_report(page, server, "--time", "4,4.2", "--tid", "12")
    page.click("Inverted")
    assert page.hover(1, 0.5)[0] == "lock"

    svg = ElementTree.fromstring(stacktally("export", server, "-f", "svg", "--tid", "12").stdout)
    boxes = [(title.text.split("\n")[0], rect.get("fill"))
             for title, rect, *_ in svg.iterfind("{*}g")]
    cold = [name for name, fill in boxes if name != "all" and fill[1:3] < fill[5:7]]
    assert cold == ["[woken by]", "main", "serve", "unlock"]


def test_a_waker_with_no_frame_to_show_keeps_its_root(show, server):
    page = show("export", server, fragment="#time=4,4.2&tid=12")
    page.find("#show").send_keys("^lock$")
    assert [page.hover(row, 0.5)[0] for row in range(1, 4)] == ["lock", "[woken by]", "main"]


def test_a_build_shows_its_tree_and_its_slow_step_among_thousands(show, tmp_path):
    builder, hostile = TimedBuilder((0, 10000), sample_ms=10), next(iter(HOSTILE))
    builder.process(1, 0, 0, 10000, f"make {hostile}")
    for job in range(1500):
        start, pid = 1 + 5 * job, 100 + 2 * (job % 1000)
        end = start + (2000 if job == 1200 else 10)
        builder.process(pid, 1, start, end, f"gcc -c f{job}.c")
        builder.process(pid + 1, pid, start, end, f"cc1 -O2 src/f{job}.c")
        builder.run("main;compile", start, end, comm="cc1", pid=pid + 1, tid=pid + 1)
    page = show("export", builder.write(tmp_path / "p.pb"))
    charts = Charts(page, seconds=10)
    assert [charts.hover(charts.label(row))[2] for row in range(4)] == [
        f"make {hostile}", "gcc -c f0.c", "cc1 -O2 src/f0.c", "gcc -c f1.c"]
    page.choose("tracks-order", "Busiest first")
    assert charts.hover(charts.label(0)) == [
        "cc1 (501)", "lived 6.001 s to 8.001 s (2 s) \u00b7 child of gcc (500) \u00b7 ran 2.000 s",
        "cc1 -O2 src/f1200.c"]
    page.find("#find").send_keys("/f200.c")
    assert charts.hover(charts.label(0))[1].endswith("ran 10.00 ms")


@pytest.mark.full
def test_a_day_with_a_gap_can_be_zoomed_to_a_stall(show, tmp_path):
    hour = 3_600_000
    builder = TimedBuilder((0, 6 * hour), (12 * hour, 24 * hour), sample_ms=10)
    builder.run("main;stall", 20 * hour, 20 * hour + 200, state="running", pid=1, tid=1)
    builder.wait("main;idle", 0, 6 * hour, pid=1, tid=1)
    page = show("export", builder.write(tmp_path / "p.pb"))
    charts = Charts(page, seconds=24 * 3600)
    assert [charts.state(0, hours * 3600) for hours in (3, 9, 15)] == ["sleeping", None, "alive"]
    page = Page(page.browser, f"{page.browser.current_url}#axis=71998,72004")
    charts = Charts(page, seconds=6)
    assert charts.hover(charts.cell(2.01))[:2] == [
        "20:00:00 to 20:00:00.02 (20 ms)", "Running: 20.00 ms"]


def test_names_have_most_of_the_table_at_1100_pixels(export):
    name = "render_template_with_context_and_escape_all_of_it"
    page = export([(f"main;{name}@/lib/libtemplate_engine.so", [1])], size=(1100, 800))
    assert page.browser.execute_script(
        "const text = document.querySelector('#functions .text');"
        "return [text.textContent, text.scrollWidth <= text.clientWidth]") == [name, True]
