"""What the live and guest tests of unwinding share: workloads, and checks of their profiles."""

import re
from collections import Counter

from support.workloads import build

TRUNCATED = "[truncated]"
NO_USER_STACK = {"[exec]", "[exit]", "[outside]"}

# Each place of places.c, and the stack of its spin(). `*` is one or more frames of a library.
SPIN_STACKS = {
    "alloca": "main in_alloca spin",
    "realigned": "main in_realigned in_alloca spin",
    "signal": "main in_signal * outer_handler * inner_handler spin",
    "thread": "thread_main spin",
    "callback": "main in_callback * compare spin",
    "jit": "main in_jit * from_jit spin",
    "900_calls": "main in_900_calls" + " recurse" * 900 + " spin",
    # Last, when the tables are in: a copy holds only one of the two stacks.
    "signal_stack": "main in_signal_stack * outer_handler * inner_handler spin",
}
OWN_FUNCTION = re.compile(r"main|spin|recurse|compare|from_jit|thread_main|in_\w+|\w+er_handler")


def build_places(compiler="gcc", *flags):
    return build("places.c", "-O2", "-fno-optimize-sibling-calls", *flags, compiler=compiler)


def physical_names(sample):
    return [frame.name for frame in sample.frames
            if not frame.inlined and frame.mapping != "[kernel.kallsyms]"]


def with_user_stack(profile, comm=None):
    return [sample for sample in profile.samples
            if sample.user_names and sample.user_names[0] not in NO_USER_STACK
            and comm in (None, sample.labels["comm"])]


def total(samples):
    return sum(sample.count for sample in samples)


def commonest(samples):
    stacks = Counter()
    for sample in samples:
        stacks[" ".join(sample.names[:12])] += sample.count
    return stacks.most_common(8)


def assert_whole(profile, share, at_least, comm=None):
    samples = with_user_stack(profile, comm)
    cut = [sample for sample in samples if sample.user_names[0] == TRUNCATED]
    assert total(samples) >= at_least
    assert total(cut) <= (1 - share) * total(samples), (
        total(cut), total(samples), commonest(cut), profile.facts)


def assert_rooted(profile, is_entry):
    """A stack that is not marked as cut must really start at an entry."""
    strays = [sample for sample in with_user_stack(profile)
              if sample.user_names[0] != TRUNCATED and not is_entry(sample)]
    assert not strays, commonest(strays)


def outline(sample):
    """The stack of a sample of places.c, in the form of SPIN_STACKS."""
    names = " ".join(name if OWN_FUNCTION.fullmatch(name) or name == TRUNCATED else "*"
                     for name in physical_names(sample))
    return re.sub(r"\*( \*)+", "*", names).removeprefix("* ")


def spin_stacks(profile):
    stacks = Counter()
    for sample in with_user_stack(profile):
        if physical_names(sample)[-1] == "spin":
            stacks[outline(sample)] += sample.count
    return stacks


def assert_known_paths(profile, tree, comm, at_least):
    checked = 0
    for sample in with_user_stack(profile, comm):
        # gcc names a function's variants f1.constprop.0 and the like.
        names = [name.split(".")[0] for name in physical_names(sample)]
        if names[-1] in tree.paths:
            path = tree.paths[names[-1]]
            assert names[0] == "_start" and names[-len(path):] == path, (comm, names)
            assert not tree.paths.keys() & set(names[:-len(path)]), (comm, names)
            checked += sample.count
    assert checked >= at_least, comm


GO_ROOTS = {"runtime.goexit", "runtime.mstart", "runtime.rt0_go", "runtime.mcall",
            "runtime.morestack", "runtime.systemstack", "runtime.clone", "gogo"}


def assert_go_leaves(profile, at_least, comm=None):
    leaves = [sample for sample in with_user_stack(profile, comm)
              if sample.user_names[-1] == "main.leaf"]
    assert total(leaves) >= at_least
    for sample in leaves:
        # The compiler wraps the call of a `go` statement, and its name for that varies.
        assert sample.user_names[0] == "runtime.goexit", sample.names
        assert sample.user_names[-4:] == ["main.work", "main.middle", "main.inlined", "main.leaf"]
