"""Asks `stacktally symbolize` and llvm-symbolizer about chosen addresses, without recording."""

import gzip
import json
import os
import random
import re
import subprocess
import tempfile
from collections import defaultdict, namedtuple
from pathlib import Path

from support.pprof import Profile
from support.pprof_builder import field
from support.tool import stacktally
from support.workloads import SOURCES

Symbol = namedtuple("Symbol", "name start size")
Segment = namedtuple("Segment", "offset address size")
NO_DEBUGINFOD = {name: value for name, value in os.environ.items() if "DEBUGINFOD" not in name}


def run(*command, **options):
    options.setdefault("env", NO_DEBUGINFOD)
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, capture_output=True, text=True, **options).stdout


def build_id(binary):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", binary))[1]


def build_id_path(binary, folder="/usr/lib/debug"):
    digits = build_id(binary)
    return Path(folder, ".build-id", digits[:2], digits[2:] + ".debug")


def code_segments(binary):
    rows = (line.split() for line in run("readelf", "-lW", binary).splitlines())
    return [Segment(int(row[1], 16), int(row[2], 16), int(row[4], 16))
            for row in rows if row[:1] == ["LOAD"] and "E" in row[6:]]


def functions(binary, *options):
    rows = (line.split(None, 3) for line in
            run("nm", "-S", "--defined-only", *options, binary).splitlines())
    return [Symbol(row[3], int(row[0], 16), int(row[1], 16))
            for row in rows if len(row) == 4 and row[2] in "tTwWi" and int(row[1], 16)]


def function(binary, name):
    return next(symbol for symbol in functions(binary) if symbol.name == name)


def bytes_of(symbol):
    return range(symbol.start, symbol.start + symbol.size)


def spread_addresses(binary, count):
    """Every byte of every function is as likely as any other."""
    symbols = sorted(set(functions(binary)))
    chance = random.Random(5)
    picked = chance.choices(symbols, [symbol.size for symbol in symbols], k=2 * count)
    distinct = dict.fromkeys(symbol.start + chance.randrange(symbol.size) for symbol in picked)
    return list(distinct)[:count]


def encode(*fields):
    return b"".join(field(*each) for each in fields)


def write_recording(path, binary, addresses, recorded_path=None, with_layout=True):
    """A profile with one unnamed sample at each link-time address; sample n has the count n."""
    segments, digits = code_segments(binary), build_id(binary)
    layout = ",".join("{:x}:{:x}:{:x}".format(*segment) for segment in segments)
    strings = ["", "samples", "count", str(recorded_path or binary), digits, "[unknown]",
               f"stacktally.code_layout.{digits}={layout}" if with_layout else "no layout"]
    fields = [(1, encode((1, 1), (2, 2))), (3, encode((1, 1), (5, 3), (6, 4))),
              (5, encode((1, 1), (2, 5))), (13, 6), *((6, text.encode()) for text in strings)]
    for number, address in enumerate(addresses, 1):
        offset = next(address - segment.address + segment.offset for segment in segments
                      if 0 <= address - segment.address < segment.size)
        fields.append((4, encode((1, number), (2, 1), (3, offset), (4, encode((1, 1))))))
        fields.append((2, encode((1, number), (2, number))))
    Path(path).write_bytes(gzip.compress(encode(*fields)))
    return path


def chains_in(path):
    """For each address of write_recording(): (name, file, line) of each frame, outermost first."""
    samples = sorted(Profile(path).samples, key=lambda sample: sample.count)
    return [[frame[:3] for frame in sample.frames] for sample in samples]


def our_chains(binary, addresses, *arguments, recorded_path=None, **options):
    with tempfile.TemporaryDirectory() as folder:
        before = write_recording(Path(folder, "in"), binary, addresses, recorded_path)
        stacktally("symbolize", before, "-o", Path(folder, "out"), *arguments, **options)
        return chains_in(Path(folder, "out"))


def llvm_command(binary):
    return ["llvm-symbolizer", f"--obj={binary}", "--inlines", "--output-style=JSON"]


def llvm_chains(binary, addresses):
    """The same from llvm-symbolizer, with the names demangled by binutils."""
    output = run(*llvm_command(binary), "--no-demangle", input="\n".join(map(hex, addresses)))
    chains = [[(frame["FunctionName"], frame["FileName"], frame["Line"])
               for frame in reversed(json.loads(line)["Symbol"])] for line in output.splitlines()]
    plain = demangled({name for chain in chains for name, _, _ in chain})
    return [[(plain[name], file, line) for name, file, line in chain] for chain in chains]


def demangled(names):
    names = list(names)
    unversioned = "".join(name.partition("@")[0] + "\n" for name in names)
    lines = run("c++filt", "--no-params", "--no-verbose", "--no-recurse-limit", input=unversioned)
    return dict(zip(names, lines.splitlines(), strict=True))


def same_file(mine, theirs):
    # LLVM 14 puts a relative compilation directory in front of itself.
    mine, theirs = os.path.normpath(mine), os.path.normpath(theirs)
    return mine == theirs or not os.path.isabs(mine) and theirs.endswith("/" + mine)


def disagreements(addresses, ours, reference):
    """Where `ours` differs from what llvm-symbolizer reads in `reference`.

    The physical function may be any symbol that nm shows at the address: there are aliases, and in
    gcc's LTO output LLVM 14 takes labels in .debug_info for functions.
    """
    symbols = functions(reference)
    plain = demangled({symbol.name for symbol in symbols})
    extents = defaultdict(list)
    for symbol in symbols:
        extents[plain[symbol.name]].append(bytes_of(symbol))

    def agree(address, mine, theirs):
        if any(address in extent for extent in extents[mine[0][0]]):
            theirs = [(mine[0][0], *theirs[0][1:]), *theirs[1:]]
        return len(mine) == len(theirs) and all(
            a[0] == b[0] and a[2] == b[2] and (not a[2] or same_file(a[1], b[1]))
            for a, b in zip(mine, theirs))

    cases = zip(addresses, ours, llvm_chains(reference, addresses), strict=True)
    return [case for case in cases if not agree(*case)]


def marked_line(source, mark):
    """The number of the line in a workload that carries the comment "line: MARK"."""
    lines = (SOURCES / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"line: {mark}" in line)


def split_debug_info(binary, folder, link=True):
    """Returns a stripped copy in folder/bin and its debug file in folder/away."""
    stripped, debug = folder / "bin" / binary.name, folder / "away" / f"{binary.name}.dbg"
    for path in stripped, debug:
        path.parent.mkdir(exist_ok=True)
    run("objcopy", "--only-keep-debug", binary, debug)
    run("objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug}"] * link, binary, stripped)
    return stripped, debug


def move(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    return source.rename(target)


def record(folder, *arguments, **options):
    """Records in `folder`. Returns the profile, with the finished process as its `run`."""
    result = stacktally("record", "-o", folder / "profile", *arguments, cwd=folder, **options)
    profile = Profile(folder / "profile")
    profile.run = result
    return profile


def share_in(profile, name, among=lambda sample: True):
    """The share of the samples `among` these that have `name` in their stack."""
    having = profile.count(lambda sample: among(sample) and name in sample.names)
    return having / profile.count(among)
