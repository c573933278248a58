"""A fixed amount of work under 30 different Python frames. Prints the seconds that it took."""

import json
import sys
import time


def level_0():
    return len(json.dumps({str(number): [number * number] for number in range(200)}))


for level in range(1, 30):
    exec(f"def level_{level}(): return level_{level - 1}() + 1")
outermost = globals()["level_29"]
time.sleep(0.3)
start = time.perf_counter()
for _ in range(int(sys.argv[1])):
    outermost()
print("took", time.perf_counter() - start)
