"""The tables and the step function, against watched calls and libdw's unwinder. Needs no root."""

import os
import subprocess

import pytest

from support.call_trees import build_tree
from support.real_programs import COMMANDS
from support.tool import BUILD
from support.unwinding import build_places

PLACES = ["alloca", "realigned", "signal", "signal_stack", "thread", "vfork", "vdso", "kernel",
          "plt", "printf", "callback"]
UNTIL_EXIT = 10**7


def check(mode, count, *command, **options):
    result = subprocess.run([BUILD / "step_check", mode, str(count), *command], check=True,
                            stdout=subprocess.PIPE, text=True, **options)
    *faults, totals = result.stdout.splitlines()
    totals = {name: int(value) for name, value in (word.split("=") for word in totals.split())}
    return totals, faults


def test_every_instruction_of_a_glibc_program_has_its_true_callers():
    """From ld.so's first instruction, through lazy binding, to exit."""
    totals, faults = check("step", UNTIL_EXIT, build_places("gcc"), "0", *PLACES, env={})
    assert not faults
    assert totals["right"] > 15000 and totals["libdw_agrees"] > 15000


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ["-static"]),
    ("clang", ["-static", "-fuse-ld=lld"]),
    ("musl-gcc", ["-static", "-s"]),
    ("musl-gcc", []),
])
def test_other_libcs_and_linkers_give_no_wrong_caller(compiler, flags):
    totals, faults = check("step", UNTIL_EXIT, build_places(compiler, *flags), "0", *PLACES, env={})
    assert totals["wrong"] == totals["libdw_differs"] == 0, faults
    assert totals["right"] > 2000 and totals["cut"] <= 0.002 * totals["right"], faults


@pytest.mark.parametrize("name", ["static", "gcc-no-cfi", "clang-no-cfi", "debug-frame"])
def test_frames_of_every_shape_have_their_true_callers(name):
    _, program = build_tree(name, "-static", "-s" if "no-cfi" in name else "-gz")
    totals, faults = check("step", UNTIL_EXIT, program, "0", env={})
    assert not faults
    assert totals["right"] > 2000


@pytest.mark.parametrize("linker", ["lld", "mold"])
def test_plts_without_cfi_lead_to_their_callers(linker):
    program = build_places("clang", f"-fuse-ld={linker}", "-Wl,-z,lazy")
    totals, faults = check("step", UNTIL_EXIT, program, "0", "plt", env={})
    assert not faults
    assert totals["right"] > 5000


@pytest.mark.parametrize("name", COMMANDS)
def test_walks_agree_with_libdw_in_real_programs(name):
    totals, faults = check("sample", 2000, *COMMANDS[name], env={"PATH": os.environ["PATH"]})
    assert totals["libdw_differs"] == 0, faults
    assert totals["libdw_agrees"] > 500 and totals["cut"] <= 0.002 * totals["right"], faults
