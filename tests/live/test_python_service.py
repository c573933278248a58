"""A Flask service, held against its own clock and against py-spy."""

import http.client
import json
import signal
import subprocess
from collections import Counter
from contextlib import closing

import pytest

from support import pythons
from support.recording import FIRST_IN_LINE, cpu_seconds, finish, is_truncated, recording, running
from support.workloads import SOURCES

VIEWS = {"/page": "show_page", "/orders": "list_orders", "/login": "log_in"}
APPLICATION = "Flask.wsgi_app"
FUNCTIONS = [*VIEWS.values(), "render_template", "jsonify"]


def get(port, path):
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", path)
        return connection.getresponse().read()


def visit_all(port):
    assert all(get(port, path) for path in VIEWS)


def shares(amounts):
    return {name: amounts[name] / amounts[APPLICATION] for name in FUNCTIONS}


def read_py_spy(path):
    """Without the frame that CPython puts under a call of __init__, and hides in tracebacks."""
    for line in path.read_text().splitlines():
        stack, _, count = line.replace(";__init__ (__init__)", "").rpartition(" ")
        yield tuple(frame.split(" (")[0] for frame in stack.split(";")), int(count)


def names_in(sample):
    return tuple(frame[0] for frame in pythons.python_stack(sample))


def is_whole(sample):
    names = names_in(sample)
    return (not is_truncated(sample) and names[:1] == ("<module>",) and "[unknown]" not in names
            and "_PyEval_EvalFrameDefault" not in sample.names)


@pytest.mark.full
@pytest.mark.parametrize("version", [pythons.DEBIAN, "3.14"])
def test_stacks_are_py_spys_and_shares_are_the_services_own(tmp_path, version):
    """py-spy samples by the wall clock, and its shares are up to 4 points from the CPU time's."""
    packages = pythons.from_pypi("flask", "3.1.2")
    with running(*FIRST_IN_LINE, "env", f"PYTHONPATH={packages}", pythons.find(version).program,
                 SOURCES / "python_service.py", "timed") as service:
        port = int(service.stdout.readline())
        visit_all(port)
        get(port, "/seconds")
        with (recording(tmp_path / "profile", "--no-dwarf", "-p", service.pid) as recorder,
              running(*FIRST_IN_LINE, pythons.py_spy(), "record", "-f", "raw", "-p", service.pid,
                      "-o", tmp_path / "peer", stdout=subprocess.DEVNULL) as peer):
            while cpu_seconds(service.pid) < 25:
                visit_all(port)
            peer.send_signal(signal.SIGINT)
            peer.wait()
            profile = finish(recorder, tmp_path / "profile")
        seconds = json.loads(get(port, "/seconds"))

    assert profile.share(is_whole) >= 0.98
    counts, stacks = Counter(), set()
    for sample in profile.samples:
        stacks.add(names := names_in(sample))
        counts.update(dict.fromkeys(names, sample.count))
    assert counts[APPLICATION] > 2500
    assert shares(counts) == pytest.approx(shares(seconds), abs=0.02)
    theirs = [(names, count) for names, count in read_py_spy(tmp_path / "peer")
              if APPLICATION in names]
    assert sum(count for names, count in theirs if names in stacks) > 0.97 * sum(
        count for _, count in theirs) > 500
