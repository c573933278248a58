"""Generated code, named through perf-PID.map and jitdump."""

import json
import subprocess
from pathlib import Path

import pytest

from support import conda_forge, nodes
from support.naming import record, run, share_in
from support.workloads import SOURCES, build


def record_runtime(folder, *command):
    profile = record(folder, "--", "sh", "-c", 'echo $$; exec "$@"', "sh", *command)
    for name in "perf-{}.map", "jit-{}.dump":
        Path("/tmp", name.format(profile.run.stdout.split()[0])).unlink(missing_ok=True)
    return profile


def jit_share(profile, part):
    return profile.share(lambda sample: sample.frames[-1].mapping == "[jit]"
                         and part in sample.names[-1])


def test_a_map_in_a_container_is_found_by_the_inner_pid_and_its_later_entry_wins(tmp_path):
    (tmp_path / "tmp").mkdir()
    run("cp", build("names_jit.c", "-O2", "-static"), tmp_path / "jit")
    profile = record(tmp_path, "--", "unshare", "--mount", "--pid", "--fork", "--root=.", "/jit")
    assert (tmp_path / "tmp" / "perf-1.map").exists()
    assert share_in(profile, "later entry") > 0.8
    assert share_in(profile, "earlier entry") == 0


def test_webassembly_in_node(tmp_path):
    profile = record_runtime(tmp_path, "node", "--perf-basic-prof", SOURCES / "names.js")
    assert jit_share(profile, "hotLoop") > 0.4


def test_node_without_its_flag_is_told_the_flag(tmp_path):
    profile = record_runtime(tmp_path, "node", SOURCES / "names.js")
    assert jit_share(profile, "[unknown]") > 0.4
    assert "--perf-basic-prof" in profile.run.stderr


def test_a_map_in_a_tmp_that_ends_with_the_process(tmp_path):
    own_tmp = 'cd / && mount -t tmpfs none /tmp && exec node "$@"'
    profile = record_runtime(tmp_path, "unshare", "-m", "sh", "-c", own_tmp, "-",
                             "--perf-basic-prof", "--logfile=/dev/null", "--no-logfile-per-isolate",
                             "-e", (SOURCES / "names.js").read_text())
    assert jit_share(profile, "hotLoop") > 0.4 and jit_share(profile, "[unknown]") < 0.02


@pytest.mark.parametrize("memory, call_graph", [("zero", "dwarf"), ("App.dll", "dwarf"),
                                                ("App.dll", "fp"), ("module.cwasm", "dwarf")])
def test_a_map_names_code_that_a_file_backs(tmp_path, memory, call_graph):
    """wasmtime's files are ELF objects, which do not say where their code is loaded."""
    run("gcc", "-c", "-xc", "/dev/null", "-o", tmp_path / "module.cwasm")
    profile = record(tmp_path, "--call-graph", call_graph, "--", "sh", "-c", 'echo $$; exec "$@"',
                     "sh", build("mapped_code.c", "-O2"), memory, "listed")
    Path(f"/tmp/perf-{profile.run.stdout.strip()}.map").unlink()
    assert jit_share(profile, "listed") > 0.8
    assert profile.share(lambda sample: sample.names[-2:] == ["main", "listed"]) > 0.8


def test_each_process_names_a_shared_file_by_its_own_map(tmp_path):
    each = 'for name in "" one two; do "$0" App.dll $name & echo $!; wait; done'
    profile = record(tmp_path, "--", "sh", "-c", each, build("mapped_code.c", "-O2"))
    pids = profile.run.stdout.split()
    for pid, name in zip(pids, ["[unknown]", "one", "two"], strict=True):
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
        assert share_in(profile, name, lambda sample: str(sample.labels["pid"]) == pid) > 0.8


def test_a_jitdump_names_an_address_by_its_owner_at_the_time(tmp_path):
    profile = record(tmp_path, "--", build("jit_dump.c", "-O2"))
    first, second = (profile.share(lambda sample: sample.frames[-1][:3] == place)
                     for place in (("first", "loops.toy", 11), ("second", "loops.toy", 22)))
    # The 67 ms in which the address changed hands may go to neither.
    assert 0.24 < first < 0.37 and 0.57 < second < 0.70 and first + second > 0.88


def test_code_whose_record_is_still_buffered_does_not_get_the_earlier_name(tmp_path):
    with subprocess.Popen([build("jit_dump.c", "-O2"), "buffered"], cwd=tmp_path) as process:
        try:
            profile = record(tmp_path, "-p", process.pid, "-d", 1)
        finally:
            process.kill()
    assert share_in(profile, "first") == 0
    assert jit_share(profile, "kept") > 0.1 and jit_share(profile, "[unknown]") > 0.1


def test_nodes_jitdump_gives_lines(tmp_path):
    """Node 16 is too old to be read directly."""
    script = SOURCES / "hot_loop.js"
    profile = record_runtime(tmp_path, *nodes.command("16"), "--perf-prof", "--no-turbo-inlining",
                             script)
    assert "a Node with V8 9.4, so its stacks show native frames only" in profile.run.stderr
    loop = next(number for number, line in enumerate(script.open(), 1) if "i < rounds" in line)
    assert profile.share(lambda sample: "hotLoop" in sample.names[-1]
                         and sample.frames[-1][1:3] == (str(script), loop)) > 0.4


@pytest.mark.full
def test_dotnets_precompiled_methods(tmp_path):
    home = conda_forge.install("dotnet", "dotnet-sdk=10") / "lib" / "dotnet"
    quiet = ["env", "DOTNET_CLI_TELEMETRY_OPTOUT=1", "DOTNET_EnableDiagnostics_IPC=0",
             "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", "DOTNET_TieredCompilation=0"]
    [compiler] = home.glob("sdk/*/Roslyn/bincore/csc.dll")
    [library] = home.glob("packs/Microsoft.NETCore.App.Ref/*/ref/*/System.Runtime.dll")
    run(*quiet, home / "dotnet", compiler, f"-r:{library}", SOURCES / "sorting.cs", "-out:app.dll",
        cwd=tmp_path)
    (tmp_path / "app.runtimeconfig.json").write_text(json.dumps(
        {"runtimeOptions": {"framework": {"name": "Microsoft.NETCore.App", "version": "10.0.0"}}}))
    settings = ["DOTNET_PerfMapEnabled=1", "DOTNET_PerfMapStubGranularity=2"]
    told = record_runtime(tmp_path, *quiet, home / "dotnet", "app.dll").run.stderr
    assert all(setting in told for setting in settings)
    profile = record_runtime(tmp_path, *quiet, *settings, home / "dotnet", "app.dll")
    assert jit_share(profile, "[PreJIT]") > 0.5 and jit_share(profile, "PickPivot") > 0.2
