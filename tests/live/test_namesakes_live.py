"""Python functions of one name, as they are recorded."""

import sys

from support.recording import record
from support.reports import shares

MODULE = """import time
def run():
    end = time.process_time() + 0.05
    while time.process_time() < end:
        pass
"""
MAIN = """import billing, search
first = lambda: billing.run()
second = lambda: search.run()
first(), second()
"""


def test_functions_and_lambdas_of_one_name_are_rows_of_their_own(tmp_path):
    for name, text in (("billing", MODULE), ("search", MODULE), ("main", MAIN)):
        (tmp_path / f"{name}.py").write_text(text)
    profile = record(tmp_path, "--", sys.executable, tmp_path / "main.py")
    assert set(shares(profile.path, "--script-frames")) >= {
        "run (billing.py)", "run (search.py)", "<lambda> (main.py:2)", "<lambda> (main.py:3)"}
