"""report --sample-type A,B, on samples whose sums are worked out here."""

import json

import pytest

from support.tool import stacktally

RAW = "cpu/event=0x3c,umask=1/"
# Event, function, samples, period.
SAMPLES = [("cycles", "stall", 60, 1000), ("instructions", "stall", 30, 1000),
           ("cycles", "fly", 39, 1000), ("instructions", "fly", 78, 1500),
           ("cycles", "rare", 1, 1000), ("instructions", "only_counted", 3, 1000),
           (RAW, "fly", 2, 7)]


@pytest.fixture
def report(tmp_path):
    path = tmp_path / "perf.txt"
    path.write_text("".join(
        f"app 7 1.000000: {period} {event}:\n\t1000 {function}+0x1 (/bin/app)\n"
        "\t2000 main+0x1 (/bin/app)\n\n" * samples for event, function, samples, period in SAMPLES))
    return lambda types, *options, command="report", **more: stacktally(
        command, path, "--sample-type", types, *options, **more)


def test_rows_of_either_type_have_both_shares_and_instructions_per_cycle(report):
    assert report("cycles, instructions", "-s", "sym").stdout.splitlines() == [
        "# Event 'cycles': 100000 in 100 samples",
        "# Event 'instructions': 150000 in 111 samples",
        "# Instructions per cycle (IPC): 1.50",
        "#",
        "#              cycles        instructions                 IPC",
        "#  Children      Self  Children      Self  Children      Self  Symbol",
        "#",
        "    100.00%     0.00%   100.00%     0.00%      1.50         -  [.] main",
        "     60.00%    60.00%    20.00%    20.00%      0.50      0.50  [.] stall",
        "     39.00%    39.00%    78.00%    78.00%      3.00      3.00  [.] fly",
        "      1.00%     1.00%     0.00%     0.00%         -         -  [.] rare",
        "      0.00%     0.00%     2.00%     2.00%         -         -  [.] only_counted"]


def test_the_first_type_sorts_and_a_row_stays_if_any_type_passes_the_limit(report):
    lines = report("instructions,cycles", "-s", "sym", "--no-children", "-n", "-t", ",",
                   "--percent-limit", 50).stdout.splitlines()
    assert lines == [
        "overhead:instructions,samples:instructions,overhead:cycles,samples:cycles,"
        "overhead:ipc,sym",
        "78.00,78,39.00,39,3.00,fly", "20.00,30,60.00,60,0.50,stall"]


def test_json_has_a_tally_for_each_type_and_a_name_may_hold_commas(report):
    result = json.loads(report(f"{RAW},cycles", "--json", "-s", "sym", "--no-children").stdout)
    assert [profile["event"] for profile in result["profiles"]] == [RAW, "cycles"]
    first = result["rows"][0]
    assert [side["weight"] for side in first["self"]] == [14, 39000] and "self_ipc" not in first


def test_mistakes_are_named(report):
    assert "no sample type 'cache'" in report("cycles,cache", status=1).stderr
    assert "take one sample type" in report("cycles,instructions", "-g", status=2).stderr
    assert "only `stacktally report`" in report("cycles,instructions", command="summary",
                                                status=1).stderr
