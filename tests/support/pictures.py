"""Profiles for the tests of the pictures."""

import random

from support.reports import write_profile

TIME = ("samples/count", "cpu/nanoseconds")
MILLISECOND = 1_000_000
KERNEL = "@[kernel.kallsyms]"
# Each name as a profile has it, and as it must be shown.
HOSTILE = {
    "</script><script>document.title='owned'</script>": None,
    "<img src=x onerror=\"document.title='owned'\">": None,
    "a &amp b &lt; c & d ]]> <!--": None,
    'say "hi" \\N \\" -> x [label=y] \\': None,
    "__proto__": None,
    "\u6f22\u5b57 \U0001f525": None,
    "esc\x1b[31m line\nbreak": "esc\ufffd[31m line\ufffdbreak",
    "bad\udcff byte": "bad\ufffd byte",
}
HOSTILE_SHOWN = {shown or name for name, shown in HOSTILE.items()}
HOSTILE_SAMPLES = [(["main", name], [1]) for name in HOSTILE]


def random_profile(path, seed, stacks=150):
    """Recursion, inlining, one name in two files, uneven weights, and labels of every kind."""
    chance = random.Random(seed)
    frames = [*(f"f{number}" for number in range(12)), "~f0", "~tiny", "f1@/lib/libother.so",
              f"read{KERNEL}", "script@[python]", "hot@[jit]"]
    bias = [chance.random() + 0.2 for _ in frames]
    samples = []
    for _ in range(stacks):
        tid, count = chance.randrange(10, 16), chance.randint(1, 40)
        labels = {"comm": f"worker{tid // 3}", "pid": tid // 2 * 2, "tid": tid,
                  "container": chance.choice(["web", "db"]),
                  "state": chance.choice(["running", "sleeping"])}
        stack = ["main", *chance.choices(frames, bias, k=chance.randint(0, 6))]
        samples.append((stack, [count, count * chance.randint(1, 3 * MILLISECOND)], labels))
    return write_profile(path, samples, TIME)


def shown_name(term):
    """Of a function in `--json` output."""
    return term["name"] + (" (inlined)" if term.get("inlined") else "")


def percent(tally, total):
    return f"{100 * tally['weight'] / total:.2f}%"
