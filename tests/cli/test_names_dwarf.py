"""Lines and inlined calls from each kind of DWARF, against the source and llvm-symbolizer."""

import shutil
from pathlib import Path

import pytest

from support.naming import (build_id_path, bytes_of, disagreements, function, functions,
                            marked_line, move, our_chains, run, spread_addresses)
from support.workloads import SOURCES, build

INLINED_CHAIN = [(name, str(SOURCES / "names.c"), marked_line("names.c", name))
                 for name in ("spin", "outer", "inner")]
COMMON = ["-O2", "-g", "-Wl,--build-id"]


def spin_addresses(binary):
    return list(bytes_of(function(binary, "spin")))


def check_spin(binary, *arguments, reference=None):
    addresses = spin_addresses(reference or binary)
    chains = our_chains(binary, addresses, *arguments)
    assert INLINED_CHAIN in chains
    assert not disagreements(addresses, chains, reference or binary)


def check_agreement(binary, count, least_inlined, reference=None):
    addresses = spread_addresses(reference or binary, count)
    chains = our_chains(binary, addresses)
    wrong = disagreements(addresses, chains, reference or binary)
    assert len(addresses) == count
    assert sum(len(chain) > 1 for chain in chains) > count * least_inlined
    assert len(wrong) <= count // 1000, wrong[:3]
    return chains


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", ["-gdwarf-3", "-gdwarf-4", "-gdwarf-5", "-gdwarf-5 -gdwarf64",
                                   "-gz", "-no-pie", "-ffunction-sections"])
def test_each_compiler_and_version(compiler, flags):
    check_spin(build("names.c", *COMMON, *flags.split(), compiler=compiler))


@pytest.mark.parametrize("compiler, linker", [("gcc", "bfd"), ("clang", "lld")])
def test_link_time_optimization(compiler, linker):
    check_spin(build("names.c", *COMMON, "-flto", "-rdynamic", f"-fuse-ld={linker}",
                     *["-fno-ipa-cp"] * (compiler == "gcc"), compiler=compiler))


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(method, tmp_path):
    plain = build("names.c", *COMMON)
    run("objcopy", f"--compress-debug-sections={method}", plain, tmp_path / "packed")
    assert (tmp_path / "packed").stat().st_size < plain.stat().st_size
    check_spin(tmp_path / "packed", reference=plain)


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_a_function_dropped_by_the_linker_names_nothing(linker):
    flags = [*COMMON, "-ffunction-sections", "-Wl,--gc-sections", f"-fuse-ld={linker}"]
    clean, littered = build("names.c", *flags), build("names.c", *flags, "-DWITH_UNUSED")
    assert "unused" not in [symbol.name for symbol in functions(littered)]
    expected = our_chains(clean, spin_addresses(clean))
    assert our_chains(littered, spin_addresses(littered)) == expected
    check_spin(clean)


def test_no_dwarf_gives_only_the_function():
    binary = build("names.c", *COMMON)
    chains = our_chains(binary, spin_addresses(binary), "--no-dwarf")
    assert {tuple(chain) for chain in chains} == {(("spin", "", 0),)}


def build_split(folder, compiler, *flags):
    run(compiler, *COMMON[:2], "-gsplit-dwarf", *flags, "-c", SOURCES / "names.c", cwd=folder)
    run(compiler, COMMON[2], "names.o", "-o", "names", cwd=folder)
    return folder / "names"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_split_dwarf_in_a_folder_that_the_worker_cannot_enter(compiler, version, tmp_path):
    tmp_path.chmod(0o700)
    whole = build("names.c", *COMMON, version, compiler=compiler)
    split = build_split(tmp_path, compiler, version)
    chains = our_chains(split, spin_addresses(split))
    assert INLINED_CHAIN in chains
    assert chains == our_chains(whole, spin_addresses(whole))


@pytest.mark.parametrize("compiler, flags, packer", [
    ("gcc", "-gdwarf-4", "dwp"), ("clang", "-gdwarf-4", "llvm-dwp"),
    ("clang", "-gdwarf-5", "llvm-dwp"), ("clang", "-gdwarf-5 -ffunction-sections", "llvm-dwp"),
    ("clang", "-gdwarf-4 -gsplit-dwarf=single", None), ("clang", "-gsplit-dwarf=single", None),
    ("gcc", "-gz", None), ("gcc", "-gz=zlib-gnu", None), ("gcc", "-gdwarf64", None)])
def test_split_dwarf_in_a_package_or_an_object_file(compiler, flags, packer, tmp_path):
    """Another unit comes first, so that none of this one's parts is at the start of a section."""
    (tmp_path / "first.c").write_text(
        "static int twice(volatile int *n) { return *n ? *n * 2 : first_of(n + 1); }\n"
        "int first_of(volatile int *n) { return twice(n) + twice(n + 2); }")
    sources = ["first.c", SOURCES / "names.c"]
    run(compiler, "-w", *COMMON, *[flag for flag in flags.split() if "split" not in flag],
        *sources, "-o", "whole", cwd=tmp_path)
    run(compiler, "-w", *COMMON[:2], "-gsplit-dwarf", *flags.split(), "-c", *sources, cwd=tmp_path)
    run(compiler, COMMON[2], "first.o", "names.o", "-o", "names", cwd=tmp_path)
    if packer:
        run(packer, "first.dwo", "names.dwo", "-o", "names.dwp", cwd=tmp_path)
        for part in tmp_path.glob("*.dwo"):
            part.unlink()
    split, whole = (our_chains(tmp_path / name, spin_addresses(tmp_path / name))
                    for name in ("names", "whole"))
    assert INLINED_CHAIN in split and split == whole


def test_rusts_package_is_found_in_a_debug_dir(tmp_path):
    run("rustc", "-O", "-g", "-Csplit-debuginfo=packed", "-Clink-arg=-Wl,--build-id",
        SOURCES / "names.rs", cwd=tmp_path)
    binary = tmp_path / "names"
    addresses = [address for symbol in functions(binary) if "settle" in symbol.name
                 for address in bytes_of(symbol)]
    chains = our_chains(binary, addresses)
    assert any(len(chain) > 1 for chain in chains)
    assert not disagreements(addresses, chains, binary)
    move(tmp_path / "names.dwp", tmp_path / "kept" / "names.dwp")
    assert our_chains(binary, addresses) != chains
    assert our_chains(binary, addresses, "--debug-dir", tmp_path / "kept") == chains


def test_a_stale_dwo_file_is_passed_over_for_the_right_one(tmp_path):
    binary = build_split(tmp_path, "gcc", f"-fdebug-prefix-map={tmp_path}=.")
    move(tmp_path / "names.dwo", tmp_path / "kept" / "names.dwo")
    run("gcc", "-O1", "-g", "-gsplit-dwarf", "-c", SOURCES / "names.c", cwd=tmp_path)
    chains = our_chains(binary, spin_addresses(binary))
    assert {tuple(name for name, _, _ in chain) for chain in chains} == {("spin",)}
    assert INLINED_CHAIN in our_chains(binary, spin_addresses(binary),
                                       "--debug-dir", tmp_path / "kept")


@pytest.mark.parametrize("link", ["absolute", "relative"])
def test_dwz_with_and_without_its_shared_file(link, tmp_path):
    plain = build("names.c", *COMMON)
    first, second = (shutil.copy(plain, tmp_path / name) for name in ("first", "second"))
    shared = tmp_path / "shared.debug"
    run("dwz", "-m", shared, *["-r"] * (link == "relative"), first, second)
    assert b"outer" not in first.read_bytes()
    check_spin(first, reference=plain)

    shared.unlink()
    chains = our_chains(first, spin_addresses(plain))
    assert {tuple(name for name, _, _ in chain) for chain in chains} == {("spin",)}
    assert [INLINED_CHAIN[0][2]] in [[line for _, _, line in chain] for chain in chains]


def test_agrees_with_llvm_on_the_c_library():
    libc = Path("/usr/lib/x86_64-linux-gnu/libc.so.6")
    check_agreement(libc, 10000, 0.1, reference=build_id_path(libc))


def test_agrees_with_llvm_on_a_large_cpp_library():
    check_agreement(Path("/usr/lib/x86_64-linux-gnu/libasan.so.8"), 10000, 0.3)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp_templates(compiler):
    chains = check_agreement(build("names.cc", *COMMON, compiler=compiler), 3000, 0.5)
    assert "shop::Ledger<int>::settle" in {chain[0][0] for chain in chains}


@pytest.mark.parametrize("mangling", [[], ["-Csymbol-mangling-version=v0"]], ids=["default", "v0"])
def test_agrees_with_llvm_on_rust_and_its_standard_library(mangling):
    binary = build("names.rs", "-O", "-g", "-Clink-arg=-Wl,--build-id", *mangling)
    chains = check_agreement(binary, 10000, 0.5)
    assert "names::shop::settle" in {chain[0][0] for chain in chains}
    assert not [name for chain in chains for name, _, _ in chain if name.startswith(("_ZN", "_RN"))]
