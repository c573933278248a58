"""A Flask service, sampled by py-spy at the same time."""

import http.client
import signal
import subprocess
from collections import Counter

import pytest

from support import pythons
from support.recording import FIRST_IN_LINE, cpu_seconds, finish, is_truncated, recording, running
from support.workloads import SOURCES

VIEWS = {"/page": "show_page", "/orders": "list_orders", "/login": "log_in"}
# py-spy pauses the service for longer in deep stacks, and at a high rate sees those too often.
PEER_RATE = 150
FUNCTIONS = [*VIEWS.values(), "render_template", "jsonify"]


def visit_all(port):
    for path in VIEWS:
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", path)
        assert connection.getresponse().read()
        connection.close()


def shares(stacks):
    """Of the time in the application: py-spy also samples a thread that is about to wait."""
    counts = Counter()
    for names, count in stacks:
        if "Flask.wsgi_app" in names:
            counts.update(dict.fromkeys(names, count))
    assert counts["Flask.wsgi_app"] > 2500
    return {name: counts[name] / counts["Flask.wsgi_app"] for name in FUNCTIONS}


def read_py_spy(path):
    for line in path.read_text().splitlines():
        stack, _, count = line.rpartition(" ")
        yield [frame.split(" (")[0] for frame in stack.split(";")], int(count)


@pytest.mark.full
@pytest.mark.parametrize("version", [pythons.DEBIAN, "3.14"])
def test_stacks_are_whole_and_named_and_shares_are_py_spys(tmp_path, version):
    """py-spy samples a thread that waits for a CPU again and again, so neither may wait."""
    packages = pythons.from_pypi("flask", "3.1.2")
    with running(*FIRST_IN_LINE, "env", f"PYTHONPATH={packages}", pythons.find(version).program,
                 SOURCES / "python_service.py") as service:
        port = int(service.stdout.readline())
        visit_all(port)
        with (recording(tmp_path / "profile", "--no-dwarf", "-p", service.pid) as recorder,
              running(*FIRST_IN_LINE, pythons.py_spy(), "record", "-r", PEER_RATE, "-f", "raw",
                      "-p", service.pid, "-o", tmp_path / "peer",
                      stdout=subprocess.DEVNULL) as peer):
            while cpu_seconds(service.pid) < 45:
                visit_all(port)
            peer.send_signal(signal.SIGINT)
            peer.wait()
            profile = finish(recorder, tmp_path / "profile")

    def is_whole(sample):
        names = [frame[0] for frame in pythons.python_stack(sample)]
        return (not is_truncated(sample) and names[:1] == ["<module>"] and "[unknown]" not in names
                and "_PyEval_EvalFrameDefault" not in sample.names)

    assert profile.share(is_whole) >= 0.98
    ours = shares(([frame[0] for frame in pythons.python_stack(sample)],
                   sample.count) for sample in profile.samples)
    theirs = shares(read_py_spy(tmp_path / "peer"))
    assert ours == pytest.approx(theirs, abs=0.03)
