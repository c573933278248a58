"""Node, Ruby, PHP and HotSpot on arm64, against known paths and their own backtraces."""

import re
from pathlib import Path

import pytest

from support import debian_packages, guest_arm64, javas, nodes, scripts
from support.guest import ICOUNT_SHIFT, shell_words
from support.recording import by, is_truncated, through
from support.runtime_frames import read_reports
from support.unwinding import commonest, total
from support.workloads import SOURCES

pytestmark = [pytest.mark.full, pytest.mark.xdist_group("arm64-6.1-pauth")]
USER_ONLY = ("-e", "cpu-clock:u", "--no-dwarf")
COLLECTOR = "(garbage collection)"
TRIXIE_PACKAGES = ("ruby3.3", "php8.4-cli", "php8.4-opcache", "openjdk-25-jre-headless")


@pytest.fixture
def guest(shared_guests):
    """Emulation is slow, so there is only one."""
    return shared_guests("6.1", "pauth", kind=guest_arm64.Arm64Guest, icount=ICOUNT_SHIFT)


def record(guest, *commands, packages=None):
    """With these `packages` of Debian 12, or else with Debian 13's /usr."""
    guest_arm64.install("libc-bin", *packages or ())
    script = "\n".join(f"{shell_words(command)} </dev/null" for command in commands)
    if packages is None:
        root = debian_packages.unpack("arm64/trixie", *TRIXIE_PACKAGES, suite="trixie",
                                      architecture="arm64")
        # A runtime that the command names is ready before the first sample.
        program = root / str(Path("/usr/bin", commands[0][0])).lstrip("/")
        script = f": {program} ; " + shell_words([
            "busybox", "unshare", "-m", "sh", "-ec",
            f"busybox mount --bind {root}/usr /usr\n{script}"])
    return guest.record(*USER_ONLY, rate=997, script=script)


def assert_nearly_all(profile, among, is_right, share=0.98, at_least=30):
    samples = list(filter(among, profile.samples))
    wrong = [sample for sample in samples if not is_right(sample)]
    assert total(samples) >= at_least
    assert total(wrong) <= (1 - share) * total(samples), commonest(wrong)


def js_path(sample):
    names = nodes.js_names(sample)
    return names[names.index("run") + 1:] if "run" in names else []


@pytest.mark.parametrize("version", [nodes.DEBIAN, "24"])
def test_node_has_its_paths_and_lines_in_every_tier(guest, version):
    addon = guest_arm64.build("node_addon.c", "-O2", "-shared", "-fPIC", name="addon.node")
    is_debian = version == nodes.DEBIAN
    start = ["env", f"ADDON={addon}", "node" if is_debian else nodes.arm64_program(version)]
    baseline = ["--always-sparkplug", "--max-lazy", "--no-opt",
                *["--no-maglev"] * (not is_debian)]
    # The emulated CPU is too slow for the callers to get hot, and be compiled, in the usual way.
    optimized = ["--no-concurrent-recompilation", *(
        ["--interrupt-budget=1000"] if is_debian else
        ["--no-maglev", "--invocation-count-for-turbofan=20"])]
    profile = record(guest, [*start, "--jitless", nodes.CASES, 0.1, "names"],
                     [*start, *baseline, nodes.CASES, 0.1, "deep"],
                     [*start, *optimized, nodes.CASES, 0.4, "split"],
                     [*start, nodes.CASES, 0.2, "regexp", "wasm", "addon"],
                     packages=["nodejs"] * is_debian)
    paths = {"names": ["holder.inner.inferred", "Größe", "計算𝒳", "spin"],
             "deep": [*["descend"] * 41, "spin"], "regexp": [r"RegExp /(a|b)*c\d/"],
             "wasm": ["(WebAssembly)", "fromWasm", "spin"], "addon": ["fromAddon", "spin"]}
    for case, path in paths.items():
        assert_nearly_all(profile, lambda sample: by(case)(sample) and path[-1] in sample.names,
                          lambda sample: js_path(sample) == [case, *path], 0.95)
    loop = nodes.case_line("// spin")
    for case in ("names", "deep", "split"):
        assert_nearly_all(profile, lambda sample: by(case)(sample) and "spin" in sample.names,
                          lambda sample: nodes.js_frames(sample)[-1].line == loop, 0.9)
    lines = {branch: nodes.case_line(f"// {branch}") for branch in ("heavy", "light")}
    assert_nearly_all(
        profile, lambda sample: by("split")(sample) and "spin" in sample.names,
        lambda sample: any(js_path(sample) == ["split", branch, "spin"]
                           and nodes.js_frames(sample)[-2].line == line
                           for branch, line in lines.items()), 0.95)
    assert profile.count(lambda sample: any(frame.inlined for frame in nodes.js_frames(sample)))
    # WebAssembly's own functions have no names.
    assert_nearly_all(profile, lambda sample: sample.labels["comm"] in {*paths, "split"} - {"wasm"},
                      nodes.is_whole_and_named)


def assert_own_backtraces(profile, mapping, cases):
    profile.reports = read_reports(
        "".join(re.findall(r"^{.*\n", profile.run.stdout, re.MULTILINE)))
    scripts.assert_right(profile, mapping, len(cases))
    assert_nearly_all(profile, lambda sample: sample.labels["comm"] in cases,
                      lambda sample: not {"[unknown]", "[truncated]", "execute_ex", "rb_vm_exec"}
                      & set(sample.names))


@pytest.mark.parametrize("version", ["3.1", "3.3"])
def test_ruby_has_its_own_backtraces_and_its_collector(guest, version):
    """Debian builds Ruby for arm64 without YJIT."""
    ruby = [f"ruby{version}", "--disable-gems"]
    cases = ["methods", "evaluated", "fiber", "blocks", "thread", "deep_blocks"]
    profile = record(guest, [*ruby, SOURCES / "ruby_cases.rb", 0.1, *cases],
                     [*ruby, "-e", "def collect = GC.start; 10.times { collect }"],
                     packages=["ruby3.1"] if version == "3.1" else None)
    assert_own_backtraces(profile, scripts.RUBY, cases)
    assert_nearly_all(profile, through("Object#collect"), through(COLLECTOR), 0.9)


@pytest.mark.parametrize("version", ["8.2", "8.4"])
def test_php_has_its_own_backtraces_with_and_without_its_jit(guest, version):
    packages = ["php8.2-cli", "php8.2-opcache"] if version == "8.2" else None
    modes = {"plain": ["methods", "generator"], "tracing JIT": ["through_c", "fiber", "deep"],
             "function JIT": ["magic", "delegation", "evaluated"]}
    profile = record(guest, *(
        [f"php{version}", *scripts.PHP_SETTINGS, "-dzend_extension=opcache",
         *scripts.PHP_MODES[mode], SOURCES / "php_cases.php", 0.1, *cases]
        for mode, cases in modes.items()), packages=packages)
    assert_own_backtraces(profile, scripts.PHP, sum(modes.values(), []))


JAVA_MODES = {
    "interpreted": ["-Xint"],
    "C1": ["-XX:TieredStopAtLevel=1", "-Xbatch"],
    "C2": ["-XX:-TieredCompilation", "-Xbatch", "-XX:CompileThreshold=300"],
}


def java(version, *arguments):
    headers = javas.home(javas.USUAL) / "include"
    library = guest_arm64.build("java_call_back.c", "-O2", "-shared", "-fPIC", f"-I{headers}",
                                f"-I{headers}/linux")
    return [f"/usr/lib/jvm/java-{version}-openjdk-arm64/bin/java", "-XX:-UsePerfData",
            "-cp", javas.classes(), *javas.TRACE_ALL_FRAMES, f"-Dlibrary={library}",
            "-Dbatch=4", *javas.not_inlined("spin"),
            "-XX:CompileCommand=compileonly,JavaCases*::*", *arguments]


def has_callers_of_calls(sample):
    names = [re.sub(r"\$\d+", "", frame.name) for frame in javas.java_stack(sample)]
    return names[:5] == ["JavaCases.main", "JavaCases.repeat", "JavaCases$$Lambda.run",
                         "JavaCases.lambda$main", "JavaCases.calls"]


@pytest.mark.parametrize("version, mode", [(17, "interpreted"), (17, "C1"), (25, "C2")])
def test_hotspot_has_its_own_stack_traces(guest, version, mode):
    profile = record(guest, java(version, *JAVA_MODES[mode], "JavaCases", 0.5, "deep", "jni",
                                 "calls"),
                     packages=["openjdk-17-jre-headless"] if version == 17 else None)
    share, samples = javas.share_on_reported_paths(profile, profile.run.stdout)
    assert share >= 0.99 and samples >= 100, (share, samples)
    assert_nearly_all(profile, through("JavaCases.calledBack"), through("Java_JavaCases_callBack"))
    marks = {"JavaCases.calls", "vtable chunks", "os::javaTimeNanos"}
    assert_nearly_all(profile, lambda sample: marks & set(sample.names)
                      and "JavaCases.cpuTime" not in sample.names, has_callers_of_calls)
    assert_nearly_all(profile, through("JavaCases.repeat"), javas.is_whole_and_named)
    assert profile.share(is_truncated) <= 0.01
