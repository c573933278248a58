"""Builds of Node for the tests: the machine's own, the makers' and Debian's, under build/."""

import json
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from support import runtime_frames
from support.tool import BUILD, locked
from support.workloads import SOURCES

MAPPING = "[js]"
OWN, DEBIAN = "own", "debian"
RELEASES = {"16": "16.20.2", "18": "18.20.8", "19": "19.8.1", "20": "20.20.2", "21": "21.7.3",
            "22": "22.24.0", "23": "23.11.1", "24": "24.24.0", "25": "25.9.0", "26": "26.15.1"}
UNSUPPORTED, *SUPPORTED = RELEASES
CASES = SOURCES / "node_cases.js"
SERVER = SOURCES / "node_server.js"
# Checks the declarations of the standard library, which takes it a few seconds.
TSC = ("/usr/share/nodejs/typescript/lib/tsc.js", "--noEmit", "--allowJs", "--lib", "es2021",
       "--target", "es2021",
       "--typeRoots", "/nonexistent", CASES)

FETCH_RELEASE = "npm pack -s node-linux-{}@{} && tar xzf *.tgz --strip-components=1 package/bin"
# Unpacked, since another package of Node may be installed that conflicts with it.
FETCH_DEBIAN = """version=$(apt-cache show libnode108 | sed -n 's/^Version: //p' | head -1)
    apt-get -qq download libnode108=$version nodejs=$version
    for deb in *.deb; do dpkg -x $deb .; done"""


def fetched(name, script):
    folder = BUILD / "nodes" / name
    with locked(folder):
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            subprocess.run(["sh", "-ec", script], cwd=folder, check=True)
            (folder / "complete").touch()
    return folder


def command(version):
    if version == OWN:
        return ["node"]
    if version == DEBIAN:
        usr = fetched(DEBIAN, FETCH_DEBIAN) / "usr"
        return ["env", f"LD_LIBRARY_PATH={usr}/lib/x86_64-linux-gnu", usr / "bin" / "node"]
    release = RELEASES[version]
    return [fetched(release, FETCH_RELEASE.format("x64", release)) / "bin" / "node"]


def arm64_program(version):
    release = RELEASES[version]
    return fetched(f"arm64-{release}", FETCH_RELEASE.format("arm64", release)) / "bin" / "node"


def js_frames(sample):
    return [frame for frame in sample.frames if frame.mapping == MAPPING]


def js_names(sample):
    return [frame.name for frame in js_frames(sample)]


def is_whole_and_named(sample):
    return runtime_frames.is_whole_and_named(sample, MAPPING)


def case_line(text):
    """The number of the only line of node_cases.js that ends in `text`."""
    number, = [number for number, line in enumerate(CASES.read_text().splitlines(), 1)
               if line.endswith(text)]
    return number


def inclusive_shares(stacks, file):
    """From (weight, [(name, file)]), the shares of `file`'s named functions in its stacks."""
    weights, total = Counter(), 0
    for weight, frames in stacks:
        names = {name for name, where in frames if where and where.endswith(file)}
        total += weight * bool(names)
        weights.update(dict.fromkeys(names - {"", "(anonymous)"}, weight))
    return Counter({name: weight / total for name, weight in weights.items()})


def cpu_prof_stacks(path):
    """For inclusive_shares(), from what --cpu-prof wrote.

    It adds a sample at each deoptimization, so a sample weighs the time since the one before.
    """
    profile = json.loads(Path(path).read_text())
    nodes = {node["id"]: node for node in profile["nodes"]}
    parents = {child: node["id"] for node in nodes.values() for child in node.get("children", ())}
    for node, microseconds in zip(profile["samples"], profile["timeDeltas"]):
        frames = []
        while node:
            call = nodes[node]["callFrame"]
            frames.append((call["functionName"], call["url"]))
            node = parents.get(node)
        yield microseconds, frames
