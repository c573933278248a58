"""The programs that keep times and processes pass each kernel's verifier, and tell the truth."""

import pytest

from support import workloads
from support.recorded_times import TimedProfile
from support.tool import BINARY


@pytest.mark.full
@pytest.mark.kernels("6.1", "6.12", "7")
def test_the_whole_machine_keeps_times_and_command_lines(guest):
    path = guest.new_folder() / "out.pb.gz"
    steps = f"{workloads.build('stopwatch.c', '-O2', '-g')} first:200 doze:300 second:200"
    line = f"{BINARY} record -a --no-dwarf --call-graph fp --args -F 99 -o {path} -- {steps}"
    guest.run(line)
    profile = TimedProfile(path)
    command, = (process for process in profile.processes.values() if process.command_line == steps)
    recorder = profile.processes[command.parent]
    assert recorder.command_line == line
    assert recorder.start < profile.start_ns / 1e9 and recorder.end is None
    assert profile.timed_count() == profile.count()
    times = [event.start for event in profile.events_of(
        lambda sample: sample.labels.get("pid") == command.pid and "[exit]" not in sample.names)]
    assert command.start <= times[0] and times[0] + 0.6 <= command.end
    assert max(later - earlier for earlier, later in zip(times, times[1:])) >= 0.299
