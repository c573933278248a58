"""Snapshots of a child's thread, and the BPF program's walk replayed on them, without root."""

import ctypes
import os
import struct
import subprocess
from collections import namedtuple
from contextlib import contextmanager, suppress
from pathlib import Path

from support.tool import BUILD

PTRACE_DETACH, PTRACE_GETREGSET, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4204, 0x4206, 0x4207
NT_PRSTATUS, WAIT_FOR_THREADS = 1, 0x40000000
# ptrace gives the kernel's struct pt_regs, and the thread pointer after it.
SAVED_REGISTER_BYTES = 168
CHUNK = 1 << 20

Frame = namedtuple("Frame", "mapping name file line")
Walk = namedtuple("Walk", "is_whole is_from_copy frames names")


def ptrace(request, tid, address=0, data=0):
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.ptrace(request, tid, ctypes.c_void_p(address), ctypes.c_void_p(data)):
        raise OSError(ctypes.get_errno(), "ptrace")


@contextmanager
def stopped(tid):
    ptrace(PTRACE_SEIZE, tid)
    ptrace(PTRACE_INTERRUPT, tid)
    os.waitpid(tid, WAIT_FOR_THREADS)
    try:
        yield
    finally:
        ptrace(PTRACE_DETACH, tid)


def describe_thread(tid):
    registers = ctypes.create_string_buffer(512)
    vector = (ctypes.c_size_t * 2)(ctypes.addressof(registers), len(registers))
    ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, ctypes.addressof(vector))
    start_stack = int(Path(f"/proc/{tid}/stat").read_text().rpartition(")")[2].split()[25])
    thread_pointer = registers.raw[SAVED_REGISTER_BYTES:][:8]
    return struct.pack("Q", start_stack) + thread_pointer + registers.raw[:SAVED_REGISTER_BYTES]


def save_memory(memory, start, end, path):
    """With holes for what is zero or cannot be read."""
    with open(path, "wb") as saved:
        for address in range(start, end, CHUNK):
            with suppress(OSError):
                chunk = os.pread(memory.fileno(), min(CHUNK, end - address), address)
                if chunk.strip(b"\0"):
                    os.pwrite(saved.fileno(), chunk, address - start)
        saved.truncate(end - start)


def take(tid, folder):
    """Returns `folder`, which it makes."""
    folder.mkdir()
    with stopped(tid), open(f"/proc/{tid}/mem", "rb") as memory:
        (folder / "thread").write_bytes(describe_thread(tid))
        maps = Path(f"/proc/{tid}/maps").read_text()
        (folder / "maps").write_text(maps)
        for addresses, access, *_ in map(str.split, maps.splitlines()):
            start, end = (int(address, 16) for address in addresses.split("-"))
            if access.startswith("r"):
                save_memory(memory, start, end, folder / f"{start:x}")
    return folder


def replay(folder, *options):
    """Root gives up all of its capabilities for it."""
    unprivileged = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.geteuid() == 0)
    output = subprocess.check_output([*unprivileged, BUILD / "replay", folder, *options],
                                     text=True, errors="replace")
    ending, *lines = output.splitlines()
    frames = [Frame(mapping, name, file, int(line))
              for mapping, name, file, line in (line.split("\t") for line in lines)]
    return Walk(ending.startswith("whole"), ending.endswith("copy"), frames,
                [frame.name for frame in frames])
