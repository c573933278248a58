"""The page's heat map and tracks, by where a person would point. Times are seconds on the axis."""

from selenium.webdriver.common.actions.action_builder import ActionBuilder

AXIS_HEIGHT = TRACK_HEIGHT = 16
HEAT_MARGIN = 46
LABEL_WIDTH = 230
PIXEL = """const [id, x, y] = arguments, canvas = document.getElementById(id);
const { left, top } = canvas.getBoundingClientRect();
return [...canvas.getContext('2d').getImageData(x - left, y - top, 1, 1).data]"""
COLOUR = "return getComputedStyle(document.body).getPropertyValue('--' + arguments[0]).trim()"


class Charts:
    def __init__(self, page, seconds):
        self.page, self.seconds = page, seconds
        self.heat_map, self.tracks = page.find("#heat").rect, page.find("#tracks").rect

    def cell(self, time):
        """Where a column is a second."""
        area = self.heat_map
        column = (int(time) + 0.5) / self.seconds
        return (area["x"] + HEAT_MARGIN + column * (area["width"] - HEAT_MARGIN),
                area["y"] + AXIS_HEIGHT + time % 1 * (area["height"] - AXIS_HEIGHT))

    def label(self, row):
        return self.tracks["x"] + 50, self.tracks["y"] + AXIS_HEIGHT + (row + 0.5) * TRACK_HEIGHT

    def track(self, row, time):
        area = self.tracks
        return (area["x"] + LABEL_WIDTH + time / self.seconds * (area["width"] - LABEL_WIDTH),
                self.label(row)[1])

    def colour(self, name):
        return [*bytes.fromhex(self.page.browser.execute_script(COLOUR, name)[1:]), 255]

    def heat(self, time):
        """How much less green it is than an empty cell."""
        pixel = self.page.browser.execute_script(PIXEL, "heat", *self.cell(time))
        return abs(self.colour("panel")[1] - pixel[1])

    def state(self, row, time):
        pixel = self.page.browser.execute_script(PIXEL, "tracks", *self.track(row, time))
        names = "running", "runnable", "disk", "sleeping", "alive"
        return next((name for name in names if self.colour(name) == pixel), None)

    def point(self, point, then=lambda pointer: None):
        actions = ActionBuilder(self.page.browser, duration=0)
        then(actions.pointer_action.move_to_location(*map(round, point)))
        actions.perform()

    def hover(self, point):
        self.point(point, lambda pointer: pointer.move_by(1, 0))
        return self.page.tooltip()

    def click(self, point):
        self.point(point, lambda pointer: pointer.click())

    def drag(self, start, end):
        self.point(start, lambda pointer: pointer.pointer_down()
                   .move_to_location(*map(round, end)).pointer_up())
