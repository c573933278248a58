"""HotSpot's frames, against the JVM's own stack traces and in real programs."""

import re
from collections import Counter
from pathlib import Path

import pytest

from support import agents, async_profiler, conda_forge, javas
from support.javas import NEWEST, SPIN, USUAL, is_whole_and_named, java_stack, versions
from support.naming import marked_line
from support.recording import (IN_PID_NAMESPACE, finish, inside, let_run, new_cgroup, record,
                               recording, running, through, wait_for)
from support.unwinding import commonest, total, with_user_stack

QUICK = ("--no-dwarf", "-F", 1999)
ENTRIES = {"clone3", "__clone3", "clone", "__clone", "_start"}
PERF_MAP = ("-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit")
MODES = {
    "mixed": (),
    "interpreted": ("-Xint",),
    "C1": ("-XX:TieredStopAtLevel=1", "-Xbatch", "-XX:+DebugNonSafepoints"),
    "C2": ("-XX:-TieredCompilation", "-Xbatch", "-XX:CompileThreshold=300",
           "-XX:+DebugNonSafepoints"),
}
QUICK_MODES = {(USUAL, "mixed"), (USUAL, "interpreted"), (NEWEST, "mixed")}


def record_cases(folder, version, seconds, *names, options=(), prefix=()):
    return record(folder, *QUICK, "--", *prefix,
                  *javas.cases(version, seconds, *names, options=options))


def assert_paths_are_reported(profile, output=None, at_least=200):
    share, samples = javas.share_on_reported_paths(profile, output or profile.run.stdout)
    assert share >= 0.99 and samples >= at_least, (share, samples)


def assert_whole_and_named(profile, share=0.98, keep=lambda sample: True):
    samples = list(filter(keep, with_user_stack(profile)))
    bad = [sample for sample in samples if not is_whole_and_named(sample)]
    assert total(samples) >= 300
    assert total(bad) <= (1 - share) * total(samples), (total(bad), total(samples), commonest(bad))


def without_numbers(names):
    return [re.sub(r"\$\$Lambda(\$\d+)?", "$$Lambda", name) for name in names]


@pytest.fixture(scope="module", params=[
    pytest.param((version, mode), id=f"{version}-{mode}", marks=(
        () if (version, mode) in QUICK_MODES else pytest.mark.full))
    for version in javas.VERSIONS for mode in MODES])
def profile(request, tmp_path_factory):
    version, mode = request.param
    profile = record_cases(tmp_path_factory.mktemp("java"), version, 0.4, "split", "split", "deep",
                           "lambdas", "jni", "calls", options=MODES[mode])
    profile.mode = mode
    return profile


def test_samples_carry_the_jvms_own_stack_trace(profile):
    assert_paths_are_reported(profile)
    assert_whole_and_named(profile, 0.995, through("JavaCases.repeat"))


def test_overloads_are_kept_apart_and_split_two_to_one(profile):
    def weight(function):
        return profile.weight(lambda sample: any(frame.name == "JavaCases.work" and
                                                 frame.line in function for frame in sample.frames))

    start = marked_line("JavaCases.java", "heavy")
    heavy, light = weight(range(start, start + 4)), weight(range(start + 5, start + 8))
    assert heavy / (heavy + light) == pytest.approx(2 / 3, abs=0.06)
    assert {"JavaCases.work(int)", "JavaCases.work(String[], long)"} <= set(profile.strings)


def test_the_innermost_frame_has_its_line(profile):
    loop = marked_line("JavaCases.java", "loop")
    # Without -XX:+DebugNonSafepoints, compiled code has the next safepoint's line, or none.
    lines = [0, *range(loop - 3, loop + 3)] if profile.mode == "mixed" else [loop]
    in_loop = profile.count(lambda sample: any(frame.name == SPIN and frame.line in lines
                                               for frame in sample.frames))
    assert in_loop > 0.9 * profile.count(through(SPIN))


def test_jni_frames_stand_between_the_java_frames_that_they_connect(profile):
    order = ["JavaCases.jni", "JavaCases.callBack", "Java_JavaCases_callBack",
             "JavaCases.calledBack"]
    stacks = [sample for sample in profile.samples if order[-1] in sample.names]
    assert total(stacks) > 50 and profile.count(through("native_work")) > 10
    for sample in stacks:
        assert [name for name in sample.names if name in order] == order


def test_no_caller_is_skipped_in_prologues_and_stubs(profile):
    """Of the time between one case's start and end, that which lacks the frames in between."""
    def is_in_calls(sample):
        names = without_numbers(frame.name for frame in java_stack(sample))
        return (names[:3] == ["JavaCases.main", "JavaCases.repeat", "JavaCases$$Lambda.run"] and
                names[3].startswith("JavaCases.lambda$main") and names[4] == "JavaCases.calls")

    marks = {"JavaCases.calls", "vtable chunks", "os::javaTimeNanos"}
    samples = [sample for sample in profile.samples
               if marks & set(sample.names) and "JavaCases.cpuTime" not in sample.names
               and "JavaCases.repeat" in sample.names and SPIN not in sample.names]
    wrong = [sample for sample in samples if len(java_stack(sample)) < 5 or not is_in_calls(sample)]
    assert total(samples) > 200 and total(wrong) <= 0.02 * total(samples), commonest(wrong)


@pytest.mark.parametrize("version", versions(USUAL))
def test_a_deoptimized_frame_keeps_its_inlined_calls_and_lines(version, tmp_path):
    profile = record_cases(tmp_path, version, 0.3, "deoptimized",
                           options=["-Xbatch", *javas.not_inlined("hold")])
    assert_paths_are_reported(profile)
    assert all(frame.inlined for sample in profile.samples if SPIN in sample.names
               for frame in sample.frames if frame.name == "JavaCases.assume")


@pytest.mark.parametrize("version", [pytest.param(21, marks=pytest.mark.full), NEWEST])
def test_a_virtual_threads_frames_stand_on_its_carriers(version, tmp_path):
    profile = record_cases(tmp_path, version, 1, "virtual")
    assert_whole_and_named(profile, 0.99, through(SPIN))
    carried = ["java.util.concurrent.ForkJoinWorkerThread.run", "jdk.internal.vm.Continuation.run"]

    def is_right(sample):
        """The frames in between are all there, or are marked as missing."""
        names = sample.names
        return (SPIN in names and [name for name in names if name in carried] == carried and
                ("[frozen frames]" in names or "java.lang.VirtualThread.run" in names))

    assert profile.count(is_right) >= 0.99 * profile.count(through(SPIN))


@pytest.mark.parametrize("version", versions(USUAL))
def test_a_class_in_the_place_of_an_unloaded_one_has_its_own_name(version, tmp_path):
    profile = record(tmp_path, *QUICK, "--", *javas.java(
        version, "-XX:+UseSerialGC", "-Xmx16m", "-XX:ReservedCodeCacheSize=3m", "-Xbatch",
        "-XX:-TieredCompilation", "-XX:CompileThreshold=5000", "JavaChurn", 150))
    seen = set()
    for sample in profile.samples:
        numbers = set(re.findall(r"(?:Churned|\.turn)(\d+)", " ".join(sample.names)))
        if numbers and "JavaChurn.descend" in sample.names and is_whole_and_named(sample):
            assert [int(number) % 7 + 1 for number in numbers] == [
                sample.names.count("JavaChurn.descend")], sample.names
            seen |= numbers
    assert len(seen) > 100
    assert_whole_and_named(profile, 0.99, through("JavaChurn.main"))


def assert_real_program_is_whole(profile, function):
    assert_whole_and_named(profile)
    assert profile.count(through(function)) > 100
    strays = [sample for sample in profile.samples if java_stack(sample)
              and is_whole_and_named(sample) and sample.names[0] not in ENTRIES]
    assert not strays, commonest(strays)


@pytest.mark.parametrize("version", versions(USUAL))
def test_javac(version, tmp_path):
    profile = record(tmp_path, "--no-dwarf", "--", *javas.javac(version, tmp_path, 8))
    assert_real_program_is_whole(profile, "com.sun.tools.javac.comp.Attr.attribTree")


@pytest.mark.parametrize("version, collector", [
    pytest.param(version, collector,
                 marks=() if (version, collector) == (USUAL, "G1") else pytest.mark.full)
    for version in javas.VERSIONS for collector, since in javas.COLLECTORS.items()
    if version >= since])
def test_a_threaded_http_server(version, collector, tmp_path):
    profile = record(tmp_path, "--no-dwarf", "--", *javas.java(
        version, "-XX:+UnlockExperimentalVMOptions", f"-XX:+Use{collector}GC",
        "-Xmx1g" if collector == "Epsilon" else "-Xmx32m", "JavaServer", 600))
    assert_real_program_is_whole(profile, "JavaServer.handle")


def inclusive_shares(stacks):
    counts, everything = Counter(), 0
    for names, count in stacks:
        everything += count * bool(names)
        counts.update({name: count for name in names if "$$Lambda" not in name})
    return Counter({name: count / everything for name, count in counts.items()})


@pytest.mark.full
@pytest.mark.parametrize("program", ["javac", "server"])
@pytest.mark.parametrize("version", javas.VERSIONS)
def test_shares_are_those_of_async_profiler(version, program, tmp_path):
    """Both watch one run. The heaviest functions are mostly outermost, so a hundred are checked."""
    option = async_profiler.option(tmp_path / "peer", 1700)
    command = (javas.java(version, option, "JavaServer", 4000) if program == "server" else
               [*javas.javac(version, tmp_path, 60), f"-J{option}"])
    profile = record(tmp_path, *QUICK, "--max-overhead", 50, "--", *command)
    theirs = inclusive_shares(async_profiler.java_stacks(tmp_path / "peer"))
    ours = inclusive_shares(([frame.name for frame in java_stack(sample) if "." in frame.name],
                             sample.count) for sample in profile.samples)
    # A stack that the peer marks as broken lacks its outer frames.
    broken = async_profiler.broken_share(tmp_path / "peer")
    assert len(theirs) >= 100
    assert not [(name, ours[name], share, broken) for name, share in theirs.most_common(100)
                if not share - 0.03 <= ours[name] <= share + broken + 0.03]


def test_a_jvm_in_a_container_after_one_that_was_gone_at_once(tmp_path):
    first = f'{javas.home(USUAL)}/bin/java -Xbad 2>/dev/null; exec "$@"'
    assert_paths_are_reported(record_cases(tmp_path, USUAL, 0.3, "deep",
                                           prefix=[*IN_PID_NAMESPACE, "sh", "-c", first, "sh"]))


def test_attaching_to_a_jvm_that_already_runs(tmp_path):
    with running(*javas.cases(USUAL, 1000, "deep")) as process:
        report = process.stdout.readline()
        let_run(process.pid, 0.3)
        with recording(tmp_path / "profile", *QUICK, "-p", process.pid) as recorder:
            let_run(process.pid, 0.3)
            profile = finish(recorder, tmp_path / "profile")
    assert_paths_are_reported(profile, report)
    assert not profile.counted("incomplete.")


def test_the_agent_names_a_jvm_that_starts_later_in_each_window(tmp_path):
    with (new_cgroup() as cgroup,
          agents.agent(tmp_path / "windows", "--cgroup", cgroup, "-F", 499) as agent,
          running(*inside(cgroup), *javas.cases(USUAL, 1000, "deep")) as process):
        report = process.stdout.readline()
        agent.wait_for(lambda: sum(profile.count(through(SPIN)) > 5
                                   for profile in agents.profiles(tmp_path / "windows")) >= 4)
        agent.stop()
    named = [profile for profile in agents.profiles(tmp_path / "windows")
             if profile.count(through(SPIN)) > 5]
    assert_paths_are_reported(named[-2], report, at_least=5)


ASLEEP = ["JavaCases.main", "JavaCases.asleep", "java.util.concurrent.locks.LockSupport.parkNanos"]


def is_asleep(sample):
    return sample.names[0] in ENTRIES and [f.name for f in java_stack(sample)][:3] == ASLEEP


@pytest.mark.parametrize("mode", ["--off-cpu", "--wall"])
def test_a_sleep_is_charged_to_its_java_stack(mode, tmp_path):
    profile = record(tmp_path, "--no-dwarf", mode, "--",
                     *javas.cases(USUAL, 0.4, "split", "asleep"))
    assert 0.39e9 < profile.weight(is_asleep) < 1e9


@pytest.fixture(params=versions(USUAL))
def sleeper(request):
    """The process and the thread, which is blocked."""
    with running(*javas.cases(request.param, 1000, "asleep")) as process:
        process.stdout.readline()
        tid = sorted(int(task.name) for task in Path(f"/proc/{process.pid}/task").iterdir())[1]
        wait_for(lambda: "futex" in Path(f"/proc/{tid}/wchan").read_text())
        yield process.pid, tid


def test_a_thread_that_hung_before_the_recording_shows_where(sleeper, tmp_path):
    pid, tid = sleeper
    profile = record(tmp_path, "--no-dwarf", "--off-cpu", "-d", 0.2, "-p", pid)
    assert profile.weight(is_asleep) > 0.9 * profile.weight(lambda s: s.labels["tid"] == tid)


def record_other_version(folder, *options):
    java = conda_forge.install("jdks/22", "openjdk=22") / "bin" / "java"
    return record(folder, *QUICK, "--", java, *options, "-cp", javas.classes(), "JavaCases", 0.5,
                  "deep")


@pytest.mark.full
def test_another_version_keeps_its_native_frames_and_is_told_the_flags(tmp_path):
    profile = record_other_version(tmp_path)
    assert profile.run.stderr.count("is Java 22, so its stacks show native frames only") == 1
    assert not profile.count(java_stack) and profile.count(through("JavaMain"))
    assert " ".join(PERF_MAP) in profile.run.stderr


@pytest.mark.full
def test_another_version_is_named_by_the_map_that_it_writes_as_it_exits(tmp_path):
    profile = record_other_version(tmp_path, *PERF_MAP)
    Path(f"/tmp/perf-{profile.samples[0].labels['pid']}.map").unlink()
    assert profile.count(lambda sample: sample.names[0] in ENTRIES and any(
        frame.mapping == "[jit]" and SPIN in frame.name for frame in sample.frames)) > 300
