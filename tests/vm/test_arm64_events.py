"""Hardware events on the emulated PMU, where an instruction always takes the same time."""

import json

import pytest

from support import guest_arm64
from support.guest import ICOUNT_SHIFT
from support.overhead import record_in
from support.recording import through
from support.tool import stacktally

pytestmark = pytest.mark.full
SECONDS = 0.5
SHARES = {"sixty": 0.6, "thirty": 0.3, "ten": 0.1}
# Its clock is 1 GHz.
TOTALS = {"cycles": SECONDS * 1e9, "instructions": SECONDS * 1e9 / 2 ** ICOUNT_SHIFT}


def record_shares(guest, *options, **shell):
    return record_in(guest, "--no-dwarf", "--max-overhead", 50, *options, "--",
                     guest_arm64.build("shares.c", "-O2"), SECONDS, **shell)


def assert_known_shares(profile, column, total, within):
    for name, share in SHARES.items():
        weight = sum(sample.values[column] for sample in filter(through(name), profile.samples))
        assert weight / total == pytest.approx(share, abs=within), name


@pytest.mark.parametrize("rate", [("-F", 999), ("-c", 500000)], ids=["frequency", "period"])
def test_cycles_and_instructions_have_known_shares(arm64_icount_guest, rate):
    profile = record_shares(arm64_icount_guest, "-e", "cycles,instructions", *rate)
    for column, total in enumerate(TOTALS.values(), 1):
        assert_known_shares(profile, column, total, 0.05)
    rows = json.loads(stacktally("report", profile.path, "--sample-type", "cycles,instructions",
                                 "-s", "sym", "--json").stdout)["rows"]
    assert rows[0]["children_ipc"] == pytest.approx(2 ** -ICOUNT_SHIFT, rel=0.1)


def test_a_scope_that_shares_its_cpu_gets_only_its_own(arm64_icount_guest):
    """By a raw number and by sysfs's name, which are Arm's for instructions and cycles."""
    pmu = arm64_icount_guest.run("cd /sys/bus/event_source/devices && echo armv8*").stdout.strip()
    profile = record_shares(arm64_icount_guest, "-e", f"{pmu}/cpu_cycles/,r8", "-c", 500000,
                            before=f"{guest_arm64.build('shares.c', '-O2')} 600 & rival=$!",
                            after="kill $rival")
    for column, total in enumerate(TOTALS.values(), 1):
        assert_known_shares(profile, column, total, 0.07)
