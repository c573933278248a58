"""Prints the line tables of some large modules, and each instruction's line by co_lines()."""

import argparse
import asyncio.base_events
import typing

FAR_APART = "x = (f(" + "\n" * 5000 + "a),\n" + "b + " * 200 + "b)\nwith x:" + "\n" * 200 + " pass"


def show(code):
    lines = [line or 0 for start, end, line in code.co_lines() for _ in range(start, end, 2)]
    print(code.co_firstlineno, len(lines), code.co_linetable.hex() or "-", *lines)
    for constant in code.co_consts:
        if isinstance(constant, type(code)):
            show(constant)


show(compile(FAR_APART, "", "exec"))
for module in (argparse, asyncio.base_events, typing):
    with open(module.__file__, "rb") as source:
        show(compile(source.read(), "", "exec"))
