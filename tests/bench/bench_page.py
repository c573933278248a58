"""The HTML page of a large profile: its size, and how long a person waits for it."""

import random
import time

from bench.bench_report import write_profile
from bench.measure import run
from support.page import Page
from support.page_charts import Charts
from support.timed_builder import TimedBuilder
from support.tool import BINARY, stacktally
from support.web_browser import start_chromium

STACKS = 100_000
# From each click or key, as the browser stamped it, to the end of the frame that follows.
TIME_INPUT = """
window.waits = [];
for (const type of ['click', 'keydown']) {
  addEventListener(type, event => waits.push(new Promise(done => requestAnimationFrame(
    () => setTimeout(() => done(performance.now() - event.timeStamp))))), true);
}"""
SLOWEST = "return Promise.all(waits.splice(0)).then(times => Math.max(...times) / 1000)"


def use_page(browser, url):
    start = time.perf_counter()
    page = Page(browser, url)
    browser.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
    figures = {"drawn": time.perf_counter() - start}
    browser.execute_script(TIME_INPUT)

    def slowest(*actions):
        return max(action() or browser.execute_script(SLOWEST) for action in actions)

    figures["zoom"] = slowest(*(lambda row=row: page.zoom(row, 0.05) for row in (1, 3, 5, 6)))
    assert "zoom=" in browser.current_url
    slowest(lambda: page.click("Reset zoom"), lambda: page.press("/"))
    figures["search"] = slowest(*(lambda key=key: page.press(key) for key in "n_12.*4$"))
    assert page.names()
    figures["invert"] = slowest(lambda: page.click("Inverted"))
    slowest(page.find("#hide").click)
    figures["hide"] = slowest(*(lambda key=key: page.press(key) for key in "n_1"))
    return {f"{name}, ms": 1000 * seconds for name, seconds in figures.items()}


def bench_page(bench):
    profile = write_profile(bench.scratch / "page.pb.gz", STACKS)
    page = bench.scratch / "page.html"
    bench.compare(f"export of {STACKS:,} distinct stacks", {
        ending: lambda ending=ending: run(
            [BINARY, "export", profile, "-o", page.with_suffix(f".{ending}")])
        for ending in ("html", "svg", "dot")}, runs=3, show=["cpu", "rss"])
    bench.figure("the page's size", page.stat().st_size, metric="rss")
    bench.figure("over the profile's", page.stat().st_size / profile.stat().st_size, at_most=3)
    with start_chromium(bench.scratch / "chromium") as browser:
        bench.compare("the page in Chromium, the slowest of several zooms and typed letters",
                      {"stacktally": lambda: use_page(browser, page.as_uri())},
                      at_most={"drawn, ms": 2000, "zoom, ms": 100, "search, ms": 100})


def write_million_samples(path, stacks):
    """100 threads for 10 s, in which each stack comes up again and again."""
    chance, builder = random.Random(1), TimedBuilder((0, 10_000))
    walks = [line.rsplit(" ", 1)[0] for line in stacktally("export", stacks).stdout.splitlines()]
    for thread in range(100):
        own = walks[thread::100]
        for tick in range(10_000):
            builder.run(chance.choice(own), tick, tick + 1, pid=1, tid=thread + 1)
    return builder.write(path)


def drag_in_page(browser, url):
    page = Page(browser, url)
    charts = Charts(page, seconds=10)
    browser.execute_script(TIME_INPUT.replace("'click', 'keydown'", "'pointerup'"))

    def slowest(place, ranges):
        return 1000 * max(charts.drag(place(start), place(end)) or browser.execute_script(SLOWEST)
                          for start, end in ranges)

    figures = {"200 ms of the heat map, ms": slowest(charts.cell, [(4.01, 4.19), (7.51, 7.69)]),
               "seconds of a track, ms": slowest(lambda time: charts.track(1, time),
                                                 [(1, 3), (2, 7), (0.5, 9.5)])}
    assert "time=" in browser.current_url and page.names()
    return figures


def bench_drag(bench):
    stacks = write_profile(bench.scratch / "stacks.pb.gz", STACKS)
    profile = write_million_samples(bench.scratch / "million.pb", stacks)
    page = bench.scratch / "million.html"
    bench.compare("export of a million samples with times", {
        ending: lambda ending=ending: run(
            [BINARY, "export", profile, "-o", page.with_suffix(f".{ending}")])
        for ending in ("html", "json")}, runs=1, show=["cpu", "rss"])
    with start_chromium(bench.scratch / "chromium") as browser:
        bench.compare(f"a drag over a million samples of {STACKS:,} stacks, until it is redrawn",
                      {"stacktally": lambda: drag_in_page(browser, page.as_uri())}, runs=3,
                      at_most={"200 ms of the heat map, ms": 100, "seconds of a track, ms": 100})
