"""A wait that began before the recording stands with the later ones."""

import sys
from pathlib import Path

from support.recording import record, running, wait_for

ECHO = "import os\nwhile True: os.write(1, b'\\n'); os.read(0, 1)"
# Wakes process $0 and waits until it has answered and blocks again, $1 times.
WAKE = """for _ in $(seq $1); do
    echo > /proc/$0/fd/0; read _ < /proc/$0/fd/1
    until grep -q ') S ' /proc/$0/stat; do :; done
done"""


def stacks_of_waits(folder, wakeups):
    with running(sys.executable, "-c", ECHO) as process:
        process.stdout.readline()
        wait_for(lambda: ") S " in Path(f"/proc/{process.pid}/stat").read_text())
        profile = record(folder, "--off-cpu", "-p", process.pid, "--",
                         "sh", "-c", WAKE, process.pid, wakeups)
    waits = [sample for sample in profile.samples
             if sample.labels["state"] == "sleeping" and "pipe_read" in "".join(sample.names)]
    assert sum(sample.count for sample in waits) > wakeups
    return {";".join(sample.names) for sample in waits}


def test_it_has_the_stack_of_the_same_wait_later(tmp_path):
    [stack] = stacks_of_waits(tmp_path, 3)
    assert stack.endswith(";schedule;__schedule")


def test_alone_it_still_ends_in_the_scheduler(tmp_path):
    [stack] = stacks_of_waits(tmp_path, 0)
    assert stack.endswith(";__schedule")
