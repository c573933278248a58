"""Runs the libFuzzer targets, one after another. `walk.java` is walk_fuzz with Java's originals."""

import argparse
import math
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parent.parent)
from fuzz.originals import FOLDER, ORIGINALS  # noqa: E402
from fuzz.seeds import SEEDS, seeds_of  # noqa: E402
from support.recording import cpu_seconds  # noqa: E402

TARGETS = [*ORIGINALS, *SEEDS]
# Of CPU time. libFuzzer's own limit is of wall time, which a busy machine would pass.
LONGEST_INPUT_SECONDS = 20
# A parser may ask for any size, if it can do without. Where it cannot, it exits, which is a fault.
os.environ["ASAN_OPTIONS"] = "allocator_may_return_null=1:max_allocation_size_mb=1024"


def prepare(target):
    """Returns its command."""
    corpus = FOLDER / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(seeds_of(target)):
        (corpus / f"seed{number}").write_bytes(content)
    originals = [f"--original={path}" for path in ORIGINALS.get(target, list)()]
    return [FOLDER / f"{target.split('.')[0]}_fuzz", *originals, "-close_fd_mask=2",
            *["-max_len=1000000"] * bool(originals), "-rss_limit_mb=4096", "-timeout=0",
            "-report_slow_units=600", "-print_final_stats=1",
            f"-artifact_prefix={FOLDER}/{target}-", corpus]


def run_for(process, seconds, until=lambda: False):
    """Returns the CPU time that it has used meanwhile, which is less if it has ended."""
    if process.poll() is not None:
        return 0
    start, used = cpu_seconds(process.pid), 0
    while used < seconds and not until():
        time.sleep(0.2)
        used = cpu_seconds(process.pid) - start
        if process.poll() is not None:
            break
    return used


def fuzz(target, seconds):
    """Returns whether it found no fault. The time begins when the target has read its originals."""
    log, command = FOLDER / f"{target}.log", prepare(target)
    with open(log, "w") as output:
        print(*command, file=output, flush=True)
        with subprocess.Popen(command, stdout=output, stderr=output) as fuzzer:
            run_for(fuzzer, math.inf, until=lambda: b"INFO: Seed:" in log.read_bytes())
            used = run_for(fuzzer, seconds)
            # It ends after the input at hand. On the second signal it saves that as a fault's.
            fuzzer.send_signal(signal.SIGUSR1)
            run_for(fuzzer, LONGEST_INPUT_SECONDS)
            fuzzer.send_signal(signal.SIGABRT)
    text = log.read_text(errors="replace")
    inputs, edges = (max(map(int, re.findall(pattern, text)), default=0)
                     for pattern in (r"number_of_executed_units: (\d+)", r" cov: (\d+)"))
    verdict = f"a fault; see {log}" if fuzzer.returncode else "no fault"
    print(f"{target}: {used:.0f} s, {inputs} inputs, {edges} edges covered: {verdict}", flush=True)
    return not fuzzer.returncode


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=600, help="of CPU time for each target")
    parser.add_argument("targets", nargs="*", help=", ".join(TARGETS))
    options = parser.parse_args()
    chosen = [[target for target in TARGETS if name in (target, target.split(".")[0])]
              for name in options.targets or TARGETS]
    if not all(chosen):
        parser.error(f"the targets are {', '.join(TARGETS)}")
    sys.exit(sum(not fuzz(target, options.seconds) for target in sum(chosen, [])))


if __name__ == "__main__":
    main()
