"""What needs a machine of its own: -a, sysctls, CPU hotplug, lockdown."""

import re
from contextlib import contextmanager

import pytest

from support import workloads
from support.guest import Guest
from support.recording import by, checked_profile, is_truncated, through
from support.tool import BINARY

CPU_1 = "/sys/devices/system/cpu/cpu1/online"
SOME_CAPABILITIES = "setpriv --bounding-set=-all,+bpf,+perfmon,+dac_override --inh-caps=-all"


def relay(name):
    return workloads.build("relay.c", "-O2", f"-DNAME={name}_work", name=name)


def record(guest, arguments, before="", after=""):
    path = guest.new_folder() / "out.pb.gz"
    run = guest.run(f"{before}\n{BINARY} record --no-dwarf -o {path} {arguments}\n"
                    f"status=$?\n{after}\nexit $status", status=0)
    profile = checked_profile(path)
    profile.run = run
    return profile


@contextmanager
def sysctl(guest, name, value):
    path = f"/proc/sys/kernel/{name}"
    old = guest.run(f"cat {path}; echo {value} >{path}", status=0).stdout.strip()
    try:
        yield
    finally:
        guest.run(f"echo {old} >{path}", status=0)


def test_all_shows_every_busy_process_and_kernel_threads(guest):
    # A kernel worker tears each network namespace down.
    busy = [f"{relay('one')} 100", f"{relay('two')} 100",
            "sh -c 'while :; do ip netns add n; ip netns del n; done'"]
    before = "".join(f"{command} & pids=\"$pids $!\"\n" for command in busy)
    profile = record(guest, "-ag -F 99 -- sleep 1", before, "kill $pids; wait; ip netns del n")
    for name in ("one", "two"):
        whole = profile.count(lambda s: by(name)(s) and f"{name}_work" in s.names
                              and not is_truncated(s))
        assert whole > 0.9 * profile.count(by(name)) > 10
    assert profile.count(lambda s: "kthread" in s.names and not s.user_names) > 0
    assert profile.count(lambda s: s.labels.get("comm", "").startswith("swapper")) == 0


def test_idle_is_sampled_on_request(guest):
    profile = record(guest, "--idle -F 99 -d 1")
    idle = [sample for sample in profile.samples if "do_idle" in sample.names]
    assert idle and all(sample.labels["comm"].startswith("swapper") for sample in idle)
    assert not any(map(is_truncated, idle))


@pytest.mark.parametrize("online_at_start", [0, 1], ids=["brought online", "off and on again"])
def test_every_online_cpu_is_sampled(guest, online_at_start):
    script = (f"taskset -c 0 {relay('one')} 0.3; echo 0 >{CPU_1}; echo 1 >{CPU_1}; sleep 0.5; "
              f"taskset -c 1 {relay('two')} 0.3")
    profile = record(guest, f"-F 199 -- sh -c '{script}'", f"echo {online_at_start} >{CPU_1}",
                     f"echo 1 >{CPU_1}")
    assert profile.count(through("one_work")) > 10 < profile.count(through("two_work"))
    assert "CPU 1 came online" in profile.run.stderr


def test_a_rate_above_the_kernels_limit_is_lowered_and_stored(guest):
    with sysctl(guest, "perf_event_max_sample_rate", 500):
        profile = record(guest, f"-F 5000 -- {relay('one')} 0.2")
        assert re.search("warn .*perf_event_max_sample_rate is 500",
                         guest.stacktally("doctor").stdout)
    assert "sampling at 500 Hz, not 5000" in profile.run.stderr
    assert profile.period == 2_000_000 and profile.weight() == profile.count() * 2_000_000


def test_cycles_without_a_pmu_points_to_cpu_clock(guest):
    result = guest.stacktally("record", "-e", "cycles", "-o", "/tmp/unused", "--", "true",
                              status=125)
    assert re.search(r"cannot sample cycles.*\n +Use -e cpu-clock.* page-faults", result.stderr)
    assert "instructions" not in result.stderr


def test_capabilities_do_instead_of_root(guest):
    with sysctl(guest, "perf_event_paranoid", 2):
        profile = record(guest, f"-F 199 -- {relay('one')} 0.6", f"{SOME_CAPABILITIES} sh <<'END'",
                         "exit $status\nEND\nstatus=$?")
    assert profile.share(through("one_work")) > 0.3


def test_paranoid_3_is_named_where_it_is_the_obstacle(guest):
    with sysctl(guest, "perf_event_paranoid", 3):
        result = guest.run(f"{SOME_CAPABILITIES} {BINARY} record -o /tmp/unused -- true",
                           status=125)
    assert "kernel.perf_event_paranoid is 3" in result.stderr


def test_lockdown_is_named(kernel_version):
    with Guest(kernel_version) as guest:
        guest.run("mount -t securityfs none /sys/kernel/security;"
                  "echo confidentiality >/sys/kernel/security/lockdown", status=0)
        result = guest.stacktally("record", "-o", "/tmp/unused", "--", "true", status=125)
        assert "lockdown is in confidentiality mode" in result.stderr
        assert re.search("FAIL +lockdown", guest.stacktally("doctor", status=1).stdout)
