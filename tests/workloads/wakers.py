"""One thread wants the GIL, which one function holds three times as long as another.

WAY ROUNDS. With `calls` they keep it through many of the waiter's timeouts, and with `bytecode`
they give it up at the first. `apart` is `bytecode` with a CPU for each thread, so that the waiter
is mostly still awake by then. It prints how long each was waited for, by the waiter's own clock.
"""

import ctypes
import os
import sys
import threading
import time
from collections import Counter

# Both holds end midway between two of the waiter's timeouts, which come every 5 ms.
SHORT = 0.0125
# Its calls do not let go of the GIL.
libc = ctypes.PyDLL(None)
in_calls, rounds = sys.argv[1] == "calls", int(sys.argv[2])
holder, waited = None, Counter()


def hold_long():
    global holder
    holder, end = "hold_long", time.monotonic() + 3 * SHORT
    while time.monotonic() < end:
        if in_calls:
            libc.usleep(int(3e6 * SHORT))


def hold_short():
    global holder
    holder, end = "hold_short", time.monotonic() + SHORT
    while time.monotonic() < end:
        if in_calls:
            libc.usleep(int(1e6 * SHORT))


def want():
    while holder != "nobody":
        start = time.monotonic()
        time.sleep(0.0002)
        waited[holder] += time.monotonic() - start - 0.0002
        # Given back at once, the GIL can be free again before its last holder waits for it.
        end = time.monotonic() + (0 if in_calls else 0.0002)
        while time.monotonic() < end:
            pass


waiter = threading.Thread(target=want)
waiter.start()
if sys.argv[1] == "apart":
    for thread, cpu in zip((0, waiter.native_id), os.sched_getaffinity(0)):
        os.sched_setaffinity(thread, {cpu})
for _ in range(rounds // 2):
    hold_long()
    hold_short()
holder = "nobody"
waiter.join()
print(f"hold_long {waited['hold_long']}\nhold_short {waited['hold_short']}")
