"""The HTML page as a person uses it: by pointer and keyboard, reading what is shown."""

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select

from support.reports import write_profile
from support.tool import stacktally
from support.web_browser import open_page, start_chromium, start_firefox

ROW_HEIGHT = 18
CHROMIUM = pytest.param(start_chromium, id="chromium", marks=pytest.mark.xdist_group("chromium"))
FIREFOX = pytest.param(start_firefox, id="firefox", marks=pytest.mark.xdist_group("firefox"))
FIREFOX_IF_FULL = pytest.param(start_firefox, id="firefox",
                               marks=[*FIREFOX.marks, pytest.mark.full])


class Page:
    """A place in the flame graph is a row in sight, from the top, and a fraction of the width."""

    def __init__(self, browser, url):
        self.browser = browser
        open_page(browser, url)
        browser.execute_script(
            "window.errors = []; addEventListener('error', event => errors.push(event.message))")

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return self.find(selector).text

    def click(self, label, within="body"):
        self.find(within).find_element(By.XPATH, f".//button[.='{label}']").click()

    def choose(self, key, name):
        Select(self.find(f"#{key}")).select_by_visible_text(name)

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def table(self, name):
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map("
            "row => [...row.cells].map(cell => cell.textContent))", f"#{name} tbody tr")

    def names(self):
        return [row[4] for row in self.table("functions")]

    def move(self, row, fraction, clicks=0):
        area = self.find("#flame").rect
        actions = ActionBuilder(self.browser, duration=0)
        x, y = area["x"] + fraction * area["width"], area["y"] + (row + 0.5) * ROW_HEIGHT
        # Firefox skips a move to where the last one ended, even after a click elsewhere.
        actions.pointer_action.move_to_location(x, y + 1).move_to_location(x, y)
        for _ in range(clicks):
            actions.pointer_action.click()
        actions.perform()

    def zoom(self, row, fraction):
        self.move(row, fraction, clicks=1)

    def tooltip(self):
        return self.text("#tooltip").split("\n")

    def hover(self, row, fraction):
        self.move(row, fraction)
        return self.tooltip()

    def row(self, row, fractions=(0.1, 0.6, 0.9)):
        return [self.hover(row, fraction)[0] for fraction in fractions]

    def is_in_view(self, selector, within="html"):
        """Whether all of it is inside the part of `within` that is not scrolled away."""
        return self.browser.execute_script(
            "const [inner, outer] = [...arguments].map(each => document.querySelector(each));"
            "const box = inner.getBoundingClientRect();"
            "const { x, y } = outer.parentElement ? outer.getBoundingClientRect() : { x: 0, y: 0 };"
            "return box.width > 0 && box.left > x - 1 && box.right < x + outer.clientWidth + 2"
            "  && box.top > y - 1 && box.bottom < y + outer.clientHeight + 2", selector, within)

    def pixel(self, row, fraction):
        """Red, green, blue and opacity, above the label."""
        return self.browser.execute_script(
            "const flame = document.getElementById('flame');"
            "return [...flame.getContext('2d').getImageData("
            "flame.width * arguments[0], arguments[1], 1, 1).data]", fraction, row * ROW_HEIGHT + 2)


@pytest.fixture(scope="module")
def browser(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("browser")) as driver:
        yield driver


def in_browsers(*browsers):
    return pytest.mark.parametrize("browser", browsers, indirect=True, scope="module")


@pytest.fixture
def show(browser, tmp_path):
    """show(COMMAND...) opens the page that it writes. Nothing may reach the browser's console."""
    def write_and_open(*arguments, fragment="", size=None):
        path = tmp_path / "page.html"
        stacktally(*arguments, "-o", path)
        if size:
            # Neither browser makes a window as narrow as a phone.
            path = tmp_path / "frame.html"
            path.write_text(f'<body style="margin: 0"><iframe src="page.html{fragment}" '
                            f'width={size[0]} height={size[1]} style="border: 0"></iframe>')
        return Page(browser, path.as_uri() + fragment)

    yield write_and_open
    assert not browser.execute_script("return window.errors")
    # Firefox's driver gives no access to the console.
    assert browser.name == "firefox" or [line["message"] for line in browser.get_log("browser")
                                         if "willReadFrequently" not in line["message"]] == []


@pytest.fixture
def export(show, tmp_path):
    return lambda samples, *arguments, fragment="", size=None, **options: show(
        "export", write_profile(tmp_path / "p.pb", samples, **options), *arguments,
        fragment=fragment, size=size)
