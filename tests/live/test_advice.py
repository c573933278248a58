"""Advice is true, or absent: each remedy is followed here, and must help."""

import json
import os
import subprocess
from pathlib import Path

from support.naming import share_in
from support.recording import record, with_frame_pointers
from support.tool import stacktally
from support.workloads import SOURCES, build

LUA = "while os.clock() < 0.3 do local s = 0 for i = 1, 1e6 do s = s + i % 7 end end"


def findings(folder, *command, options=(), **settings):
    """{cause: advice} of what matters, and the profile."""
    profile = record(folder, *options, "--", *command, **settings)
    info = json.loads(stacktally("info", "--json", profile.path).stdout)
    assert info["unnamed"] == sum(each["samples"] for each in info["findings"]
                                  if each["kind"] == "unnamed")
    return {each["cause"]: each["advice"] for each in info["findings"]
            if each["percent"] > 25}, profile


def test_luajit_is_told_that_it_is_not_supported(tmp_path):
    advice, _ = findings(tmp_path, "luajit", "-e", LUA)
    assert "LuaJIT's compiled code is not supported" in advice["jit"]
    assert all("not supported" in text and "java" not in text for text in advice.values())
    advice, _ = findings(tmp_path, "luajit", "-joff", "-e", LUA)
    assert any("Lua's functions are not supported" in text for text in advice.values())
    assert all("not supported" in text for text in advice.values())


def test_perl_is_not_told_that_all_is_well(tmp_path):
    advice, profile = findings(tmp_path, "perl", "-e",
                               "while ((times)[0] < 0.3) { $s += $_ for 1 .. 1e5 }")
    assert list(advice) == ["interpreted"]
    assert "Perl's functions are not supported" in profile.run.stderr
    assert "Perl's functions are not supported" in summary_words(profile.path)


def summary_words(path):
    return " ".join(stacktally("summary", path).stdout.split())


def test_a_jit_gets_names_by_writing_the_map(tmp_path):
    program = build("mapped_code.c", "-O2")
    advice, _ = findings(tmp_path, program, "memfd")
    assert list(advice) == ["jit"] and "perf-PID.map" in advice["jit"]
    assert "most in" not in advice["jit"]
    advice, profile = findings(tmp_path, "sh", "-c", 'echo $$; exec "$0" memfd listed', program)
    Path(f"/tmp/perf-{profile.run.stdout.strip()}.map").unlink()
    assert not advice and share_in(profile, "listed") > 0.8


def test_precompiled_code_in_a_file_gets_names_by_writing_the_map(tmp_path):
    program, image = build("mapped_code.c", "-O2"), tmp_path / "App.dll"
    advice, _ = findings(tmp_path, program, image)
    assert list(advice) == ["not_elf"] and "(most in App.dll). Have" in advice["not_elf"]
    advice, profile = findings(tmp_path, "sh", "-c", 'echo $$; exec "$0" "$1" App.Main', program,
                               image)
    Path(f"/tmp/perf-{profile.run.stdout.strip()}.map").unlink()
    assert not advice and share_in(profile, "App.Main") > 0.8


def test_more_map_entries_lose_nothing(tmp_path):
    """The program keeps the recorder off their one CPU, so no drain comes in between."""
    def lost(entries):
        profile = record(tmp_path, "--map-entries", entries, "--call-graph", "fp", "--", "chrt",
                         "-f", "1", with_frame_pointers("call_paths.c"), 12, 0.2,
                         prefix=("taskset", "-c", "0"))
        return profile.counted("lost.maps_full"), profile.run.stderr

    count, told = lost(16)
    assert count > 0 and "Raise --map-entries" in told
    assert lost(16384)[0] == 0


def test_the_default_walk_mends_what_frame_pointers_cut(tmp_path):
    command = ("gcc", "-O2", "-c", SOURCES / "places.c", "-o", "/dev/null")
    advice, _ = findings(tmp_path, *command, options=("--call-graph", "fp"))
    assert "--call-graph dwarf" in advice["no_frame_pointer"]
    advice, _ = findings(tmp_path, *command, options=("--call-graph", "dwarf"))
    assert "no_frame_pointer" not in advice


def test_a_stripped_program_gets_names_from_its_debug_file(tmp_path):
    program, stripped = build("call_paths.c", "-O2", "-g"), tmp_path / "program"
    (debug := tmp_path / "debug").mkdir()
    subprocess.run(["objcopy", "--only-keep-debug", program, debug / "program.debug"], check=True)
    subprocess.run(["strip", program, "-o", stripped], check=True)
    advice, _ = findings(tmp_path, stripped, 12, 0.2)
    assert "--debug-dir" in advice["stripped"]
    advice, _ = findings(tmp_path, stripped, 12, 0.2, options=("--debug-dir", debug))
    assert "stripped" not in advice


def test_a_longer_timeout_gives_tables_and_names(tmp_path):
    command = ("gcc", "-O2", "-c", SOURCES / "places.c", "-o", "/dev/null")
    advice, _ = findings(tmp_path, *command, options=("--symbol-timeout=1ms",))
    assert set(advice) == {"table_timeout", "names_timeout"}
    assert all("Raise --symbol-timeout" in text for text in advice.values())
    advice, _ = findings(tmp_path, *command, options=("--symbol-timeout=60s",))
    assert set(advice) <= {"stripped"}


def test_more_table_memory_gives_whole_stacks(tmp_path):
    command = (build("shares.c", "-O2"), 0.1)
    advice, _ = findings(tmp_path, *command, options=("--table-memory", "96K"))
    assert "Raise --table-memory" in advice["no_frame_pointer"]
    assert not findings(tmp_path, *command, options=("--table-memory", "8M"))[0]


def test_a_newer_kernel_gets_checked_stacks(tmp_path):
    def advice(release):
        mock = build("other_release.c", "-shared", "-fPIC")
        return findings(tmp_path, with_frame_pointers("shares.c"), 0.1,
                        env=dict(os.environ, OTHER_RELEASE=release, LD_PRELOAD=mock))[0]

    assert "Update it" in advice("6.1.27")["unchecked"]
    assert not advice("6.12.115")
