"""Makes damaged copies of programs that the tests built."""

import os
import re
import shutil
import struct

from support.naming import run

SECTION_HEADERS_FIELD, SECTION_HEADER_SIZE, SECTION_OFFSET_FIELD = 0x28, 64, 24


def sections(binary):
    """{name: (index, offset, size)}"""
    rows = re.findall(r"\[ *(\d+)\] (\.\S+) +\S+ +\w{16} (\w+) (\w+)",
                      run("readelf", "-SW", binary))
    return {name: (int(index), int(offset, 16), int(size, 16))
            for index, name, offset, size in rows}


def with_line_program(binary, copy, opcodes=b"", size=0):
    """A copy whose only line program is `opcodes`, then `size` zeros that take no disk space."""
    shutil.copy(binary, copy)
    header = bytes([1, 1, 1, 0, 14, 1, 0, 0])
    body = struct.pack("<HQ", 4, len(header)) + header + opcodes
    unit = struct.pack("<IQ", 0xFFFFFFFF, len(body) + size) + body
    index = sections(binary)[".debug_line"][0]
    with open(copy, "r+b") as file:
        table, = struct.unpack_from("<Q", file.read(64), SECTION_HEADERS_FIELD)
        end = file.seek(0, os.SEEK_END)
        file.write(unit)
        file.truncate(end + len(unit) + size)
        file.seek(table + index * SECTION_HEADER_SIZE + SECTION_OFFSET_FIELD)
        file.write(struct.pack("<QQ", end, len(unit) + size))
    return copy


def with_endless_dwarf(binary, copy):
    return with_line_program(binary, copy, size=1 << 38)
