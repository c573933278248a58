"""This machine names and disassembles arm64's files."""

import re
import subprocess

import pytest

from support import guest_arm64
from support.naming import function, our_chains, run, write_recording
from support.packages import STATIC
from support.tool import BINARY

OBJDUMP = "aarch64-linux-gnu-objdump"
FLAGS = ("-O2", "-g", "-Wl,--build-id", "-mbranch-protection=standard")


@pytest.mark.parametrize("flags", ["-pie", "-no-pie -Wl,-z,force-bti", "-Wl,-z,pac-plt",
                                   "-fuse-ld=gold"])
def test_every_instruction_of_a_stub_has_its_callees_name(flags):
    binary = guest_arm64.build("names.c", *FLAGS, *flags.split())
    # In the source, main's one call of a library is to strtol, and burn's is to clock.
    stubs = [int(re.search(r"\tbl\t(\w+) <(?!burn|spin)",
                           run(OBJDUMP, f"--disassemble={name}", binary))[1], 16)
             for name in ("main", "burn")]
    chains = our_chains(binary, [stub + offset for stub in stubs for offset in (0, 4, 8, 12)])
    assert [chain[0][0] for chain in chains] == ["strtol@plt"] * 4 + ["clock@plt"] * 4


@pytest.mark.parametrize("binary", [BINARY, STATIC], ids=["ordinary", "static"])
def test_annotate_shows_the_instructions_that_objdump_does(tmp_path, binary):
    program = guest_arm64.build("names.c", *FLAGS)
    expected = re.findall(r"(?m)^ +(\w+):\t\w+ \t(\S+)",
                          run(OBJDUMP, "--disassemble=main", program))
    write_recording(tmp_path / "unnamed", program, [function(program, "main").start])
    run(BINARY, "symbolize", tmp_path / "unnamed", "-o", tmp_path / "named")
    output = subprocess.check_output([binary, "annotate", tmp_path / "named", "-S", "main",
                                      "--no-source", "--full"], text=True)
    # Capstone names a move of a constant by its encoding.
    shown = re.findall(r"(?m) ([0-9a-f]+):  (\S+)", re.sub(r"\bmov[zn]\b", "mov", output))
    assert shown == expected and ("paciasp" in dict(shown).values())
    assert re.search(r"bl #0x\w+ <strtol@plt>", output)
