"""CPython interpreters for the tests: the machine's own, or else conda-forge's under build/."""

import functools
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from collections import namedtuple
from pathlib import Path

import pytest

from support import conda_forge, runtime_frames
from support.tool import BUILD, locked
from support.workloads import SOURCES

VERSIONS = ("3.10", "3.11", "3.12", "3.13", "3.14t", "3.15")
# For `make test-full`. A "t" marks a free-threaded build.
FURTHER_VERSIONS = ("3.13t", "3.14")
DEBIAN = "debian"
ALL = (*VERSIONS, DEBIAN)
MAPPING = "[python]"
CASES = SOURCES / "python_cases.py"

# `code` is the file that holds the interpreter: the program, or its libpython.
Python = namedtuple("Python", "program code headers")

DESCRIBE = """
import sys, sysconfig
assert sys.abiflags in ("", "t") and sys.implementation.name == "cpython"
mapped = [line.split()[-1] for line in open("/proc/self/maps") if "/libpython" in line]
print(sys.executable, (mapped or [sys.executable])[0], sysconfig.get_path("include"), sep="\\n")
"""


def describe(program):
    """None for what does not run, such as a pyenv shim, or lacks its headers."""
    run = subprocess.run([program, "-I", "-c", DESCRIBE], capture_output=True, text=True)
    if run.returncode:
        return None
    python = Python(*map(Path, run.stdout.splitlines()))
    return python if (python.headers / "Python.h").exists() else None


def installed(version):
    """pyenv's come first: they have a shared libpython, which Debian's has not."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    yield from sorted(pyenv.glob(f"versions/{version}.*/bin/python{version}"))
    if program := shutil.which(f"python{version}"):
        yield program


def from_conda_forge(version):
    prefix = conda_forge.install(f"pythons/{version}", f"python={version.rstrip('t')}",
                                 f"python_abi=*=*_cp{version.replace('.', '')}")
    return prefix / "bin" / f"python{version}"


@functools.cache
def find(version):
    """$STACKTALLY_PYTHONS=conda-forge passes over the machine's own."""
    if version == DEBIAN:
        python = describe("/usr/bin/python3")
    else:
        own = () if os.environ.get("STACKTALLY_PYTHONS") == "conda-forge" else installed(version)
        python = next(filter(None, map(describe, own)), None)
        python = python or describe(from_conda_forge(version))
    assert python, f"the {version} Python does not run, or has no headers"
    return python


def from_pypi(name, version):
    """Returns a folder under build/ that holds the package and what it needs."""
    folder = BUILD / "pypi" / f"{name}-{version}"
    with locked(folder), tempfile.TemporaryDirectory() as tools:
        if not (folder / "complete").exists():
            subprocess.run([sys.executable, "-m", "venv", tools], check=True)
            subprocess.run([f"{tools}/bin/pip", "-q", "install", "--upgrade", "--target", folder,
                            f"{name}=={version}"], check=True)
            (folder / "complete").touch()
    return folder


def py_spy():
    return from_pypi("py-spy", "0.4.4") / "bin" / "py-spy"


def next_release(folder, changes={}):
    """3.15 made to call itself 3.16, with `changes` added to fields of its _Py_DebugOffsets."""
    prefix = from_conda_forge("3.15").parents[1]
    content = bytearray((prefix / "bin/python3.15").read_bytes())
    header = prefix / "include/python3.15/internal/pycore_debug_offsets.h"
    parts = re.findall(r"struct[^{;]*{([^{}]*)} (\w+);", header.read_text())
    fields = ["cookie", "version", "free_threaded",
              *(f"{part}.{name}" for body, part in parts
                for name in re.findall(r"uint64_t (\w+);", body))]
    table = re.search(b"xdebugpy..\x0f\x03\0\0\0\0", content, re.DOTALL).start()
    for name, change in [("version", 1 << 16), *changes.items()]:
        at = table + 8 * fields.index(name)
        struct.pack_into("Q", content, at, struct.unpack_from("Q", content, at)[0] + change)
    symbols = subprocess.check_output(["nm", "-D", prefix / "bin/python3.15"], text=True)
    content[int(re.search(r"(\w+) R Py_Version$", symbols, re.MULTILINE)[1], 16) + 2] += 1
    (folder / "bin").mkdir()
    (folder / "lib").symlink_to(prefix / "lib")
    (folder / "bin/python").write_bytes(content)
    (folder / "bin/python").chmod(0o755)
    return folder / "bin/python"


def each(versions=ALL, further=FURTHER_VERSIONS):
    """As a test's parameters."""
    return [pytest.param(version, marks=[pytest.mark.xdist_group(f"python-{version}"),
                                         *[pytest.mark.full] * (version in further)])
            for version in (*versions, *further)]


def python_stack(sample):
    return runtime_frames.stack(sample, MAPPING)


def has_reported_stack(sample, report):
    return runtime_frames.has_reported_stack(sample, report, MAPPING)


def share_right(profile, report):
    """Of the samples taken while the case had its thread's name. Returns their number too."""
    samples = [sample for sample in profile.samples if sample.labels.get("comm") == report["case"]]
    total = sum(sample.count for sample in samples)
    right = sum(sample.count for sample in samples if has_reported_stack(sample, report))
    return right / max(total, 1), total
