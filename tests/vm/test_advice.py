"""The remedies that change a setting of the kernel are followed here, and must help."""

import json

import pytest

from support.overhead import record_in, storms
from support.pprof import Profile
from support.tool import BINARY, stacktally
from support.workloads import build

pytestmark = [pytest.mark.full, pytest.mark.kernels("6.1")]


def in_the_kernel():
    return build("names_vdso.c", "-O2", "-DCLOCK=CLOCK_THREAD_CPUTIME_ID")


def advice_in(path):
    findings = json.loads(stacktally("info", "--json", path).stdout)["findings"]
    return {each["cause"]: each["advice"] for each in findings if each["percent"] > 10}


def record_with(guest, setting, value, *command, prefix=()):
    file, path = "/proc/sys/" + setting.replace(".", "/"), guest.new_folder() / "profile"
    usual = guest.run(["cat", file], status=0).stdout.strip()
    # The depth of stacks cannot be set until the kernel has freed the last recorder's events.
    guest.run(f"until echo {value} >{file}; do sleep 0.1; done", status=0)
    try:
        guest.run([*prefix, BINARY, "record", "--no-dwarf", "-F", 199, "-o", path, "--", *command],
                  status=0)
    finally:
        guest.run(f"until echo {usual} >{file}; do sleep 0.1; done", status=0)
    return path


def advice_with(*arguments, **options):
    return advice_in(record_with(*arguments, **options))


def test_a_lower_rate_or_a_higher_limit_ends_throttling(icount_guest):
    def record(rate, limit):
        file = "/proc/sys/kernel/perf_event_max_sample_rate"
        script = f"echo {limit} >{file}; exec {storms()} bystander 0.5"
        return record_in(icount_guest, "--no-dwarf", "-F", rate, "--max-overhead", 50, "--",
                         "sh", "-c", script, after=f"echo 100000 >{file}")

    assert "Lower the rate, or raise kernel.perf_event_max_sample_rate" in advice_in(
        record(2000, 500).path)["throttled"]
    for profile in (record(99, 500), record(2000, 100000)):
        assert profile.counted("lost.throttled") < 0.1 * profile.count(), profile.facts


def test_a_higher_limit_gives_whole_kernel_stacks(guest):
    setting = "kernel.perf_event_max_stack"
    assert setting in advice_with(guest, setting, 2, in_the_kernel())["kernel_too_deep"]
    assert "kernel_too_deep" not in advice_with(guest, setting, 127, in_the_kernel())


def test_the_kernel_shows_its_symbols_to_cap_syslog(guest):
    def advice(value, *prefix):
        return advice_with(guest, "kernel.kptr_restrict", value, in_the_kernel(), prefix=prefix)

    assert "kptr_restrict at 0 or 1" in advice(2)["kernel_hidden"]
    assert "CAP_SYSLOG" in advice(1, "setpriv", "--bounding-set=-syslog")["kernel_hidden"]
    assert "kernel_hidden" not in {**advice(1), **advice(0)}


def test_bpf_programs_have_names_though_kallsyms_leaves_them_out(guest):
    folder = guest.run('cd "$(mktemp -d)"; mount -t bpf none .; pwd', status=0).stdout.strip()
    try:
        # The program is pinned, or it would be unloaded before it is named.
        path = record_with(guest, "net.core.bpf_jit_kallsyms", 0,
                           build("names_bpf.c", "-O2", "-static"), f"{folder}/program")
        assert Profile(path).count(lambda sample: sample.names[-1].endswith("_busy_filter")) > 20
        assert "kernel_code" not in advice_in(path)
    finally:
        guest.run(["umount", folder], status=0)
