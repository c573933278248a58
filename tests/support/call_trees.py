"""Generates C programs in which each function has one caller, and so one known stack."""

import random
import tempfile

from support.tool import BUILD
from support.workloads import build

HEAD = """
#include <alloca.h>
#include <stdarg.h>
#include <stdlib.h>
#include <time.h>
#define ESCAPE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")
#ifdef __aarch64__
#define PRESERVED "x19", "x20", "x21", "x27", "x28"
#else
#define PRESERVED "rbx", "r12", "r13", "r14", "r15"
#endif
static volatile long sink, turns = 1, size = 40;
"""
MAIN = """
int main(int argc, char **argv)
{
    clock_t end = clock() + atol(argv[1]) * (CLOCKS_PER_SEC / 1000);
    do {
        for (long i = 0; i < turns; i++)
            sink = f0(i, 2, 3, 4, 5, 6, 7, 8);
        turns = 200;
    } while (clock() < end);
    return 0;
}
"""
# The frames are what is under test, so the bodies are short and prologues get many samples.
SHAPES = [
    "CALLS",
    "char small[24]; ESCAPE(small); CALLS",
    "char large[12000]; ESCAPE(large); CALLS",
    "ESCAPE(alloca(size)); CALLS",
    "char varying[size]; ESCAPE(varying); CALLS",
    "_Alignas(64) char aligned[64]; ESCAPE(aligned); CALLS",
    '__asm__ volatile("" : : : PRESERVED); CALLS',
    "long p = sink, q = sink, r = sink, s = sink, t = sink, u = sink; CALLS "
    "sink = p; sink = q; sink = r; sink = s; sink = t; sink = u;",
    "va_list rest; va_start(rest, a); sink = va_arg(rest, long); CALLS va_end(rest);",
    "if (a % 3 == 1) return a; char late[200]; ESCAPE(late); CALLS",
    "switch (a % 6) { case 0: CALLS break; case 1: sink *= 3; break; case 2: sink ^= a; CALLS "
    "break; case 3: sink -= 7; break; case 4: sink <<= 1; break; default: sink = size; }",
    "_Alignas(256) char aligned[8]; ESCAPE(aligned); ESCAPE(alloca(size)); CALLS",
]


class CallTree:
    """`paths` gives for each function its stack from main on."""

    def __init__(self, seed, size=48):
        chance = random.Random(seed)
        parents = {child: chance.randrange(max(0, child - 6), child) for child in range(1, size)}
        self.paths = {"f0": ["main", "f0"]}
        for child, parent in parents.items():
            self.paths[f"f{child}"] = self.paths[f"f{parent}"] + [f"f{child}"]
        shapes = chance.sample(SHAPES * (size // len(SHAPES) + 1), size)
        text = HEAD
        for number in reversed(range(size)):
            calls = "".join(f"sink += f{child}(a{', size' * chance.randrange(10)}); "
                            for child, parent in parents.items() if parent == number)
            body = shapes[number].replace("CALLS", calls)
            text += (f"__attribute__((noinline)) long f{number}(long a, ...)\n"
                     f"{{ {body} sink += {number}; return sink; }}\n")
        self.text = text + MAIN

    def build(self, name, compiler, *flags):
        folder = BUILD / "workloads" / "generated"
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=folder, suffix=".c") as source:
            source.write(self.text)
            source.flush()
            return build(source.name, *flags, compiler=compiler, name=name)


NO_CFI = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
BUILDS = {
    **{f"{compiler}{level}": (compiler, level)
       for compiler in ("gcc", "clang") for level in ("-O0", "-O1", "-O2", "-O3", "-Os")},
    "static": ("gcc", "-O2", "-static"),
    "fixed": ("gcc", "-O2", "-no-pie", "-fstack-clash-protection"),
    "gold": ("gcc", "-O2", "-fuse-ld=gold"),
    "lld": ("clang", "-O2", "-fuse-ld=lld"),
    "mold": ("gcc", "-O2", "-fuse-ld=mold"),
    "musl": ("musl-gcc", "-O2"),
    "musl-static": ("musl-gcc", "-O2", "-static"),
    "debug-frame": ("gcc", "-O2", "-g", *NO_CFI),
    "gcc-no-cfi": ("gcc", "-O2", *NO_CFI),
    "clang-no-cfi": ("clang", "-O2", *NO_CFI),
}


def build_tree(name, *flags):
    """Each build has a tree of its own. Returns it and the program, which is called `name`."""
    tree = CallTree(seed=list(BUILDS).index(name))
    return tree, tree.build(name, *BUILDS[name], *flags)
