"""A goroutine's labels, on each supported kernel."""

import pytest

from support.pprof import Profile
from support.workloads import build


@pytest.mark.full
def test_samples_have_their_goroutines_labels(guest):
    output = guest.new_folder() / "profile.pb.gz"
    run = guest.stacktally("record", "-v", "--no-dwarf", "-e", "cpu-clock:u", "-F", 199, "-o",
                           output, "--",
                           build("labels.go", "-ldflags=-s -w", name="labels-current"))
    assert ": a Go program with labels" in run.stderr, run.stderr
    profile = Profile(output)
    # Under emulation the BPF program may take longer to load than the recorder waits.
    unlabelled = profile.count(lambda s: "main.nested" in s.names and "route" not in s.labels)
    assert unlabelled <= profile.counted("incomplete.runtime_late"), run.stderr
    assert profile.count(lambda sample: "turn" in sample.labels), run.stderr
