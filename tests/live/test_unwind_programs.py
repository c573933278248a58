"""Whole stacks in programs as they ship: without frame pointers, and often stripped."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.pprof import Profile
from support.real_programs import COMMANDS
from support.tool import stacktally
from support.unwinding import (GO_ROOTS, assert_go_leaves, assert_rooted, assert_whole,
                               physical_names, total, with_user_stack)
from support.workloads import SOURCES, build

POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)


@pytest.fixture
def record(tmp_path):
    def run(*command, flags=(), **options):
        output = tmp_path / "profile.pb.gz"
        stacktally("record", "-F", 2999, *flags, "-o", output, "--", *command, errors="replace",
                   **options)
        return Profile(output)
    return run


def starts_at_an_entry(sample):
    """Stripped entries have no name, but only libc's start-up code or ld.so is called by one."""
    first, *rest = [frame for frame in sample.frames if frame.mapping != "[kernel.kallsyms]"]
    libraries = ("/libc.so.6", "/ld-linux-x86-64.so.2")
    return not rest or first.mapping.endswith(libraries) or rest[0].name == "__libc_start_main"


def assert_native_stacks(profile, share):
    assert_whole(profile, share, at_least=1000)
    assert_rooted(profile, starts_at_an_entry)


@pytest.mark.parametrize("name", COMMANDS)
def test_debians_programs_have_whole_stacks(record, name):
    profile = record(*COMMANDS[name])
    assert_native_stacks(profile, 0.995)
    assert profile.counted("walked.kernel") > 0


def test_postgresql_under_pgbench_has_whole_stacks(record):
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, "nobody")
        as_nobody = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
        options = {"cwd": folder, "env": {
            "PATH": f"{POSTGRES}:{os.environ['PATH']}", "PGDATA": f"{folder}/data",
            "PGHOST": folder, "PGDATABASE": "postgres"}}
        subprocess.run([*as_nobody, "initdb", "--no-sync", "--auth=trust"], check=True,
                       stdout=subprocess.DEVNULL, **options)
        profile = record(*as_nobody, "sh", "-ec", """
            pg_ctl start -s -l log -o "-k $PGHOST -c listen_addresses= -c fsync=off"
            trap 'pg_ctl stop -s -m fast' EXIT
            pgbench -q -i
            pgbench -c 2 -t 1000""", **options)
    assert_whole(profile, 0.995, at_least=1000, comm="postgres")
    assert_native_stacks(profile, 0.995)


def test_optimised_cxx_has_whole_stacks(record):
    assert_native_stacks(record(build("stacks.cc", "-O2", "-pthread"), 1000), 0.995)


def test_optimised_rust_has_whole_stacks(record):
    assert_native_stacks(record(build("stacks.rs", "-C", "opt-level=2"), 600), 0.995)


def test_a_burst_of_compiler_runs_has_whole_stacks(record):
    compile_once = shlex.join(["gcc", "-O2", "-c", str(SOURCES / "places.c"), "-o", "/dev/null"])
    assert_native_stacks(record("sh", "-ec", f"for i in $(seq 12); do {compile_once}; done"), 0.99)


def test_processes_of_15_milliseconds_have_whole_stacks(record):
    program = build("places.c", "-O2", "-fno-optimize-sibling-calls")
    profile = record("sh", "-ec", f"for i in $(seq 70); do {program} 14 printf; done")
    assert_native_stacks(profile, 0.99)


def test_a_process_that_maps_libllvm_has_whole_stacks_from_its_first_sample(record):
    profile = record("clang", "-O2", "-c", SOURCES / "places.c", "-o", "/dev/null")
    in_llvm = [sample for sample in with_user_stack(profile)
               if any("libLLVM" in frame.mapping for frame in sample.frames)]
    assert total(in_llvm) > 50
    assert_whole(profile, 0.99, at_least=100)
    assert profile.counted("walked.copy") > 0


def test_an_idle_table_makes_room_and_one_in_use_does_not(record):
    """The tables of cc1 and cc1plus have about 2 MB each. One is idle after ten seconds."""
    compile_c = f"gcc -O2 -c {SOURCES}/places.c -o /dev/null"
    compile_cxx = f"g++ -O2 -c {SOURCES}/stacks.cc -o /dev/null"
    flags = ["--table-memory=3500K"]
    crowded = record("sh", "-ec", f"{compile_c}; {compile_cxx}", flags=flags)
    assert_whole(crowded, 0.99, at_least=100, comm="cc1")
    assert crowded.counted("truncated.") > 0.5 * total(with_user_stack(crowded, "cc1plus"))
    in_turn = record("sh", "-ec", f"{compile_c}; sleep 14; {compile_cxx}", flags=flags)
    assert_whole(in_turn, 0.99, at_least=500, comm="cc1plus")


def test_stripped_go_has_whole_stacks_and_no_caller_is_skipped(record):
    profile = record(build("stacks.go", "-ldflags=-s -w"), 6000)
    assert_whole(profile, 0.995, at_least=1000)
    assert_go_leaves(profile, at_least=100)
    assert_rooted(profile, lambda sample: sample.user_names[0] in GO_ROOTS
                  or starts_at_an_entry(sample))
    in_vdso = [sample for sample in with_user_stack(profile)
               if sample.frames[-1].mapping == "[vdso]" and "main.readClock" in sample.names]
    assert total(in_vdso) > 20
    in_handler = [sample for sample in with_user_stack(profile)
                  if "runtime.sigtramp" in sample.names and sample.names[0] in GO_ROOTS]
    assert in_handler


go_releases = pytest.mark.parametrize(
    "name, tools", [("current", ""), ("old", "/usr/lib/go-1.19/bin:")], ids=["current", "old"])


@go_releases
def test_a_copy_holds_the_goroutine_that_called_c(record, monkeypatch, name, tools):
    monkeypatch.setenv("PATH", tools + os.environ["PATH"])
    profile = record(build("stacks_cgo.go", name=name), 30)
    assert profile.counted("walked.copy") > 0
    assert {sample.user_names[0] for sample in with_user_stack(profile)
            if sample.user_names[-1] == "c_leaf"} == {"runtime.goexit"}


@go_releases
def test_stacks_pass_from_go_to_c_and_back(record, monkeypatch, name, tools):
    """Go 1.20 changed the layout of its table, and 1.21 that of its frames."""
    monkeypatch.setenv("PATH", tools + os.environ["PATH"])
    profile = record(build("stacks_cgo.go", name=name), 1000)
    assert profile.counted("truncated.") <= 0.005 * profile.count(), profile.facts
    landmarks = ["runtime.goexit", "main.callC", "runtime.asmcgocall", "c_middle"]
    for leaf, rest in {"c_leaf": [], "main.leaf": ["runtime.cgocallback", "main.outgrow"]}.items():
        samples = [sample for sample in with_user_stack(profile)
                   if physical_names(sample)[-1] == leaf and sample.names[0] != "[truncated]"]
        assert total(samples) > 200
        for sample in samples:
            names = [name.removesuffix(".abi0") for name in sample.names]
            assert [name for name in names if name in landmarks + rest] == landmarks + rest
