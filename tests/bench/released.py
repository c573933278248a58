"""The released commit's program, as a peer. It is built from git's history when first asked for."""

import os
import subprocess

from support.tool import BUILD, ROOT, locked

COMMIT = "3a75ada"


def binary():
    tree = BUILD / "released"
    program = tree / "build" / "stacktally"
    tree.mkdir(parents=True, exist_ok=True)
    with locked(tree.resolve()):
        if not program.exists():
            # The benchmarks run as root, who may not own the repository.
            archive = subprocess.check_output(["git", "-c", f"safe.directory={ROOT}", "-C", ROOT,
                                               "archive", COMMIT])
            subprocess.run(["tar", "-xC", tree], input=archive, check=True)
            # Without the variables and the job server of a make that runs the benchmarks.
            subprocess.run(["make", "-sC", tree, f"-j{os.cpu_count()}", "build/stacktally"],
                           env={**os.environ, "MAKEFLAGS": ""}, stdout=subprocess.DEVNULL,
                           check=True)
    return program
