"""The kernel's names: modules, BPF programs, and a kernel that hides its addresses."""

from support.naming import share_in
from support.pprof import KERNEL, Profile
from support.workloads import build


def record(guest, *command):
    path = guest.new_folder() / "profile"
    result = guest.stacktally("record", "--no-dwarf", "-F", 199, "-o", path, "--", *command)
    return Profile(path), result.stderr


def kernel_names(profile, mapping=KERNEL):
    return {frame.name for sample in profile.samples for frame in sample.frames
            if frame.mapping == mapping}


def test_a_module_and_a_bpf_program_loaded_during_the_recording(guest):
    script = f"""set -e; cd "$(mktemp -d)"; mkdir bpf one two both; touch one/file
        mount -t bpf none bpf; mount -t overlay none -o lowerdir=one:two both
        i=0; while [ $((i += 1)) -lt 1500 ]; do : <both/file; done
        {build("names_bpf.c", "-O2", "-static")} bpf/program
        umount both; echo "$PWD" >/run/names-folder"""
    profile, _ = record(guest, "sh", "-c", script)
    symbols = guest.run("grep -F -e '[overlay]' -e busy_filter /proc/kallsyms;"
                        'umount "$(cat /run/names-folder)/bpf"', status=0).stdout
    rows = [line.split() for line in symbols.splitlines()]
    program, = [name for _, _, name, owner in rows if owner == "[bpf]"]
    assert profile.count(lambda sample: sample.names[-1] == program) > 20
    assert program in kernel_names(profile)
    in_overlay = {name for _, _, name, owner in rows if owner == "[overlay]"}
    assert set() < kernel_names(profile, "overlay.ko") <= in_overlay


def test_hidden_addresses_give_one_frame_one_warning_and_whole_user_stacks(guest):
    program = build("names_vdso.c", "-O2", "-DCLOCK=CLOCK_THREAD_CPUTIME_ID")
    before = guest.run("cat /proc/sys/kernel/kptr_restrict").stdout
    guest.run("echo 2 >/proc/sys/kernel/kptr_restrict", status=0)
    try:
        profile, log = record(guest, program)
    finally:
        guest.run(f"echo {before.strip()} >/proc/sys/kernel/kptr_restrict", status=0)

    def in_kernel(sample):
        return "[kernel]" in sample.names

    assert kernel_names(profile) == {"[kernel]"}
    assert all(sample.names.count("[kernel]") <= 1 for sample in profile.samples)
    assert log.count("kptr_restrict") == 1
    assert profile.count(in_kernel) > 30
    assert share_in(profile, "main", in_kernel) > 0.6
