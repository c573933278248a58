"""A runtime's steps are loaded when it is met, and no sample misses its frames unnoticed."""

import ctypes
import re
from pathlib import Path

import pytest

from support import pythons
from support.pythons import python_stack
from support.recording import by, finish, let_run, record, recording, running

LOOP = "_PyEval_EvalFrameDefault"
LATE = "incomplete.runtime_late"
QUICK = ("--no-dwarf", "-F", 2999, "--max-overhead", 50)
BRIEF = "def brief(): sum(range(500000))\nbrief()"
AS_THE_AGENT = ("setpriv", "--bounding-set=-all,+bpf,+perfmon,+sys_ptrace,+dac_read_search")


def lacks_script_frames(sample):
    return LOOP in sample.names and not python_stack(sample)


def script(path, text):
    path.write_text(text)
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("version", ["3.13", pythons.DEBIAN])
@pytest.mark.parametrize("start", [
    lambda python, folder: [python, "-c", BRIEF],
    lambda python, folder: [script(folder / "job", f"#!{python}\n{BRIEF}")],
    lambda python, folder: ["sh", "-c", f"cd / && {python} -c '{BRIEF}'"],
], ids=["itself", "shebang", "in a shell"])
def test_a_command_has_its_script_frames_from_its_first_sample(tmp_path, version, start):
    profile = record(tmp_path, *QUICK, "--", *start(pythons.find(version).program, tmp_path))
    assert profile.counted(LATE) == 0
    assert profile.count(lambda sample: "brief" in sample.names) > 0


def test_a_runtime_in_scope_is_ready_before_the_first_sample(tmp_path):
    with running(pythons.find("3.13").program, "-c",
                 "print(flush=True)\nwhile True: pass") as process:
        process.stdout.readline()
        with recording(tmp_path / "profile", *QUICK, "-p", process.pid) as recorder:
            let_run(process.pid, 0.1)
            profile = finish(recorder, tmp_path / "profile")
    assert profile.count() > 100 and all(map(python_stack, profile.samples))
    assert profile.counted(LATE) == 0


@pytest.mark.parametrize("mode", [[], ["--wall"]], ids=["cpu", "wall"])
def test_a_runtime_met_later_is_loaded_and_the_samples_before_are_counted(tmp_path, mode):
    """The script goes on until the recorder has said that it is loaded."""
    log = tmp_path / "log"
    job = script(tmp_path / "job", f"""#!/bin/sh
exec {pythons.find(pythons.DEBIAN).program} -c '
import time
def after():
    open("/proc/self/comm", "w").write("after")
    end = time.thread_time() + 0.1
    while time.thread_time() < end: sum(range(10000))
    open("/proc/self/comm", "w").write("done")
while ": Python 3" not in open("{log}").read(): sum(range(100000))
after()'""")
    to_log = ("sh", "-c", f'exec "$@" 2>{log}', "sh")
    profile = record(tmp_path, "-v", *QUICK, *mode, "--", job,
                     prefix=(*to_log, *AS_THE_AGENT))
    assert 0 < profile.count(lacks_script_frames) <= profile.counted(LATE)
    assert profile.counted(LATE) <= profile.count(lambda sample: not python_stack(sample))
    assert profile.count(by("after")) > 100
    assert all("after" in sample.names for sample in filter(by("after"), profile.samples))
    assert re.search(r"\d+ incomplete .*runtime", log.read_text())


def size_of_walker(array_id):
    """The instructions that were verified of the first program in an array of them, or 0."""
    libbpf, program = ctypes.CDLL("libbpf.so.1"), ctypes.c_uint()
    with open(libbpf.bpf_map_get_fd_by_id(array_id)) as array:
        if libbpf.bpf_map_lookup_elem(array.fileno(), bytes(4), ctypes.byref(program)):
            return 0
    with open(libbpf.bpf_prog_get_fd_by_id(program)) as walker:
        facts = Path(f"/proc/self/fdinfo/{walker.fileno()}").read_text()
    return int(re.search(r"verified_insns:\s*(\d+)", facts)[1])


def test_the_steps_of_a_runtime_that_is_not_met_are_not_verified(tmp_path):
    def verified_instructions(*command):
        with running(*command) as process:
            process.stdout.readline()
            with recording(tmp_path / "profile", "-p", process.pid) as recorder:
                files = Path(f"/proc/{recorder.pid}/fdinfo").iterdir()
                return max(size_of_walker(int(array)) for file in files for array in re.findall(
                    r"(?s)map_type:\s*3\n.*map_id:\s*(\d+)", read_if_open(file)))

    assert (verified_instructions("sh", "-c", "echo; read -r _")
            < verified_instructions("/usr/bin/python3", "-c", "print(flush=True); input()") - 1000)


def read_if_open(fdinfo):
    try:
        return fdinfo.read_text()
    except FileNotFoundError:
        return ""
