"""`info` on a profile whose totals are plain to see."""

import json

from support.tool import stacktally

STACKS = "main;work 6\n[truncated];work 3\nmain;[unknown] 1\n"


def test_totals_and_shares():
    text = stacktally("info", "-", input=STACKS).stdout
    assert "10 on 3 distinct stacks" in text
    assert "Truncated   3 (30.00%)" in text and "Unnamed     1 (10.00%)" in text


def test_json_has_the_same_figures():
    info = json.loads(stacktally("info", "--json", "-", input=STACKS).stdout)
    assert [info[key] for key in ("samples", "lost", "truncated", "unnamed")] == [10, 0, 3, 1]
    assert info["sample_types"] == [
        {"name": "samples", "unit": "count", "total": 10, "default": True}]


def test_a_missing_file_is_a_failure(tmp_path):
    assert "stacktally.pb.gz" in stacktally("info", status=1, cwd=tmp_path).stderr
