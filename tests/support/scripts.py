"""PHP and Ruby for the tests: Debian's own, and other versions under build/."""

from collections import Counter, namedtuple
from pathlib import Path

import pytest

from support import conda_forge, debian_packages
from support.recording import by, finish, is_truncated, is_walked, recording, running, wait_for
from support.runtime_frames import has_reported_stack, read_reports, stack

# `code` is the file that holds the interpreter.
Interpreter = namedtuple("Interpreter", "command code headers")
PHP, RUBY = "[php]", "[ruby]"
PHP_VERSIONS = ("8.2", "8.4", "8.5")
# trixie has a stripped 3.3, which exports less than 3.1.
RUBY_VERSIONS = ("3.1", "3.2", "3.3", "trixie", "3.4", "4.0")
PHP_MODES = {
    "plain": [],
    "opcache": ["-dopcache.enable_cli=1", "-dopcache.jit=off"],
    "tracing JIT": ["-dopcache.enable_cli=1", "-dopcache.jit=tracing"],
    "function JIT": ["-dopcache.enable_cli=1", "-dopcache.jit=function"],
}
PHP_SETTINGS = ["-n", "-dopcache.jit_buffer_size=16M", "-dopcache.file_update_protection=0"]
# A bound on the overhead would leave too few walks of the deep stacks.
QUICK = ("--no-dwarf", "-F", 2999, "--max-overhead", 50)
STEADY = ("--no-dwarf", "-F", 997, "--max-overhead", 50)
# Of CPU time. The peers sample it at the kernel's tick, and 3 points must be well beyond chance.
PEER_MILLISECONDS = 15000


def first_then_full(first, *others):
    """Parameters of which `make test` takes only the first."""
    return [pytest.param(value, marks=[pytest.mark.xdist_group(f"script-{value}"),
                                       *[pytest.mark.full] * (value != first)])
            for value in (first, *others)]


def php(version):
    if version == "8.2":
        program = Path("/usr/bin/php8.2")
        return Interpreter([program, *PHP_SETTINGS, "-dzend_extension=opcache"], program,
                           Path("/usr/include/php/20220829"))
    if version == "8.4":
        root = debian_packages.unpack("phps/trixie", "php8.4-cli", "php8.4-opcache", "php8.4-dev",
                                      suite="trixie")
        opcache = f"-dzend_extension={root}/usr/lib/php/20240924/opcache.so"
        return Interpreter([*debian_packages.command(root, "usr/bin/php8.4"), *PHP_SETTINGS,
                            opcache], root / "usr/bin/php8.4", root / "usr/include/php/20240924")
    prefix = conda_forge.install(f"phps/{version}", f"php={version}")
    return Interpreter([prefix / "bin/php", *PHP_SETTINGS], prefix / "bin/php",
                       prefix / "include/php")


def ruby(version):
    if version == "3.1":
        return Interpreter(["/usr/bin/ruby3.1", "--disable-gems"],
                           Path("/", debian_packages.LIBRARIES, "libruby-3.1.so.3.1"),
                           Path("/usr/include/x86_64-linux-gnu/ruby-3.1.0"))
    if version == "trixie":
        root = debian_packages.unpack("rubies/trixie", "ruby3.3", suite="trixie")
        libraries = root / debian_packages.LIBRARIES
        return Interpreter([*debian_packages.command(root, "usr/bin/ruby3.3"), "--disable-gems",
                            f"-I{root}/usr/lib/ruby/3.3.0", f"-I{libraries}/ruby/3.3.0"],
                           libraries / "libruby-3.3.so.3.3", None)
    prefix = conda_forge.install(f"rubies/{version}", f"ruby={version}")
    return Interpreter([prefix / "bin/ruby", "--disable-gems"], prefix / "lib/libruby.so",
                       prefix / f"include/ruby-{version}.0/x86_64-linux")


def is_same_call(ours, theirs):
    """Ruby gives its built-in methods the place of their caller."""
    is_built_in = ours[1:] == ["", 0] or ours[1].startswith("<internal:")
    return ours == theirs or (is_built_in and ours[0] == theirs[0])


def wait_until_asleep(pid):
    wait_for(lambda: ") S " in Path(f"/proc/{pid}/stat").read_text())


def record_cases(folder, command, seconds, *cases):
    """Of a workload that prints its own backtraces, as python_cases.py does.

    A walk that is finished from a copy cannot step through JIT code. So the workload waits for a
    line, after a warm-up, until the recorder has built its tables and gone idle.
    """
    def is_idle():
        return all(") S " in (task / "stat").read_text()
                   for pid in (recorder.pid, *children(recorder.pid))
                   for task in Path(f"/proc/{pid}/task").iterdir())

    with (running(*command, seconds, *cases) as process,
          recording(folder / "profile", *QUICK, "-p", process.stdout.readline().strip())
          as recorder):
        print(file=process.stdin, flush=True)
        process.stdout.readline()
        wait_for(is_idle)
        output, _ = process.communicate("\n")
        profile = finish(recorder, folder / "profile")
    profile.reports = read_reports(output)
    return profile


def children(pid):
    return [child for task in Path(f"/proc/{pid}/task").iterdir()
            for child in (task / "children").read_text().split()]


def assert_right(profile, mapping, cases, share=0.97, samples=50):
    assert len(profile.reports) == cases
    for case, report in profile.reports.items():
        total = profile.count(lambda s: by(case)(s) and is_walked(s))
        right = profile.count(
            lambda s: by(case)(s) and has_reported_stack(s, report, mapping, is_same_call))
        assert right >= share * total and total >= samples, (
            case, right, total, stack(max(filter(by(case), profile.samples),
                                          key=lambda sample: sample.count), mapping)[:12])
    in_cases = [sample for sample in profile.samples if sample.labels["comm"] in profile.reports]
    assert sum(s.count for s in in_cases if is_truncated(s)) < 0.02 * sum(s.count for s in in_cases)


def inclusive_shares(stacks):
    """From pairs of names and a count."""
    totals, total = Counter(), 0
    for names, count in stacks:
        totals.update(dict.fromkeys(names, count))
        total += count
    return {name: count / total for name, count in totals.items()}


def shares_under(profile, mapping, root):
    return inclusive_shares(([name for name, _, _ in stack(sample, mapping)], sample.count)
                            for sample in profile.samples if root in sample.names)


def read_folded(path):
    lines = path.read_text().splitlines() if path.exists() else []
    return [(names.split(";"), int(count))
            for names, count in (line.rsplit(" ", 1) for line in lines)]


def assert_whole_and_named(profile, mapping):
    def is_sound(sample):
        return not is_truncated(sample) and all(
            name != "[unknown]" for name, _, _ in stack(sample, mapping))

    print(f"whole and named: {profile.share(is_sound):.2%} of {profile.count()}")
    assert profile.share(is_sound) >= 0.98


def assert_shares_agree(ours, theirs, at_least):
    """Of each function that has a fifth of the time by the other profiler.

    That takes its sample at the interpreter's next check, as on entering a function, so one that is
    short and often called gets some of its caller's time.
    """
    gaps = {name: abs(ours.get(name, 0) - share) for name, share in theirs.items() if share > 0.2}
    worst = max(gaps, key=gaps.get)
    print(f"{len(gaps)} functions, the worst {worst} off by {gaps[worst]:.2%}")
    assert len(gaps) >= at_least and gaps[worst] <= 0.03
