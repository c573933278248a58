"""Pushing, to a loopback server with Pyroscope's limits."""

import base64
import os
import subprocess
import threading
import time
from collections import Counter

import pytest

from support import workloads
from support.agents import add_window, agent, profiles, unpushed, windows
from support.pprof_builder import PprofBuilder
from support.pyroscope import Pyroscope, Refusal, make_certificate
from support.recording import inside, new_cgroup

TYPES = ("samples/count", "cpu/nanoseconds")
SECRET = "s3cr3t-hunter2"


@pytest.fixture
def push(tmp_path):
    """Starts an agent on an empty cgroup, push.cgroup, and on the directory tmp_path."""
    with new_cgroup() as cgroup:
        def start(server, *arguments, **options):
            return agent(tmp_path, "--cgroup", cgroup, "--push", server.url, *arguments, **options)

        start.cgroup = cgroup
        yield start


def leave(folder, pprof=None, minutes_ago=1):
    """A window that an earlier run did not get to push. By default it weighs 10."""
    pprof = pprof or PprofBuilder(TYPES).stack(["main"], [1, 10])
    pprof.set(14, pprof.text("cpu")).comment("stacktally.host=web1")
    return add_window(folder, time.time() - 60 * minutes_ago, 60, pprof, to_push=True)


def push_all(push, server, *arguments, **options):
    """Returns the agent's log and metrics, once nothing waits."""
    with push(server, *arguments, **options) as sampler:
        sampler.wait_for(lambda: not sampler.metrics()["push_windows_waiting"])
        sampler.stop()
        return sampler.log(), sampler.metrics()


def refuse(status, message="", times=10**9, after=0, **headers):
    def gate(request):
        if after < len(request.server.requests) <= after + times:
            raise Refusal(status, message, **headers)
    return gate


def test_all_that_was_sampled_arrives_with_its_labels(tmp_path, push):
    service = push.cgroup / "shop@1.service"
    service.mkdir()
    with Pyroscope(prefix="/behind/proxy") as server:
        with push(server, "--label", " zone = eu west ", "--tenant", "team-a") as sampler:
            subprocess.run([*inside(service), workloads.build("shares.c", "-O2", "-g"), "0.7"])
            sampler.stop()
    assert server.weight() == sum(profile.weight() for profile in profiles(tmp_path)) > 0
    assert server.weight() == server.weight(service_name="shop", zone="eu west",
                                            host=os.uname().nodename, __name__="process_cpu")
    samples = [sample for series in server.series for sample in series.profile.samples]
    assert any(sample.names[0] == "shares" and "sixty" in sample.names for sample in samples)
    assert not any(sample.labels for sample in samples) and not unpushed(tmp_path)
    assert {request.headers["X-Scope-OrgID"] for request in server.requests} == {"team-a"}


def several_services():
    return (PprofBuilder(TYPES).stack(["a"], [1, 1], container="web", pod="shop/cart-1", pid=7)
            .stack(["a"], [1, 2], container="web", pod="shop/cart-2")
            .stack(["a"], [1, 4], cgroup="/system.slice/nginx.service/worker")
            .stack(["a"], [1, 8], cgroup="/user.slice/session-3.scope")
            .stack([b"\xff"], [1, 16], container="é" * 3000))


def test_services_containers_and_pods(tmp_path, push):
    leave(tmp_path, several_services())
    with Pyroscope() as server:
        push_all(push, server)
    assert server.weight(host="web1") == 31
    assert server.weight(service_name="web", container="web", pod="shop/cart-2") == 2
    assert [server.weight(service_name=name) for name in ("web", "nginx", "other")] == [3, 4, 8]


def test_given_labels_replace_our_own_and_fill_the_limit(tmp_path, push):
    leave(tmp_path, several_services())
    with Pyroscope() as server:
        push_all(push, server, "--service", "all", "--label", "host=rack7",
                 *(f"--label=l{number}=x" for number in range(23)))
    assert server.weight(service_name="all", host="rack7", l22="x") == 31


def test_an_event_with_a_dash(tmp_path, push):
    add_window(tmp_path, time.time(), 1, PprofBuilder(["page-faults/count"]).stack(["a"], [5]),
               to_push=True)
    with Pyroscope() as server:
        push_all(push, server)
    assert server.weight(__name__="page_faults") == 5


def many_stacks(count, side, name_length):
    """Stack N has two of `side` functions, and weighs N."""
    pprof = PprofBuilder(TYPES)
    names = [f"f{number}".ljust(name_length, "x") for number in range(side)]
    for number, name in enumerate(names, 1):
        pprof.function(number, name).location(number, [(number, 0)])
    expected = {}
    for number in range(1, count + 1):
        pprof.sample([number % side + 1, number // side + 1], [1, number])
        expected[names[number // side], names[number % side]] = number
    return pprof, expected


def stacks_received(server):
    received = Counter()
    for series in server.series:
        for sample in series.profile.samples:
            received[tuple(sample.names)] += sample.weight
    return received


@pytest.mark.parametrize("shape", [(16001, 130, 1), (45, 50, 60000), (90, 100, 60000)],
                         ids=["samples", "burst", "size"])
def test_large_windows_are_split(tmp_path, push, shape):
    pprof, expected = many_stacks(*shape)
    leave(tmp_path, pprof)
    with Pyroscope() as server:
        push_all(push, server)
    assert set(server.statuses) == {200} and stacks_received(server) == expected
    assert server.weight() == sum(expected.values())


def test_a_stack_beyond_any_limit_holds_up_no_other(tmp_path, push):
    giant = [str(number).ljust(60000, "x") for number in range(40)]
    leave(tmp_path, PprofBuilder(TYPES).stack(giant, [1, 1]).stack(["main"], [1, 2]))
    with Pyroscope() as server:
        log, metrics = push_all(push, server)
    assert server.weight() == 2 and "too large" in log and metrics["push_windows_refused_total"]


def test_windows_wait_for_an_absent_server_and_survive_a_kill(tmp_path, push):
    leave(tmp_path)
    with Pyroscope(listening=False) as server:
        with push(server) as sampler:
            sampler.wait_for(lambda: sampler.metrics()["push_failures_total"] >= 2)
            assert sampler.log().count("cannot push") == 1
        server.listen()
        push_all(push, server)
        push_all(push, server)
    assert server.statuses == [200] and server.weight() == 10 and not unpushed(tmp_path)


def test_a_restart_goes_on_in_the_middle_of_a_window(tmp_path, push):
    leave(tmp_path, several_services())
    with Pyroscope(refuse(503, after=2)) as server:
        with push(server) as sampler:
            sampler.wait_for_log("HTTP 503")
            sampler.stop()
        server.gate = lambda request: None
        push_all(push, server)
    assert sorted(series.profile.weight() for series in server.series) == [1, 2, 4, 8, 16]


def test_retries_back_off(tmp_path, push):
    leave(tmp_path)
    with Pyroscope(refuse(503, times=3)) as server:
        log, metrics = push_all(push, server)
    times = [request.time for request in server.requests]
    assert all(times[step + 1] - times[step] >= 0.25 * 2**step for step in range(3))
    assert (server.weight(), metrics["push_failures_total"], log.count("HTTP 503")) == (10, 3, 1)


def test_retry_after_is_obeyed(tmp_path, push):
    leave(tmp_path)
    with Pyroscope(refuse(429, times=1, Retry_After=1)) as server:
        push_all(push, server)
    assert server.requests[1].time - server.requests[0].time >= 1 and server.weight() == 10


@pytest.mark.full
def test_a_silent_server_stalls_neither_sampling_nor_stopping(tmp_path, push):
    leave(tmp_path)
    released = threading.Event()
    with Pyroscope(lambda request: released.wait()) as server:
        try:
            with push(server) as sampler:
                sampler.wait_for(lambda: server.requests)
                sampler.wait_for_windows(4)
                sampler.process.terminate()
                assert sampler.process.wait(30) == 0
        finally:
            released.set()
    assert len(unpushed(tmp_path)) == len(windows(tmp_path))


def test_a_request_in_flight_at_the_stop_is_finished_and_not_repeated(tmp_path, push):
    leave(tmp_path)
    released = threading.Event()
    with Pyroscope(lambda request: released.wait()) as server:
        try:
            with push(server) as sampler:
                sampler.wait_for(lambda: server.requests)
                sampler.process.terminate()
                sampler.wait_for_log("for the server's answer")
                released.set()
                assert sampler.process.wait(30) == 0
        finally:
            released.set()
        push_all(push, server)
    assert server.statuses == [200] and not unpushed(tmp_path)


def test_a_repeat_has_the_id_of_the_first_and_no_other_request_has(tmp_path, push):
    leave(tmp_path, several_services())
    leave(tmp_path, several_services(), minutes_ago=2)
    released = threading.Event()
    with Pyroscope(lambda request: released.wait()) as server:
        try:
            with push(server) as killed:
                killed.wait_for(lambda: server.requests)
        finally:
            released.set()
        push_all(push, server)
    keys = [request.headers["Idempotency-Key"] for request in server.requests]
    assert keys[0] == keys[1] and len(set(keys)) == len(keys) - 1 == 10
    assert sorted(f'"{series.id}"' for series in server.series) == sorted(keys)


def refuse_service(name, status):
    def gate(request):
        if b"service_name\x12%c%s" % (len(name), name) in request.server.requests[-1].body:
            raise Refusal(status, "over quota")
    return gate


@pytest.mark.parametrize("status", [429, pytest.param(500, marks=pytest.mark.full)])
def test_a_service_that_is_put_off_holds_up_no_other(tmp_path, push, status):
    for minutes_ago in (3, 2, 1):
        leave(tmp_path, several_services(), minutes_ago)
    with Pyroscope(refuse_service(b"web", status)) as server:
        with push(server) as sampler:
            sampler.wait_for(lambda: server.weight() == 3 * 28)
            sampler.stop()
            assert sampler.metrics()["push_windows_waiting"] == len(unpushed(tmp_path)) == 3
        server.gate = lambda request: None
        push_all(push, server)
    assert sorted(series.profile.weight() for series in server.series) == sorted(
        [1, 2, 4, 8, 16] * 3)


def test_a_window_that_is_always_put_off_holds_up_no_later_one(tmp_path, push):
    leave(tmp_path, minutes_ago=2)
    leave(tmp_path, PprofBuilder(TYPES).stack(["main"], [1, 5]))

    def refuse_the_first(request):
        if request.server.requests[-1].body == request.server.requests[0].body:
            raise Refusal(429, "series limit")

    with Pyroscope(refuse_the_first) as server, push(server) as sampler:
        sampler.wait_for(lambda: server.weight() == 5)


def test_a_mark_of_release_0_1_is_a_count_of_requests(tmp_path, push):
    leave(tmp_path, several_services())
    unpushed(tmp_path)[0].write_bytes((2).to_bytes(4, "little"))
    with Pyroscope() as server:
        push_all(push, server)
    assert [series.profile.weight() for series in server.series] == [4, 8, 16]


def test_a_deep_stack_keeps_its_leaf(tmp_path, push):
    names = [f"f{depth}" for depth in range(1500)]
    leave(tmp_path, PprofBuilder(TYPES).stack(names, [1, 1], comm="deep")
          .stack(names[:999], [1, 2], comm="fits"))
    with Pyroscope() as server:
        push_all(push, server)
    assert stacks_received(server) == {("deep", "[truncated]", *names[-998:]): 1,
                                       ("fits", *names[:999]): 2}


def test_the_labels_of_goroutines_are_kept_as_the_server_takes_them(tmp_path, push):
    awkward = {"http.route": "/cart", "user-id": "7", "host": "db", "2fa": "on"}
    many = {f"l{number:02}": "x" for number in range(30)}
    leave(tmp_path, PprofBuilder(TYPES).stack(["a"], [1, 1], tenant="acme", pid=7, state="running")
          .stack(["a"], [1, 2], **awkward).stack(["a"], [1, 4], **many))
    with Pyroscope() as server:
        log, _ = push_all(push, server, "--label", "cloud.region=eu", "--label", "service.name=s")
    labels = {sample.weight: sample.labels for sample in server.series[0].profile.samples}
    assert server.weight(cloud_region="eu", service_name="s") == 7
    assert labels[1] == {"tenant": "acme"}
    assert labels[2] == {"http.route": "/cart", "user_id": "7", "go.host": "db", "go.2fa": "on"}
    assert len(labels[4]) == 26 and "more labels than the server takes" in log


def test_no_label_of_the_recorder_is_taken_for_a_goroutines(tmp_path, push):
    ours = dict(waker="sh", lock="mutex", event="cpu", page="anon", ended="exit", state="running")
    leave(tmp_path, PprofBuilder(TYPES).stack(["a"], [1, 1], tenant="acme", **ours))
    with Pyroscope() as server:
        push_all(push, server)
    assert [sample.labels for sample in server.series[0].profile.samples] == [{"tenant": "acme"}]


def test_a_refusal_is_logged_once_and_not_retried(tmp_path, push):
    for minutes_ago in (200, 100, 1):
        leave(tmp_path, minutes_ago=minutes_ago)
    with Pyroscope() as server:
        log, metrics = push_all(push, server)
        push_all(push, server)
    assert server.statuses == [400, 400, 200] and log.count("outside of ingestion window") == 1
    assert metrics["push_windows_refused_total"] == 2


@pytest.mark.parametrize("status", [307, 400, 401, 502])
def test_credentials_are_not_logged_even_if_the_server_repeats_them(tmp_path, push, status):
    leave(tmp_path)
    with Pyroscope() as elsewhere:
        with Pyroscope(refuse(status, SECRET, 1, Location=elsewhere.url)) as server:
            log, _ = push_all(push, server, "-v", env={"STACKTALLY_PUSH_CREDENTIALS": SECRET})
    assert f"HTTP {status}" in log and "unencrypted" in log and SECRET not in log
    assert not elsewhere.requests


@pytest.mark.parametrize("status, page", [(401, None), (200, b"\n<!doctype html>Sign in")])
def test_windows_turned_away_are_sent_at_the_next_start(tmp_path, push, status, page):
    leave(tmp_path, several_services())
    with Pyroscope(refuse(status, times=1, page=page)) as server:
        log, _ = push_all(push, server)
        assert server.statuses == [status]
        assert "cannot push" in log and "takes windows again" not in log
        push_all(push, server)
    assert server.weight() == 31


def test_retention_ends_the_wait(tmp_path, push):
    leave(tmp_path, minutes_ago=30)
    with Pyroscope(refuse(503)) as server:
        log, metrics = push_all(push, server, "--keep", "10m")
    assert "before they could be pushed" in log and metrics["push_windows_expired_total"] == 1


@pytest.mark.parametrize("saved, header", [
    (f"{SECRET}\n", f"Bearer {SECRET}"),
    (f"\ufeff\r\n bearer  1:{SECRET} \r\n\r\n", f"Bearer 1:{SECRET}"),
    ("ann:a b:c\r\n", "Basic " + base64.b64encode(b"ann:a b:c").decode()),
])
def test_credentials_from_a_file_over_tls(tmp_path, push, saved, header):
    leave(tmp_path)
    (tmp_path / "secret").write_bytes(saved.encode())
    authority, certificate = make_certificate(tmp_path, "server")
    with Pyroscope(certificate=certificate) as server:
        log, _ = push_all(push, server, "--push-ca", authority, "--push-credentials",
                          tmp_path / "secret")
    assert [request.headers["Authorization"] for request in server.requests] == [header]
    assert server.weight() == 10 and "warning" not in log


def test_changed_credentials_are_picked_up(tmp_path, push):
    leave(tmp_path)
    (tmp_path / "secret").write_text("old")

    def rotate(request):
        (tmp_path / "secret").write_text("new")
        refuse(503, times=1)(request)

    with Pyroscope(rotate) as server:
        push_all(push, server, "--push-credentials", tmp_path / "secret")
    sent = [request.headers["Authorization"] for request in server.requests]
    assert sent == ["Bearer old", "Bearer new"]


@pytest.mark.parametrize("fault", ["unknown authority", "other authority", "other name"])
def test_tls_is_verified(tmp_path, push, fault):
    leave(tmp_path)
    subject = "DNS:other.invalid" if fault == "other name" else "IP:127.0.0.1"
    authority, certificate = make_certificate(tmp_path, "server", subject)
    if fault == "other authority":
        authority, _ = make_certificate(tmp_path, "other")
    trust = () if fault == "unknown authority" else ("--push-ca", authority)
    with Pyroscope(certificate=certificate) as server, push(server, *trust) as sampler:
        sampler.wait_for_log("certificate")
    assert not server.requests and unpushed(tmp_path)
