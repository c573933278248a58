"""A thread-local variable is read in each form that compilers, linkers and loaders give it."""

import os
import subprocess

import pytest

from support import snapshots
from support.recording import running
from support.tool import BUILD
from support.workloads import SOURCES, build

LIBRARY = "thread_local_library.c"
LOCAL = "-DLINKAGE=static"
DESCRIPTORS = "-mtls-dialect=gnu2"
# Or glibc would find room for a library that is loaded later beside the program's own variables.
NO_SPARE_ROOM = {**os.environ, "GLIBC_TUNABLES": "glibc.rtld.optional_static_tls=0"}


def probe(folder, file, *command):
    """The second thread's value, as found by the symbol and by the function."""
    with running(*command, env=NO_SPARE_ROOM) as process:
        snapshot = snapshots.take(int(process.stdout.readline()), folder / "snapshot")
    return subprocess.check_output([BUILD / "unit" / "thread_local_probe", snapshot, file],
                                   text=True).splitlines()


@pytest.mark.parametrize("compiler", ["gcc", "musl-gcc"])
@pytest.mark.parametrize("loaded", ["at the start", "later"])
@pytest.mark.parametrize("model, flags", [
    ("dynamic", []),
    ("dynamic", [LOCAL, "-fno-plt"]),
    ("descriptor", [DESCRIPTORS]),
    ("descriptor", [DESCRIPTORS, LOCAL]),
])
def test_in_a_library(tmp_path, compiler, loaded, model, flags):
    library = build(LIBRARY, "-O2", "-shared", "-fPIC", *flags, compiler=compiler)
    program = build("thread_local.c", compiler=compiler)
    command = ([program, library] if loaded == "later"
               else ["env", f"LD_PRELOAD={library}", program])
    assert probe(tmp_path, library, *command) == [f"{model} 222"] * 2


@pytest.mark.parametrize("flags, expected", [
    (["-O2", "-ftls-model=initial-exec"], ["initial-exec 222"] * 2),
    (["-O0", "-fstack-protector-all"], ["dynamic 222"] * 2),
    (["-O2", "-s", LOCAL], ["none 0", "dynamic 222"]),
])
def test_in_other_builds_of_a_library(tmp_path, flags, expected):
    library = build(LIBRARY, "-shared", "-fPIC", *flags)
    assert probe(tmp_path, library, build("thread_local.c"), library) == expected


@pytest.mark.parametrize("flags", [[], ["-fPIC"], ["-fPIC", DESCRIPTORS], ["-no-pie", LOCAL]])
def test_in_a_program(tmp_path, flags):
    program = build("thread_local.c", SOURCES / LIBRARY, "-O2", *flags,
                    "-Wl,--export-dynamic-symbol=get_current")
    assert probe(tmp_path, program, program) == ["local-exec 222"] * 2
