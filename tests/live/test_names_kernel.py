"""The names that the kernel gives for its own addresses, against kallsyms."""

from bisect import bisect_right
from collections import defaultdict
from pathlib import Path

from support.pprof import KERNEL
from support.recording import record

# Busy in many parts of the kernel, and then in system calls that have no arguments.
SCRIPT = """
import os, signal
for _ in range(3000):
    os.listdir("/proc/self/fd")
for _ in range(3000000):
    os.getppid()
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
signal.pause()
signal.setitimer(signal.ITIMER_REAL, 0)
"""


def test_each_frame_has_a_name_of_the_function_that_holds_its_address(tmp_path):
    profile = record(tmp_path, "--wall", "--no-dwarf", "--", "/usr/bin/python3", "-Ic", SCRIPT)
    names_at = defaultdict(set)
    for line in Path("/proc/kallsyms").read_text().splitlines():
        address, _, name, *_ = line.split()
        names_at[int(address, 16)] |= {name, name.removeprefix("__pi_")}
    starts = sorted(names_at)
    # The recorder's own programs are gone by now.
    frames = {frame for sample in profile.samples for frame in sample.frames
              if frame.mapping == KERNEL and not frame.name.startswith(("bpf_prog_", "["))}
    assert len({frame.name for frame in frames}) > 15
    for frame in frames:
        assert frame.name in names_at[starts[bisect_right(starts, frame.address) - 1]]
    assert {frame.name for frame in frames if "sys_pause" in frame.name} == {"__x64_sys_pause"}
    assert {frame.name for frame in frames if "sys_getppid" in frame.name} == {"__x64_sys_getppid"}
