"""A machine with many possible CPUs, of which two are online when a recording starts."""

import pytest

from support import workloads
from support.guest import Guest
from support.recording import checked_profile, is_truncated
from support.tool import BINARY

pytestmark = pytest.mark.full

USED, POSSIBLE = 8, 24
LATE_CPUS = range(2, USED)
# The recorder's log says when it has opened a CPU's clock, which a tracepoint does not wait for.
MODES = {"clock": ("-F 199", True), "wall": ("--wall -F 199", True),
         "tracepoint": ("-e raw_syscalls:sys_enter -c 1", False)}


@pytest.fixture(scope="module")
def large_guest(kernel_version):
    with Guest(kernel_version, cpus=POSSIBLE) as guest:
        yield guest


def switch(cpu, state):
    return f"echo {state} >/sys/devices/system/cpu/cpu{cpu}/online"


def work_on(cpu):
    program = workloads.build("relay.c", "-O2", f"-DNAME=work_{cpu}", name=f"relay{cpu}")
    return f"taskset -c {cpu} {program} 0.3"


@pytest.mark.parametrize("options, has_clock", MODES.values(), ids=MODES)
def test_cpus_that_come_online_are_sampled(large_guest, options, has_clock):
    folder = large_guest.new_folder()
    steps = [work_on(0), work_on(1)]
    for cpu in LATE_CPUS:
        heard = f"until grep -q 'CPU {cpu} came online' {folder}/log; do :; done"
        steps += [switch(cpu, 1), *[heard] * has_clock, work_on(cpu)]
    (folder / "steps").write_text("\n".join(steps))
    large_guest.run(f"""
        grep -x 0-{POSSIBLE - 1} /sys/devices/system/cpu/possible || exit 1
        grep -x 0-1 /sys/devices/system/cpu/online || exit 1
        {BINARY} record --no-dwarf {options} -o {folder}/out -- sh {folder}/steps 2>{folder}/log
        status=$?
        {'; '.join(switch(cpu, 0) for cpu in LATE_CPUS)}
        cat {folder}/log; exit $status""", status=0)
    profile = checked_profile(folder / "out")
    # How many samples a time gives depends on the host, whose load makes timers late.
    whole = {name for s in profile.samples if not is_truncated(s) for name in s.names}
    assert {f"work_{cpu}" for cpu in range(USED)} <= whole
    assert profile.counted("lost.new_cpu") == 0
