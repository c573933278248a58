"""bpf_limits.py OBJECT: fails if a BPF program nests too many calls, or takes too much stack.

The verifier allows 8 calls and 512 bytes. The rest is kept for runtimes and other compilers.
"""

import functools
import re
import subprocess
import sys
from pathlib import Path

MOST_CALLS = 6
MOST_BYTES = 320
# As Linux 6.1 counts: each function takes a multiple of this, and at least that much.
FRAME_UNIT = 32


def read_frames(usage):
    """From the file that -fstack-usage writes."""
    rows = (line.split("\t") for line in usage.read_text().splitlines())
    return {place.rpartition(":")[2]: -(-max(int(size), 1) // FRAME_UNIT) * FRAME_UNIT
            for place, size, _ in rows}


def read_calls(path):
    """By function, those that it calls or hands to a helper as a callback."""
    listing = subprocess.check_output(["llvm-objdump", "-dr", "--no-show-raw-insn", path],
                                      text=True)
    calls, in_text = {}, {}
    for section in listing.split("Disassembly of section ")[1:]:
        pieces = re.split(r"^([0-9a-f]+) <(?!LBB)(\w+)>:$", section, flags=re.MULTILINE)[1:]
        for start, name, code in zip(pieces[::3], pieces[1::3], pieces[2::3]):
            if section.startswith(".text:"):
                in_text[int(start, 16)] = name
            calls[name] = re.findall(r"R_BPF_64_32\s+(\w+)", code)
            calls[name] += map(int, re.findall(r"= (\d+) ll\n.*R_BPF_64_64\s+\.text", code))
    return {name: {in_text.get(callee, callee) for callee in callees}
            for name, callees in calls.items()}


def main(path):
    frames, calls = read_frames(path.with_suffix(".su")), read_calls(path)

    def size(chain):
        return sum(map(frames.get, chain))

    @functools.cache
    def worst(name, measure):
        return (name, *max((worst(callee, measure) for callee in calls[name]), key=measure,
                           default=()))

    failed = False
    for measure, limit, unit in (len, MOST_CALLS, "nested calls"), (size, MOST_BYTES, "bytes"):
        chain = max((worst(name, measure) for name in calls), key=measure)
        failed |= measure(chain) > limit
        print(f"BPF: {measure(chain)} of {limit} {unit}, in",
              " > ".join(f"{name} ({frames[name]})" for name in chain))
    return failed


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
