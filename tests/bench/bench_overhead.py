"""What the budget leaves to a program with deep stacks, and to a bystander of a storm."""

import subprocess

from support.guest import ICOUNT_SHIFT, Guest, shell_words
from support.overhead import deep_share, python_at, record_in, storms
from support.real_programs import COMMANDS
from support.recording import record, with_frame_pointers

BYSTANDER_SECONDS = 2
# Loading a runtime, building tables and reading the kernel's names are done once, and take seconds
# on an emulated CPU. The names are read only when a stack needs them, which may be at any time. So
# the measurement is taken again, once, if the helpers have read a megabyte during it.
AFTER_START_UP = ("sh", "-c", """
    of_helpers() { cat /proc/$PPID/task/*/children | sed -E "s,[0-9]+,/proc/&/$1,g"; }
    bytes_read() { echo $(($(sed -n "s/^rchar: /+/p" $(of_helpers io)))); }
    for attempt in 1 2; do
        quiet=0
        for look in $(seq 40); do
            sleep 0.25
            grep -qs "(stacktally-.*) [RD]" /proc/$PPID/task/*/stat $(of_helpers stat) && quiet=0
            [ $((quiet += 1)) -lt 4 ] || break
        done
        before=$(bytes_read)
        output=$(RECORDER=$PPID nice -n 19 "$@")
        [ $(($(bytes_read) - before)) -gt 1000000 ] || break
    done
    echo "$output"
""", "-")


def bench_deep_python(bench):
    def alone():
        return {"times": float(subprocess.check_output([*map(str, python_at(25, 900))]))}

    for rate, most in ((999, 1.12), (3999, 1.25)):
        def sampled():
            profile = record(bench.scratch, "-F", rate, "--", *python_at(25, 900))
            return {"times": float(profile.run.stdout)}

        bench.compare(f"CPU time of CPython 900 calls deep at {rate} Hz, over its own",
                      {"stacktally": sampled, "no profiler": alone}, runs=3, warm_up=False,
                      ratio_at_most={"times": most})


def bench_equal_work(bench):
    print("\nequal work in CPython at depths 2 and 900")
    for rate, points in ((999, 3), (3999, 5)):
        profile = record(bench.scratch, "-F", rate, "--", *python_at(100, 2, 900))
        bench.figure(f"% for the deep half at {rate} Hz", 100 * deep_share(profile),
                     at_least=50 - points, at_most=50 + points)


def bench_ordinary_programs(bench):
    print("\nsamples thinned in ordinary programs")
    for name, command in COMMANDS.items():
        profile = record(bench.scratch, "--", *command, errors="replace")
        bench.figure(name, profile.counted("thinned"), at_most=0)


def bench_storms(bench):
    """The bystander shares the one CPU with the storm and the recorder, and counts its own work.

    The recorder has the highest priority, which shortens its start-up and flatters nothing.
    """
    cases = {
        "CPython 900 deep": (0.8, [], python_at(10 ** 9, 900), 1),
        "--wall, two deep threads": (0.8, ["--wall"], [storms(), "ping_pong", 600], 2),
        "5,000 wakeups": (0.8, ["-e", "sched:sched_waking"], [storms(), "wakes", 5000], 5001),
        "system calls": (0.8, ["-e", "raw_syscalls:sys_enter"], [storms(), "flood", 600], 1),
        "-F max": (0.6, ["-F", "max"], [with_frame_pointers("call_paths.c"), 10, 600], 1),
    }
    bystander = [storms(), "bystander", BYSTANDER_SECONDS]
    with Guest("6.12", icount=ICOUNT_SHIFT) as guest:
        # Or each session would get an equal share, whatever its threads and their priority.
        guest.run("echo 0 >/proc/sys/kernel/sched_autogroup_enabled", status=0)
        for title, (least, options, storm, threads) in cases.items():
            pid = int(guest.run(f"""
                setsid {shell_words(storm)} >/dev/null &
                until grep -q "^Threads:.{threads}$" /proc/$!/status; do sleep 0.2; done
                sleep 0.5; echo $!""", status=0).stdout)
            bench.compare(f"a bystander's work in a guest: {title}", {
                "stacktally": lambda: {"rounds": int(record_in(
                    guest, "--no-dwarf", *options, "-p", pid, "--", *AFTER_START_UP, *bystander,
                    before="renice -n -19 $$ >&2").run.stdout)},
                "no profiler": lambda: {"rounds": int(guest.run(bystander, status=0).stdout)},
            }, runs=1, warm_up=False, ratio_at_least={"rounds": least})
            guest.run(f"kill {pid}; while [ -e /proc/{pid}/exe ]; do sleep 0.2; done", status=0)
