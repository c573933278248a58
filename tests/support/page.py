"""The HTML page as a person uses it: by pointer and keyboard, reading what is shown."""

from selenium.webdriver import ActionChains
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select

from support.web_browser import open_page

ROW_HEIGHT = 18


class Page:
    """A place in the flame graph is a row in sight, from the top, and a fraction of the width."""

    def __init__(self, browser, url):
        self.browser = browser
        open_page(browser, url)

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

    def move(self, row, fraction, click=False):
        area = self.find("#flame").rect
        actions = ActionBuilder(self.browser, duration=0)
        actions.pointer_action.move_to_location(
            area["x"] + fraction * area["width"], area["y"] + (row + 0.5) * ROW_HEIGHT)
        if click:
            actions.pointer_action.click()
        actions.perform()

    def zoom(self, row, fraction):
        self.move(row, fraction, click=True)

    def tooltip(self):
        return self.text("#tooltip").split("\n")

    def hover(self, row, fraction):
        self.move(row, fraction)
        return self.tooltip()

    def row(self, row, fractions=(0.1, 0.6, 0.9)):
        return [self.hover(row, fraction)[0] for fraction in fractions]

    def pixel(self, row, fraction):
        """Red, green, blue and opacity, above the label."""
        return self.browser.execute_script(
            "const flame = document.getElementById('flame');"
            "return [...flame.getContext('2d').getImageData("
            "flame.width * arguments[0], arguments[1], 1, 1).data]", fraction, row * ROW_HEIGHT + 2)
