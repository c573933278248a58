"""What a command costs. Times are in seconds and sizes in bytes."""

import os
import re
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

GONE = (FileNotFoundError, ProcessLookupError)


def check(command, returncode, status, errors):
    if status not in (None, returncode):
        errors.seek(0)
        raise RuntimeError(f"{command} exited with {returncode}: {errors.read()[-2000:]!r}")


def run(command, status=0, stdout=subprocess.DEVNULL, **options):
    """Returns wall, cpu (with all descendants that were waited for) and rss (the largest one's)."""
    command = [str(word) for word in command]
    with tempfile.TemporaryFile() as errors, tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        # A child of this process would begin with Python's size as its peak.
        process = subprocess.Popen(["/usr/bin/time", "-qf", "%M", "-o", peak.name, *command],
                                   stdout=stdout, stderr=errors, **options)
        _, wait_status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(wait_status)
        check(command, process.returncode, status, errors)
        cpu = usage.ru_utime + usage.ru_stime
        return {"wall": wall, "cpu": cpu, "rss": int(peak.read()) * 1024}


def process_tree(pid):
    pids = [pid]
    with suppress(*GONE):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                pids += process_tree(int(child))
    return pids


def own_processes(pid):
    """`pid` and the descendants that run the same program: a profiler without its workload."""
    pids = []
    for member in process_tree(pid):
        with suppress(*GONE):
            if os.path.samefile(f"/proc/{member}/exe", f"/proc/{pid}/exe"):
                pids.append(member)
    return pids


def cpu_time(pids):
    """CPU time so far of running processes, such as process_tree() or own_processes() gives."""
    total = 0
    for pid in pids:
        with suppress(OSError):
            # The clock that clock_getcpuclockid() names.
            total += time.clock_gettime(~pid << 3 | 2)
    return total


def memory(pids):
    """The proportional set size of these processes plus their BPF maps, each byte once."""
    total, map_sizes = 0, {}
    for pid in pids:
        with suppress(*GONE):
            areas = re.findall(r"^([0-9a-f]+)-([0-9a-f]+) (.*)\n(?:.*\n)*?Pss: +(\d+) kB",
                               Path(f"/proc/{pid}/smaps").read_text(), re.MULTILINE)
            maps = open_bpf_maps(pid)
            for start, end, title, size in areas:
                is_map = title.endswith("anon_inode:bpf-map")
                total += int(end, 16) - int(start, 16) if is_map else int(size) * 1024
            # That counted the mapped ones, unwind tables among them, which have no descriptor.
            total -= sum(map(mapped_size, maps))
            map_sizes |= {fields["map_id"]: fields["memlock"] for fields in maps}
    return total + sum(map_sizes.values())


def open_bpf_maps(pid):
    """Kernels before 6.4 give as memlock an estimate that leaves out ring buffers."""
    maps = {}
    for descriptor in Path(f"/proc/{pid}/fdinfo").iterdir():
        with suppress(*GONE):
            fields = re.findall(r"^(\w+):\s+(\d+|0x\w+)$", descriptor.read_text(), re.MULTILINE)
            if "map_type" in dict(fields):
                # A map has a second descriptor once a runtime's steps are loaded.
                found = {name: int(value, 0) for name, value in fields if name != "flags"}
                maps[found["map_id"]] = found
    return list(maps.values())


def mapped_size(fields):
    ring_buffer, mmapable, page = 27, 1 << 10, 4096
    if fields["map_type"] == ring_buffer:
        return 2 * fields["max_entries"] + 2 * page
    size = fields["max_entries"] * fields["value_size"] if fields["map_flags"] & mmapable else 0
    return -(-size // page) * page


def peak_memory(command, status=0, interval=0.01, stdout=subprocess.DEVNULL, **options):
    """Returns memory: the most that memory() saw of own_processes() while `command` ran.

    Watching costs CPU time, so this is a run of its own, apart from the timed ones.
    """
    command = [str(word) for word in command]
    peak = 0
    with tempfile.TemporaryFile() as errors:
        with subprocess.Popen(command, stdout=stdout, stderr=errors, **options) as process:
            while process.poll() is None:
                peak = max(peak, memory(own_processes(process.pid)))
                time.sleep(interval)
        check(command, process.returncode, status, errors)
    return {"memory": peak}
