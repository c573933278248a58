"""The HTML page of a large profile: its size, and how long a person waits for it."""

import time

from bench.bench_report import write_profile
from bench.measure import run
from support.page import Page
from support.tool import BINARY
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
