"""Node's frames where V8's objects lie in unlucky places, replayed on snapshots."""

import mmap
import re
import struct

import pytest

from support import nodes, snapshots
from support.recording import running

BLOCK = 'console.log("ready"); require("fs").readSync(0, Buffer.alloc(1));'
PAGE, WORD = 4096, 8
# A map has the size of its objects, in words. A string has two words before its characters.
MAP_SIZE_BYTE, SHORT_STRING_BYTES = 8, 3 * WORD
# The instance type of Node 18's Code. A string has its length where a map has that.
CODE_TYPE = 240
CODE_ALIGNMENT = 64

pytestmark = pytest.mark.full


def snapshot_of(folder, version, script, *flags):
    """And what the script printed."""
    (folder / "script.js").write_text(script)
    with running(*nodes.command(version), *flags, folder / "script.js") as node:
        said = "".join(iter(lambda: node.stdout.readline().removesuffix("ready\n"), ""))
        return snapshots.take(node.pid, folder / "snapshot"), said


def own_frames(snapshot):
    return [(frame.name, frame.line) for frame in snapshots.replay(snapshot).frames
            if frame.file.endswith("/script.js")]


def mappings(snapshot):
    for line in (snapshot / "maps").read_text().splitlines():
        addresses, access, *_ = line.split()
        yield *(int(address, 16) for address in addresses.split("-")), access


def read(snapshot, address, size):
    start, = [start for start, end, _ in mappings(snapshot) if start <= address < end]
    with open(snapshot / f"{start:x}", "rb") as saved:
        saved.seek(address - start)
        return saved.read(size)


def move_to_end_of_mapping(snapshot, pointer, size):
    """Of a new one, below all others. A pointer to an object is its address plus one."""
    page = next(mappings(snapshot))[0] - 2 * PAGE
    old, new = struct.pack("Q", pointer), struct.pack("Q", page + PAGE - size + 1)
    for start, _, access in mappings(snapshot):
        if access == "rw-p":
            with open(snapshot / f"{start:x}", "r+b") as file, mmap.mmap(file.fileno(), 0) as saved:
                while (offset := saved.find(old)) >= 0:
                    saved[offset:offset + WORD] = new
    (snapshot / f"{page:x}").write_bytes(read(snapshot, pointer - 1, size).rjust(PAGE, b"\0"))
    maps = snapshot / "maps"
    maps.write_text(f"{page:x}-{page + PAGE:x} rw-p 00000000 00:00 0\n{maps.read_text()}")


@pytest.mark.parametrize("version", [nodes.DEBIAN, nodes.OWN, nodes.SUPPORTED[-1]])
def test_a_function_and_its_name_may_be_the_last_things_in_a_page_of_the_heap(tmp_path, version):
    script = f"""function lastOne() {{
        gc(); gc(); %DebugPrint(lastOne); %DebugPrint("lastOne"); {BLOCK} }}
        lastOne();"""
    snapshot, said = snapshot_of(tmp_path, version, script, "--allow-natives-syntax", "--expose-gc")
    name, shared = (int(re.search(pattern, said)[1], 16) for pattern in (
        r"DebugPrint: (0x\w+): \[String\]", r"shared_info: (0x\w+)"))
    expected = [("(anonymous)", 3), ("lastOne", 2)]

    move_to_end_of_mapping(snapshot, name, SHORT_STRING_BYTES)
    assert own_frames(snapshot) == expected

    shared_map, = struct.unpack("Q", read(snapshot, shared - 1, WORD))
    words, = read(snapshot, shared_map - 1 + MAP_SIZE_BYTE, 1)
    move_to_end_of_mapping(snapshot, shared, words * WORD)
    assert own_frames(snapshot) == expected


def test_a_constant_in_machine_code_is_not_taken_for_its_header(tmp_path):
    """Each statement takes an odd number of bytes, so some constant is aligned as a header is."""
    constants = " ".join(f'text = "{number:0{CODE_TYPE}}"; keep(text);'
                         for number in range(2 * CODE_ALIGNMENT))
    script = f"""function keep() {{}}
        function wordy(text) {{ {constants}
        {BLOCK} }}
        wordy();"""
    snapshot, _ = snapshot_of(tmp_path, nodes.DEBIAN, script, "--always-sparkplug")
    assert own_frames(snapshot) == [("(anonymous)", 4), ("wordy", 3)]
