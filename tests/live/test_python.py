"""Python frames, against the tracebacks and CPU times that the interpreter itself reports."""

from pathlib import Path

import pytest

from support import pythons
from support.pprof import KERNEL
from support.pythons import CASES, MAPPING, python_stack, share_right
from support.recording import (IN_PID_NAMESPACE, by, finish, is_truncated, is_walked, let_run,
                               record, recording, running, wait_for)
from support.runtime_frames import read_reports
from support.workloads import SOURCES, build

LOOP = "_PyEval_EvalFrameDefault"
# On a crowded machine the usual budget leaves samples without a stack at this rate.
QUICK = ("--no-dwarf", "-F", 2999, "--max-overhead", 50)


def record_cases(folder, command, *cases, options=(), seconds=0.05):
    profile = record(folder, *QUICK, *options, "--", *command, CASES, seconds, *cases)
    profile.reports = read_reports(profile.run.stdout)
    return profile


def assert_right(profile, cases):
    assert len(profile.reports) == cases
    for case, report in profile.reports.items():
        share, samples = share_right(profile, report)
        assert share >= 0.98 and samples >= 50, (case, share, samples)


def samples_of(profile, case):
    return list(filter(is_walked, filter(by(case), profile.samples)))


@pytest.fixture(scope="module", params=pythons.each())
def python(request):
    return pythons.find(request.param)


@pytest.fixture(scope="module")
def profile(python, tmp_path_factory):
    return record_cases(tmp_path_factory.mktemp("python"), [python.program])


def test_samples_carry_the_interpreters_own_traceback(profile):
    assert_right(profile, 13)
    assert profile.share(is_truncated) < 0.01
    assert "warning" not in profile.run.stderr


def test_shares_are_those_of_the_cpu_time(profile):
    seconds = {case: report["seconds"] for case, report in profile.reports.items()}
    weights = {case: profile.weight(lambda sample: pythons.has_reported_stack(sample, report))
               for case, report in profile.reports.items()}
    for case in seconds:
        assert weights[case] / sum(weights.values()) == pytest.approx(
            seconds[case] / sum(seconds.values()), abs=0.03), case


def test_c_frames_stand_between_the_python_frames_that_they_connect(profile):
    def sorts_between(sample):
        names = [name.rpartition("<locals>.")[2] for name in sample.names]
        outer, inner = names.index("through_c"), names.index("<lambda>")
        return ("PyEval_EvalCode" in names[:names.index("<module>")]
                and any("sort" in name.lower() for name in names[outer + 1:inner]))

    samples = [sample for sample in samples_of(profile, "through_c") if python_stack(sample)]
    assert sum(sample.count for sample in samples) > 50 and all(map(sorts_between, samples))


def test_one_stack_runs_from_python_through_c_into_the_kernel(profile):
    def runs_through(sample):
        mappings = [frame.mapping for frame in sample.frames]
        if "read_random" not in sample.names or mappings[-1] != KERNEL:
            return False
        between = mappings[sample.names.index("read_random") + 1:mappings.index(KERNEL)]
        return MAPPING not in between and "libc" in between[-1]

    in_case = by("kernel")
    assert profile.count(lambda s: in_case(s) and runs_through(s)) > 0.8 * profile.count(in_case)


def test_python_frames_take_the_place_of_the_loop_and_its_cold_part(profile):
    cases = set(profile.reports) - {"calls", "thrown"}
    samples = [sample for sample in profile.samples if sample.labels["comm"] in cases]
    with_loop = sum(sample.count for sample in samples if LOOP in " ".join(sample.names))
    assert with_loop < 0.02 * sum(sample.count for sample in samples)


def test_frame_pointer_walks_have_the_whole_python_stack(python, tmp_path):
    assert_right(record_cases(tmp_path, [python.program], "kernel", "through_c", "threads",
                              "forked", options=["--call-graph", "fp"]), 5)


def test_code_at_a_reused_address_has_its_own_name_file_and_line(python, tmp_path):
    profile = record(tmp_path, *QUICK, "--", python.program, SOURCES / "python_churn.py")
    functions, addresses = map(int, profile.run.stdout.split())
    assert addresses < functions / 2
    seen = set()
    for sample in profile.samples:
        if sample.labels["comm"][0].isdigit() and is_walked(sample):
            name, file, line = sample.labels["comm"].split()
            assert python_stack(sample), (sample.names, profile.facts)
            *names, our_line = python_stack(sample)[-1]
            assert names == [f"made_{name}", f"file_{file}"] and our_line in (2, int(line))
            seen.add(sample.labels["comm"])
    assert len(seen) > functions * 0.8


@pytest.mark.parametrize("creator", ["same", "other"])
def test_a_subinterpreter_stands_under_its_callers(python, tmp_path, creator):
    profile = record(tmp_path, *QUICK, "--", python.program, SOURCES / "python_subinterpreter.py",
                     creator)
    for thread, first in ("main", "<module>"), ("second", "_bootstrap"):
        def is_right(sample):
            names = [frame[0] for frame in python_stack(sample)]
            return (names[-4:] == ["host", "<module>", "sub_outer", "sub_leaf"]
                    and names[0].endswith(first) and LOOP not in sample.names)

        samples = profile.count(by(thread))
        assert samples > 50 and profile.count(lambda s: by(thread)(s) and is_right(s)) > (
            0.95 * samples)


@pytest.mark.parametrize("version", pythons.each(["3.12", "3.15"]))
def test_perf_trampolines_are_walked_through_and_not_shown(tmp_path, version):
    """The first case leaves time for the unwind tables."""
    profile = record_cases(tmp_path, [pythons.find(version).program, "-X", "perf"], "plain",
                           "through_c", "calls", "generator", seconds=0.08)
    for pid in {sample.labels["pid"] for sample in profile.samples}:
        Path(f"/tmp/perf-{pid}.map").unlink()
    assert_right(profile, 4)
    samples = [sample for sample in profile.samples
               if sample.labels["comm"] in ("through_c", "calls", "generator")]
    assert sum(s.count for s in samples if is_truncated(s)) < 0.01 * sum(s.count for s in samples)
    # 3.12 can be met with a C frame that it has not filled in yet.
    assert all(pythons.python_stack(sample) for sample in filter(is_walked, samples))
    assert not any(name.startswith("py::") for sample in samples for name in sample.names)


def test_a_release_newer_than_we_know_works_by_its_own_table(tmp_path):
    assert_right(record_cases(tmp_path, [pythons.next_release(tmp_path)], "method", "threads",
                              "other_scripts"), 4)


def test_the_handlers_of_a_tail_calling_loop_are_part_of_it(tmp_path):
    """Walks that are finished from a copy, before the tables are built, keep them."""
    program = build("python_tail_calls.c", "-O2", "-rdynamic", "-I", pythons.find("3.15").headers)
    profile = record(tmp_path, *QUICK, "--", program)
    inside = [sample for sample in profile.samples if "<module>" in sample.names]
    assert sum(sample.count for sample in inside) > 0.9 * profile.count()
    ends = [["PyEval_EvalCode", "<module>"], ["<module>", "builtin"]]
    counts = [sum(s.count for s in inside if s.user_names[-2:] == end) for end in ends]
    assert min(counts) > 20
    assert sum(counts) + profile.counted("walked.copy") >= sum(s.count for s in inside)


def test_a_stack_too_deep_keeps_its_innermost_frames(python, tmp_path):
    profile = record_cases(tmp_path, [python.program], "too_deep", seconds=0.02)
    samples = samples_of(profile, "too_deep")
    assert samples and all(map(is_truncated, samples))
    for sample in samples:
        names = [frame[0] for frame in python_stack(sample)]
        assert names.count("descend") > 200 and "spin" in names[-2:]


def test_a_greenlets_own_c_frame_shifts_no_python_frame(tmp_path):
    python = pythons.find("3.10")
    library = build("python_greenlet.c", "-O2", "-shared", "-fPIC", "-I", python.headers)
    script = """if True:
        import ctypes, sys
        def inner(_):
            for _ in range(5000000): pass
        def outer(): sorted([1], key=inner)
        ctypes.PyDLL(sys.argv[1]).run_as_greenlet(ctypes.py_object(outer))"""
    profile = record(tmp_path, *QUICK, "--", python.program, "-c", script, library)
    samples = [sample for sample in profile.samples if "inner" in sample.names]
    assert sum(sample.count for sample in samples) > 50
    for sample in samples:
        names = sample.names[sample.names.index("run_as_greenlet"):]
        assert LOOP not in names
        assert any("sort" in name for name in names[names.index("outer"):names.index("inner")])


def test_walks_finished_from_a_copy_have_their_python_frames(tmp_path):
    """Each new copy of an extension is a file with no unwind table."""
    script = """if True:
        import importlib.util, shutil, sys
        original = importlib.util.find_spec("_json").origin
        def encode(path):
            spec = importlib.util.spec_from_file_location("_json", path)
            importlib.util.module_from_spec(spec).encode_basestring_ascii("é" * 500000)
        for number in range(60):
            encode(shutil.copy(original, f"{sys.argv[1]}/copy{number}.so"))"""
    profile = record(tmp_path, *QUICK, "--", pythons.find(pythons.DEBIAN).program, "-c", script,
                     tmp_path)
    samples = [sample for sample in profile.samples if "/copy" in sample.frames[-1].mapping
               and "PyModule_FromDefAndSpec2" not in sample.names and "dlopen" not in sample.names]
    assert len({sample.frames[-1].mapping for sample in samples}) > 30
    assert profile.counted("walked.copy") > 60
    callers = [["<module>", "<string>", 8], ["encode", "<string>", 6]]
    for sample in samples:
        # A library's destructors run after the interpreter has ended.
        assert python_stack(sample)[:2] == ([] if "exit" in sample.names else callers)
        assert sample.names[0] == "_start" and LOOP not in sample.names


def test_an_interpreter_under_another_name_in_a_container(tmp_path):
    inside = tmp_path / "inside"
    inside.mkdir()
    start = (f"mount -t tmpfs none {inside} && cp /usr/bin/python3 {inside}/service && "
             f'PYTHONHOME=/usr exec {inside}/service "$@"')
    assert_right(record_cases(tmp_path, [*IN_PID_NAMESPACE, "sh", "-c", start, "sh"],
                              "plain", "forked"), 2)


def test_attaching_to_a_process_that_already_runs(tmp_path):
    script = "def serve():\n print(flush=True)\n while True: pass\nserve()"
    with running(pythons.find("3.12").program, "-c", script) as process:
        process.stdout.readline()
        with recording(tmp_path / "profile", *QUICK, "-p", process.pid) as recorder:
            let_run(process.pid, 1)
            profile = finish(recorder, tmp_path / "profile")
    expected = [["<module>", "<string>", 4], ["serve", "<string>", 3]]
    assert profile.share(lambda sample: python_stack(sample) == expected) > 0.9


@pytest.mark.parametrize("method", ["dwarf", "fp"])
def test_threads_that_hung_before_the_recording_show_where(python, tmp_path, method):
    script = """if True:
        import threading
        lock = threading.Lock()
        def take(levels):
            sorted([levels - 1], key=take) if levels else lock.acquire()
        lock.acquire()
        threading.Thread(target=take, args=[30]).start()
        print(flush=True)
        take(0)"""
    with running(python.program, "-c", script) as process:
        process.stdout.readline()
        tasks = Path(f"/proc/{process.pid}/task")
        wait_for(lambda: all(") S " in stat.read_text() for stat in tasks.glob("*/stat")))
        profile = record(tmp_path, "--no-dwarf", "--off-cpu", "--call-graph", method, "-d", 0.1,
                         "-p", process.pid)
    take = ["take", "<string>", 5]
    stacks = {sample.labels["tid"] == process.pid: python_stack(sample)
              for sample in sorted(profile.samples, key=lambda sample: sample.weight)}
    assert stacks[True] == [["<module>", "<string>", 9], take]
    assert stacks[False][3:] == [take] * 31 and stacks[False][0][0].endswith("_bootstrap")


def test_a_sleep_is_charged_to_its_python_stack(python, tmp_path):
    profile = record(tmp_path, "--no-dwarf", "--off-cpu", "--", python.program, CASES, 0.3,
                     "asleep")
    report = read_reports(profile.run.stdout)["asleep"]
    assert profile.weight(lambda sample: pythons.has_reported_stack(sample, report)) / 1e9 == (
        pytest.approx(report["seconds"], rel=0.05))


def test_short_scripts_are_named_though_they_are_gone_by_the_drain(tmp_path):
    script = "def brief(): sum(range(300000))\nbrief()"
    profile = record(tmp_path, *QUICK, "--", "sh", "-c", 'for i in $(seq 30); do "$@"; done', "sh",
                     pythons.find("3.13").program, "-IS", "-c", script)
    expected = [["<module>", "<string>", 2], ["brief", "<string>", 1]]
    named = {sample.labels["pid"] for sample in profile.samples if python_stack(sample) == expected}
    assert len(named) >= 27


@pytest.mark.parametrize("find, title", [
    (lambda: pythons.find("3.9").program, "a Python older than 3.10"),
    (lambda: "/usr/bin/python3.11-dbg", "a debug build of Python 3.11"),
])
def test_other_builds_keep_their_c_stacks_and_get_one_note(tmp_path, find, title):
    profile = record(tmp_path, *QUICK, "--", "sh", "-c", '"$@"; "$@"', "sh", find(), "-c",
                     "for number in range(1000000): pass")
    assert profile.run.stderr.count(f"is {title}, so its stacks show native frames only") == 1
    assert not any(map(python_stack, profile.samples))
    assert profile.share(lambda sample: LOOP in sample.names and not is_truncated(sample)) > 0.5
