"""The waker's program passes each kernel's verifier, and tells threads from interrupts there."""

import pytest

from support.recording import checked_profile
from support.wakers import assert_75_to_25, asleep_in, percent, program, waker


@pytest.mark.full
@pytest.mark.kernels("6.1", "6.12", "7")
def test_a_mutex_splits_by_its_holder_and_sleeps_end_by_a_timer(guest):
    """Emulated copies of a stack pass the budget, so it runs until those first rounds are few."""
    path = guest.new_folder() / "out.pb.gz"
    guest.stacktally("record", "--no-dwarf", "--off-cpu", "--wakers", "--max-overhead", 50, "-o",
                     path, "--", program(), "mutex", 300, 20000)
    profile = checked_profile(path)
    waits = asleep_in(profile, "want")
    assert_75_to_25(waits)
    assert {sample.labels.get("lock") for sample in waits} == {"table_lock"}
    sleeps = [sample for sample in asleep_in(profile, "hold_long") if waker(sample)]
    assert percent(sleeps, lambda sample: waker(sample)[0] == "[timer]") > 99
