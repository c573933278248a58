"""What the agent costs while 200 processes of 20 programs keep every CPU busy."""

import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

from bench.harness import MEGABYTE
from bench.measure import cpu_time, memory, own_processes
from support.agents import agent, profiles
from support.recording import inside, new_cgroup, running

COPIES = 10
WINDOW_SECONDS = 60
ENDLESS_CONSTANT = ("constexpr long f(long n) { return n < 2 ? n : f(n - 1) + f(n - 2); }\n"
                    "static_assert(f(80), \"\");\n")
# Each runs until it is killed. Those that read get random bytes.
PROGRAMS = [
    ["sha256sum"], ["md5sum"], ["b2sum"], ["base64"], ["od"], ["wc"], ["tr", "a-z", "A-Z"],
    ["gzip", "-f"], ["xz", "-1", "-T1"], ["grep", "-aE", "([a-f]+[0-9]){9}"],
    ["sed", r"s/\([a-f]*\)[0-9]/<\1>/g"], ["seq", "-f", "%g", "inf"],
    ["awk", "BEGIN { for (;;) t[i++ % 999] = sprintf(\"%f\", i / 7) }"],
    ["dash", "-c", "while :; do i=$((i + 1)); done"],
    ["bash", "-c", "while :; do t[i++ % 99]=${RANDOM//1/x}; done"],
    ["perl", "-e", "while (++$i) { $h{$i % 999} = [sort split //, $i] }"],
    [sys.executable, "-c", "import json\nwhile 1: json.loads(json.dumps([{'k': 0.1}] * 99))"],
    ["sqlite3", ":memory:", "with recursive n(i) as (select 1 union all select i + 1 from n) "
                            "select max(printf('%f', i)) from n"],
    ["openssl", "speed", "-seconds", "9999", "rsa2048"],
    ["clang", "-fsyntax-only", "-fconstexpr-steps=2000000000", "endless.cc"],
]


@contextmanager
def busy_programs(cgroup, folder):
    (folder / "endless.cc").write_text(ENDLESS_CONSTANT)
    with ExitStack() as stack:
        noise = stack.enter_context(open("/dev/urandom"))
        processes = [stack.enter_context(running(
            *inside(cgroup), "chrt", "--idle", 0, *command, stdin=noise, cwd=folder,
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)) for command in PROGRAMS * COPIES]
        # All at once: waiting for each in turn takes long while the others still run.
        stack.callback((cgroup / "cgroup.kill").write_text, "1")
        yield processes


def watch(pid, seconds):
    """Returns the share of one core that was used, and the peak memory."""
    start, used, peak = time.monotonic(), cpu_time(own_processes(pid)), 0
    while time.monotonic() < start + seconds:
        peak = max(peak, memory(own_processes(pid)))
        time.sleep(0.25)
    return (cpu_time(own_processes(pid)) - used) / (time.monotonic() - start), peak


def bench_agent(bench):
    folder = bench.scratch / "windows"
    with new_cgroup() as cgroup, busy_programs(cgroup, bench.scratch) as processes:
        with agent(folder, "--cgroup", cgroup, window=WINDOW_SECONDS) as sampler:
            _, first_peak = watch(sampler.pid, 30)
            start_up = cpu_time(own_processes(sampler.pid))
            share, peak = watch(sampler.pid, WINDOW_SECONDS)
            assert all(process.poll() is None for process in processes)
            sampler.stop()
            metrics = sampler.metrics()
    seconds = sum(profile.duration_ns for profile in profiles(folder)) / 1e9
    print(f"\nagent: {len(processes)} busy processes of {len(PROGRAMS)} programs, at 99 Hz")
    bench.figure("samples a second", metrics["samples_total"] / seconds)
    bench.figure("CPU time of the first 30 s, with all tables to build", start_up, metric="cpu")
    bench.figure("CPU from then on, in % of one core", 100 * share, at_most=0.2)
    bench.figure("memory", max(first_peak, peak), at_most=64 * MEGABYTE, metric="memory")
    bench.figure("disk for each minute, in KB", metrics["disk_bytes"] / 1024 / seconds * 60)
    bench.figure("samples lost", metrics["samples_lost_total"], at_most=0)
    bench.figure("samples truncated", metrics["samples_truncated_total"])
