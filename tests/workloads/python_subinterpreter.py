"""python_subinterpreter.py same|other: spins in a subinterpreter, on each of two threads.

The argument says which thread creates the interpreter. A thread is named only while it spins.
"""

import importlib
import sys
import threading

interpreters = importlib.import_module(
    "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")
BODY = """
import os, time
def sub_leaf():
    comm = os.open("/proc/thread-self/comm", os.O_WRONLY)
    end = time.thread_time() + 0.05
    os.write(comm, b"NAME")
    while time.thread_time() < end:
        for _ in range(20000): pass
    os.write(comm, b"between")
def sub_outer(): sub_leaf()
sub_outer()
"""


def host(name, interpreter):
    interpreter = interpreter or interpreters.create()
    interpreters.run_string(interpreter, BODY.replace("NAME", name))
    return interpreter


used = host("main", None)
thread = threading.Thread(target=host, args=("second", used if sys.argv[1] == "other" else None))
thread.start()
thread.join()
