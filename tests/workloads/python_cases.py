"""python_cases.py SECONDS [CASE...]: spins in known places, under the case's name as its thread's.

For each it prints the stack as the interpreter itself tells it, and the CPU time spent there.
"""

import json
import os
import sys
import time

UNIT = float(sys.argv[1])
BLOCK = bytes(1 << 20)


def count():
    total = 0
    for number in range(5000):
        total += number * number


def traceback(frame):
    code = frame.f_code
    return [getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno]


def spin(case, units, work=count, callees=("count",), clock=time.thread_time):
    stack, frame = [], sys._getframe()
    while frame:
        stack.insert(0, traceback(frame))
        frame = frame.f_back
    comm = os.open("/proc/thread-self/comm", os.O_WRONLY)
    start, first_line = clock(), sys._getframe().f_lineno + 1
    os.write(comm, case.encode())
    while clock() < start + units * UNIT:
        work()
    os.write(comm, b"between")
    report = {"case": case, "stack": stack, "lines": list(range(first_line, first_line + 4)),
              "callees": callees, "seconds": clock() - start}
    os.write(1, json.dumps(report).encode() + b"\n")
    os.close(comm)


def plain():
    spin("plain", 4)


class Shape:
    def __init__(self):
        self.area

    @property
    def area(self):
        spin("method", 2)


def method():
    Shape()


def through_c():
    sorted([1], key=lambda units: spin("through_c", units))


def generator():
    def inner():
        yield spin("generator", 1)

    def outer():
        yield from inner()

    list(outer())


def thrown():
    def inner():
        try:
            yield
        except KeyError:
            yield spin("thrown", 1)

    def outer():
        yield from inner()

    suspended = outer()
    next(suspended)
    suspended.throw(KeyError())


def coroutine():
    import asyncio

    async def leaf():
        await asyncio.sleep(0)
        spin("coroutine", 2)

    async def handler():
        await leaf()

    async def serve():
        await asyncio.gather(handler(), asyncio.sleep(0))

    asyncio.run(serve())


def threads():
    """One holds the GIL while the other hashes without it."""
    import hashlib
    import threading

    def digest():
        hashlib.sha256(BLOCK).digest()

    names = ["digest", "threads.<locals>.digest"]
    both = [threading.Thread(target=spin, args=("gil_held", 1)),
            threading.Thread(target=spin, args=("gil_released", 1, digest, names))]
    for thread in both:
        thread.start()
    for thread in both:
        thread.join()


def forked():
    if not os.fork():
        spin("forked", 1)
        os._exit(0)
    os.wait()


def read_random():
    os.urandom(1 << 18)


def kernel():
    spin("kernel", 1, read_random, ["read_random"])


def fibonacci(number):
    return number if number < 2 else sum(map(fibonacci, (number - 1,))) + fibonacci(number - 2)


def many_calls():
    fibonacci(12)


def calls():
    """Many samples meet the interpreter as it links or unlinks a frame."""
    spin("calls", 3, many_calls, ["many_calls", "fibonacci"])


def descend(levels, *arguments):
    return descend(levels - 1, *arguments) if levels else spin(*arguments)


def deep():
    descend(120, "deep", 1)


def other_scripts():
    """CPython keeps these with one, two and four bytes to a character."""
    source = "def größe(): 名前()\ndef 名前(): 𠮷田()\ndef 𠮷田(): spin('other_scripts', 1)\ngröße()"
    exec(compile(source, "/données/моду́ль.py", "exec"), {"spin": spin})


def too_deep():
    sys.setrecursionlimit(5000)
    descend(3000, "too_deep", 1)


def nap():
    time.sleep(UNIT)


def asleep():
    spin("asleep", 1, nap, ["nap"], time.monotonic)


USUAL = ("plain method through_c generator thrown coroutine forked threads kernel calls deep "
         "other_scripts")
for name in sys.argv[2:] or USUAL.split():
    globals()[name]()
