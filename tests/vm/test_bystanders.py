"""The clock runs only for the scope's cgroup, and the scope's samples are none the fewer."""

import re
import shlex

import pytest

from support import workloads
from support.overhead import record_in
from support.recording import by, through

CGROUP = "/sys/fs/cgroup/watched"
OTHER = "/sys/fs/cgroup/other"
# The kernel gives cgroups no events until some controller has been enabled, as systemd does.
MAKE = ("for sign in + -; do echo ${sign}pids >/sys/fs/cgroup/cgroup.subtree_control; done\n"
        f"mkdir {CGROUP} {OTHER}; mkfifo /tmp/go /tmp/done; exec 8<>/tmp/go 9<>/tmp/done")
REMOVE = (f"echo $$ >/sys/fs/cgroup/cgroup.procs; rm /tmp/go /tmp/done\n"
          f"for c in {CGROUP} {OTHER}; do echo 1 >$c/cgroup.kill; done; wait\n"
          f"for c in {CGROUP} {OTHER}; do until rmdir $c 2>/dev/null; do sleep 0.01; done; done")
ENTER = f"echo $$ >{CGROUP}/cgroup.procs"
# A command has the clock of all tasks until the first drain.
PAST_FIRST_DRAIN = "sleep 0.4"
GO = "echo >/tmp/go; read line </tmp/done"
# In 0.2 s. It reads no file of the host's, which would let others run.
COUNT_INTERRUPTS = """
    spin() {
        read now rest </proc/uptime; end=$((${now%.*}${now#*.} + $1))
        while [ ${now%.*}${now#*.} -lt $end ]; do read now rest </proc/uptime; done
    }
    count() {
        while read name n rest; do [ $name != LOC: ] || total=$n; done </proc/interrupts
    }
    spin 1; count; first=$total; spin 20; count; echo $((total - first))"""

pytestmark = pytest.mark.full


def naps(work, nap, count):
    return f"{workloads.build('naps.c', '-O2')} {work} {nap} {count}"


def long_work():
    """At first it shares the CPU with the recorder, which builds tables."""
    return naps(1000000, 0, 1)


def started_in(cgroup, script):
    """Shell text that leaves `script` running there as $!."""
    entering = f"echo $$ >{cgroup}/cgroup.procs; echo >/tmp/done; {script}"
    return f"sh -c {shlex.quote(entering)} & read line </tmp/done"


def record(guest, before, scope, script):
    """`scope` is shell text. Without one, the scope is `script`."""
    # record_in() quotes each word, which further quotes undo.
    words = [f"'{word}'" for word in scope.split()]
    return record_in(guest, "-v", "--no-dwarf", *words, "--", "sh", "-c", script,
                     before=f"{MAKE}\n{before}", after=REMOVE)


def clocks(profile):
    return re.findall(r"has the clock of (.*)", profile.run.stderr)


@pytest.mark.parametrize("scope, share", [(f"--cgroup={CGROUP}", 0), ("-p$!", 0), ("", 0),
                                          ("-t$!", 1)],
                         ids=["cgroup", "process", "command", "thread"])
def test_the_timer_interrupts_of_a_thread_in_another_cgroup(icount_guest, scope, share):
    """It has the one CPU to itself, so the machine's interrupts are its own."""
    work = f"chrt -f 1 sh -c {shlex.quote(COUNT_INTERRUPTS)}"
    before = "\n".join([work, started_in(OTHER, f"read line </tmp/go; {work}; echo >/tmp/done"),
                        started_in(CGROUP, "exec sleep 1000") if scope else ENTER])
    profile = record(icount_guest, before, scope, f"{PAST_FIRST_DRAIN}; {GO}")
    alone, beside = map(int, profile.run.stdout.split())
    assert (beside - alone) / (0.2 * 999) == pytest.approx(share, abs=0.15 if share else 0.1)


def test_a_thread_in_the_same_cgroup_is_interrupted_only_at_the_chosen_rate(icount_guest):
    """The first period is at most 750 µs. The recorder changes it between the two counts."""
    work = f"chrt -f 1 sh -c {shlex.quote(COUNT_INTERRUPTS)}"
    twice = f"read line </tmp/go; {work} >/dev/null; sleep 0.1; {work}; echo >/tmp/done"
    before = "\n".join([work, started_in(CGROUP, twice), started_in(CGROUP, "exec sleep 1000")])
    profile = record(icount_guest, before, "-p$!", GO)
    alone, beside = map(int, profile.run.stdout.split())
    assert clocks(profile) == ["the cgroup"]
    assert (beside - alone) / (0.2 * 999) == pytest.approx(1, abs=0.15)


def record_naps(guest, *arguments):
    """Returns the seconds sampled in its work, which it times by the wall clock, and the clocks.

    Its CPU time is no measure, since that can begin when it is woken. The CPU is kept from idling,
    since an emulated one wakes late.
    """
    spinner = started_in(OTHER, f"exec chrt --idle 0 {naps(10 ** 9, 0, 1)}")
    napper = f"read line </tmp/go; chrt -f 1 {naps(*arguments)} </dev/null; echo >/tmp/done"
    profile = record(guest, f"{spinner}\n{started_in(CGROUP, napper)}",
                     f"--cgroup={CGROUP} --call-graph=fp", GO)
    assert profile.counted("lost.") == 0
    sampled = profile.weight(lambda one: by("naps")(one) and one.names == one.user_names)
    return sampled / 1e9, clocks(profile)


def test_a_thread_that_often_sleeps_has_its_samples(icount_guest):
    sampled, used = record_naps(icount_guest, 300, 700, 1000)
    assert sampled == pytest.approx(1000 * 300e-6, rel=0.1) and used == ["the cgroup"]


def test_a_storm_of_switches_brings_back_the_clock_of_all_tasks(icount_guest):
    sampled, used = record_naps(icount_guest, 20, 50, 15000)
    assert sampled == pytest.approx(15000 * 20e-6, rel=0.25)
    assert used == ["the cgroup", "all tasks"]


def test_less_than_a_period_has_its_chance_of_a_sample(icount_guest):
    """The first period ends at least 250 µs early."""
    napper = f"exec {naps(19760, 0, 1)} </tmp/go >/tmp/done"
    before = f"{started_in(CGROUP, napper)}; sleep 0.1"
    profile = record(icount_guest, before, f"--cgroup={CGROUP} -F50", GO)
    assert profile.count() == profile.count(through("take_naps")) == 1
    assert profile.weight() == 20e6 and clocks(profile) == ["the cgroup"]


def test_processes_shorter_than_a_period_are_whole(icount_guest):
    """Many more would be a storm of switches, on a kernel that preempts."""
    usage = f"grep usage_usec {CGROUP}/cpu.stat"
    script = f"{usage}; for i in $(seq 150); do (:); done; {usage}"
    before = started_in(CGROUP, f"read line </tmp/go; {script}; echo >/tmp/done")
    profile = record(icount_guest, before, "-p$! -F49", GO)
    first, last = map(int, re.findall(r"usage_usec (\d+)", profile.run.stdout))
    assert clocks(profile) == ["the cgroup"]
    assert (last - first) / 150 < 0.5e6 / 49
    assert profile.weight() / 1000 == pytest.approx(last - first, abs=2e6 / 49)


def test_a_process_that_moves_to_another_cgroup_is_still_sampled(icount_guest):
    script = f"{PAST_FIRST_DRAIN}; echo $$ >{OTHER}/cgroup.procs; {long_work()} </dev/null"
    profile = record(icount_guest, ENTER, "", script)
    assert clocks(profile) == ["the cgroup", "all tasks"]
    assert profile.weight(through("take_naps")) / 1e9 == pytest.approx(float(profile.run.stdout),
                                                                       rel=0.1)


def test_a_descendant_that_was_in_another_cgroup_is_sampled(icount_guest):
    child = (f"echo $$ >{OTHER}/cgroup.procs; echo >/tmp/done; read line </tmp/go; "
             f"{long_work()} </dev/null; echo >/tmp/done")
    parent = f"{ENTER}; sh -c {shlex.quote(child)}; :"
    before = f"sh -c {shlex.quote(parent)} & read line </tmp/done"
    profile = record(icount_guest, before, "--tree=$!", GO)
    assert profile.weight(through("take_naps")) / 1e9 == pytest.approx(float(profile.run.stdout),
                                                                       rel=0.1)
