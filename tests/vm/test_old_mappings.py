"""The lookup in a red-black tree of mappings, which RHEL 9 has and Linux 6.1 dropped."""

import subprocess

import pytest

from support.guest import Guest
from support.tool import BUILD, ROOT
from support.workloads import SOURCES

VM_EXEC = 4


@pytest.mark.full
def test_each_address_is_found_where_the_kernel_lists_it():
    includes = ["-O2", "-g", "-w", "-iquote", ROOT, "-isystem", BUILD / "generated"]
    with Guest("5.10") as guest:
        program, loader = guest.shared / "find.o", guest.shared / "find"
        subprocess.run(["clang", "-target", "bpf", "-D__TARGET_ARCH_x86", *includes, "-idirafter",
                        "/usr/include/x86_64-linux-gnu", "-c", SOURCES / "find_mappings.bpf.c",
                        "-o", program], check=True)
        subprocess.run(["gcc", *includes, SOURCES / "find_mappings.c", "-lbpf", "-o", loader],
                       check=True)
        lookups, listed = guest.run([loader, program], status=0).stdout.split("\n\n")
    mappings = [(*(int(end, 16) for end in line.split()[0].split("-")), "x" in line.split()[1])
                for line in listed.splitlines()]
    assert len(mappings) > 1500 and len(lookups.splitlines()) == 6003
    for line in lookups.splitlines():
        address, found, start, end, flags = (int(word, 16) for word in line.split())
        following = next(mapping for mapping in mappings if address < mapping[1])
        if address >= following[0]:
            assert found and (start, end, bool(flags & VM_EXEC)) == following
        else:
            assert not found and end == following[0]
