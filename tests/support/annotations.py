"""Reads what `annotate` prints."""

import re
from collections import namedtuple

from support.tool import stacktally

Line = namedtuple("Line", "children self text")


def annotate(*arguments):
    """The lines below the headings. A blank figure is 0."""
    def figure(text):
        return float(text.strip(" %") or 0)

    return [Line(figure(line[:10]), figure(line[10:20]), re.sub(" +", " ", line[20:].strip()))
            for line in stacktally("annotate", *arguments).stdout.splitlines() if line[0] != "#"]


def line_with(lines, text):
    (line,) = [line for line in lines if text in line.text]
    return line
