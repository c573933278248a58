"""async-profiler, the peer for Java, fetched from Maven under build/ when first asked for."""

import functools
import platform
import re
import subprocess
import zipfile

from support.tool import BUILD, locked

ARTIFACT = "tools.profiler:async-profiler:4.6"
GOAL = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:get"
PLATFORMS = {"x86_64": "linux-x64", "aarch64": "linux-arm64"}


@functools.cache
def library():
    folder = BUILD / "async-profiler"
    name = f"{PLATFORMS[platform.machine()]}/libasyncProfiler.so"
    with locked(folder):
        if not (folder / name).exists():
            subprocess.run(["mvn", "-q", "-B", f"-Dmaven.repo.local={folder}/maven", GOAL,
                            f"-Dartifact={ARTIFACT}", "-Dtransitive=false"], check=True)
            with zipfile.ZipFile(next(folder.rglob("async-profiler-*.jar"))) as jar:
                jar.extract(name, folder)
    return folder / name


def option(output, rate):
    """For java. It writes folded stacks as the JVM exits."""
    return (f"-agentpath:{library()}=start,event=cpu,interval={10 ** 9 // rate},collapsed,"
            f"dot,ann,file={output}")


def read(path):
    """Each stack's text, its Java methods and its count. Those end in a mark of their kind."""
    for line in path.read_text().splitlines():
        stack, _, count = line.rpartition(" ")
        yield stack, re.findall(r"([^;]+)_\[[01ij]\]", stack), int(count)


def java_stacks(path):
    return [(methods, count) for _, methods, count in read(path) if methods]


def broken_share(path):
    broken = sum(count for stack, methods, count in read(path)
                 if methods and stack.startswith(("[break_", "[unknown")))
    return broken / sum(count for _, count in java_stacks(path))
