"""Recordings in the hands of pprof, Go, clang and BOLT."""

import re
import shutil
import subprocess
from collections import Counter

import pytest

from support import workloads
from support.compilers import FOR_AUTOFDO, FOR_BOLT, bolt, output_of
from support.recording import record
from support.tool import stacktally

AREA, STIR = "_ZNK6shapes6Square4areaEm", "_ZN6shapes4stirEm"
TOTAL = "_ZL5totalPKPKN6shapes5ShapeEm"
LINKINGS = ["-pie -fuse-ld=lld",
            *(pytest.param(flags, marks=pytest.mark.full) for flags in (
                "-pie", "-no-pie", "-no-pie -fuse-ld=lld -Wl,--build-id=none"))]


def leaf_offsets(profile, program):
    leaves = Counter()
    for sample in profile.samples:
        if sample.frames[-1].mapping == str(program):
            leaves[sample.frames[-1].address] += sample.count
    return leaves


def link_address(program, offset):
    segment = re.search(r"LOAD +(\w+) (\w+) .* R E ", output_of("readelf", "-lW", program))
    return offset - int(segment[1], 16) + int(segment[2], 16)


def pprof(*arguments):
    return output_of("go", "tool", "pprof", "-sample_index=samples", *arguments)


@pytest.mark.parametrize("linking", LINKINGS)
def test_pprof_finds_the_instructions_and_lines(tmp_path, linking):
    """Through a shell and a merge, and named again by a copy that pprof takes for the first."""
    program = workloads.build("shares.c", "-O2", "-g", *linking.split())
    profile = record(tmp_path, "--", "sh", "-c", '"$0" 0.2; true', program)
    merged = tmp_path / "merged.pb.gz"
    stacktally("export", profile.path, profile.path, "-o", merged)
    assert profile.mappings[0] == str(program)

    listing = pprof("-disasm", ".", shutil.copy(program, tmp_path / "copy"), merged)
    shown = {int(address, 16): int(flat)
             for flat, address in re.findall(r"^ +(\d+) +\d+ +([0-9a-f]+): ", listing, re.M)}
    in_functions = Counter()
    for sample in profile.samples:
        if sample.frames[-1].mapping == str(program) and "@plt" not in sample.names[-1]:
            in_functions[link_address(program, sample.frames[-1].address)] += 2 * sample.count
    assert shown == in_functions and sum(shown.values()) > 100

    sixty = profile.count(lambda sample: "sixty" in sample.names)
    source = pprof("-list", "^sixty$", program, merged)
    assert sum(map(int, re.findall(r"^ +\S+ +(\d+) +\d+:.*\w", source, re.M))) == 2 * sixty > 0


@pytest.mark.full
def test_go_devirtualizes_and_inlines_what_the_profile_shows_to_be_hot(tmp_path):
    """The recording has no lines at first, as an agent's windows have none."""
    program = workloads.build("pgo_shapes.go")
    bare = record(tmp_path, "--no-dwarf", "--", program, "200")
    named, merged = tmp_path / "named.pb.gz", tmp_path / "default.pgo"
    stacktally("symbolize", bare.path, "-o", named)
    stacktally("export", named, named, "-o", merged)

    def decisions(profile):
        return output_of("go", "build", f"-pgo={profile}", "-gcflags=-m", "-o", tmp_path / "again",
                         workloads.SOURCES / "pgo_shapes.go")

    assert "inlining call to (*square).area" not in decisions("off")
    guided = decisions(merged)
    assert re.search(r"PGO devirtualizing interface call .* to \(\*square\).area", guided)
    assert "inlining call to (*square).area" in guided
    assert output_of(tmp_path / "again", 3) == output_of(program, 3)


def test_go_finds_the_hot_call_at_its_line(tmp_path):
    profile = record(tmp_path, "--", workloads.build("pgo_shapes.go"), "50")
    edges = output_of("go", "tool", "preprofile", "-i", profile.path)
    call = ["main.total", "main.(*square).area"]
    weight = profile.count(lambda sample: sample.names[-2:] == call)
    assert f"\nmain.total\nmain.(*square).area\n2 {weight}\n" in edges and weight


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    program = workloads.build("pgo_shapes.cc", *FOR_AUTOFDO, *FOR_BOLT, compiler="clang++")
    profile = record(tmp_path_factory.mktemp("shapes"), "--", program, "400")
    profile.program = program
    return profile


def test_clang_applies_the_counts_and_promotes_the_hot_call(tmp_path, shapes):
    data = tmp_path / "shapes.afdo"
    stacktally("export", shapes.path, "-o", data)
    remarks = output_of("clang++", *FOR_AUTOFDO, f"-fprofile-sample-use={data}", "-Werror",
                        "-Rpass=sample-profile|pgo-icall-prom", "-Rpass-analysis=sample-profile",
                        workloads.SOURCES / "pgo_shapes.cc", "-o", tmp_path / "again")
    assert f"Promote indirect call to {AREA}" in remarks
    applied = set(re.findall(r"Applied (\d+) samples from profile \(offset: ([\d.]+)\)", remarks))
    written = sum(map(int, re.findall(r"^ +[\d.]+: (\d+)\b", data.read_text(), re.M)))
    # The rest is in prologues, whose line has no statement.
    assert sum(int(count) for count, _ in applied) > 0.75 * written
    assert any("." in place for _, place in applied)
    assert output_of(tmp_path / "again", 3) == output_of(shapes.program, 3)


def test_autofdo_has_the_counts_of_functions_and_of_inlined_calls(tmp_path, shapes):
    def own(name):
        return shapes.count(lambda sample: name in sample.names[-2:]
                            and sample.frames[-1].mapping == str(shapes.program))

    data = tmp_path / "counts"
    stacktally("export", "-f", "autofdo", shapes.path, "-o", data)
    shown = output_of("llvm-profdata", "show", "--sample", f"--function={AREA}", data)
    assert f"Function: {AREA}: {own('shapes::Square::area')}, " in shown
    assert f"inlined callee: {STIR}: {own('shapes::stir')}, " in shown


def test_nanoseconds_are_scaled_to_fit_a_compilers_weights(tmp_path, shapes):
    def counts(*paths):
        text = stacktally("export", "-f", "bolt", "--sample-type", "cpu", *paths).stdout
        return [int(line.split()[-1]) for line in text.splitlines()[1:]]

    once = counts(shapes.path)
    copies = [tmp_path / f"{number}.pb.gz" for number in range(2**33 // sum(once) + 1)]
    for copy in copies:
        copy.write_bytes(shapes.path.read_bytes())
    merged = counts(*copies)
    assert sum(merged) < 2**32
    assert max(merged) / sum(merged) == pytest.approx(max(once) / sum(once), rel=0.001)


def test_bolt_s_places_are_symbols_and_offsets(shapes):
    text = stacktally("export", "-f", "bolt", shapes.path).stdout
    starts = {name: int(address, 16) for address, name in
              re.findall(r"^(\w+) \w (\S+)$", output_of("nm", shapes.program), re.M)}
    written = {starts[name.removesuffix("/1")] + int(offset, 16): int(count)
               for _, name, offset, count in map(str.split, text.splitlines()[1:])}
    assert written.items() <= {link_address(shapes.program, offset): count for offset, count
                               in leaf_offsets(shapes, shapes.program).items()}.items()
    assert sum(written.values()) > 0.8 * shapes.count() and f"1 {TOTAL}/1 " in text


@pytest.mark.full
def test_bolt_moves_the_hot_functions_together(tmp_path, shapes):
    data, again = tmp_path / "shapes.fdata", tmp_path / "again"
    stacktally("export", shapes.path, "-o", data)
    assert "could not be" not in bolt(shapes.program, data, again)
    sections = dict(reversed(pair) for pair in re.findall(
        r" F (\S+)\t\w+ +(\S+)$", output_of("objdump", "-t", again), re.M))
    assert sections[AREA] == sections[TOTAL] == ".text" != sections["_Z5neverv"]
    assert output_of(again, 3) == output_of(shapes.program, 3)


@pytest.mark.full
def test_bolt_tells_static_functions_of_one_name_apart(tmp_path):
    spin = "__attribute__((noinline)) static void work(long n) { while (n--) asm(\"\"); }\n"
    (tmp_path / "a.c").write_text(spin + "void idle(long n) { work(n); }")
    (tmp_path / "b.c").write_text(spin + "void idle(long); int main(int n, char **v) "
                                  "{ if (n > 1) idle(n); work(n * 300000000L); }")
    program = tmp_path / "twins"
    output_of("gcc", *FOR_BOLT, "a.c", "b.c", "-o", program, cwd=tmp_path)
    stacktally("export", record(tmp_path, "--", program).path, "-o", tmp_path / "twins.fdata")
    bolt(program, tmp_path / "twins.fdata", tmp_path / "again")
    table = output_of("objdump", "-t", tmp_path / "again")
    sections = dict(re.findall(r" ([ab]\.c)\n.* F (\S+)\t\w+ +work$", table, re.M))
    assert sections["b.c"] == ".text" != sections["a.c"]


def test_a_library_is_described_when_it_is_chosen(tmp_path):
    (tmp_path / "spin.c").write_text('void spin(long n) { while (n--) asm(""); }')
    (tmp_path / "main.c").write_text("void spin(long); int main(void) { spin(200000000); "
                                     'for (long n = 0; n < 100000000; n++) asm(""); }')
    output_of("gcc", "-O1", "-shared", "spin.c", "-o", "libspin.so", cwd=tmp_path)
    output_of("gcc", "-O1", "main.c", tmp_path / "libspin.so", cwd=tmp_path)
    profile = record(tmp_path, "--", tmp_path / "a.out")
    for function, choice in (("main", []), ("spin", ["--dsos", "libspin.so"])):
        text = stacktally("export", "-f", "bolt", profile.path, *choice).stdout
        written = sum(map(int, re.findall(rf"^1 {function} \w+ (\d+)$", text, re.M)))
        assert written == profile.count(lambda sample: sample.names[-1] == function) > 0


def test_the_program_must_be_the_one_that_was_recorded(tmp_path):
    program, kept = tmp_path / "shares", tmp_path / "kept"
    kept.mkdir()
    subprocess.run(["gcc", "-O2", "-s", workloads.SOURCES / "shares.c", "-o", program], check=True)
    path = record(tmp_path, "--", program, "0.1").path

    def refusal(*arguments):
        result = stacktally("export", path, "-o", tmp_path / "out", "-f", *arguments, status=1)
        assert not (tmp_path / "out").exists()
        return result.stderr

    assert "has no lines" in refusal("autofdo") and "has no symbols" in refusal("bolt")
    assert "there are none" in refusal("bolt", "--dsos", "absent")
    program.rename(kept / "shares")
    assert "is not at hand" in refusal("bolt")
    shutil.copy("/usr/bin/true", program)
    assert "is now another build" in refusal("autofdo")
    assert "has no symbols" in refusal("bolt", "--debug-dir", kept)
