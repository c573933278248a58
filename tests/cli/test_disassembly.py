"""The instructions that `annotate` prints, in both builds, against objdump's."""

import re
import subprocess

import pytest

from support.packages import STATIC
from support.pprof_builder import PprofBuilder
from support.tool import BINARY
from support.workloads import build

BUILD_ID = "ab" * 20


def words(text):
    """The mnemonic, registers and numbers. Tools differ in which sizes they spell out."""
    text = re.sub(r"\w+ ptr|0x", "", text.lower())
    return re.findall(r"-?\w+", text.replace("- ", "-"))


@pytest.mark.parametrize("binary, as_bytes", [
    (BINARY, []),
    (STATIC, ["vpxorq", "vpternlogd", "vpmovm2d", "vscatterdps", "kmovd", "rdpkru"]),
], ids=["ordinary", "static"])
def test_an_instruction_is_right_or_shown_as_bytes(tmp_path, binary, as_bytes):
    program = build("instructions.S", f"-Wl,--build-id=0x{BUILD_ID}")
    listing = subprocess.check_output(["objdump", "--disassemble=main", "-Mintel", "--wide",
                                       program], text=True)
    expected = re.findall(r"(?m)^ +(\w+):\t(.*?) *\t(.*)", listing)
    profile = PprofBuilder().function(1, "main")
    profile.mapping(1, str(program), build_id=BUILD_ID)
    profile.location(1, [(1, 0)], 1, int(expected[0][0], 16))
    profile.sample([1], [1])
    (tmp_path / "main.pb").write_bytes(bytes(profile))

    output = subprocess.check_output([binary, "annotate", tmp_path / "main.pb", "-S", "main",
                                      "--no-source", "--full"], text=True)
    shown = re.findall(r"(?m) ([0-9a-f]+):  (.*)", output)
    assert [address for address, _ in shown] == [address for address, _, _ in expected]
    for (_, text), (_, code, right) in zip(shown, expected):
        assert words(text) == words(f"byte {code}" if right.split()[0] in as_bytes else right)
