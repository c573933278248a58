"""keeps() holds 20 MB in small objects, and frees() touches and frees 400 MB."""

import os
import re
import sys

MB = 1 << 20


def keeps(chain):
    # 16 bytes for the collector, 24 for the head and 11 pointers: 128 in all.
    for _ in range(MB // 128):
        chain = (chain, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10)
    return chain


def frees():
    # Above 32 MB, glibc always gives a block back.
    return len(b"x" * (40 * MB))


def main():
    chain = None
    for _ in range(10):
        frees()
        chain = keeps(keeps(chain))
    with open("/proc/self/smaps_rollup") as counts:
        print(int(re.search(r"Rss: *(\d+)", counts.read())[1]) * 1024)
    sys.stdout.flush()
    os._exit(0)


main()
