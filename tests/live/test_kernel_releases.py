"""What is decided by probing the kernel, and what only its release can tell."""

import os
import re

from support import workloads
from support.recording import record, through
from support.tool import stacktally

RHEL_9 = "5.14.0-503.11.1.el9_5.x86_64"


def as_release(release, *further_mocks):
    mocks = [workloads.build(name, "-shared", "-fPIC")
             for name in ("other_release.c", *further_mocks)]
    return dict(os.environ, OTHER_RELEASE=release, LD_PRELOAD=" ".join(map(str, mocks)))


def test_an_old_release_with_the_helpers_is_accepted(tmp_path):
    rhel = as_release(RHEL_9)
    assert re.search(f"ok +kernel +{RHEL_9}\n", stacktally("doctor", env=rhel).stdout)
    profile = record(tmp_path, "--", workloads.build("shares.c", "-O2"), 0.2, env=rhel)
    assert profile.share(through("main")) > 0.9


def test_another_refusal_is_not_blamed_on_an_old_release(tmp_path):
    refused = stacktally("record", "-o", tmp_path / "out", "--", "true", status=125,
                         env=as_release(RHEL_9, "no_bpf.c"))
    assert "A security policy" in refused.stderr and "5.17" not in refused.stderr
