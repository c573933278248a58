"""`export -f otlp` and `agent --otlp`, against an OpenTelemetry Collector on loopback."""

import gzip
import http.client
import os
import subprocess
import sys
import time
from collections import Counter

import pytest

from support import workloads
from support.agents import add_window, agent, profiles, unpushed
from support.otlp import Collector
from support.pprof_builder import PprofBuilder
from support.pyroscope import Pyroscope, Refusal
from support.recording import inside, new_cgroup, record
from support.tool import stacktally

TYPES = ("samples/count", "cpu/nanoseconds")
PATH = "/v1development/profiles"
CONTAINER_ID = "0123456789abcdef" * 4


def with_collector(test):
    """The first to run builds it."""
    return pytest.mark.full(pytest.mark.timeout(1800)(test))


def local_totals(recordings):
    totals = Counter()
    for profile in recordings:
        for sample in profile.samples:
            thread = tuple(sample.labels.get(key) for key in ("pid", "tid", "comm", "cgroup"))
            stack = tuple((frame.name, frame.file, frame.line, frame.mapping, frame.build_id)
                          for frame in sample.frames)
            for kind, value in zip(profile.types, sample.values):
                totals[profile.start_ns, kind, thread, stack] += value
    return +totals


def received_totals(received):
    keys = "process.pid", "thread.id", "thread.name", "process.linux.cgroup"
    totals = Counter()
    for profile in received:
        for sample in profile.samples:
            stack = tuple((frame.name, frame.file, frame.line, frame.mapping, frame.build_id or "")
                          for frame in sample.frames)
            thread = tuple(map(sample.attributes.get, keys))
            totals[profile.start_ns, profile.type, thread, stack] += sample.value
    return totals


def collect_export(folder, path):
    body = stacktally("export", "-f", "otlp", path, text=False).stdout
    collector = Collector(folder)
    with collector.running():
        connection = http.client.HTTPConnection(*collector.address)
        connection.request("POST", PATH, body, {"Content-Type": "application/x-protobuf"})
        assert connection.getresponse().status == 200
        connection.close()
    return collector.profiles()


@with_collector
def test_the_collector_gets_the_totals_and_stacks_of_the_windows(tmp_path):
    collector, folder = Collector(tmp_path), tmp_path / "windows"
    with new_cgroup() as cgroup:
        (cgroup / "shop.service").mkdir()
        with agent(folder, "--cgroup", cgroup, "--otlp", collector.url, "--dwarf", "--label",
                   "deployment.environment.name=test") as sampler:
            command = [*inside(cgroup / "shop.service"), workloads.build("shares.c", "-O2", "-g")]
            subprocess.run([*command, "0.5"], check=True)
            sampler.wait_for_log("cannot push")
            with collector.running():
                subprocess.run([*command, "0.5"], check=True)
                sampler.wait_for(lambda: not sampler.metrics()["push_windows_waiting"])
                sampler.stop()
    received = collector.profiles()
    assert received_totals(received) == local_totals(profiles(folder)) and not unpushed(folder)
    assert {profile.type for profile in received} == {("cpu", "nanoseconds"), ("samples", "count")}
    assert len({profile.id for profile in received}) == len(received) > 4
    for profile in received:
        assert profile.resource == {"service.name": "shop", "host.name": os.uname().nodename,
                                    "deployment.environment.name": "test"}


@with_collector
def test_an_export_tells_the_types_of_frames(tmp_path):
    script = "import os\nfor _ in range(300): os.urandom(1 << 19); sum(range(50000))"
    go_program = workloads.build("pgo_shapes.go")
    recorded = record(tmp_path, "--", "sh", "-c", '"$0" -c "$1"; "$2" 100', sys.executable, script,
                      go_program)
    received = collect_export(tmp_path, recorded.path)
    assert received_totals(received) == local_totals([recorded])
    assert [profile.type[0] for profile in received] == ["cpu", "samples"]
    assert received[0].duration_ns == recorded.duration_ns
    frames = {frame for sample in received[0].samples for frame in sample.frames}
    types = {frame.name: frame.type for frame in frames}
    assert [types[name] for name in ("<module>", "Py_RunMain", "main.main")] == [
        "cpython", "native", "go"]
    assert {frame.type for frame in frames if frame.mapping == "[kernel.kallsyms]"} == {"kernel"}
    assert all(frame.start_line for frame in frames if frame.name == "main.main")
    assert {sample.attributes["process.executable.name"] for sample in received[0].samples
            if any(frame.name == "main.main" for frame in sample.frames)} == {"pgo_shapes"}


@with_collector
def test_containers_are_resources_and_other_labels_stay(tmp_path):
    pprof = (PprofBuilder(TYPES)
             .stack(["a"], [1, 2], container="web", pod="shop/cart-1", tenant="acme",
                    cgroup=f"/kubepods.slice/cri-containerd-{CONTAINER_ID}.scope")
             .stack([b"\xff"], [0, 4], container="job", pod="5d8c0a1e"))
    (tmp_path / "made.pb.gz").write_bytes(gzip.compress(bytes(pprof)))
    web, job = (profile for profile in collect_export(tmp_path, tmp_path / "made.pb.gz")
                if profile.type[0] == "cpu")
    assert web.resource == {"service.name": "web", "container.name": "web",
                            "container.id": CONTAINER_ID, "k8s.namespace.name": "shop",
                            "k8s.pod.name": "cart-1"}
    assert web.samples[0].attributes["tenant"] == "acme"
    assert job.resource["k8s.pod.uid"] == "5d8c0a1e" and job.samples[0].frames[0].name == "\ufffd"


def test_the_agent_retries_with_its_credentials_and_counts_what_is_rejected(tmp_path):
    """The answers are a Status, then a PartialSuccess whose length reads as the start of HTML."""
    pprof = PprofBuilder(TYPES).stack(["a"], [1, 1], container="a").stack(["b"], [1, 2])
    add_window(tmp_path, time.time() - 60, 60, pprof, to_push=True)
    rejection = b"no such tenant".ljust(ord("<") - 4, b".")
    answers = [Refusal(503, page=b"\x08\x0e\x12\x0aqueue full"), Refusal(200, page=b"\n\0"),
               Refusal(200, page=b"\n<\x08\x01\x12" + bytes([len(rejection)]) + rejection)]

    def answer(request):
        raise answers.pop(0)

    with new_cgroup() as cgroup, Pyroscope(answer, path=PATH, kind="x-protobuf") as server:
        with agent(tmp_path, "--cgroup", cgroup, "--otlp", server.url, "--service", "all",
                   env={"STACKTALLY_PUSH_CREDENTIALS": "s3cr3t"}) as sampler:
            sampler.wait_for(lambda: sampler.metrics()["push_windows_refused_total"])
            sampler.stop()
            assert "HTTP 503 queue full" in sampler.log() and "no such tenant" in sampler.log()
    first, again, second = server.requests
    assert first.body == again.body != second.body and not unpushed(tmp_path)
    assert first.headers["Idempotency-Key"] == again.headers["Idempotency-Key"]
    assert second.headers["Authorization"] == "Bearer s3cr3t"
    assert b"service.name\x12\x05\n\x03all" in gzip.decompress(second.body)
