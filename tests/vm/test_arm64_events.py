"""Hardware events on the emulated PMU. :u leaves out interrupts, whose work is not known.

Sampled alone, its `instructions` gives about one sample a tick, so `cycles` always runs beside it.
"""

import json

import pytest

from support import guest_arm64
from support.guest import ICOUNT_SHIFT
from support.overhead import record_in
from support.recording import through
from support.tool import stacktally

pytestmark = pytest.mark.full
INSTRUCTIONS = 200_000_000
SHARES = {"sixty": 0.6, "thirty": 0.3, "ten": 0.1}
# Its clock is 1 GHz.
TOTALS = {"cycles": INSTRUCTIONS * 2 ** ICOUNT_SHIFT, "instructions": INSTRUCTIONS}
LIMITS = "/proc/sys/kernel/perf_"


def work():
    return guest_arm64.build("known_work.c", "-O2")


def record_shares(guest, *options, most_rate=100000, before=":", after=":"):
    """On so slow a CPU the kernel would lower its limit on the rate, and throttle the events."""
    def limit(rate, percent):
        return (f"echo 25 >{LIMITS}cpu_time_max_percent; echo {rate} >{LIMITS}event_max_sample_rate"
                f"; echo {percent} >{LIMITS}cpu_time_max_percent")

    return record_in(guest, "--no-dwarf", "--max-overhead", 50, *options, "--", work(),
                     INSTRUCTIONS, before=f"{limit(most_rate, 0)}\n{before}",
                     after=f"{limit(100000, 25)}\n{after}")


def assert_known_shares(profile, column, total, within):
    for name, share in SHARES.items():
        weight = sum(sample.values[column] for sample in filter(through(name), profile.samples))
        assert weight / total == pytest.approx(share, abs=within), name


@pytest.mark.parametrize("rate", [("-F", 999), ("-c", 500000)], ids=["frequency", "period"])
def test_cycles_and_instructions_have_known_shares(arm64_icount_guest, rate):
    profile = record_shares(arm64_icount_guest, "-e", "cycles:u,instructions:u", *rate)
    for column, total in enumerate(TOTALS.values(), 1):
        assert_known_shares(profile, column, total, 0.05)
    rows = json.loads(stacktally("report", profile.path, "--sample-type", "cycles,instructions",
                                 "-s", "sym", "--json").stdout)["rows"]
    row = next(row for row in rows if "thirty" in row["keys"]["sym"].values())
    assert row["children_ipc"] == pytest.approx(2 ** -ICOUNT_SHIFT, rel=0.1)


def test_a_scope_that_shares_its_cpu_gets_only_its_own(arm64_icount_guest):
    """By a raw number and by sysfs's name, which are Arm's for instructions and cycles."""
    pmu = arm64_icount_guest.run("cd /sys/bus/event_source/devices && echo armv8*").stdout.strip()
    profile = record_shares(arm64_icount_guest, "-e", f"{pmu}/cpu_cycles/u,r8:u", "-c",
                            500000, before=f"{work()} {1000 * INSTRUCTIONS} & rival=$!",
                            after="kill $rival")
    for column, total in enumerate(TOTALS.values(), 1):
        assert_known_shares(profile, column, total, 0.07)


def test_an_event_that_is_throttled_at_every_sample_says_so(arm64_icount_guest):
    profile = record_shares(arm64_icount_guest, "-e", "instructions", "-c", 500000, most_rate=100)
    assert profile.counted("lost.throttled") > 100


def test_a_uprobe_finds_its_caller_in_the_link_register(arm64_icount_guest):
    profile = record_in(arm64_icount_guest, "--no-dwarf", "--call-graph", "fp", "-e",
                        f"uprobe:{work()}:ten", "--", work(), 1000)
    assert [sample.names[-2:] for sample in profile.samples] == [["main", "ten"]]
