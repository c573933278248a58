"""Runs each cmocka program, so that they share pytest's workers, time limit and count."""

import subprocess
from pathlib import Path

import pytest

from support.tool import BINARY, ROOT

PROGRAMS = sorted(source.stem for source in Path(__file__).parent.glob("*_test.c"))


@pytest.mark.parametrize("program", PROGRAMS)
def test_program(program):
    assert subprocess.run([BINARY.parent / "unit" / program], cwd=ROOT).returncode == 0
