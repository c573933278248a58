"""Stands in for tests/live where the host cannot load BPF, or with --live-in-guest."""

import sys

import pytest

from support.guest import Guest
from support.tool import BINARY, BUILD, ROOT

MODULES = sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("tests/live/test_*.py"))
SECONDS_PER_MODULE = 3600


@pytest.fixture(scope="module")
def machine():
    workloads = BUILD / "workloads"
    workloads.mkdir(exist_ok=True)
    with Guest("6.12", writable=[workloads]) as guest:
        yield guest


@pytest.mark.timeout(0)
@pytest.mark.parametrize("module", MODULES)
def test_live_module(machine, module):
    result = machine.run(["env", f"STACKTALLY={BINARY}", sys.executable, "-m", "pytest",
                          "--timeout=1200", ROOT / module], timeout=SECONDS_PER_MODULE)
    print(result.stdout, result.stderr)
    assert result.returncode == 0
