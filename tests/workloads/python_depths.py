"""python_depths.py TURNS DEPTH...: the same work under each depth of calls, in turn.

Prints its CPU time over what that would have been undisturbed. A machine's speed drifts, so this
goes by steps of work that are so short that an interruption stands out.
"""

import sys
import time

STEPS = 10000
INTERRUPTED_NS = 5000


def work():
    start = last = time.thread_time_ns()
    held_up = 0
    for _ in range(STEPS):
        for _ in range(50):
            pass
        now = time.thread_time_ns()
        if now - last > INTERRUPTED_NS:
            held_up += now - last
        last = now
    return last - start, held_up


def descend(depth):
    return descend(depth - 1) if depth > 1 else work()


def shallow(depth):
    return descend(depth - 1)


def deep(depth):
    return descend(depth - 1)


turns = [(deep if depth > 100 else shallow)(depth)
         for _ in range(int(sys.argv[1])) for depth in map(int, sys.argv[2:])]
took, held_up = map(sum, zip(*turns))
print(took / max(took - held_up, 1))
