"""The merged call graph, and the comparison of two profiles."""

import json
import random

from support.reports import profile, write_thinned
from support.tool import stacktally

__all__ = ["profile"]
CPU = ("samples/count", "cpu/nanoseconds")


def table(*arguments):
    lines = stacktally(*arguments).stdout.splitlines()
    return [" ".join(line.split()) for line in lines if line and not line.startswith("#")]


def test_calls_puts_callers_above_and_callees_below(profile):
    path = profile(("m;f;f;f", 10), ("m;f;g;f;g", 15), ("m", 75))
    assert table("calls", path, "-S", "f") == [
        "25.00% 25 <- m app",
        "15.00% 15 <- g app",
        "10.00% 10 <- f (recursive) app",
        "25.00% 10.00% 25 [.] f (recursive) app",
        "15.00% 15 -> g app",
        "10.00% 10 -> f (recursive) app"]
    assert table("calls", path, "--percent-limit", "30") == [
        "100.00% 75.00% 100 [.] m app", "-> [...] 1 more"]


def test_diff_matches_rows_and_paths_by_name_across_builds(profile):
    before = profile(("m@/old/v1#0x10;a@/old/v1", 500), ("m@/old/v1#0x20;b@/old/v1", 400),
                     ("m@/old/v1;gone", 100))
    after = profile(("m@/new/v2#0x99;~a", 1400), ("m@/new/v2;b", 500), ("m@/new/v2;b;new", 100))
    assert table("diff", before, after) == [
        "50.00% 70.00% +20.00% +20.00% [.] a",
        "40.00% 30.00% -10.00% -15.00% [.] b",
        "10.00% 0.00% -10.00% -10.00% [.] gone",
        "0.00% 5.00% +5.00% +5.00% [.] new",
        "50.00% 70.00% +20.00% m;a",
        "40.00% 25.00% -15.00% m;b",
        "10.00% 0.00% -10.00% m;gone",
        "0.00% 5.00% +5.00% m;b;new"]
    assert table("diff", before, after, "--no-children", "--percent-limit", "16") == [
        "50.00% 70.00% +20.00% [.] a", "50.00% 70.00% +20.00% m;a"]


def test_absolute_sees_a_slowdown_that_leaves_shares_alone(profile):
    before, after = (profile(("a", [count, count * 10**6]), types=CPU) for count in (500, 1500))
    assert table("diff", before, after, "--fail-above", "1") == []
    assert table("diff", before, after, "--absolute")[-1] == "500.00 ms 1.500 s +1.000 s a"
    stacktally("diff", before, after, "--absolute", "--fail-above", "199", status=3)
    stacktally("diff", before, after, "--absolute", "--fail-above", "200")


def test_noise_is_three_standard_errors(profile):
    """Of 1,000 samples a side at about half, the standard error is sqrt(0.25 / 500): 2.23%."""
    before, near, far = (profile(("a", count), ("b", 1000 - count)) for count in (500, 566, 568))
    assert table("diff", before, near, "--no-children")[0] == "50.00% 56.60% +6.60%~ [.] a"
    assert table("diff", before, far, "--no-children")[0] == "50.00% 56.80% +6.80% [.] a"
    stacktally("diff", before, near, "--fail-above", "1")
    stacktally("diff", before, far, "--fail-above", "6.8")
    assert "a grew by 6.80%" in stacktally("diff", before, far, "--fail-above=6.7", status=3).stderr


def test_noise_goes_by_the_samples_that_were_walked(tmp_path):
    """The same 1,000 walks a side as above, each standing for 64 samples."""
    before, near, far = (write_thinned(tmp_path, walks) for walks in (500, 566, 568))
    stacktally("diff", before, near, "--fail-above", "1")
    stacktally("diff", before, far, "--fail-above", "1", status=3)


def test_two_samplings_of_one_program_differ_by_noise(profile):
    chance = random.Random(5)
    names = [f"f{number}" for number in range(20)]
    files = [profile(*[(name, 1) for name in chance.choices(names, range(1, 21), k=2000)])
             for _ in range(2)]
    rows = json.loads(stacktally("diff", *files, "--json").stdout)["rows"]
    assert len(rows) > 5 and all(row["self"]["noise"] for row in rows)


def test_one_long_wait_is_noise(profile):
    before = profile(("a", [1000, 1000]), ("b", [1, 10]), types=CPU)
    after = profile(("a", [1000, 1000]), ("b", [1, 1000]), types=CPU)
    assert table("diff", before, after, "--no-children")[0] == "0.99% 50.00% +49.01%~ [.] b"


def test_without_sample_counts_nothing_is_excused_as_noise(profile):
    before, after = (profile(("a", size), ("b", 1), types=["space/bytes"]) for size in (1, 2))
    assert "noise is unknown" in stacktally("diff", before, after, "--fail-above", "10",
                                            status=3).stdout


def test_diff_refuses_what_cannot_be_compared(profile):
    cpu, wall = (profile(("a", [1, 5]), types=("samples/count", f"{name}/nanoseconds"))
                 for name in ("cpu", "wall"))
    assert "wall/nanoseconds" in stacktally("diff", cpu, wall, status=1).stderr
    assert "nothing to compare" in stacktally("diff", cpu, profile(types=CPU), status=1).stderr
    assert "two profiles" in stacktally("diff", cpu, status=2).stderr


def test_diff_writes_the_format_that_the_ending_names(profile, tmp_path):
    stacktally("diff", profile(("a", 1)), profile(("b", 1)), "-o", tmp_path / "out.json")
    paths = json.loads((tmp_path / "out.json").read_text())["paths"]
    assert [(path["frames"][0]["name"], path["change"]) for path in paths] == [
        ("b", 100), ("a", -100)]


def test_a_long_diff_starts_with_self_and_shows_the_ends_of_deep_paths(profile):
    callers = [f"caller{depth}" for depth in range(50)]
    before = profile(([*callers, "slow"], 100), ("idle", 900))
    after = profile(([*callers, "slow"], 400), ("idle", 550), ("new", 50))

    def lines(*options):
        text = stacktally("diff", before, after, *options).stdout
        return [line.split() for line in text.splitlines() if line[0] != "#"]

    assert lines()[:3] == [["90.00%", "55.00%", "-35.00%", "[.]", "idle"],
                           ["10.00%", "40.00%", "+30.00%", "[.]", "slow"],
                           ["0.00%", "5.00%", "+5.00%", "[.]", "new"]]
    assert lines()[-2][-2:] == ["[43", ";".join(["frames]", *callers[43:], "slow"])]
    assert lines("--percent-limit", "0")[-2][-1] == ";".join([*callers, "slow"])
