"""Runs the built binary."""

import os
import subprocess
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
