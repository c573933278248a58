"""Runs the libFuzzer targets side by side, from seeds made of the project's own workloads."""

import argparse
import struct
import subprocess
import sys
import time
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parent.parent)
from support.recording import cpu_seconds  # noqa: E402
from support.timelines import TimedProfile  # noqa: E402
from support.tool import BINARY, BUILD  # noqa: E402
from support.workloads import build  # noqa: E402

FOLDER = BUILD / "fuzz"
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


def seeds():
    small = ("-O2", "-Wl,-z,noseparate-code")
    programs = [build("names.c", *small).read_bytes(),
                build("names.cc", *small, "-fcf-protection", "-Wl,-z,ibtplt").read_bytes(),
                build("places.c", *small, "-pthread", "-fno-asynchronous-unwind-tables",
                      compiler="clang").read_bytes()]
    go = build("chain.go", "-ldflags=-s -w").read_bytes()
    lines = [section(build("names.c", "-O2", f"-gdwarf-{version}"), ".debug_line")
             for version in (4, 5)]
    pprof = [output("gzip", "-dcf", input=output(BINARY, "export", "-f", "pprof", "-", input=text))
             for text in (b"main;f;g 10\nmain;h 2\n", PERF_SCRIPT)]
    return {
        "bcc": [b"Tracing off-CPU time (us)\n    f\n    --\n    b'g'\n    -  app (7)\n      3\n"],
        "bpftrace": [b"@[\n    f+1\n    asm_g+2\n, \n\t401000 h+3 (/a)\n, app]: 3\n@b[, x]: 1\n"],
        "call_graph_option": [b"fractal,0.5,caller,function,percent", b"flat,5,10,callee,srcline"],
        "folded": [FOLDED],
        "go_table": [go],
        "jit_dump": [jit_dump()],
        "jit_map": [b"10 20 first\n0x18 8 JS:*second a.js:1\r\n"],
        "names": [*programs, *lines, b"ffffffff81000000 T start\nffffffffc0000000 t f\t[mod]\n"],
        "perf_report": [PERF_REPORT],
        "perf_script": [PERF_SCRIPT],
        "pprof": pprof,
        "pprof_times": [times()],
        "runtime": [*programs, bytes(range(256))],
        "unwind_step": [bytes(512)],
        # Apart, since each try of a Go program takes as long as dozens of the others.
        "unwind_table": programs,
        "unwind_table.go": [go],
    }


def start(target, inputs):
    corpus = FOLDER / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(inputs):
        (corpus / f"seed{number}").write_bytes(content)
    fuzzer = FOLDER / f"{target.split('.')[0]}_fuzz"
    with open(FOLDER / f"{target}.log", "w") as log:
        return subprocess.Popen([fuzzer, corpus, "-close_fd_mask=2",
                                 "-print_final_stats=1", "-timeout=600", "-report_slow_units=600",
                                 f"-artifact_prefix={FOLDER}/{target}-"], stderr=log)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=600, help="of CPU time for each target")
    parser.add_argument("targets", nargs="*")
    options = parser.parse_args()
    running = {target: start(target, inputs) for target, inputs in seeds().items()
               if target in options.targets or not options.targets}
    faults = 0
    while running:
        time.sleep(1)
        for target, fuzzer in list(running.items()):
            if fuzzer.poll() is not None:
                faults += 1
                print(f"{target}: a fault; see {FOLDER}/{target}.log", flush=True)
            elif cpu_seconds(fuzzer.pid) >= options.seconds:
                fuzzer.terminate()
                fuzzer.wait()
                print(f"{target}: no fault in {options.seconds} s", flush=True)
            else:
                continue
            del running[target]
    sys.exit(faults)


if __name__ == "__main__":
    main()
