"""The agent on a whole machine whose clock jumps and whose CPUs come and go."""

import pytest

from support import workloads
from support.agents import profiles
from support.recording import through
from support.tool import BINARY

STEP = 30 * 86400
# Without kernel frames, whose names take emulation long to read.
SCRIPT = """
cd {folder}
{binary} agent -a -e cpu-clock:u --dir windows --window 1s --keep 1h 2>log &
agent=$!
await() {{ until grep -qs "$1" log; do kill -0 $agent || exit 1; sleep 0.2; done; }}
step() {{ date -s "@$(($(date +%s) + $1))" >/dev/null; }}
cpu=/sys/devices/system/cpu/cpu1/online

await sampling
taskset -c 1 {before} 1.5
until ls windows/*.pb.gz; do sleep 0.2; done
step {step}; await 'stepped by +'
echo 0 >$cpu; await 'CPU 1 went offline'
echo 1 >$cpu; await 'CPU 1 came online'
taskset -c 1 {between} 1.5
step -{step}; await 'stepped by -'
taskset -c 1 {after} 1.5
kill $agent; wait $agent
"""


def test_clock_steps_and_hotplug_are_logged_and_survived(guest):
    folder = guest.new_folder()
    programs = {name: workloads.build("relay.c", "-O2", f"-DNAME={name}_work", name=name)
                for name in ("before", "between", "after")}
    guest.run(SCRIPT.format(folder=folder, binary=BINARY, step=STEP, **programs), status=0)
    found = profiles(folder / "windows")
    # The first would have expired, had the step counted as age.
    for name in programs:
        assert sum(profile.count(through(f"{name}_work")) for profile in found) > 5
    assert f"stopped after {len(found)} windows" in (folder / "log").read_text()
    assert max(profile.duration_ns for profile in found) < 60e9
    assert (found[-1].start_ns - found[0].start_ns) / 1e9 == pytest.approx(STEP, abs=600)
