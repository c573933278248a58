"""Uprobes and USDT probes, on copies of a program that calls a function a known number of times."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import workloads
from support.recording import (checked_profile, finish, inside, is_truncated, is_walked, new_cgroup,
                               record, recording, running, through, wait_for)
from support.tool import stacktally

CALLS = 100
AMPLE = ("--max-overhead", 50)
BREAKPOINT = b"\xcc"


def copy_of(folder, *flags):
    """A probe traps in all who run its file, so no two tests share one."""
    return Path(shutil.copy(workloads.build("probed.c", "-O2", "-pthread", *flags), folder))


@pytest.fixture
def probed(tmp_path):
    return copy_of(tmp_path, "-g")


def callers(profile):
    """Walks that copy the stack can be thinned, which leaves the total exact but not its parts."""
    slack = profile.counted("thinned")
    return [pytest.approx(profile.weight(lambda s, name=name: s.names[-2:] == [name, "target"]),
                          abs=slack) for name in ("often", "seldom")]


def waiting(program, mode="calls"):
    return running(program, mode, CALLS, "wait")


def let_go(process):
    process.stdin.write("\n")
    process.stdin.flush()


def is_trapped(process, program):
    """Whether target() begins with a breakpoint in that process's memory."""
    symbols = subprocess.check_output(["nm", program], text=True).split()
    start = next(int(line.split("-")[0], 16) for line in open(f"/proc/{process.pid}/maps")
                 if str(program) in line)
    with open(f"/proc/{process.pid}/mem", "rb", buffering=0) as memory:
        memory.seek(start + int(symbols[symbols.index("target") - 2], 16))
        return memory.read(1) == BREAKPOINT


def test_every_call_in_every_descendant_is_counted_with_its_whole_stack(tmp_path, probed):
    profile = record(tmp_path, "-e", f"uprobe:{probed}:target", *AMPLE, "--", "sh", "-c",
                     f"{probed} calls {CALLS}; {probed} threads {CALLS // 4}")
    assert profile.types[1] == (f"uprobe:{probed}:target", "count")
    assert profile.weight() == 8 * CALLS and not profile.count(is_truncated)
    assert callers(profile) == [6 * CALLS, 2 * CALLS]
    roots = {sample.names[0] for sample in filter(is_walked, profile.samples)}
    assert roots <= {"_start", "clone3", "__clone3"}


@pytest.mark.parametrize("options, flags", [
    (["--call-graph", "fp"], []), ([], ["-fno-asynchronous-unwind-tables", "-no-pie"])])
def test_the_direct_caller_is_kept_by_frame_pointers_too(tmp_path, options, flags):
    program = copy_of(tmp_path, "-fno-omit-frame-pointer", "-fno-shrink-wrap", *flags)
    profile = record(tmp_path, "-e", "uprobe:probed:target", *AMPLE, *options, "--", program,
                     "calls", CALLS, cwd=tmp_path)
    assert callers(profile) == [3 * CALLS, CALLS]
    assert profile.weight() == 4 * CALLS
    assert all(map(through("both"), filter(is_walked, profile.samples)))


def test_a_usdt_probe_sets_its_semaphore_and_goes_with_other_events(tmp_path, probed):
    profile = record(tmp_path, "-e", f"usdt:{probed}:shop:sale,cpu-clock,uprobe:{probed}:seldom",
                     *AMPLE, "--", probed, "calls", CALLS)
    sales, time, seldom = (sum(sample.values[i] for sample in profile.samples) for i in (1, 2, 3))
    assert (sales, seldom) == (4 * CALLS, 1) and time > 0
    assert all("both" in sample.names for sample in profile.samples
               if sample.values[1] and is_walked(sample))


@pytest.mark.parametrize("option", ["-p", "-t"])
def test_a_process_outside_the_scope_is_not_trapped(tmp_path, probed, option):
    path = tmp_path / "out.pb.gz"
    with waiting(probed) as chosen, waiting(probed) as other:
        assert chosen.stdout.readline() and other.stdout.readline()
        with recording(path, "-e", "uprobe:probed:target", *AMPLE, option, chosen.pid) as recorder:
            assert is_trapped(chosen, probed) and not is_trapped(other, probed)
            for process in other, chosen:
                let_go(process)
                process.wait()
            assert recorder.wait(120) == 0
    assert checked_profile(path).weight() == 4 * CALLS


@pytest.mark.parametrize("option", ["-p", pytest.param("-t", marks=pytest.mark.full)])
def test_a_task_that_is_named_twice_counts_once(tmp_path, probed, option):
    path = tmp_path / "out.pb.gz"
    with waiting(probed) as process:
        process.stdout.readline()
        with recording(path, "-e", f"uprobe:{probed}:target", *AMPLE, option,
                       f"{process.pid},{process.pid}") as recorder:
            let_go(process)
            process.wait()
            assert recorder.wait(120) == 0
    assert checked_profile(path).weight() == 4 * CALLS


def test_a_fork_widens_the_probe_and_no_call_counts_twice(tmp_path, probed):
    path = tmp_path / "out.pb.gz"
    with waiting(probed, "forks") as parent:
        parent.stdout.readline()
        with recording(path, "-e", f"uprobe:{probed}:target", *AMPLE, "-p", parent.pid) as recorder:
            let_go(parent)
            assert "has started another" in recorder.stderr.readline()
            let_go(parent)
            assert parent.wait() == 0 and recorder.wait(120) == 0
    assert checked_profile(path).weight() == 8 * CALLS


def test_the_file_is_looked_up_in_the_targets_root(tmp_path):
    root, path = tmp_path / "root", tmp_path / "out.pb.gz"
    (root / "opt").mkdir(parents=True)
    copy_of(root / "opt", "-static")
    (root / "link").symlink_to("/opt/probed")
    with running("chroot", root, "/opt/probed", "calls", CALLS, "wait") as process:
        process.stdout.readline()
        with recording(path, "-e", "uprobe:/link:target", *AMPLE, "-p", process.pid) as recorder:
            let_go(process)
            process.wait()
            assert finish(recorder, path).weight() == 4 * CALLS


def test_the_file_is_looked_up_in_the_root_of_a_cgroups_process(tmp_path):
    root, path = tmp_path / "root", tmp_path / "out.pb.gz"
    (root / "bin").mkdir(parents=True)
    copy_of(root / "bin", "-static")
    with new_cgroup() as cgroup:
        (cgroup / "below").mkdir()
        with running(*inside(cgroup / "below"), "chroot", root, "/bin/probed", "calls", CALLS,
                     "wait") as process:
            process.stdout.readline()
            with recording(path, "-e", "uprobe:/bin/probed:target", *AMPLE, "--cgroup",
                           cgroup) as recorder:
                let_go(process)
                process.wait()
                assert finish(recorder, path).weight() == 4 * CALLS


@pytest.mark.parametrize("flags", [[], pytest.param(["-ldflags=-s -w"], marks=pytest.mark.full)])
def test_each_call_in_go_counts_once(tmp_path, flags):
    """roomy() grows its stack, two are generic, and the last has a wrapper of its own name."""
    program = shutil.copy(workloads.build("probed.go", *flags), tmp_path)
    names = ["main.roomy", "main.same", "main.(*Box[...]).Open", "runtime.osinit"]
    profile = record(tmp_path, *(f"-euprobe:{program}:{name}" for name in names), *AMPLE, "--",
                     program)
    totals = [sum(sample.values[i] for sample in profile.samples) for i in range(1, 5)]
    assert totals == [20, 21, 2, 1]
    called = sum(sample.values[1] for sample in profile.samples
                 if sample.names[-2:] == ["main.caller", "main.roomy"])
    assert called == pytest.approx(20, abs=profile.counted("thinned"))


def test_no_probe_outlives_a_killed_recorder(tmp_path, probed):
    with waiting(probed) as process:
        process.stdout.readline()
        with recording(tmp_path / "out", "-e", f"uprobe:{probed}:target", "--tree",
                       process.pid) as recorder:
            assert is_trapped(process, probed)
            recorder.kill()
            wait_for(lambda: not is_trapped(process, probed))


def test_a_function_that_is_also_inlined_gets_a_warning(tmp_path, probed):
    profile = record(tmp_path, "-e", f"uprobe:{probed}:half_melted", "--", probed, "calls", 1)
    assert "half_melted is also inlined in 1 place in" in profile.run.stderr


@pytest.mark.parametrize("event, flags, words", [
    ("uprobe:probed:melted", ["-g"], "was inlined away, so it has no entry"),
    ("uprobe:probed:melted", [], "is missing, or was inlined away"),
    ("uprobe:probed:targ", ["-g"], "no function of that name\n  Similar names: target"),
    ("uprobe:probed:target", ["-s"], "the file is stripped"),
    ("uprobe:probed:getenv", ["-g"], "only calls that function"),
    ("uprobe:probed:indirect", ["-g"], "is an IFUNC"),
    ("usdt:probed:shop:theft", ["-g"], "no USDT probe shop:theft\n  It has: shop:sale."),
    ("uprobe:./absent:main", ["-g"], "cannot probe ./absent: No such file"),
    ("uprobe:./fifo:main", ["-g"], "not a regular file"),
    (f"uprobe:{__file__}:main", ["-g"], "not a 64-bit program")])
def test_what_cannot_be_probed_is_explained(tmp_path, event, flags, words):
    copy_of(tmp_path, *flags)
    os.mkfifo(tmp_path / "fifo")
    assert words in stacktally("record", "-e", event, "--", "true", status=125, cwd=tmp_path).stderr


def test_a_probe_that_is_hit_without_pause_is_taken_out_and_spares_the_clock(tmp_path, probed):
    profile = record(tmp_path, "-e", f"cpu-clock,uprobe:{probed}:target", "--", probed, "storm",
                     20000000)
    assert f"uprobe:{probed}:target came too often to count" in profile.run.stderr
    assert profile.counted("gap_ns.uprobe") > 0 and profile.counted("gap_ns.cpu") == 0


@pytest.mark.full
def test_a_name_from_a_report_covers_all_instances_of_a_template(tmp_path):
    source = tmp_path / "pairs.cc"
    source.write_text("""
        namespace shop { template <class A, class B> [[gnu::noipa]] void pair(A, B) {} }
        int main() { shop::pair(1, 2); shop::pair(1, 2); shop::pair('a', 2.0); }""")
    subprocess.run(["g++", "-O2", source, "-o", tmp_path / "pairs"], check=True)
    profile = record(tmp_path, "-e", "uprobe:pairs:shop::pair,uprobe:pairs:shop::pair<int, int>",
                     "--", "./pairs", cwd=tmp_path)
    assert [sum(sample.values[i] for sample in profile.samples) for i in (1, 2)] == [3, 2]
