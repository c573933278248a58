"""What the agent refuses before it samples."""

import subprocess

import pytest

from support.pyroscope import Pyroscope
from support.tool import BINARY, stacktally

# No such cgroup: were a refusal missing, the agent would still sample nothing.
SCOPE = ("--cgroup", "stacktally-test-absent")


@pytest.fixture(scope="module")
def url():
    with Pyroscope(listening=False) as server:
        yield server.url


@pytest.mark.parametrize("arguments, cause", [
    (["--window", "1ms"], "100ms"), (["--keep", "7"], "shorter than one window"),
    (["--max-disk", "100"], "bytes"), (["--max-memory", "8M"], "at least 32M"),
    (["--label", "a=b"], "need --push"), (["--dir", ""], "--dir"),
    (["--push", "127.0.0.1"], "such as https://"), (["--push", "http://"], "such as https://"),
])
def test_bad_options(tmp_path, arguments, cause):
    assert cause in stacktally("agent", *SCOPE, "--dir", tmp_path / "new", *arguments,
                               status=2).stderr
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("arguments, cause", [
    (["--window", "2h"], "30m"), (["--label", "a-b=c"], "cannot name"),
    (["--label", "__name__=c"], "cannot name"), (["--label", "zone"], "needs a value"),
    (["--label", "a=" + "x" * 2049], "2048"), (["--label", "a=1", "--label", "a=2"], "twice"),
    ([f"--label=l{number}=x" for number in range(26)], "room for 25"),
    (["--tenant", "a\r\nX-Other: b"], "--tenant takes"), (["--tenant", ""], "--tenant takes"),
    (["--push-ca", "/absent"], "cannot read /absent"),
])
def test_bad_push_options(tmp_path, url, arguments, cause):
    assert cause in stacktally("agent", *SCOPE, "--dir", tmp_path, "--push", url, *arguments,
                               status=2).stderr


def test_misplaced_secrets_are_refused_and_not_shown(tmp_path, url):
    (tmp_path / "two").write_text("hunter2\nX-Other: b\n")
    for status, arguments in (
            (2, [url.replace("//", "//ann:hunter2@")]), (2, [url + "/?token=hunter2"]),
            (1, [url, "--push-credentials", "hunter2"]),
            (1, [url, "--push-credentials", tmp_path / "two"])):
        message = stacktally("agent", *SCOPE, "--dir", tmp_path, "--push", *arguments,
                             status=status).stderr
        assert ("credentials" in message or "one line" in message) and "hunter2" not in message


def test_places_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    for arguments in (["--dir", tmp_path / "file"],
                      ["--dir", tmp_path, "--metrics-file", tmp_path / "file/agent.prom"]):
        assert "Not a directory" in stacktally("agent", *SCOPE, *arguments, status=1).stderr


def test_libcurl_is_not_linked():
    libraries = subprocess.check_output(["ldd", BINARY], text=True)
    assert "libc.so" in libraries and "libcurl" not in libraries
