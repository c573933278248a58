"""Makes, runs and frees functions that differ in one thing only, which the thread's name gives.

Prints how many functions there were, and at how many addresses.
"""

import gc
import os

ROUNDS = 40
comm = os.open("/proc/thread-self/comm", os.O_WRONLY)
addresses = set()
for varied in ("name", "file", "line"):
    for number in range(10, 10 + ROUNDS):
        name, file, line = (number if varied == what else 10 for what in ("name", "file", "line"))
        source = (f"def made_{name}():\n    os.write(comm, label)" + "\n" * (line - 2)
                  + "    sum(range(200000)); os.write(comm, b'between')")
        scope = {"os": os, "comm": comm, "label": f"{name} {file} {line}".encode()}
        exec(compile(source, f"file_{file}", "exec"), scope)
        addresses.add(id(scope[f"made_{name}"].__code__))
        scope[f"made_{name}"]()
        scope.clear()
        gc.collect()
print(3 * ROUNDS, len(addresses))
