"""Assembly, fibers and runtimes that switch stacks, also before their tables are built."""

import os
import re
import shutil
import subprocess
from collections import Counter

import pytest

from support import conda_forge
from support.pprof import Profile
from support.recording import record_from_copies
from support.tool import stacktally
from support.unwinding import TRUNCATED, assert_whole, physical_names, total, with_user_stack
from support.workloads import SOURCES, build

START = "_start __libc_start_main __libc_start_call_main main"


@pytest.fixture
def record(tmp_path):
    def run(*command, rate=1999, **environment):
        output = tmp_path / "profile.pb.gz"
        stacktally("record", "-F", rate, "-o", output, "--", *command, errors="replace",
                   env=os.environ | environment)
        return Profile(output)
    return run


def stacks_of(profile, leaf):
    stacks = Counter()
    for sample in with_user_stack(profile):
        if physical_names(sample)[-1] == leaf:
            stacks[" ".join(physical_names(sample))] += sample.count
    return stacks


def test_frames_of_hand_written_assembly_have_their_callers(record):
    shapes = re.findall(r"call (in_\w+)", (SOURCES / "odd_frames.S").read_text())
    stacks = stacks_of(record(build("odd_frames.S")), "spin_leaf")
    assert stacks.keys() == {f"{START} {shape} spin_leaf" for shape in shapes}


def build_fibers():
    return build("fibers.c", "-O2", "-l:libboost_context.so.1.74.0")


@pytest.mark.parametrize("kind, root", [
    ("ucontext", "__start_context "), ("boost", "make_fcontext "), ("abort", "abort "),
    ("0", ""), ("0xdeaddeaddeaddead", "")])
def test_a_stack_that_reaches_its_fibers_entry_is_whole(record, kind, root):
    stacks = stacks_of(record(build_fibers(), kind), "leaf")
    assert stacks.keys() == {f"{root}body leaf"} and stacks.total() > 50


@pytest.mark.parametrize("kind, stack", [
    ("miscounted", "miscounted body leaf"), ("0x12345678", "body leaf")])
def test_a_stack_that_only_ends_somewhere_is_truncated(record, kind, stack):
    assert stacks_of(record(build_fibers(), kind), "leaf").keys() == {f"{TRUNCATED} {stack}"}


def test_perls_coroutines_are_whole(record):
    script = "async { for (1 .. 100) { my $sum; $sum += $_ for 1 .. 100000; cede } }->join"
    assert_whole(record("perl", "-MCoro", "-e", script), 0.99, at_least=100)


@pytest.mark.parametrize("core", ["Haswell", "Nehalem"])
def test_openblas_kernels_have_their_callers(record, core):
    program = build("matrices.c", "-O2", "-l:libopenblas.so.0")
    profile = record(program, rate=999, OPENBLAS_CORETYPE=core, OPENBLAS_NUM_THREADS="1")
    stacks = stacks_of(profile, f"dgemm_kernel_{core.upper()}")
    assert stacks.keys() == {f"{START} job cblas_dgemm dgemm_nn dgemm_kernel_{core.upper()}"}
    assert stacks.total() > 100


def test_openssls_aes_gcm_is_whole(record):
    profile = record("openssl", "speed", "-seconds", 1, "-bytes", 65536, "-evp", "aes-128-gcm")
    assert_whole(profile, 0.995, at_least=100)


def test_codecs_in_assembly_are_whole(record, tmp_path):
    pixels = bytes(range(251)) * 100000
    (tmp_path / "image.ppm").write_bytes(b"P6 2800 2800 255\n" + pixels)
    assert_whole(record("cjpeg", "-outfile", "/dev/null", tmp_path / "image.ppm", rate=4000),
                 0.98, at_least=50)
    (tmp_path / "video.yuv").write_bytes(pixels[:320 * 240 * 60])
    assert_whole(record("x264", "--input-res=320x240", "-o", "/dev/null", tmp_path / "video.yuv"),
                 0.98, at_least=50)


@pytest.mark.parametrize("arguments, root", [([], START), (["thread"], "clone3 start_thread")])
def test_a_copy_holds_the_callers_of_a_huge_frame(record, arguments, root):
    profile = record(build("huge_frame.c", "-O2"), *arguments)
    assert profile.counted("walked.copy") > 0
    assert stacks_of(profile, "leaf").keys() == {f"{root} outer huge leaf"}


def test_rustcs_stacks_fit_in_a_copy(tmp_path):
    command = ["rustc", "--emit=obj", SOURCES / "stacks.rs", "-o", tmp_path / "stacks.o"]
    profile = record_from_copies(tmp_path, command, 499, lambda rustc, _: rustc.wait(120))
    assert profile.counted("walked.copy") > 50
    assert profile.counted("truncated.copy_too_short") <= 0.03 * profile.count(), profile.facts


def test_a_copy_holds_the_stack_that_a_signal_left(record):
    flags = ("-O2", "-fno-optimize-sibling-calls")
    library = build("second_stack.c", *flags, "-DLIBRARY", "-shared", "-fPIC")
    profile = record(build("second_stack.c", *flags, library))
    assert profile.counted("walked.copy") > 0
    (stack,) = stacks_of(profile, "handler")
    assert re.fullmatch(rf"{START} through_library trap \S+ handler", stack)


@pytest.mark.full
def test_ocaml_has_whole_stacks_through_c_calls_and_fibers(record, tmp_path):
    prefix = conda_forge.install("ocaml", "ocaml=5.3")
    shutil.copy(SOURCES / "effects.ml", tmp_path)
    subprocess.run(["ocamlopt", "-g", "effects.ml", "-o", "effects"], cwd=tmp_path, check=True,
                   env={"PATH": f"{prefix}/bin:/usr/bin:/bin", "OCAMLLIB": f"{prefix}/lib/ocaml"})
    profile = record(tmp_path / "effects")
    assert_whole(profile, 0.99, at_least=500)
    paths = Counter()
    for sample in with_user_stack(profile):
        text = " ".join(sample.user_names)
        if text.startswith("_start") and "camlEffects.work" in text:
            paths[" ".join(re.findall(r"camlEffects\.([a-z_]+?)_\d", text))] += sample.count
    expected = {f"driver {fiber}work {leaf}" for fiber in ("", "in_fiber ")
                for leaf in ("ml_leaf", "allocating_c", "plain_c")}
    assert expected <= paths.keys() <= expected | {"driver work", "driver in_fiber work"}
    assert paths.total() > 0.9 * total(with_user_stack(profile))
