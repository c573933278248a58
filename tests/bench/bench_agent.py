"""What the agent costs while many small programs, or four services, keep every CPU busy."""

import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bench import released
from bench.bpf_time import bpf_statistics
from bench.harness import MEGABYTE
from bench.measure import GONE, cpu_time, memory, own_processes
from support import javas, nodes, pythons, workloads
from support.agents import agent, profiles
from support.recording import inside, new_cgroup, running

COPIES = 10
START_SECONDS = 30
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
POSTGRESQL = """
    export PATH=$(echo /usr/lib/postgresql/*/bin):$PATH PGHOST=$PWD PGDATABASE=postgres PGDATA=data
    initdb --no-sync --auth=trust >log
    pg_ctl start -s -l log -o "-k $PWD -c listen_addresses= -c fsync=off"
    trap 'pg_ctl stop -s -m immediate' EXIT
    pgbench -q -i 2>log
    echo ready
    pgbench -c 2 -T 9999 >log 2>&1 &
    read end"""
FETCH = """import http.client, itertools, sys
for path in itertools.cycle(["/page", "/orders", "/login"]):
    connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
    connection.request("GET", path)
    connection.getresponse().read()"""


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


def watch_all(pids, seconds):
    """As watch(), for each of them over the same time."""
    with ThreadPoolExecutor(len(pids)) as threads:
        return list(threads.map(lambda pid: watch(pid, seconds), pids))


def print_quality(bench, folder, metrics):
    seconds = sum(profile.duration_ns for profile in profiles(folder)) / 1e9
    bench.figure("samples a second", metrics["samples_total"] / seconds)
    bench.figure("disk for each minute, in KB", metrics["disk_bytes"] / 1024 / seconds * 60)
    bench.figure("samples lost", metrics["samples_lost_total"], at_most=0)
    bench.figure("samples truncated", metrics["samples_truncated_total"])


def bench_agent(bench):
    """The released agent runs at the same time, so that the machine's drift is the same to both."""
    folder, peer = bench.scratch / "windows", released.binary()
    with new_cgroup() as cgroup, busy_programs(cgroup, bench.scratch) as processes:
        with (agent(bench.scratch / "released", "--cgroup", cgroup, window=WINDOW_SECONDS,
                    binary=peer) as theirs,
              agent(folder, "--cgroup", cgroup, window=WINDOW_SECONDS) as ours):
            pids = [ours.pid, theirs.pid]
            (_, first_peak), (_, their_first_peak) = watch_all(pids, START_SECONDS)
            start_up = cpu_time(own_processes(ours.pid))
            (share, peak), (their_share, their_peak) = watch_all(pids, WINDOW_SECONDS)
            assert all(process.poll() is None for process in processes)
            ours.stop()
            metrics = ours.metrics()
    print(f"\nagent: {len(processes)} busy processes of {len(PROGRAMS)} programs, at 99 Hz")
    bench.figure(f"CPU time of the first {START_SECONDS} s, with all tables to build", start_up,
                 metric="cpu")
    bench.figure("CPU from then on, in % of one core", 100 * share)
    bench.figure("the released commit's", 100 * their_share)
    bench.figure("ratio", share / their_share, at_most=2 / 3)
    bench.figure("memory at its peak", max(first_peak, peak), at_most=48 * MEGABYTE,
                 metric="memory")
    bench.figure("the released commit's", max(their_first_peak, their_peak), metric="memory")
    print_quality(bench, folder, metrics)


@contextmanager
def busy_services(cgroup):
    """Each answers clients of its own, on loopback or a Unix socket."""
    with ExitStack() as stack:
        def start(*command, **options):
            return stack.enter_context(running(*inside(cgroup), *command, **options))

        home = stack.enter_context(tempfile.TemporaryDirectory())
        shutil.chown(home, "nobody")
        flask = start("env", f"PYTHONPATH={pythons.from_pypi('flask', '3.1.2')}", sys.executable,
                      workloads.SOURCES / "python_service.py")
        postgres = start("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups",
                         "sh", "-ec", POSTGRESQL, cwd=home)
        stack.callback((cgroup / "cgroup.kill").write_text, "1")
        # Killed, it would leave its shared memory behind.
        stack.callback(postgres.communicate, "\n")
        processes = [flask, postgres, start(sys.executable, "-c", FETCH, flask.stdout.readline())]
        assert postgres.stdout.readline() == "ready\n"
        yield [*processes, start("node", nodes.SERVER, 10 ** 6),
               start(*javas.java(javas.USUAL, "-Xmx64m", "JavaServer", 2 * 10 ** 9))]


def bpf_seconds(pid):
    """Of all its programs, while bpf_statistics() lasts."""
    times = {}
    for descriptor in Path(f"/proc/{pid}/fdinfo").iterdir():
        with suppress(*GONE):
            fields = dict(re.findall(r"^(\w+):\s+(\d+)$", descriptor.read_text(), re.MULTILINE))
            if "run_time_ns" in fields:
                times[fields["prog_id"]] = int(fields["run_time_ns"])
    return sum(times.values()) / 1e9


def bench_services(bench):
    folder = bench.scratch / "windows"
    with new_cgroup() as cgroup, busy_services(cgroup) as processes, bpf_statistics():
        with agent(folder, "--cgroup", cgroup, window=WINDOW_SECONDS) as sampler:
            _, first_peak = watch(sampler.pid, START_SECONDS)
            before = bpf_seconds(sampler.pid)
            share, peak = watch(sampler.pid, WINDOW_SECONDS)
            bpf_share = (bpf_seconds(sampler.pid) - before) / WINDOW_SECONDS
            assert all(process.poll() is None for process in processes)
            sampler.stop()
            metrics = sampler.metrics()
    mappings = {frame.mapping for profile in profiles(folder) for sample in profile.samples
                for frame in sample.frames}
    assert {"[java]", "[js]", "[python]"} <= mappings
    assert any(mapping.endswith("/postgres") for mapping in mappings)
    print("\nagent: a JVM, Node, Python and PostgreSQL, all busy, at 99 Hz")
    bench.figure(f"CPU after the first {START_SECONDS} s, in % of one core",
                 100 * (share + bpf_share), at_most=1)
    bench.figure("of that in BPF", 100 * bpf_share)
    bench.figure("memory at its peak", max(first_peak, peak), at_most=64 * MEGABYTE,
                 metric="memory")
    print_quality(bench, folder, metrics)
