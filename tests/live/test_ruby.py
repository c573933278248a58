"""Ruby's frames, against its own backtraces, its collector's clock and StackProf's shares."""

import re
import socket

import pytest

from support import scripts
from support.recording import by, cpu_seconds, finish, record, recording, running, wait_for
from support.runtime_frames import stack
from support.scripts import RUBY, first_then_full
from support.workloads import SOURCES

COLLECTOR = "(garbage collection)"


@pytest.fixture(scope="module", params=first_then_full(*scripts.RUBY_VERSIONS))
def ruby(request):
    return scripts.ruby(request.param)


@pytest.fixture(scope="module", params=[[], ["--yjit", "--yjit-call-threshold=1"]],
                ids=["interpreted", "YJIT"])
def profile(ruby, request, tmp_path_factory):
    return scripts.record_cases(tmp_path_factory.mktemp("ruby"),
                                [*ruby.command, *request.param, SOURCES / "ruby_cases.rb"], 0.04)


def test_samples_carry_rubys_own_backtrace(profile):
    scripts.assert_right(profile, RUBY, 11)


def test_frames_take_the_place_of_the_loop_and_of_jit_code(profile):
    def is_in_place(sample):
        names = sample.user_names
        return (names.index("ruby_run_node") < names.index("<main>")
                and "rb_yield" in names[names.index("Shop::Item#in_blocks"):]
                and names[-3:] == ["block (2 levels) in Shop::Item#in_blocks", "Object#spin",
                                   "Object#count"]
                and not {"rb_vm_exec", "vm_exec_core", "[unknown]"} & set(names))

    in_case = by("blocks")
    assert profile.count(lambda s: in_case(s) and is_in_place(s)) > 0.7 * profile.count(in_case)


def test_code_at_a_reused_address_has_its_own_name_and_file(ruby, tmp_path):
    profile = record(tmp_path, *scripts.QUICK, "--", *ruby.command, SOURCES / "ruby_churn.rb")
    seen = set()
    for sample in profile.samples:
        if (number := sample.labels["comm"][1:]).isdigit() and stack(sample, RUBY):
            (name, file, _), = [frame for frame in stack(sample, RUBY)
                                if frame[1].startswith("file_")]
            assert file == f"file_{number}"
            assert name.startswith("block") if int(number) % 2 else name == f"Churn#made_{number}"
            seen.add(number)
    assert len(seen) > 70


def test_a_block_does_not_take_the_name_of_the_one_that_ran_before(ruby, tmp_path):
    profile = record(tmp_path, *scripts.QUICK, "--", *ruby.command, "--yjit",
                     "--yjit-call-threshold=1", SOURCES / "ruby_siblings.rb", 0.2)
    source = (SOURCES / "ruby_siblings.rb").read_text().splitlines()
    calling = ["block in Object#siblings", str(SOURCES / "ruby_siblings.rb"),
               source.index("  pass { count; nil }") + 1]
    in_count = in_block = 0
    for sample in profile.samples:
        frames = stack(sample, RUBY)
        if frames and frames[-1][0] == "Object#count":
            assert frames[-2] == calling
            in_count += sample.count
        in_block += sample.count * (frames[-1:] == [calling])
    assert in_count > max(10, in_block)


def test_a_collection_that_was_asked_for_is_the_collectors(ruby, tmp_path):
    script = "kept = Array.new(200_000) { [] }; def collect = GC.start; 40.times { collect }"
    profile = record(tmp_path, *scripts.QUICK, "--", *ruby.command, "-e", script)
    assert scripts.shares_under(profile, RUBY, "Object#collect")[COLLECTOR] > 0.9


@pytest.mark.full
def test_the_collector_has_the_share_that_ruby_counts(tmp_path):
    profile = record(tmp_path, *scripts.QUICK, "--", *scripts.ruby("3.1").command,
                     SOURCES / "ruby_garbage.rb")
    shares = scripts.shares_under(profile, RUBY, "Object#litter")
    assert shares[COLLECTOR] == pytest.approx(float(profile.run.stdout), abs=0.05)


@pytest.mark.full
@pytest.mark.parametrize("version", ["3.2", "3.3", "3.4", "4.0"])
def test_the_collector_has_the_samples_that_are_in_its_c_functions(tmp_path, version):
    """These builds have their symbols."""
    def is_in_collector(sample):
        return any(re.match(r"gc_(start|continue|rest|marks|sweep)", name) for name in sample.names)

    profile = record(tmp_path, *scripts.QUICK, "--", *scripts.ruby(version).command,
                     SOURCES / "ruby_garbage.rb")
    assert profile.share(is_in_collector) > 0.2
    assert profile.share(lambda sample: "Object#litter" in sample.names
                         and is_in_collector(sample) != (COLLECTOR in sample.names)) < 0.01


def test_a_thread_that_waits_through_collections_shows_where(ruby, tmp_path):
    script = "def hang = sleep\nThread.new { hang }; sleep 0.01; $stdout.puts; $stdout.flush\n" \
             "loop { GC.start }"
    with running(*ruby.command, "-e", script) as process:
        process.stdout.readline()
        profile = record(tmp_path, "--no-dwarf", "--off-cpu", "-d", 0.1, "-p", process.pid)
    stacks = [stack(sample, RUBY) for sample in profile.samples
              if "Object#hang" in sample.names]
    assert stacks == [[["block in <main>", "-e", 2], ["Object#hang", "-e", 1],
                       ["Kernel#sleep", "", 0]]]


def get(path, page):
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(str(path))
        server.sendall(f"GET {page} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
        head, _, body = server.makefile("rb").read().partition(b"\r\n\r\n")
    assert b" 200 " in head, (head, body)
    return body


@pytest.mark.full
@pytest.mark.parametrize("options", [[], ["--yjit"]], ids=["interpreted", "YJIT"])
def test_a_rack_service_is_whole_and_has_stackprofs_shares(tmp_path, options):
    path = tmp_path / "socket"
    with running("/usr/bin/ruby3.1", *options, "/usr/bin/puma", "-s", "-e", "production", "-t",
                 "1:1", "-b", f"unix://{path}", SOURCES / "ruby_service.ru") as server:
        wait_for(lambda: path.exists() or server.poll())
        with recording(tmp_path / "profile", *scripts.STEADY, "-p", server.pid) as recorder:
            get(path, "/stackprof/start")
            while cpu_seconds(server.pid) < scripts.PEER_MILLISECONDS / 1000:
                get(path, "/")
            profile = finish(recorder, tmp_path / "profile")
        (tmp_path / "stackprof").write_bytes(get(path, "/stackprof/stop"))
    scripts.assert_whole_and_named(profile, RUBY)
    # StackProf gives the collector no callers, and a block the name of its method.
    ours = scripts.inclusive_shares(
        ([name.rpartition(" in ")[2] for name, _, _ in stack(sample, RUBY)], sample.count)
        for sample in profile.samples
        if "Shop#page" in sample.names and COLLECTOR not in sample.names)
    # It charges the C functions that these call to whichever next checks for interrupts.
    theirs = scripts.inclusive_shares(
        ([name for name in names if name.startswith(("Shop#", "Sinatra::", "Tilt::"))], count)
        for names, count in scripts.read_folded(tmp_path / "stackprof") if "Shop#page" in names)
    scripts.assert_shares_agree(ours, theirs, 10)
