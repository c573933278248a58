"""Each target's first inputs, made of the project's own workloads."""

import struct
import subprocess

from fuzz import originals
from fuzz.originals import FOLDER, SMALL
from support.timelines import TimedProfile
from support.tool import BINARY, ROOT
from support.workloads import build

FIXTURES = ROOT / "tests" / "fixtures"
FOLDED = b"title\n\nmain;f;g 10\r\nmain;f_[k] 2.5\napp;[truncated];x_[i] 1 3\n"
PERF_SCRIPT = b"""# captured on: today
app 7/8 [001] 1.500000: 1000 cpu-clock:
\t    ffffffff81000010 do_work+0x10 ([kernel.kallsyms])
\t            1234 inner+0x4 (inlined)
  names.c:12
\t            1234 main+0x24 (/bin/app)

my app 9 2.000000: 1 cycles:u:  401000 main+0x0 (/bin/app) 0x401000/0x401020/P/-/-/0
app 7 [000] 3.000000: sched:sched_switch: prev_comm=app prev_pid=7
"""
PERF_REPORT = b"""# Samples: 2K of event 'cycles'
# Event count (approx.): 9000
# Children  Self  Command  Symbol
    90.00%  50.00%  app  [.] f
50.00% main;f
40.00% f;g
    40.00%  40.00%  app  [k] g
30.00% main;f;g
"""


def output(*command, **options):
    return subprocess.check_output([str(word) for word in command], **options)


def section(path, name):
    copy = FOLDER / "section"
    output("objcopy", "--dump-section", f"{name}={copy}", path, FOLDER / "unused")
    return copy.read_bytes()


def jit_dump():
    """Lines, their function, a move of it, and another function in its place."""
    def load(name):
        return 0, struct.pack("<5Q", 0, 16, 16, 32, 0) + name + bytes(33)

    records = [(2, struct.pack("<4Q", 16, 2, 16, 1) + b"a.js\0" + struct.pack("<2Q", 24, 2)
                + b"\xff\0"), load(b"first"), (1, struct.pack("<6Q", 0, 64, 16, 64, 32, 0)),
               load(b"second")]
    return struct.pack("<4sIQ3Q", b"DTiJ", 1, 40, 0, 0, 0) + b"".join(
        struct.pack("<IIQ", kind, 16 + len(body), 20 * number) + body
        for number, (kind, body) in enumerate(records, 1))


def times():
    """A pause, in which another function runs and a thread waits."""
    profile = TimedProfile(1, 1, "wall")
    profile.add_events(["a"], [(ms, 1, 1, 1) for ms in range(0, 1000, 10) if ms // 200 != 2])
    profile.add_events(["b"], [(500, 1, 3, 3)])
    profile.add_events(["c"], [(400, 200, 1, 200)], untimed=5)
    profile.add_process(7, 1, 0, 900, "", "")
    return profile.times()


def names():
    programs = [build("names.c", *SMALL),
                build("names.cc", *SMALL, "-fcf-protection", "-Wl,-z,ibtplt"),
                build("places.c", *SMALL, "-pthread", "-fno-asynchronous-unwind-tables",
                      compiler="clang")]
    lines = [section(build("names.c", "-O2", f"-gdwarf-{version}"), ".debug_line")
             for version in (4, 5)]
    return [*(program.read_bytes() for program in programs), *lines,
            b"ffffffff81000000 T start\nffffffffc0000000 t f\t[mod]\n"]


def pprof():
    """The stored recordings have each field that a recorder writes."""
    return [output("gzip", "-dcf", input=packed) for packed in (
        *(output(BINARY, "export", "-f", "pprof", "-", input=text)
          for text in (b"main;f;g 10\nmain;h 2\n", PERF_SCRIPT)),
        *(path.read_bytes() for path in FIXTURES.glob("*.pb.gz") if path.stat().st_size < 4096))]


def announced_code():
    """Each record that a real walk has announced, after a position. A chain needs the others."""
    for runtime in originals.PROCESSES:
        for snapshot in originals.snapshots_of(runtime):
            whole = rest = originals.announced(snapshot)
            while rest:
                *sizes, is_chain = struct.unpack_from("<12x3H4xH", rest)
                end = len(whole) - len(rest) + 24 + sum(sizes)
                yield struct.pack("<I", 9) + whole[0 if is_chain else -len(rest):end]
                rest = whole[end:]


SEEDS = {
    "bcc": [b"Tracing off-CPU time (us)\n    f\n    --\n    b'g'\n    -  app (7)\n      3\n"],
    "bpftrace": [b"@[\n    f+1\n    asm_g+2\n, \n\t401000 h+3 (/a)\n, app]: 3\n@b[, x]: 1\n"],
    "call_graph_option": [b"fractal,0.5,caller,function,percent", b"flat,5,10,callee,srcline"],
    "code_text": announced_code,
    "event_names": [b"cycles:u,cs", b"uprobe:libc:fopen", b"usdt:/a:shop:sale", b"kprobe:f", b"r3c",
                    b"sched:sched_switch", b"software/config=0x1,config1=2/k", b"uprobe/retprobe/"],
    "folded": [FOLDED],
    "jit_dump": [jit_dump()],
    "jit_map": [b"10 20 first\n0x18 8 JS:*second a.js:1\r\n"],
    "names": names,
    "perf_report": [PERF_REPORT],
    "perf_script": [PERF_SCRIPT],
    "pprof": pprof,
    "pprof_times": [times()],
    "time_choice": [b"4,4.2", b"10%-20%", b"10%/2,10%/4", b"03:10,03:11", b",1.5 7,", b"50%"],
    "unwind_step": [bytes(512)],
}


def seeds_of(target):
    seeds = SEEDS.get(target, [])
    return seeds() if callable(seeds) else seeds
