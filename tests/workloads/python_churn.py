"""Makes, runs and frees functions that differ in one thing only, which the thread's name gives.

Every other one is first called until the call is specialized. Prints how many functions there
were, and at how many addresses.
"""

import gc
import os

ROUNDS = 40
comm = os.open("/proc/thread-self/comm", os.O_WRONLY)
addresses = set()
for varied in ("name", "file", "line"):
    for number in range(10, 10 + ROUNDS):
        name, file, line = (number if varied == what else 10 for what in ("name", "file", "line"))
        source = (f"def made_{name}(count):\n    count and os.write(comm, label)"
                  + "\n" * (line - 2)
                  + "    sum(range(count)); count and os.write(comm, b'between')")
        scope = {"os": os, "comm": comm, "label": f"{name} {file} {line}".encode()}
        exec(compile(source, f"file_{file}", "exec"), scope)
        addresses.add(id(scope[f"made_{name}"].__code__))
        for count in [0] * 200 * (number % 2) + [200000]:
            scope[f"made_{name}"](count)
        scope.clear()
        gc.collect()
print(3 * ROUNDS, len(addresses))
