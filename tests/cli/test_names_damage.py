"""A damaged or huge file costs no more than its own names."""

import random

import pytest

from support.damage import sections, with_endless_dwarf, with_line_program
from support.naming import bytes_of, function, our_chains, write_recording
from support.pprof import Profile
from support.tool import stacktally
from support.workloads import build

FLAGS = ["-O2", "-g", "-Wl,--build-id"]


@pytest.fixture
def binary():
    return build("names.c", *FLAGS)


def names_beside_a_sound_file(binary, damaged, folder, *arguments, **options):
    """Returns the damaged file's frames, having checked those of a file that is named after it."""
    sound = build("names.c", *FLAGS, "-DSPIN=bystander")
    spin = bytes_of(function(binary, "spin"))
    result = stacktally("symbolize", write_recording(folder / "first", binary, spin, damaged),
                        write_recording(folder / "second", sound, spin), "-o", folder / "out",
                        *arguments, **options)
    frames = {str(damaged): set(), str(sound): set()}
    for sample in Profile(folder / "out").samples:
        frames[sample.frames[0].mapping].add((sample.names[0], bool(sample.frames[0].line)))
    assert frames[str(sound)] == {("bystander", True)}
    return frames[str(damaged)], result.stderr


def test_dwarf_that_takes_too_long_leaves_the_symbol_tables_names(binary, tmp_path):
    slow = with_endless_dwarf(binary, tmp_path / "slow")
    frames, log = names_beside_a_sound_file(binary, slow, tmp_path, "--symbol-timeout=2", "-v")
    slow.unlink()
    assert frames == {("spin", False)}
    assert log.count("ran out of time") == 1


def test_dwarf_that_takes_too_much_memory_leaves_the_symbol_tables_names(binary, tmp_path):
    greedy = with_line_program(binary, tmp_path / "greedy", opcodes=b"\x10" * (8 << 20))
    frames, log = names_beside_a_sound_file(binary, greedy, tmp_path, "-v",
                                            prefix=["prlimit", f"--data={64 << 20}"])
    assert frames == {("spin", False)}
    assert log.count("died") == 1


@pytest.mark.parametrize("kept", [0, 3, 64, 1000, 0.5, 0.99])
def test_a_file_cut_short(kept, binary, tmp_path):
    content = binary.read_bytes()
    (tmp_path / "cut").write_bytes(content[:kept if kept >= 1 else int(len(content) * kept)])
    frames, _ = names_beside_a_sound_file(binary, tmp_path / "cut", tmp_path)
    assert frames == {("[unknown]", False)}


@pytest.mark.parametrize("compression", ["-gz=none", "-gz"])
def test_noise_in_dwarf_never_costs_the_functions_name(compression, tmp_path):
    binary = build("names.c", *FLAGS, compression)
    spin, chance = bytes_of(function(binary, "spin")), random.Random(1)
    for name, (_, offset, size) in sections(binary).items():
        if not name.startswith(".debug_"):
            continue
        content = bytearray(binary.read_bytes())
        for _ in range(8):
            content[offset + chance.randrange(size)] = chance.randrange(256)
        (tmp_path / "noisy").write_bytes(content)
        chains = our_chains(binary, spin, recorded_path=tmp_path / "noisy")
        assert {chain[0][0] for chain in chains} == {"spin"}, name
