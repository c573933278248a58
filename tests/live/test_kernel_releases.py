"""What is decided by probing the kernel, and what only its release can tell."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support import workloads
from support.pprof import KERNEL
from support.recording import is_truncated, record, through
from support.tool import stacktally

RHEL_9 = "5.14.0-503.11.1.el9_5.x86_64"


def as_release(release, *further_mocks):
    mocks = [workloads.build(name, "-shared", "-fPIC")
             for name in ("other_release.c", *further_mocks)]
    return dict(os.environ, OTHER_RELEASE=release, LD_PRELOAD=" ".join(map(str, mocks)))


def test_an_old_release_with_the_helpers_is_accepted(tmp_path):
    rhel = as_release(RHEL_9)
    assert re.search(f"ok +kernel +{RHEL_9}\n", stacktally("doctor", env=rhel).stdout)
    profile = record(tmp_path, "--", workloads.build("shares.c", "-O2"), 0.2, env=rhel)
    assert profile.share(through("main")) > 0.9


def test_prev_state_is_used_whatever_the_release_says(tmp_path):
    profile = record(tmp_path, "--off-cpu", "--no-dwarf", "-v", "--", "sleep", 0.1,
                     env=as_release(RHEL_9))
    assert "state is read from prev_state" in profile.run.stderr
    assert profile.weight(lambda sample: sample.labels.get("state") == "sleeping") > 0.09e9


def test_another_refusal_is_not_blamed_on_an_old_release(tmp_path):
    refused = stacktally("record", "-o", tmp_path / "out", "--", "true", status=125,
                         env=as_release(RHEL_9, "no_bpf.c"))
    assert "A security policy" in refused.stderr and "5.17" not in refused.stderr


def kvm_sends_async_page_faults():
    """The kernel lists their interrupt only if it has switched them on."""
    return (re.search(r"Hypervisor vendor: +KVM", subprocess.check_output(["lscpu"], text=True))
            and "HYP:" in Path("/proc/interrupts").read_text())


@pytest.mark.parametrize("release, event, is_open_to_panic", [
    ("6.12.114", "cycles", True),
    # Where the kernel's own walk would otherwise be used.
    ("6.1.27", "cycles", True),
    ("6.12.115", "cycles", False),
    ("6.12.114", "cpu-clock", False),
])
def test_no_user_stack_is_read_in_an_nmi_that_could_panic(tmp_path, release, event,
                                                          is_open_to_panic):
    program = workloads.build("shares.c", "-O2", "-fno-omit-frame-pointer")
    profile = record(tmp_path, "-e", event, "--", program, 0.2,
                     env=as_release(release, "mock_pmu.c"))
    if not (is_open_to_panic and kvm_sends_async_page_faults()):
        assert profile.share(through("main")) > 0.9 and "CVE" not in profile.run.stderr
        return
    assert "CVE-2026-99178" in profile.run.stderr
    assert profile.share(lambda sample: sample.user_names == ["[truncated]", "burn"]) > 0.9
    assert all(len({frame.address for frame in sample.frames[1:] if frame.mapping != KERNEL}) == 1
               for sample in profile.samples if is_truncated(sample))
    assert profile.counted("truncated.unsafe_in_nmi") == profile.count(is_truncated)
    assert "no-kvmapf" in stacktally("info", profile.path).stdout


def test_doctor_warns_where_an_nmi_could_panic():
    def verdict(release):
        output = stacktally("doctor", env=as_release(release, "mock_pmu.c")).stdout
        return re.search(r"(\w+) +PMU ", output)[1]

    assert verdict("6.12.114") == ("warn" if kvm_sends_async_page_faults() else "ok")
    assert verdict("6.12.115") == "ok"
