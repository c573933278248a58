"""Programs as they ship, on arm64: Debian's, musl's, Go's and CPython."""

import re
import shlex

import pytest

from support import conda_forge, guest_arm64, pythons
from support.real_programs import PYTHON, SQL
from support.recording import by, is_truncated
from support.runtime_frames import read_reports
from support.unwinding import (GO_ROOTS, assert_go_leaves, assert_rooted, assert_whole,
                               physical_names, total, with_user_stack)

pytestmark = pytest.mark.full
USER_ONLY = ("-e", "cpu-clock:u", "--no-dwarf")
STRIPPED = "-ldflags=-s -w"


@pytest.fixture
def guest(arm64_icount_guest):
    return arm64_icount_guest


def starts_at_an_entry(sample):
    """A stripped program's entry is named by its address. Threads start in libc."""
    first = sample.frames[0]
    if (first.name in ("_start", "[thinned]")
            or first.mapping.endswith(("/libc.so.6", "/ld-linux-aarch64.so.1"))):
        return True
    file = guest_arm64.GUEST_ROOT / first.mapping.lstrip("/")
    # e_entry
    return file.is_file() and first.name.endswith(
        f"+{int.from_bytes(file.open('rb').read(32)[24:], 'little'):#x}")


def stacks_of(profile, leaf, comm=None):
    return {" ".join(physical_names(sample)) for sample in with_user_stack(profile, comm)
            if physical_names(sample)[-1] == leaf}


def test_debians_programs_have_whole_stacks(every_arm64_guest):
    guest_arm64.install("sqlite3", "xz-utils", "python3")
    commands = [["sqlite3", ":memory:", SQL.replace("400000", "6000")],
                ["xz", "-3", "--threads=1", "--stdout", "/usr/bin/sqlite3"],
                ["python3", "-c", PYTHON.replace("250", "1")]]
    script = ";".join(f"{shlex.join(command)} >/dev/null" for command in commands)
    profile = every_arm64_guest.record("--no-dwarf", script=script)
    for command in commands:
        assert_whole(profile, 0.995, at_least=200, comm=command[0])
    assert_rooted(profile, starts_at_an_entry)


def test_openssls_assembly_is_whole(guest):
    guest_arm64.install("openssl")
    big = "/usr/lib/aarch64-linux-gnu/libc.so.6"
    script = f"""openssl sha512 {big}; openssl sha3-256 {big}
        openssl enc -chacha20 -k key -in {big} -out /dev/null
        openssl enc -aes-128-ctr -k key -in {big} -out /dev/null
        openssl genpkey -algorithm ec -pkeyopt group:P-256"""
    profile = guest.record(*USER_ONLY, script=script)
    assert_whole(profile, 0.995, at_least=100)
    assert_rooted(profile, starts_at_an_entry)


def test_musl_has_whole_stacks_with_no_call_frame_information(guest):
    guest_arm64.install("musl-dev")
    root = guest_arm64.GUEST_ROOT
    libc = root / "usr/lib/aarch64-linux-musl"
    program = guest_arm64.build(
        "places.c", "-O2", "-fno-optimize-sibling-calls", "-static", "-nostdlib", "-nostdinc",
        f"-I{root}/usr/include/aarch64-linux-musl", libc / "crt1.o", libc / "libc.a", "-lgcc",
        libc / "libc.a")
    profile = guest.record(
        *USER_ONLY, script=f"{program} 50 signal thread callback printf vdso")
    assert_whole(profile, 0.995, at_least=100, comm="places")
    stacks = stacks_of(profile, "spin")
    assert all(any(place in stack for stack in stacks)
               for place in ("main in_signal raise", "main in_callback", "thread_main spin"))


def test_a_fiber_is_whole_at_its_entry_and_nowhere_else(guest):
    """The zeros that `miscounted` hides are found by its instructions, so it has its callers."""
    guest_arm64.install("libboost-context1.74.0")
    boost = guest_arm64.GUEST_ROOT / "usr/lib/aarch64-linux-gnu/libboost_context.so.1.74.0"
    roots = {"ucontext": r"libc\S* ", "boost": "make_fcontext ", "abort": "abort ", "0": "",
             "0xdeaddeaddeaddead": "", "0x12345678": r"\[truncated] ",
             "miscounted": r"libc\S* libc\S* miscounted "}
    programs = {kind: guest_arm64.build("fibers.c", "-O2", boost, "-Wl,--allow-shlib-undefined",
                                        name=f"fiber-{kind[:9]}") for kind in roots}
    guest_arm64.install("libstdc++6")
    profile = guest.record(
        *USER_ONLY, script=";".join(f"{program} {kind}" for kind, program in programs.items()))
    for kind, root in roots.items():
        stacks = stacks_of(profile, "leaf", programs[kind].name)
        assert re.fullmatch(f"{root}body leaf", "\n".join(stacks)), (kind, stacks)


@pytest.fixture(params=["", "/usr/lib/go-1.19/bin"], ids=["current", "old"])
def go_release(request, monkeypatch):
    if request.param:
        monkeypatch.setenv("PATH", request.param, prepend=":")
    return "old" if request.param else "current"


def test_go_has_its_known_stacks_also_through_c(guest, go_release):
    plain = guest_arm64.build("stacks.go", STRIPPED, name=f"go-{go_release}")
    with_c = guest_arm64.build("stacks_cgo.go", cgo=True, name=f"cgo-{go_release}")
    profile = guest.record("-e", "cpu-clock:u", script=f"{plain} 300 200000; {with_c} 300")
    assert_go_leaves(profile, at_least=5, comm=plain.name)
    for program in (plain, with_c):
        assert_whole(profile, 0.99, at_least=100, comm=program.name)
    assert_rooted(profile, lambda sample: sample.user_names[0].removesuffix(".abi0") in GO_ROOTS
                  or starts_at_an_entry(sample))
    landmarks = ["runtime.goexit", "main.callC", "runtime.asmcgocall", "c_middle"]
    for leaf, rest in {"c_leaf": [], "main.leaf": ["runtime.cgocallback", "main.outgrow"]}.items():
        samples = [sample for sample in with_user_stack(profile, with_c.name)
                   if physical_names(sample)[-1] == leaf and not is_truncated(sample)]
        assert total(samples) > 10
        for sample in samples:
            names = [name.removesuffix(".abi0") for name in sample.names]
            assert [name for name in names if name in landmarks + rest] == landmarks + rest


@pytest.mark.parametrize("flags", [[STRIPPED], ["-buildmode=pie", "-ldflags=-linkmode=external"]],
                         ids=["in a register", "in a variable"])
def test_samples_have_their_goroutines_labels(arm64_guest, flags):
    """With two CPUs. Started by a shell, it could end before the steps for Go are loaded."""
    program = guest_arm64.build("labels.go", *flags, cgo=len(flags) > 1)
    profile = arm64_guest.record("-v", *USER_ONLY, program=program, rate=199)
    assert ": a Go program with labels" in profile.run.stderr
    assert profile.count(lambda s: "main.nested" in s.names and "route" not in s.labels) == 0
    assert profile.count(lambda sample: "turn" in sample.labels)


def conda_python(version):
    prefix = conda_forge.install(f"arm64/pythons/{version}", f"python={version.rstrip('t')}",
                                 f"python_abi=*=*_cp{version.replace('.', '')}",
                                 platform="linux-aarch64")
    return prefix / "bin" / f"python{version}"


def test_python_has_the_interpreters_own_traceback(arm64_guest):
    guest_arm64.install("python3")
    cases = {"python3": "generator", conda_python("3.14t"): "forked",
             f"{conda_python('3.12')} -X perf": "through_c"}
    profile = arm64_guest.record(*USER_ONLY, rate=199, script=";".join(
        f"{python} -IS {pythons.CASES} 1 {case}" for python, case in cases.items()))
    reports = read_reports(profile.run.stdout)
    assert reports.keys() == set(cases.values())
    for case, report in reports.items():
        share, samples = pythons.share_right(profile, report)
        assert share >= 0.95 and samples >= 20, (case, share, samples)
    assert not profile.count(lambda sample: by("through_c")(sample) and any(
        name.startswith("py::") for name in sample.names))


@pytest.mark.parametrize("flags", [[], ["-DLINKAGE=static"], ["-mtls-dialect=trad"],
                                   ["-ftls-model=initial-exec"], ["-O0"]], ids=str)
def test_a_librarys_thread_local_variable_is_read(guest, flags):
    library = guest_arm64.build("thread_local_library.c", "-O2", "-shared", "-fPIC", *flags)
    probe = f"{guest.binary.parent}/own_thread_local_probe {library}"
    # With no spare room beside the program's own variables, a descriptor leads to the DTV.
    run = guest.run(f"{probe}; GLIBC_TUNABLES=glibc.rtld.optional_static_tls=0 {probe}")
    assert run.stdout.split() == ["222"] * 4, run.stderr
