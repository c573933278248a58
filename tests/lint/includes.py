"""Usage: includes.py [ROOT]

Holds the includes in user/ and bpf/ to the table of folders in docs/architecture.md.
"""

import re
import sys
from collections import namedtuple
from pathlib import Path

PAGE = "docs/architecture.md"
ROW = re.compile(r"^\| (`.*`) \| (recording|reading|both) \|", re.MULTILINE)
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')
# The BPF program takes only its macros from libbpf.
MAY_USE_LIBBPF = {"user/capture", "bpf", "vmlinux"}
Row = namedtuple("Row", "number half")


def read_table(root):
    """Each folder's row. Folders that share one may include each other."""
    rows = ROW.findall((root / PAGE).read_text())
    return {folder: Row(number, half) for number, (cell, half) in enumerate(rows)
            for folder in re.findall(r"`(.*?)`", cell)}


def folder_of(path):
    parts = path.parts
    return "/".join(parts[:2]) if parts[0] == "user" else parts[0]


def resolve(root, source, header):
    """As the compiler searches. None for a system or generated header."""
    for start in (source.parent, root, root / "user"):
        if (start / header).is_file():
            return (start / header).resolve().relative_to(root)
    return None


def fault(table, folder, target):
    if target not in table:
        return f"{target} is not in the table in {PAGE}"
    ours, theirs = table[folder], table[target]
    if {ours.half, theirs.half} == {"recording", "reading"}:
        return f"the {ours.half} half may not include the {theirs.half} half"
    if theirs.number < ours.number:
        return f"{target} is above {folder} in the table in {PAGE}"
    return None


def check_file(root, table, source):
    name = source.relative_to(root)
    folder = folder_of(name)
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if not (include := INCLUDE.match(line)):
            continue
        bracket, header = include.groups()
        problem = None
        if (bracket == "<" and header.startswith("bpf/")) or header.endswith(".skel.h"):
            problem = folder not in MAY_USE_LIBBPF and "only user/capture may use libbpf"
        elif target := resolve(root, source, header):
            problem = fault(table, folder, folder_of(target))
        if problem:
            yield f"{name}:{number}: {header}: {problem}"


def check(root):
    table = read_table(root)
    sources = {source for top in ("user/*", "bpf", "vmlinux")
               for source in root.glob(f"{top}/**/*.[ch]")}
    folders = {folder_of(source.relative_to(root)) for source in sources}
    for folder in sorted(folders - table.keys()):
        yield f"{PAGE}: the table of folders lacks {folder}"
    for folder in sorted(table.keys() - folders):
        yield f"{PAGE}: the table of folders has {folder}, which holds no C"
    for source in sorted(sources):
        if folder_of(source.relative_to(root)) in table:
            yield from check_file(root, table, source)


if __name__ == "__main__":
    sys.exit("\n".join(check(Path(*sys.argv[1:]).resolve())) or 0)
