"""Rates and storms of events that could starve a machine, so they get one of their own."""

from support.recording import assert_paths_are_real, checked_profile, with_frame_pointers


def test_the_highest_rate(guest):
    path = guest.new_folder() / "out.pb.gz"
    run = guest.stacktally("record", "-F", "max", "-o", path, "--",
                           with_frame_pointers("call_paths.c"), 10, 0.3)
    profile = checked_profile(path)
    assert float(run.stdout) >= 0.3 and profile.count() > 100
    assert_paths_are_real(profile, 10)
