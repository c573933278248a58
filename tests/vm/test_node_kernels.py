"""Node's steps on other kernels, whose verifiers differ."""

import pytest

from support import nodes
from support.pprof import Profile
from support.recording import through


@pytest.mark.full
@pytest.mark.parametrize("version", [nodes.SUPPORTED[0], nodes.SUPPORTED[-1]])
@pytest.mark.kernels("6.1")
def test_samples_carry_the_known_path(guest, version):
    """By frame pointers, since Node's unwind table takes minutes under emulation."""
    output = guest.new_folder() / "profile.pb.gz"
    guest.stacktally("record", "--no-dwarf", "-e", "cpu-clock:u", "-F", 99, "--max-overhead", 50,
                     "--call-graph", "fp", "-o", output, "--", *nodes.command(version),
                     nodes.CASES, 3, "split")
    profile = Profile(output)
    paths = (["run", "split", "heavy", "spin"], ["run", "split", "light", "spin"])
    right = profile.count(lambda sample: nodes.js_names(sample)[-4:] in paths)
    assert right >= max(20, 0.9 * profile.count(through("spin")))
