"""The oldest and the newest HotSpot, on each supported kernel."""

import pytest

from support import javas
from support.pprof import Profile
from support.recording import through


@pytest.mark.full
@pytest.mark.parametrize("version", [javas.VERSIONS[0], javas.NEWEST])
def test_samples_carry_the_jvms_own_stack_trace(guest, version):
    output = guest.new_folder() / "profile.pb.gz"
    run = guest.stacktally("record", "--no-dwarf", "-e", "cpu-clock:u", "-F", 99, "-o", output,
                           "--", *javas.cases(version, 2, "lambdas", "jni"))
    profile = Profile(output)
    share, samples = javas.share_on_reported_paths(profile, run.stdout)
    assert share >= 0.98 and samples >= 50, (share, samples)
    in_cases = through("JavaCases.repeat")
    assert profile.count(lambda sample: in_cases(sample) and javas.is_whole_and_named(sample)) >= (
        0.98 * profile.count(in_cases))
