"""The real programs and processes that the targets of originals.h damage.

They are kept in build/fuzz, since a corpus and a fault's input hold only for the same originals.
"""

import functools
import shutil
import signal
import struct
import subprocess
from pathlib import Path

from support import guest_arm64, javas, nodes, pythons, scripts, snapshots
from support.damage import SECTION_HEADER_SIZE, SECTION_HEADERS_FIELD, sections
from support.recording import let_run, running
from support.tool import BUILD
from support.workloads import SOURCES, build

FOLDER = BUILD / "fuzz"
SMALL = ("-O2", "-Wl,-z,noseparate-code,-z,norelro")
NO_RULES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
SECONDS = 600
GO_FUNCTIONS = 24
PT_LOAD, READ_AND_EXECUTE = 1, 5


def go(*flags):
    """Without optimization it runs for long enough."""
    return [build("labels.go", "-gcflags=-N -l", *flags)]


def java(version, case, *options):
    return javas.cases(int(version), SECONDS, case, options=("-Xmx32m", *options))


def node(version, case, *options):
    return [*nodes.command(version), *options, nodes.CASES, SECONDS, case]


def php(version, case, mode="plain"):
    return [*scripts.php(version).command, *scripts.PHP_MODES[mode.replace("-", " ")],
            SOURCES / "php_cases.php", SECONDS, case]


def python(version, case):
    return [pythons.find(version).program, pythons.CASES, SECONDS, case]


def ruby(version, case, *options):
    return [*scripts.ruby(version).command, *options, SOURCES / "ruby_cases.rb", SECONDS, case]


# For each runtime, a version of each layout, and its kinds of frame.
PROCESSES = {
    "go": (go, ["", "-buildmode=pie"]),
    "java": (java, ["17 lambdas", "17 jni -Xint", "17 calls -XX:TieredStopAtLevel=1", "8 split",
                    "25 virtual"]),
    "node": (node, ["own split", "own names --jitless", "own regexp", "own wasm",
                    "own anonymous --always-sparkplug --no-opt", "18 native", "26 split"]),
    "php": (php, ["8.2 delegation", "8.2 fiber", "8.2 magic tracing-JIT", "8.2 anonymous",
                  "8.2 through_c function-JIT"]),
    "python": (python, ["3.10 through_c", "debian generator", "3.12 other_scripts", "3.13 threads",
                        "3.14t coroutine", "3.15 method"]),
    "ruby": (ruby, ["3.1 blocks", "3.1 long", "3.1 singleton --yjit", "3.2 methods", "3.4 fiber"]),
}


def announced(snapshot):
    return subprocess.check_output([BUILD / "replay", snapshot, "--announced"])


def running_thread(pid):
    """Of those that run, the one that has run longest."""
    def rank(task):
        return ") R " in (task / "stat").read_text(), int(
            (task / "schedstat").read_text().split()[0])

    return int(max(Path(f"/proc/{pid}/task").iterdir(), key=rank).name)


def take_snapshot(command, folder):
    """At a moment when a thread is in the runtime's own frames."""
    partial = folder.with_name("partial")
    with running(*command, stdout=subprocess.DEVNULL, stdin=subprocess.DEVNULL) as process:
        let_run(process.pid, 0.5)
        while not folder.exists():
            shutil.rmtree(partial, ignore_errors=True)
            snapshots.take(running_thread(process.pid), partial)
            process.send_signal(signal.SIGSTOP)
            if announced(partial):
                partial.rename(folder)
            process.send_signal(signal.SIGCONT)
            let_run(process.pid, 0.1)


def snapshots_of(runtime):
    command, cases = PROCESSES[runtime]
    for case in cases:
        folder = FOLDER / "snapshots" / "_".join([runtime, *case.split()])
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            take_snapshot(command(*case.split()), folder)
        yield folder


def each_version(*runtimes):
    """One snapshot of each. A Go program's version is its way of linking."""
    return {tuple(folder.name.split("_")[:2]): folder
            for runtime in runtimes for folder in snapshots_of(runtime)}.values()


def kept(name, content):
    path = FOLDER / "programs" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def part_of_go(program, first):
    """A copy whose table and code have only a few functions from `first` on. All take 100 ms."""
    content, listed = bytearray(program.read_bytes()), sections(program)
    symbols = {name: int(address, 16) for address, _, name, *_ in map(str.split, subprocess.run(
        ["go", "tool", "nm", program], text=True, capture_output=True).stdout.splitlines())
        if address != "U"}
    text, header = symbols["runtime.text"], listed[".gopclntab"][1]
    count, *_, table = struct.unpack_from("<8Q", content, header + 8)
    table += header
    starts = struct.unpack_from(f"<{2 * count + 1}I", content, table)[::2]
    index = starts.index(symbols[first] - text)
    number = min(GO_FUNCTIONS, count - index)
    start, end = text + starts[index], text + starts[index + number]
    content[table:table + 8 * number + 4] = content[table + 8 * index:][:8 * number + 4]
    struct.pack_into("<Q", content, header + 8, number)
    # The module's data has the bounds, and the section's header an address, an offset and a size.
    content = content.replace(struct.pack("<2Q", text + starts[0], text + starts[-1]),
                              struct.pack("<2Q", start, end))
    headers, = struct.unpack_from("<Q", content, SECTION_HEADERS_FIELD)
    section, offset, _ = listed[".text"]
    struct.pack_into("<3Q", content, headers + section * SECTION_HEADER_SIZE + 16, start,
                     offset + start - text, end - start)
    # A try that got all of the code back would take a minute, so the segment is cut too.
    segment = content.index(struct.pack("<2I", PT_LOAD, READ_AND_EXECUTE))
    struct.pack_into("<5Q", content, segment + 8, offset + start - text, start, start,
                     end - start, end - start)
    # The sections that would be searched for more have no names.
    for name in (".symtab", ".strtab"):
        struct.pack_into("<I", content, headers + listed[name][0] * SECTION_HEADER_SIZE, 0)
    return kept(f"{program.parent.name}-{first}", content)


def go_parts(make=build):
    program = make("probed.go", "-ldflags=-w")
    return [part_of_go(program, first) for first in (
        "runtime.gogo.abi0", "runtime.asmcgocall.abi0", "runtime.sigtramp.abi0", "main.roomy")]


def unwound(make=build):
    return [make("names.c", *SMALL), make("blocked.c", *SMALL, *NO_RULES),
            make("blocked.c", *SMALL, *NO_RULES, "-O0", "-g"),
            make("shares.c", *SMALL, *NO_RULES, "-fno-omit-frame-pointer", "-s"),
            make("call_paths.c", *SMALL, *NO_RULES, "-Os"), *go_parts(make)]


def named():
    """With split DWARF in a package, with line tables only, compressed, and in another file."""
    for version in (4, 5):
        folder = FOLDER / "programs" / f"split-{version}"
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["sh", "-ec", f"""
            clang -O2 -gdwarf-{version} -gsplit-dwarf -ffunction-sections -c "$0"
            clang {" ".join(SMALL)} shares.o -o program
            llvm-dwp shares.dwo -o program.dwp""",
                        SOURCES / "shares.c"], cwd=folder, check=True)
        yield folder / "program"
    yield build("shares.c", *SMALL, "-gline-tables-only", compiler="clang")
    yield build("shares.c", *SMALL, "-g", "-gz")
    yield kept("member", bytes(4096) + build("shares.c", *SMALL, "-g").read_bytes())


ORIGINALS = {
    **{f"walk.{runtime}": functools.partial(snapshots_of, runtime) for runtime in PROCESSES},
    # Apart, since it reads a process, and each try takes as long as many of the others.
    "runtime.java": lambda: each_version("java"),
    "runtime.python": lambda: each_version("python"),
    "runtime.others": lambda: each_version("go", "node", "php", "ruby"),
    "unwind_table": unwound,
    "unwind_table_arm64": lambda: unwound(guest_arm64.build),
    "go_table": go_parts,
    "probe_sites": lambda: [build("probed.c", *SMALL, "-pthread", flag) for flag in ("-g", "-s")],
    "file_names": named,
}
