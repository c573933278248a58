"""Running the agent, and reading and making its directories."""

import gzip
import os
import re
import subprocess
import tempfile
from collections import namedtuple
from contextlib import contextmanager
from datetime import datetime, timezone
from pathlib import Path

from support.recording import checked_profile, running, wait_for
from support.tool import BINARY

NAME = re.compile(r"(\d{8}T\d{6}\.\d{3}Z)-(\d+\.\d{3})s-([0-9a-f]{8})\.pb\.gz")
WRITER = "5e1f09c2"
Window = namedtuple("Window", "start seconds path")


def windows(folder):
    """By their names, earliest first."""
    names = (NAME.fullmatch(path.name) for path in Path(folder).glob("*"))
    return sorted(Window(datetime.fromisoformat(name[1]).timestamp(), float(name[2]),
                         Path(folder) / name[0]) for name in names if name)


def profiles(folder):
    return [checked_profile(window.path) for window in windows(folder)]


def cgroup_cpu_seconds(cgroup):
    return int(re.search(r"usage_usec (\d+)", (cgroup / "cpu.stat").read_text())[1]) / 1e6


def stolen_seconds():
    """What a hypervisor has taken from all CPUs. A cgroup's time leaves it out, and a clock not."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def unpushed(folder):
    return sorted(Path(folder).glob(".*.unpushed"))


def add_window(folder, start, seconds, pprof, writer=WRITER, to_push=False):
    """Leaves a window, given as a PprofBuilder, as an earlier agent would have."""
    folder.mkdir(exist_ok=True)
    (folder / ".stacktally-agent").write_text(f"{WRITER}\n")
    date = datetime.fromtimestamp(start, timezone.utc).strftime("%Y%m%dT%H%M%S.%f")[:-3]
    path = folder / f"{date}Z-{seconds:.3f}s-{writer}.pb.gz"
    pprof.set(9, round(start * 1e9)).set(10, round(seconds * 1e9))
    path.write_bytes(gzip.compress(bytes(pprof), 1))
    if to_push:
        (folder / f".{path.name}.unpushed").touch()
    return path


def read_metrics(path):
    """Checks the text format: each value follows its own HELP and TYPE."""
    text = Path(path).read_text()
    metric = (r"# HELP (stacktally_[a-z_]+) [^\n\\]+\n# TYPE \1 (counter|gauge)\n"
              r"\1 (\d[\d.e+-]*)\n")
    assert not re.sub(metric, "", text), text
    found = re.findall(metric, text)
    assert all((kind == "counter") == name.endswith("_total") for name, kind, _ in found)
    return {name.removeprefix("stacktally_"): float(value) for name, _, value in found}


class Agent:
    def __init__(self, process, folder, scratch):
        self.process, self.pid, self.folder, self.scratch = process, process.pid, folder, scratch

    def log(self):
        return (self.scratch / "log").read_text()

    def metrics(self):
        return read_metrics(self.scratch / "agent.prom")

    def wait_for(self, condition):
        def is_met():
            has_ended = self.process.poll() is not None
            met = condition()
            assert met or not has_ended, self.log()
            return met

        return wait_for(is_met)

    def wait_for_log(self, text):
        self.wait_for(lambda: text in self.log())

    def wait_for_windows(self, count):
        goal = self.metrics()["windows_written_total"] + count
        self.wait_for(lambda: self.metrics()["windows_written_total"] >= goal)

    def stop(self, status=0):
        self.process.terminate()
        assert self.process.wait(120) == status, self.log()


@contextmanager
def agent(folder, *arguments, window="200ms", prefix=(), binary=BINARY, **options):
    """An agent that has started to sample."""
    with tempfile.TemporaryDirectory() as scratch, open(f"{scratch}/log", "w") as log:
        Path(scratch).chmod(0o777)
        command = [*prefix, binary, "agent", "--dir", folder, "--window", window,
                   "--metrics-file", f"{scratch}/agent.prom", *arguments]
        options["env"] = {**os.environ, "no_proxy": "*", **options.get("env", {})}
        with running(*command, stderr=log, stdin=subprocess.DEVNULL, **options) as process:
            started = Agent(process, Path(folder), Path(scratch))
            started.wait_for_log("sampling into")
            yield started
