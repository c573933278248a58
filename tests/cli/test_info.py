"""`info` on a profile whose totals are plain to see."""

import json

from support.reports import write_profile
from support.tool import stacktally

STACKS = "main;work 6\n[truncated];work 3\nmain;[unknown] 1\n"


def test_totals_and_shares():
    text = stacktally("info", "-", input=STACKS).stdout
    assert "10 on 3 distinct stacks" in text
    assert "Truncated   3 (30.00%)" in text and "Unnamed     1 (10.00%)" in text
    assert "the input has no name" in text and "root" not in text


def test_json_has_the_same_figures():
    info = json.loads(stacktally("info", "--json", "-", input=STACKS).stdout)
    assert [info[key] for key in ("samples", "lost", "truncated", "unnamed")] == [10, 0, 3, 1]
    assert info["sample_types"] == [
        {"name": "samples", "unit": "count", "total": 10, "default": True}]


def test_a_missing_file_is_a_failure(tmp_path):
    assert "stacktally.pb.gz" in stacktally("info", status=1, cwd=tmp_path).stderr


def test_the_shares_of_waits_are_of_time(tmp_path):
    path = tmp_path / "waits.pb.gz"
    write_profile(path, [("main;nap", [998, 100]), ("[truncated];hang", [1, 600]),
                         ("main;app+0x10", [1, 300])], ("samples/count", "off_cpu/nanoseconds"),
                  ["stacktally.count.truncated.too_deep=1",
                   "stacktally.count.truncated_ns.too_deep=600"])
    text = stacktally("info", path).stdout
    assert "Truncated   1 (60.00% of the time)" in text
    assert "Unnamed     1 (30.00% of the time)" in text
    findings = json.loads(stacktally("info", "--json", path).stdout)["findings"]
    assert {one["cause"]: one["percent"] for one in findings} == {"too_deep": 60, "stripped": 30}
    assert "60.00% of the time truncated (1)" in stacktally("report", path).stdout
