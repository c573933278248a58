"""`symbolize`, and where debug files are found."""

import os
import shutil
import socket

import pytest

from support.naming import (NO_DEBUGINFOD, build_id, build_id_path, chains_in, function, move,
                            our_chains, run, split_debug_info, write_recording)
from support.pprof import Profile
from support.tool import stacktally
from support.workloads import build

FLAGS = ["-O2", "-g", "-Wl,--build-id"]
UNNAMED = [[("[unknown]", "", 0)]]


@pytest.fixture
def binary():
    return build("names.c", *FLAGS)


@pytest.fixture
def spin(binary):
    return [function(binary, "spin").start]


def has_line(chains):
    name, file, line = chains[0][0]
    return name == "spin" and file.endswith("names.c") and line > 0


@pytest.mark.parametrize("place", [".", ".debug"])
def test_a_debug_link_is_followed(place, binary, spin, tmp_path):
    stripped, debug = split_debug_info(binary, tmp_path)
    assert our_chains(stripped, spin) == UNNAMED
    move(debug, stripped.parent / place / debug.name)
    assert has_line(our_chains(stripped, spin))


def test_a_stale_debug_file_is_refused(binary, spin, tmp_path):
    stripped, debug = split_debug_info(binary, tmp_path)
    other = build("names.c", *FLAGS, "-DSPIN=impostor")
    assert function(other, "impostor").start == spin[0]
    run("objcopy", "--only-keep-debug", other, stripped.parent / debug.name)
    assert our_chains(stripped, spin) == UNNAMED


@pytest.mark.parametrize("damaged", [False, True])
def test_a_debug_file_without_a_build_id_needs_its_checksum(damaged, binary, spin, tmp_path):
    stripped, debug = split_debug_info(binary, tmp_path, link=False)
    debug = move(debug, stripped.parent / debug.name)
    run("objcopy", "--remove-section=.note.gnu.build-id", debug)
    run("objcopy", f"--add-gnu-debuglink={debug}", stripped)
    debug.write_bytes(debug.read_bytes() + b"\0" * damaged)
    assert has_line(our_chains(stripped, spin)) != damaged


def test_a_link_to_the_program_itself_does_not_end_the_search(binary, spin, tmp_path):
    stripped, debug = split_debug_info(binary, tmp_path, link=False)
    debug = move(debug, stripped.parent / ".debug" / stripped.name)
    run("objcopy", f"--add-gnu-debuglink={debug}", stripped)
    assert has_line(our_chains(stripped, spin))


def test_a_fifo_in_a_debug_files_place_is_not_opened(binary, spin, tmp_path):
    stripped, debug = split_debug_info(binary, tmp_path)
    os.mkfifo(stripped.parent / debug.name)
    assert has_line(our_chains(stripped, spin, "--debug-dir", debug.parent, timeout=20))


@pytest.mark.parametrize("flags", ["-fuse-ld=bfd", "-fuse-ld=lld", "-fuse-ld=mold", "-no-pie"])
def test_the_debug_file_alone_is_enough(flags, tmp_path):
    program = build("names.c", *FLAGS, flags)
    _, debug = split_debug_info(program, tmp_path)
    move(debug, build_id_path(program, tmp_path / "store"))
    addresses = [function(program, name).start for name in ("spin", "burn", "main")]
    chains = our_chains(program, addresses, "--debug-dir", tmp_path / "store",
                        recorded_path="/gone/names")
    assert has_line(chains) and chains == our_chains(program, addresses)


@pytest.mark.parametrize("layout", ["names.debug", "names", "gone/names", "{id}/debuginfo",
                                    "any/name/at/all"])
def test_each_layout_of_a_debug_dir(layout, binary, spin, tmp_path):
    _, debug = split_debug_info(binary, tmp_path)
    move(debug, tmp_path / "store" / layout.format(id=build_id(binary)))
    assert has_line(our_chains(binary, spin, "--debug-dir", "store", recorded_path="/gone/names",
                               cwd=tmp_path))


def test_another_build_at_the_recorded_path_is_not_used(binary, spin, tmp_path):
    other = build("names.c", *FLAGS, "-DSPIN=impostor")
    recording = write_recording(tmp_path / "in", binary, spin, recorded_path=other)
    result = stacktally("symbolize", recording, "-o", tmp_path / "out")
    assert chains_in(tmp_path / "out") == UNNAMED
    assert build_id(binary) in result.stderr and "found no debug file" in result.stderr


def test_offsets_are_not_guessed_from_a_debug_file(binary, spin, tmp_path):
    stripped, debug = split_debug_info(binary, tmp_path)
    recording = write_recording(tmp_path / "in", binary, spin, "/gone/names", with_layout=False)
    command = ["symbolize", recording, "-o", tmp_path / "out", "--debug-dir", debug.parent]
    assert "the program is needed too" in stacktally(*command).stderr
    assert chains_in(tmp_path / "out") == UNNAMED
    shutil.copy(binary, debug.parent)
    stacktally(*command)
    assert has_line(chains_in(tmp_path / "out"))


def test_a_second_run_with_less_at_hand_takes_nothing_away(binary, tmp_path):
    program = shutil.copy(binary, tmp_path / "names")
    start, size = function(binary, "spin")[1:]
    path = write_recording(tmp_path / "profile", program, range(start, start + size))
    stacktally("symbolize", path, "-o", path)
    first, facts = chains_in(path), Profile(path).facts
    assert max(map(len, first)) == 3
    for strip in "--strip-unneeded -K spin --keep-section=.debug*", "--strip-debug", "--strip-all":
        run("strip", *strip.split(), program)
        stacktally("symbolize", path, "-o", path)
        assert (chains_in(path), Profile(path).facts) == (first, facts)


@pytest.fixture
def silent_server():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server, {**NO_DEBUGINFOD, "DEBUGINFOD_TIMEOUT": "1",
                       "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}"}


def test_no_server_is_asked_without_the_option(silent_server, binary, spin):
    server, environment = silent_server
    assert our_chains(binary, spin, recorded_path="/gone/names", env=environment) == UNNAMED
    with pytest.raises(BlockingIOError):
        server.accept()


def test_a_silent_server_costs_one_timeout_and_one_warning(silent_server, binary, spin, tmp_path):
    server, environment = silent_server
    other = build("names.c", *FLAGS, "-DSPIN=impostor")
    recordings = [write_recording(tmp_path / name, program, spin, f"/gone/{name}")
                  for name, program in (("first", binary), ("second", other))]
    result = stacktally("symbolize", *recordings, "-o", tmp_path / "out", "--debuginfod",
                        env={**environment, "HOME": str(tmp_path)}, timeout=60)
    assert result.stderr.count("cannot fetch debug files") == 1
    server.accept()[0].close()
    with pytest.raises(BlockingIOError):
        server.accept()


@pytest.mark.parametrize("arguments, status, message", [
    (["in"], 2, "-o OUT"),
    (["in", "-o", "out", "--debug-dir", "nowhere"], 2, "--debug-dir nowhere: No such file"),
    (["in", "-o", "out", "--debug-dir", "in"], 2, "Not a directory"),
    (["in", "-o", "out", "--debuginfod"], 2, "no server to ask"),
    (["in", "-o", "out", "--symbol-timeout", "soon"], 2, "takes a duration"),
    (["missing", "-o", "out"], 1, "missing"),
    (["in", "-o", "nowhere/out"], 1, "nowhere/out"),
])
def test_a_mistake_gets_one_clear_message(arguments, status, message, binary, spin, tmp_path):
    write_recording(tmp_path / "in", binary, spin)
    result = stacktally("symbolize", *arguments, status=status, cwd=tmp_path, env=NO_DEBUGINFOD)
    assert message in result.stderr
    assert not (tmp_path / "out").exists()
