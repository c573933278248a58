"""What a recording counts, and what its file holds."""

import json
import os
import re
import shutil
import subprocess

import pytest

from support import workloads
from support.recording import by, is_truncated, record, running, through, with_frame_pointers
from support.tool import stacktally

SHARES = {"sixty": 0.6, "thirty": 0.3, "ten": 0.1}
# On a busy CPU turns begin at the scheduler's tick, so counts need a rate out of step with that.
RATE = 1999
BOTH_METHODS = pytest.mark.parametrize("method", ["dwarf", "fp"])


def children_seconds(times_output):
    """From the second line of bash's `times`, plus the shell's own on the first."""
    return sum(int(minutes) * 60 + float(seconds)
               for minutes, seconds in re.findall(r"(\d+)m([\d.]+)s", times_output))


@BOTH_METHODS
def test_shares_and_count_match_the_workload(tmp_path, method):
    profile = record(tmp_path, "--call-graph", method, "-F", RATE, "--",
                     with_frame_pointers("shares.c"), 2)
    assert profile.count() == pytest.approx(float(profile.run.stdout) * RATE, rel=0.05)
    assert profile.weight() == profile.count() * (10 ** 9 // RATE)
    rows = stacktally("report", "--stdio", "-g", "none", "-s", "sym", profile.path).stdout
    for name, share in SHARES.items():
        children = float(re.search(rf"([\d.]+)% +[\d.]+% +\[\.\] {name}$", rows, re.M)[1])
        assert children == pytest.approx(share * 100, abs=2.5)
    in_order = profile.count(lambda s: re.search("main;(sixty|thirty|ten);burn", ";".join(s.names)))
    assert in_order > 0.97 * profile.count()


def test_short_processes_are_counted_and_named(tmp_path):
    loop = "for ((i = 0; i < 4000; i++)); do /bin/true; done; times"
    profile = record(tmp_path, "-F", RATE, "--", "bash", "-c", loop)
    assert profile.count() == pytest.approx(children_seconds(profile.run.stdout) * RATE, rel=0.05)
    assert profile.count(by("true")) > 0.3 * profile.count()
    assert profile.count(through("[exec]")) and profile.count(through("[exit]"))
    assert profile.count(through("[unknown]")) == 0
    assert profile.count(is_truncated) < 0.01 * profile.count()


@BOTH_METHODS
@pytest.mark.alone
def test_65536_call_paths_at_10_khz_lose_no_stack(tmp_path, method):
    profile = record(tmp_path, "--call-graph", method, "-F", 10000, "--",
                     with_frame_pointers("call_paths.c"), 16, 3)
    assert profile.counted("lost.") == 0
    # In a prologue there is no frame yet to follow, so this looks at the leaf's loop.
    paths = [[name for name in sample.names if name in ("left", "right")]
             for sample in profile.samples if "spin" in sample.names]
    assert {len(path) for path in paths} == {16}
    assert len({tuple(path) for path in paths}) > 15000


def test_tiny_maps_count_what_they_lose(tmp_path):
    profile = record(tmp_path, "--map-entries", 16, "--call-graph", "fp", "-F", 10000, "--",
                     "taskset", "-c", "0", "chrt", "-f", "1",
                     with_frame_pointers("call_paths.c"), 12, 0.5, prefix=("taskset", "-c", "0"))
    assert profile.counted("lost.maps_full") > 0 < profile.count()
    assert profile.counted("taken") == pytest.approx(float(profile.run.stdout) * 10000, rel=0.05)
    assert re.search(r"warning: \d+ lost .*--map-entries", profile.run.stderr)
    info = json.loads(stacktally("info", "--json", profile.path).stdout)
    assert (info["samples"], info["lost"]) == (profile.count(), profile.counted("lost."))
    assert info["findings"][0]["cause"] == "maps_full"


def test_dd_shows_its_kernel_path(tmp_path):
    profile = record(tmp_path, "--", "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=200")
    path = r"__libc_start_main;.*read;entry_SYSCALL_64\w*;do_syscall_64;.*vfs_read;.*random"
    assert profile.share(lambda sample: re.search(path, ";".join(sample.names))) > 0.9


@BOTH_METHODS
def test_go_stacks_are_whole_from_runtime_main(tmp_path, method):
    profile = record(tmp_path, "--call-graph", method, "--", workloads.build("chain.go"))
    working = [sample for sample in profile.samples if sample.names[-1] == "main.inner"]
    assert sum(sample.count for sample in working) > 20
    assert {tuple(sample.names[1:]) for sample in working} == {
        ("runtime.main", "main.main", "main.outer", "main.inner")}
    assert not any(map(is_truncated, working))


def test_inlined_calls_are_frames_with_lines(tmp_path):
    profile = record(tmp_path, "--", with_frame_pointers("shares.c"), 0.3)
    hottest = max(profile.samples, key=lambda sample: sample.count)
    assert [(frame.name, frame.inlined) for frame in hottest.frames[-3:]] == [
        ("burn", False), ("spin_until", True), ("spin", True)]
    source = (workloads.SOURCES / "shares.c").read_text().splitlines()
    assert "spin_until(" in source[hottest.frames[-3].line - 1]


def test_pprof_agrees_and_the_file_needs_neither_binaries_nor_root(tmp_path):
    program = shutil.copy(with_frame_pointers("shares.c"), tmp_path)
    profile = record(tmp_path, "--", program, 0.5)
    report = ("report", "--stdio", "-g", "none", "-s", "sym", "--percent-limit", 0, "-")
    before = stacktally(*report, input=profile.path.read_bytes(), text=False).stdout
    os.unlink(program)
    without_privileges = ("setpriv", "--bounding-set=-all", "--inh-caps=-all")
    after = stacktally(*report, input=profile.path.read_bytes(), text=False,
                       prefix=without_privileges).stdout
    assert after == before

    top = subprocess.run(["go", "tool", "pprof", "-top", profile.path], check=True,
                         capture_output=True, text=True).stdout
    for name in (*SHARES, "main", "burn", "spin"):
        flat, total = re.search(rf"([\d.]+)% +[\d.]+% +\S+ +([\d.]+)% +{name}\b", top).groups()
        ours = re.search(rf"([\d.]+)% +([\d.]+)% +\[\.\] {name}\b", after.decode()).groups()
        # pprof prints anything from 99.95% as 100%.
        assert [*map(float, ours)] == pytest.approx([float(total), float(flat)], abs=0.06)


def test_the_file_holds_no_arguments_or_environment(tmp_path):
    profile = record(tmp_path, "--", with_frame_pointers("shares.c"), 0.1, "hidden-argument",
                     env={**os.environ, "TOKEN": "hidden-variable"})
    assert profile.facts["program"] == "shares"
    assert not any("hidden-" in text for text in profile.strings)


def test_each_side_of_an_exec_keeps_its_own_names(tmp_path):
    first, second = (workloads.build("relay.c", "-O2", "-static", f"-DNAME={name}_work", name=name)
                     for name in ("early", "later"))
    profile = record(tmp_path, "--", first, 0.3, second, 0.3)
    for own, other in (("early", "later"), ("later", "early")):
        assert profile.share(lambda s: by(own)(s) and f"{own}_work" in s.names) > 0.4
        assert profile.count(lambda s: by(own)(s) and f"{other}_work" in s.names) == 0


def test_a_32_bit_program_is_counted_with_its_leaf(tmp_path):
    program = workloads.build("thirty_two.S", "-m32", "-nostdlib", "-static")
    profile = record(tmp_path, "--", program)
    assert profile.share(lambda sample: sample.user_names == ["[truncated]", "count_down"]) > 0.9
    assert "32-bit" in profile.run.stderr


def test_a_false_frame_pointer_ends_the_walk_unseen(tmp_path):
    program = workloads.build("false_frame.c", "-O2", "-fomit-frame-pointer")
    profile = record(tmp_path, "--call-graph", "fp", "--", program)
    assert profile.share(lambda sample: sample.user_names == ["[truncated]", "main"]) > 0.9
    assert "--call-graph dwarf" in profile.run.stderr


def test_once_tables_are_in_no_sample_crosses_to_user_space(tmp_path):
    profile = record(tmp_path, "--", workloads.build("shares.c", "-O2"), 3)
    assert 0 < profile.counted("walked.copy") < 0.2 * profile.counted("walked.kernel")
    assert (f"{profile.counted('walked.kernel')} in the kernel, "
            f"{profile.counted('walked.copy')} from a copy"
            in stacktally("info", profile.path).stdout)


def test_frame_pointer_mode_never_copies_a_stack(tmp_path):
    profile = record(tmp_path, "--call-graph", "fp", "--", with_frame_pointers("shares.c"), 0.2)
    assert profile.counted("walked.copy") == 0 < profile.counted("walked.kernel")


def test_a_table_that_does_not_fit_is_reported(tmp_path):
    program = workloads.build("shares.c", "-O2")
    profile = record(tmp_path, "--table-memory", "96K", "--", program, 0.3)
    assert profile.share(lambda s: is_truncated(s) and "main" in s.names) > 0.9
    assert "--table-memory" in profile.run.stderr


def test_a_kernel_that_could_freeze_gets_only_its_own_walk(tmp_path):
    old_kernel = dict(os.environ, LD_PRELOAD=workloads.build("other_release.c", "-shared", "-fPIC"))
    profile = record(tmp_path, "--", with_frame_pointers("shares.c"), 0.3, env=old_kernel)
    assert "can freeze this kernel" in profile.run.stderr
    assert profile.share(lambda sample: "main;sixty;burn" in ";".join(sample.names)) > 0.5
    assert profile.counted("truncated.unchecked") == profile.counted("walked.")
    assert re.search("warn +kernel", stacktally("doctor", env=old_kernel).stdout)


def test_the_recorders_own_bpf_program_is_named(tmp_path):
    profile = record(tmp_path, "-F", 10000, "--", "sh", "-c", "/bin/true;" * 400)
    ours = profile.count(lambda s: any(name.endswith("_on_exec") for name in s.names))
    assert ours > 0


def test_a_copy_follows_frame_pointers_to_a_second_stack(tmp_path):
    flags = ("-O0", "-fno-omit-frame-pointer")
    library = workloads.build("second_stack.c", *flags, "-DLIBRARY", "-shared", "-fPIC")
    # Lazy binding would leave the library's address in a register, and so on the second stack.
    program = workloads.build("second_stack.c", *flags, "-Wl,-z,now", library)
    profile = record(tmp_path, "-F", 4000, "--", program)
    handled = [sample for sample in profile.samples if "handler" in sample.names]
    assert profile.counted("walked.copy") > 0 and handled
    assert all({"main", "through_library", "trap"} <= set(sample.names) for sample in handled)


def test_samples_of_the_warm_up_are_in_no_profile(tmp_path):
    """Copying each of these samples would pass the allowance, so the tables are built first."""
    rate = 5000
    with running(with_frame_pointers("call_paths.c"), 8, 1000) as target:
        profile = record(tmp_path, "-v", "-F", rate, "-d", "300ms", "-p", target.pid)
    assert "warmed up for" in profile.run.stderr
    assert 0 < profile.count() <= 1.01 * rate * profile.duration_ns / 1e9
    assert profile.count(is_truncated) == 0
