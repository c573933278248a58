"""Builds the programs in tests/workloads, once for each source and set of flags."""

import hashlib
import os
import subprocess
import tempfile
from pathlib import Path

from support.tool import BUILD, ROOT

SOURCES = ROOT / "tests" / "workloads"
COMPILERS = {".c": "gcc", ".cc": "g++", ".S": "gcc", ".go": "go", ".rs": "rustc"}


def build(source, *flags, compiler=None, name=None, environment=None):
    """Returns the path of the result. `source` is in tests/workloads, or absolute."""
    source = SOURCES / source
    compiler = compiler or COMPILERS[source.suffix]
    flags = [str(flag) for flag in flags]
    digest = hashlib.sha256(repr((compiler, flags, environment)).encode())
    for part in (source, *sorted(source.parent.glob("*.h"))):
        digest.update(part.read_bytes())
    output = BUILD / "workloads" / digest.hexdigest()[:16] / (name or source.stem)
    if output.exists():
        return output
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent) as scratch:
        partial = Path(scratch) / output.name
        if compiler == "go":
            command = ["go", "build", *flags, "-o", partial, source]
        else:
            command = [compiler, source, *flags, "-o", partial]
        subprocess.run(command, check=True, env={**os.environ, **(environment or {})})
        os.replace(partial, output)
    return output
