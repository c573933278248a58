"""Programs that Debian lacks, installed from conda-forge under build/ when first asked for."""

import shutil
import subprocess

from support.tool import BUILD, locked


def install(directory, *packages, platform="linux-64"):
    """Returns the prefix, build/DIRECTORY. Tests that run side by side share one installation."""
    prefix = BUILD / directory
    with locked(prefix):
        if not (prefix / "complete").exists():
            assert shutil.which("micromamba"), (
                f"these tests need {' '.join(packages)}: install micromamba, so that they can "
                "fetch it from conda-forge")
            shutil.rmtree(prefix, ignore_errors=True)
            subprocess.run(["micromamba", "create", "-qy", "-p", prefix, "--override-channels",
                            "--platform", platform, "-c", "conda-forge", *packages], check=True)
            (prefix / "complete").touch()
    return prefix
