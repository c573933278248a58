"""The addresses and mappings of the pprof files that are written."""

import gzip

import pytest

from support.pprof import Profile, fields, scalar
from support.pprof_builder import PprofBuilder
from support.tool import stacktally

OFFSETS = [0, 0x650, 0x700, 0x5000, 0x9010]


def exported(folder, layout):
    """From a file as release 0.1 wrote it, with offsets for addresses and a library first."""
    pprof = PprofBuilder(["samples/count"]).comment(f"stacktally.code_layout.ab12={layout}")
    pprof.mapping(1, "/lib/libc.so.6").mapping(2, "/bin/shop", build_id="ab12").function(1, "f")
    pprof.location(100, [(1, 0)], 1, 0x20).sample([100], [1000])
    for number, offset in enumerate(OFFSETS, 1):
        pprof.location(number, [(1, 0)], 2, offset).sample([number], [number])
    (folder / "old.pb").write_bytes(bytes(pprof))
    stacktally("export", folder / "old.pb", "-o", folder / "once.pb.gz")
    stacktally("export", folder / "once.pb.gz", "-o", folder / "twice.pb.gz")
    return folder / "twice.pb.gz"


def test_offsets_become_the_addresses_of_their_segments(tmp_path):
    top = fields(gzip.decompress(
        exported(tmp_path, "650:201650:1000,9000:400000:100").read_bytes()))
    regions = {scalar(mapping, 1): tuple(scalar(mapping, field) for field in (2, 3, 4))
               for mapping in map(fields, top[3])}
    places = {scalar(location, 3): regions[scalar(location, 2)] for location in map(fields, top[4])}
    whole, first = (0, 2**64 - 1, 0), (0x201000, 0x202650, 0)
    assert places == {0: whole, 0x20: whole, 0x201650: first, 0x201700: first, 0x5000: whole,
                      0x400010: (0x400000, 0x400100, 0x9000)}


@pytest.mark.parametrize("layout", [
    "650:201650:1000", "650:0:ffff", "0:ffffffffffffff00:ffff", "700:fff:10,0:5:ffffff", "damaged",
    "ffffffffffffff00:1000:ffff"])
def test_any_layout_keeps_the_offsets_and_puts_the_program_first(tmp_path, layout):
    profile = Profile(exported(tmp_path, layout))
    assert [sample.frames[0].address for sample in profile.samples[1:]] == OFFSETS
    assert profile.mappings[0] == "/bin/shop"
