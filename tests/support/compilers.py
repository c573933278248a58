"""The tools that take a profile, and how a program is built for them."""

import subprocess

from support import debian_packages

FOR_AUTOFDO = ("-O2", "-gline-tables-only", "-fdebug-info-for-profiling")
FOR_BOLT = ("-O2", "-Wl,--emit-relocs")


def output_of(*command, **options):
    """Standard output and standard error together."""
    result = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT, text=True, **options)
    assert not result.returncode, result.stdout
    return result.stdout


def bolt(program, data, result, *options):
    root = debian_packages.unpack("bolt", "bolt-16")
    return output_of(root / "usr/lib/llvm-16/bin/llvm-bolt", program, f"-data={data}", "-o", result,
                     "-reorder-blocks=ext-tsp", "-reorder-functions=hfsort", *options)
