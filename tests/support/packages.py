"""What `make deb` and `make STATIC=1` have built, and checks that installations share."""

import os
import re
import subprocess

from support import workloads
from support.recording import checked_profile, is_truncated, through
from support.tool import BINARY, ROOT, stacktally

BUILT = BINARY.parent
STATIC = BUILT / "static" / "stacktally"


def run(*command, **options):
    """Returns the standard output of a command that must succeed."""
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                            **options)
    assert result.returncode == 0, (command, result.stdout[-3000:], result.stderr[-3000:])
    return result.stdout


def make(*arguments, folder=ROOT):
    """As from a user's shell: the make that runs the tests passes nothing on."""
    environment = {name: value for name, value in os.environ.items()
                   if not name.startswith(("MAKE", "MFLAGS"))}
    return run("make", "-C", folder, *arguments, env=environment)


def commands():
    return re.findall(r"^  (\w+) ", stacktally("--help").stdout, re.MULTILINE)


def deb():
    version = stacktally("--version").stdout.split()[1]
    return BUILT / f"stacktally_{version}_amd64.deb"


def known_path(*flags, **options):
    """A program that spins in main > outer > inner."""
    return workloads.build("known_path.c", "-O2", *flags, **options)


def check_known_path(path):
    profile = checked_profile(path)
    inner = profile.count(through("inner"))
    whole = profile.count(lambda sample: ";main;outer;inner" in ";".join(sample.names)
                          and not is_truncated(sample))
    assert inner >= 50, [sample.names for sample in profile.samples[:20]]
    assert whole >= 0.98 * inner
    return profile
