"""Equal turns of work under 30 different Python frames. Prints by how many percent it was held up.

A machine's speed drifts by more than a profiler costs. Most turns are too short to be interrupted,
so the median of each hundred tells what they would all have taken.
"""

import json
import statistics
import sys
import time


def level_0():
    return len(json.dumps({str(number): [number * number] for number in range(200)}))


for level in range(1, 30):
    exec(f"def level_{level}(): return level_{level - 1}() + 1")
outermost = globals()["level_29"]
time.sleep(0.3)
took = undisturbed = 0
for _ in range(int(sys.argv[1]) // 100):
    turns = []
    for _ in range(100):
        start = time.perf_counter()
        outermost()
        turns.append(time.perf_counter() - start)
    took += sum(turns)
    undisturbed += 100 * statistics.median(turns)
print("held up", 100 * (took / undisturbed - 1))
