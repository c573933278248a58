"""The built binary, and the folder that it is built in."""

import fcntl
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
BINARY = Path(os.environ.get("STACKTALLY", BUILD / "stacktally"))


def stacktally(*arguments, status=0, prefix=(), timeout=300, **options):
    """Runs a command to its end and checks its exit status, unless that is None."""
    options.setdefault("text", True)
    command = [str(word) for word in (*prefix, BINARY, *arguments)]
    result = subprocess.run(command, capture_output=True, timeout=timeout, **options)
    assert status in (None, result.returncode), (result.returncode, result.stderr)
    return result


@contextmanager
def locked(path):
    """While `path` is being fetched or built, for tests that run side by side."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
