"""JDKs for the tests: the machine's own where its version fits, or else conda-forge's."""

import functools
import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import conda_forge, runtime_frames, workloads
from support.tool import BUILD

VERSIONS = (8, 11, 17, 21, 25)
USUAL, NEWEST = 17, 25
MAPPING = "[java]"
COLLECTORS = {"Serial": 8, "Parallel": 8, "G1": 8, "Z": 17, "Shenandoah": 17, "Epsilon": 11}
# Its traces then have the frames of lambdas' classes too. No compiled code changes.
TRACE_ALL_FRAMES = ("-XX:+UnlockDiagnosticVMOptions", "-XX:+ShowHiddenFrames")
SPIN = "JavaCases.spin"


def versions(*quick):
    """Parameters for a test, of which only `quick` are in `make test`."""
    return [pytest.param(version, marks=() if version in quick else pytest.mark.full)
            for version in VERSIONS]


@functools.cache
def home(version):
    own = Path(shutil.which("javac") or "/").resolve().parent.parent
    if (own / "release").exists() and f'JAVA_VERSION="{version}' in (own / "release").read_text():
        return own
    prefix = conda_forge.install(f"jdks/{version}", f"openjdk={version}")
    return (prefix / "bin" / "javac").resolve().parent.parent


@functools.cache
def classes():
    """The folder of the compiled workloads, which run on every version."""
    sources = sorted(workloads.SOURCES.glob("Java*.java"))
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources))
    folder = BUILD / "workloads" / digest.hexdigest()[:16]
    if not (folder / "classes").exists():
        folder.mkdir(parents=True, exist_ok=True)
        partial = tempfile.mkdtemp(dir=folder)
        subprocess.run([home(USUAL) / "bin" / "javac", "--release", "8", "-d", partial, *sources],
                       check=True)
        try:
            os.rename(partial, folder / "classes")
        except OSError:  # A test beside this one was quicker.
            shutil.rmtree(partial)
    return folder / "classes"


def java(version, *arguments):
    return [home(version) / "bin" / "java", "-XX:-UsePerfData", "-cp", classes(), *arguments]


def not_inlined(method):
    return ["-XX:CompileCommand=quiet", f"-XX:CompileCommand=dontinline,JavaCases::{method}"]


def cases(version, seconds, *names, options=()):
    """HotSpot's own record of where an inlined leaf's instructions are is not exact."""
    headers = home(USUAL) / "include"
    library = workloads.build("java_call_back.c", "-O2", "-shared", "-fPIC", f"-I{headers}",
                              f"-I{headers}/linux")
    return java(version, *TRACE_ALL_FRAMES, f"-Dlibrary={library}", *not_inlined("spin"), *options,
                "JavaCases", seconds, *names)


def javac(version, folder, copies):
    """A command that compiles so many copies of the workloads, each in a package of its own."""
    sources = []
    for number in range(copies):
        (folder / f"copy{number}").mkdir()
        for source in workloads.SOURCES.glob("Java*.java"):
            sources.append(folder / f"copy{number}" / source.name)
            sources[-1].write_text(f"package copy{number};\n{source.read_text()}")
    return [home(version) / "bin" / "javac", "-J-XX:-UsePerfData", "-nowarn", *sources]


def java_stack(sample):
    return [frame for frame in sample.frames if frame.mapping == MAPPING]


def path_to_spin(sample):
    """As JavaCases prints it, but for spin()'s own line. Lines are 0 where a method has none."""
    stack = java_stack(sample)
    end = [frame.name for frame in stack].index(SPIN)
    return tuple((frame.name, os.path.basename(frame.file), frame.line) for frame in stack[:end])


def reported_paths(output):
    def read(frame):
        name, file, line = frame.split(":")
        # The second is how Java 8 shows a hidden frame.
        return (name, "", 0) if file in ("null", "<Unknown>") else (name, file, max(int(line), 0))

    return {tuple(map(read, line.split("\t")[:-2])) for line in output.splitlines()
            if SPIN in line}


def share_on_reported_paths(profile, output):
    """Of the samples in spin(). Returns their number too."""
    paths = reported_paths(output)
    samples = [sample for sample in profile.samples if SPIN in sample.names]
    total = sum(sample.count for sample in samples)
    right = sum(sample.count for sample in samples if path_to_spin(sample) in paths)
    return right / max(total, 1), total


def is_whole_and_named(sample):
    return runtime_frames.is_whole_and_named(sample, MAPPING)
