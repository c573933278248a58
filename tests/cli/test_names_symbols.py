"""Names without DWARF: symbol tables, stubs, Go's table and stand-ins."""

import re

import pytest

from support.naming import (bytes_of, function, functions, marked_line, our_chains, run,
                            split_debug_info)
from support.workloads import build

BUILD_ID = "-Wl,--build-id"


def names_at(binary, addresses, *arguments):
    return [chain[0][0] for chain in our_chains(binary, addresses, *arguments)]


@pytest.fixture
def labels():
    return build("names_labels.S", "-shared", BUILD_ID)


def test_the_best_known_alias_is_chosen(labels):
    assert names_at(labels, [function(labels, "__GI_release").start]) == ["release"]


def test_the_c_librarys_functions_have_their_usual_names():
    libc = "/usr/lib/x86_64-linux-gnu/libc.so.6"
    usual = ["malloc", "free", "read", "write", "open", "fopen", "printf", "strtol", "mmap",
             "pthread_mutex_lock", "raise", "fork", "nanosleep", "clock_gettime"]
    starts = {symbol.name.partition("@@")[0]: symbol.start for symbol in functions(libc, "-D")}
    assert names_at(libc, [starts[name] for name in usual], "--no-dwarf") == usual


def test_a_symbol_names_only_its_own_bytes(labels):
    whole = function(labels, "whole").start
    expected = {whole - 17: "release", whole - 16: "[unknown]", whole - 1: "[unknown]",
                whole: "whole", whole + 8: "whole", whole + 16: "part", whole + 31: "part",
                whole + 32: "whole", whole + 48: "sizeless", whole + 63: "sizeless",
                whole + 64: "hidden_helper"}
    assert names_at(labels, expected) == list(expected.values())


def test_local_labels_do_not_split_a_function(labels):
    start = function(labels, "hidden_helper").start + 16
    expected = [*["kernel"] * 4, *["subroutine"] * 2, *["first_untyped"] * 2, "second_untyped",
                "third_untyped"]
    assert names_at(labels, range(start, start + 8 * len(expected), 8)) == expected


def test_a_label_does_not_lend_its_name_to_a_stripped_neighbour(labels, tmp_path):
    stripped, _ = split_debug_info(labels, tmp_path, link=False)
    helper = function(labels, "hidden_helper").start
    assert names_at(stripped, [helper - 1, helper]) == ["sizeless", "[unknown]"]


def test_mini_debug_info_is_joined_with_the_exported_symbols(tmp_path):
    library = build("names.c", "-O2", "-shared", "-fPIC", BUILD_ID)
    stripped, debug = split_debug_info(library, tmp_path, link=False)
    run("objcopy", "--strip-all", "--keep-symbol=spin", debug)
    run("xz", debug)
    run("objcopy", f"--add-section=.gnu_debugdata={debug}.xz", stripped)
    addresses = [function(library, name).start for name in ("spin", "burn")]
    assert names_at(stripped, addresses) == ["spin", "burn"]


@pytest.mark.parametrize("flags", ["-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld", "-fuse-ld=mold",
                                   "-Wl,-z,now", "-fcf-protection -Wl,-z,ibtplt", "-no-pie"])
def test_the_stub_that_a_call_goes_to_has_its_callees_name(flags, tmp_path):
    binary = build("names.c", "-O2", BUILD_ID, *flags.split())
    stripped, _ = split_debug_info(binary, tmp_path, link=False)
    # In the source, main's first call is to strtol and burn's is to clock.
    stubs = [int(re.search(r"call +([0-9a-f]+)",
                           run("objdump", f"--disassemble={caller}", binary))[1], 16)
             for caller in ("main", "burn")]
    assert names_at(stripped, [stubs[0], stubs[1], stubs[1] + 5]) == [
        "strtol@plt", "clock@plt", "clock@plt"]


def test_stubs_are_named_whichever_section_relocates_their_slots():
    binary = build("names.c", "-O2", BUILD_ID, "-fuse-ld=bfd", "-pie")
    stubs = re.findall(r"([0-9a-f]+) <(\w+@plt)>:",
                       run("objdump", "-dj", ".plt", "-j", ".plt.got", binary))
    # Only its slot is in .rela.dyn.
    assert "__cxa_finalize@plt" in dict(stubs).values()
    assert names_at(binary, [int(start, 16) for start, _ in stubs]) == [name for _, name in stubs]


def test_cpp_stubs_are_demangled():
    binary = build("names.cc", "-O2", "-g", BUILD_ID, compiler="g++")
    stub = re.search(r"([0-9a-f]+) <_Znwm@plt>:", run("objdump", "-dj", ".plt", binary))[1]
    assert names_at(binary, [int(stub, 16)]) == ["operator new@plt"]


def test_stripped_go_has_names_lines_and_inlined_calls(tmp_path):
    binary = build("names.go", "-ldflags=-B 0x0123456789abcdef")
    stripped, _ = split_debug_info(binary, tmp_path, link=False)
    chains = our_chains(stripped, bytes_of(function(binary, "main.spin")))
    expected = [(f"main.{name}", marked_line("names.go", name)) for name in ("spin", "inner")]
    assert expected in [[(name, line) for name, _, line in chain] for chain in chains]
    assert all(chain[0][0] == "main.spin" and chain[0][1].endswith("/names.go") for chain in chains)
