"""--memory on other kernels, with huge pages, and up to an OOM kill."""

import pytest

from support.agents import profiles
from support.guest import shell_words
from support.recording import by, checked_profile
from support.resident import CASES, HELD, MB, assert_case, program, total
from support.tool import BINARY, stacktally

HUGE_CASES = {"takes_huge_pages": (2, 1, "anon"), "takes_reserved_huge_pages": (1, 1, "anon")}


@pytest.mark.full
@pytest.mark.kernels("6.1", "6.12", "7")
def test_each_way_to_get_pages_and_to_give_them_up(guest):
    path = guest.new_folder() / "out.pb.gz"
    cases = HUGE_CASES | CASES
    guest.run(f"""
        echo 4 >/proc/sys/vm/nr_hugepages
        {shell_words([BINARY, "record", "--memory", "--no-dwarf", "-o", path, "--",
                      program(), "execs", *cases])}
        status=$?; echo 0 >/proc/sys/vm/nr_hugepages; exit $status""", status=0)
    profile = checked_profile(path)
    for name, expected in (cases | {"execs": (1, 0, "anon")}).items():
        assert_case(profile, name, *expected)


@pytest.mark.kernels("6.1")
def test_huge_pages_and_unmapping(guest):
    path = guest.new_folder() / "out.pb.gz"
    guest.stacktally("record", "--memory", "--no-dwarf", "-o", path, "--", program(),
                     "takes_huge_pages", "unmaps", "moves", "populates", "has_kernel_write")
    profile = checked_profile(path)
    assert_case(profile, "takes_huge_pages", *HUGE_CASES["takes_huge_pages"])
    for name in "unmaps", "moves", "populates", "has_kernel_write":
        assert_case(profile, name, *CASES[name])


@pytest.mark.full
def test_the_agent_keeps_what_a_process_held_when_the_oom_killer_came(guest):
    """The victim is a shell's child, which would be forgotten had it just ended."""
    folder, cgroup = guest.new_folder(), "/sys/fs/cgroup/small"
    guest.run(f"""
        echo +memory >/sys/fs/cgroup/cgroup.subtree_control
        mkdir {cgroup} && echo 48M >{cgroup}/memory.max || exit
        {BINARY} agent --memory --no-dwarf --cgroup {cgroup} --window 500ms --dir {folder}/dir \\
            2>{folder}/log &
        until grep -q "sampling into" {folder}/log; do kill -0 $! || exit; sleep 0.1; done
        sh -c 'echo $$ >{cgroup}/cgroup.procs; {program()} grows_for_ever; true'
        count() {{ ls {folder}/dir | wc -l; }}
        goal=$(($(count) + 3)); until [ $(count) -ge $goal ]; do sleep 0.1; done
        kill $!; wait $!
        grep "oom_kill 1" {cgroup}/memory.events && rmdir {cgroup}""", status=0)
    # The kernel's report of the kill has a call trace.
    guest.log_checked = len(guest.console())
    windows = profiles(folder / "dir")
    last = [window for window in windows if total(window, HELD, by("grows_for_ever"))][-1]
    killed = total(last, HELD, lambda sample: sample.labels.get("ended") == "oom_kill"
                   and by("grows_for_ever")(sample))
    assert killed == pytest.approx(48 * MB, rel=0.1) and last is not windows[-1]
    summary = stacktally("summary", folder / "dir").stdout
    assert "OOM killer" in summary and "grows_for_ever" in summary
