"""Node's frames, held against programs with known paths, and against --cpu-prof."""

import functools
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import agents, nodes, workloads
from support.nodes import CASES, case_line, js_frames, js_names
from support.recording import (IN_PID_NAMESPACE, by, inside, let_run, new_cgroup, record, running,
                               through, wait_for)

OTHERS = [pytest.param(version, marks=pytest.mark.full)
          for version in (*nodes.SUPPORTED[:-1], nodes.DEBIAN)]
on_each_version = pytest.mark.parametrize("version", [nodes.OWN, *OTHERS, nodes.SUPPORTED[-1]])
on_one_version_unless_full = pytest.mark.parametrize("version", [
    nodes.OWN, *OTHERS, pytest.param(nodes.SUPPORTED[-1], marks=pytest.mark.full)])
OPTIONS = ("--no-dwarf", "-F", 999, "--max-overhead", 50)
TIERS = {"interpreted": ["--jitless"], "baseline": ["--always-sparkplug", "--max-lazy", "--no-opt"],
         "optimized": []}


def record_node(folder, version, *arguments):
    # That version's Maglev keeps no table of positions.
    flags = ["--no-maglev"] * (version == "23")
    addon = workloads.build("node_addon.c", "-O2", "-shared", "-fPIC", name="addon.node")
    return record(folder, *OPTIONS, "--", "env", f"ADDON={addon}", *nodes.command(version), *flags,
                  *arguments)


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    @functools.cache
    def record_cases(version):
        return record_node(tmp_path_factory.mktemp("node"), version, CASES, 0.15, "anonymous",
                           "names", "regexp", "wasm", "native", "addon", "large", "deep", "worker")
    return record_cases


def path_of(sample):
    """From the case's function on."""
    names = js_names(sample)
    return names[names.index("run") + 1:] if "run" in names else []


def assert_path(profile, case, *path):
    """Nearly all samples that reach the end of `path` came that way."""
    reached = [sample for sample in profile.samples
               if by(case)(sample) and path[-1] in sample.names]
    right = sum(sample.count for sample in reached
                if path_of(sample) == [case, *path] and sample.names[0] != "[truncated]")
    assert right >= max(30, 0.95 * sum(sample.count for sample in reached)), [
        (sample.count, path_of(sample)) for sample in reached]


@on_each_version
@pytest.mark.parametrize("tier", TIERS)
def test_a_two_to_one_split_has_its_paths_and_lines(tmp_path, version, tier):
    flags = TIERS[tier]
    if tier == "baseline" and version not in (nodes.OWN, nodes.DEBIAN, "18", "19"):
        flags = [*flags, "--no-maglev"]
    profile = record_node(tmp_path, version, *flags, CASES, 0.8, "split")

    def count(branch):
        expected = [(branch, str(CASES), case_line(f"// {branch}")),
                    ("spin", str(CASES), case_line("// spin"))]
        return profile.count(lambda sample: path_of(sample) == ["split", branch, "spin"] and [
            frame[:3] for frame in js_frames(sample)[-2:]] == expected)

    heavy, light = count("heavy"), count("light")
    assert heavy + light >= max(400, 0.95 * profile.count(through("spin")))
    assert heavy / (heavy + light) == pytest.approx(2 / 3, abs=0.09)
    is_inlined = profile.count(lambda sample: any(frame.inlined for frame in js_frames(sample))) > 0
    assert is_inlined == (tier == "optimized")


@on_each_version
def test_names_in_any_script_and_inferred_ones(cases, version):
    assert_path(cases(version), "names", "holder.inner.inferred", "Größe", "計算𝒳", "spin")


@on_each_version
def test_recursion_keeps_its_depth(cases, version):
    assert_path(cases(version), "deep", *["descend"] * 41, "spin")


@on_each_version
def test_anonymous_functions_on_one_line_are_two_rows(cases, version):
    profile = cases(version)
    assert_path(profile, "anonymous", "(anonymous)", "spin")
    line = CASES.read_text().splitlines()[case_line("// anonymous") - 1]
    columns = {f"(anonymous) (column {found.start() + 1})" for found in re.finditer(r"\(x\)", line)}
    assert len(columns) == 2 and columns <= set(profile.strings)


@on_each_version
def test_regular_expressions_webassembly_native_code_and_workers(cases, version):
    profile = cases(version)
    assert_path(profile, "regexp", r"RegExp /(a|b)*c\d/")
    assert_path(profile, "wasm", "(WebAssembly)", "fromWasm", "spin")
    assert profile.count(lambda sample: path_of(sample)[:2] == ["native", "pbkdf2Sync"]
                         and "PBKDF2Traits" in ";".join(sample.names)) >= 30
    in_worker = ["worker", "split", "heavy", "spin"]
    assert profile.count(lambda sample: path_of(sample) == in_worker) >= 30


@on_each_version
def test_an_addons_frames_stand_between_its_caller_and_its_callback(cases, version):
    profile = cases(version)
    assert_path(profile, "addon", "fromAddon", "spin")
    for order in (["addon", "addon_call_back", "addon_work"],
                  ["addon", "addon_call_back", "napi_call_function", "fromAddon"]):
        reached = [sample for sample in profile.samples if order[-1] in sample.names]
        assert reached and all([name for name in sample.names if name in order] == order
                               for sample in reached)


@on_each_version
def test_a_line_far_down_a_script_of_wide_characters(cases, version):
    profile = cases(version)
    assert_path(profile, "large", "crowded", "spin")
    lines = [js_frames(sample)[-2].line for sample in profile.samples
             if path_of(sample) == ["large", "crowded", "spin"] for _ in range(sample.count)]
    assert set(lines) <= {0, 70002} and lines.count(0) <= 12


@on_each_version
@pytest.mark.parametrize("flags, case", [
    (["--stress-compaction"], "churn"),
    pytest.param(["--always-sparkplug", "--stress-flush-code"], "cramped", marks=pytest.mark.full),
], ids=["moved", "flushed from a tiny code range"])
def test_collected_code_lends_its_name_to_no_other(tmp_path, version, flags, case):
    profile = record_node(tmp_path, version, "--expose-gc", *flags, CASES, 1, case)
    seen = set()
    for sample in profile.samples:
        frames = [frame for frame in js_frames(sample) if frame.name.startswith(("outer", "inner"))]
        for frame in frames:
            number = int(frames[0].name[5:])
            assert frame.name[5:] == str(number) and frame.file == f"/churn{number}.js"
            assert frame.line in (0, number % 50 + 1 + frame.name.startswith("inner"))
            seen.add(number)
    assert len(seen) >= 8
    assert profile.share(nodes.is_whole_and_named) >= 0.98


@on_one_version_unless_full
def test_a_threaded_http_server(tmp_path, version):
    profile = record_node(tmp_path, version, nodes.SERVER, 2)
    assert profile.share(nodes.is_whole_and_named) >= 0.98
    assert profile.count(lambda sample: {"parserOnIncoming", "render"} <= set(sample.names)) >= 100


@on_one_version_unless_full
def test_the_typescript_compiler(tmp_path, version):
    profile = record_node(tmp_path, version, *nodes.TSC)
    assert profile.share(nodes.is_whole_and_named) >= 0.98
    assert profile.count(through("executeCommandLine")) >= 300


@pytest.mark.full
@on_each_version
def test_the_heaviest_functions_have_the_shares_of_cpu_prof(tmp_path, version):
    """It follows the wall clock, puts collections under no function, and cannot see itself write
    its file in exit()."""
    profile = record(tmp_path, *OPTIONS, "--wall", "--", *nodes.command(version), "--cpu-prof",
                     f"--cpu-prof-dir={tmp_path}", "--cpu-prof-name=peer", *nodes.TSC)
    theirs = nodes.inclusive_shares(nodes.cpu_prof_stacks(tmp_path / "peer"), "tsc.js")
    ours = nodes.inclusive_shares(
        ((sample.weight, [frame[:2] for frame in js_frames(sample)]) for sample in profile.samples
         if not any("Heap::CollectGarbage" in name for name in sample.names)
         and "exit" not in js_names(sample)), "tsc.js")
    heaviest = dict(theirs.most_common(10))
    assert {name: ours[name] for name in heaviest} == pytest.approx(heaviest, abs=0.03)


def test_a_process_that_runs_already(tmp_path):
    with running("node", CASES, 100, "names") as process:
        let_run(process.pid, 0.5)
        profile = record(tmp_path, *OPTIONS, "-p", process.pid, "-d", 1)
    assert_path(profile, "names", "holder.inner.inferred", "Größe", "計算𝒳", "spin")


def test_the_agent_names_a_process_that_starts_later_in_each_window(tmp_path):
    def named():
        return [profile for profile in agents.profiles(tmp_path)
                if profile.count(through("spin")) >= 40]

    with (new_cgroup() as cgroup,
          agents.agent(tmp_path, "--cgroup", cgroup, "-F", 499) as agent,
          running(*inside(cgroup), "node", CASES, 1000, "names")):
        agent.wait_for(lambda: len(named()) >= 3)
        agent.stop()
    for profile in named()[1:]:
        assert_path(profile, "names", "holder.inner.inferred", "Größe", "計算𝒳", "spin")


@pytest.mark.parametrize("mode", ["--off-cpu", "--wall"])
def test_a_wait_is_charged_to_its_function(tmp_path, mode):
    profile = record(tmp_path, "--no-dwarf", mode, "--", "node", CASES, 0.3, "blocked")
    assert 0.29e9 < profile.weight(lambda sample: path_of(sample) == ["blocked"]
                                   and nodes.is_whole_and_named(sample)) < 1e9


def test_a_thread_that_was_blocked_before_the_recording(tmp_path):
    with running("node", CASES, 1000, "blocked") as process:
        wait_for(lambda: "(blocked) S" in Path(f"/proc/{process.pid}/stat").read_text())
        profile = record(tmp_path, "--no-dwarf", "--off-cpu", "-p", process.pid, "-d", 0.2)
    waits = [sample for sample in profile.samples if by("blocked")(sample)]
    assert waits and all(js_frames(sample)[-1][:3] == (
        "blocked", str(CASES), case_line("seconds * 1000);")) for sample in waits)


def test_a_renamed_file_in_a_container_whose_builtins_are_copied(tmp_path):
    """V8 copies them where it cannot open its file again."""
    shutil.copy(shutil.which("node"), tmp_path / "service")
    script = 'exec 3<"$0" && rm "$0" && exec /proc/self/fd/3 "$@"'
    profile = record(tmp_path, *OPTIONS, "--", *IN_PID_NAMESPACE, "sh", "-c", script,
                     tmp_path / "service", CASES, 1.5, "anonymous")
    assert_path(profile, "anonymous", "(anonymous)", "spin")
    named = profile.count(lambda sample: "spin" in sample.names
                          and nodes.is_whole_and_named(sample))
    assert named >= 0.98 * profile.count(through("spin"))


def test_a_module_has_its_path_and_a_short_life_loses_no_line(tmp_path):
    module = tmp_path / "a b.mjs"
    module.write_text("\r\nfunction brief() {\r\n"
                      "  for (let i = 0; i < 3e7; i++) globalThis.last = i;\r\n}\r\nbrief();\r\n")
    profile = record_node(tmp_path, nodes.OWN, module)
    expected = [("(anonymous)", str(module), 5), ("brief", str(module), 3)]
    right = profile.count(
        lambda sample: [frame[:3] for frame in js_frames(sample)[-2:]] == expected)
    assert right >= max(5, 0.8 * profile.count(through("brief")))


@pytest.mark.full
def test_an_older_version_is_refused_by_name(tmp_path):
    profile = record_node(tmp_path, nodes.UNSUPPORTED, CASES, 0.2, "split")
    version = subprocess.check_output([*nodes.command(nodes.UNSUPPORTED), "-p",
                                       "process.versions.v8.match(/\\d+.\\d+/)[0]"], text=True)
    assert f"is a Node with V8 {version.strip()}, so" in profile.run.stderr
    assert profile.count(js_frames) == 0 and profile.count(through("node::Start")) > 50
