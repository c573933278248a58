"""Would someone who does not know the tool fix the right function?"""

import os
import pty
import subprocess

import pytest

from support import summary_programs as programs
from support.summaries import answers, follow_next_steps, screen, summary
from support.tool import BINARY
from support.workloads import build


@pytest.fixture
def path(tmp_path):
    return tmp_path / "profile.pb.gz"


def test_nginx_spends_its_time_in_deflate(path):
    programs.nginx_with_gzip(path)
    assert "deflate, from ngx_" in answers(path)[0]
    assert "ngx_http_output_filter" in screen(path)
    assert "deflate" in follow_next_steps(path)[0]


@pytest.mark.parametrize("mode", ["--wall", pytest.param("--off-cpu", marks=pytest.mark.full)])
def test_postgresql_waits_for_a_lock_in_an_update(path, mode):
    programs.postgresql_with_a_lock_wait(path, mode)
    assert answers(path)[0] == "heap_update waits for a lock, in epoll_wait"
    result = summary(path)
    lock = result["blocked"]["places"][0]
    assert lock["threads"] == 3 and lock["weight"] >= 3 * 1.5e9
    idle = {place["name"] for place in result["idle"]["places"]}
    assert {"CheckpointerMain", "WalWriterMain", "PostmasterMain"} <= idle
    assert "secure_read" in idle - {place["name"] for place in result["blocked"]["places"]}


def test_numpy_time_goes_to_the_line_that_called_it(path):
    programs.numpy_pipeline(path)
    assert answers(path)[0] == "pairwise_distances" and "nearest" in answers(path)
    assert "summary_numpy.py:14" in screen(path)
    assert "numpy.sqrt" in follow_next_steps(path)[0]


@pytest.mark.full
def test_tokio_shows_the_hot_function_and_the_blocking_call(path):
    programs.tokio_service(path, "--wall")
    result = summary(path)
    assert result["running"]["places"][0]["name"] == "service::checksum"
    assert "service::audit waits in clock_nanosleep" in answers(path)
    assert not any("park" in place["name"] for place in result["blocked"]["places"])
    assert any("park" in place["name"] for place in result["idle"]["places"])


def test_a_parallel_build_is_split_by_command_and_phase(path):
    programs.parallel_build(path)
    result = summary(path)
    assert [(each["name"], each["processes"]) for each in result["commands"][:2]] == [
        ("cc1plus", 1), ("cc1", 3)]
    first = result["running"]["places"][0]
    assert (first["kind"], first["command"]) == ("subtree", "cc1plus")
    assert result["cores"] == pytest.approx(result["cpu_ns"] / result["wall_ns"], abs=0.001)


def closing_lines(path, *options):
    """What `record` writes to a standard error that is a terminal."""
    ours, theirs = pty.openpty()
    with subprocess.Popen([BINARY, "record", "-o", path.name, *options, "--",
                           build("mapped_code.c", "-O2"), "anonymous"],
                          stderr=theirs, cwd=path.parent) as recorder:
        os.close(theirs)
        text = b""
        with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError):
            while True:
                text += terminal.read(4096)
    assert recorder.returncode == 0
    return text.decode().replace("\r\n", "\n")


def test_record_ends_in_the_summary_on_a_terminal_only(path):
    assert closing_lines(path).endswith("\n\n" + screen(path.name, cwd=path.parent))
    assert "Where the" not in closing_lines(path, "-q")
    piped = subprocess.run([BINARY, "record", "-o", path, "--", build("mapped_code.c", "-O2"),
                            "anonymous"], capture_output=True, text=True, check=True)
    assert "Where the" not in piped.stdout + piped.stderr
