"""A kernel that really lacks what the BPF program needs."""

import re

import pytest

from support.guest import Guest


@pytest.mark.full
def test_the_missing_helper_is_named():
    with Guest("5.10") as guest:
        refused = guest.stacktally("record", "-o", "/tmp/unused", "--", "true", status=125)
        assert "this kernel lacks the BPF helper bpf_loop\n" in refused.stderr
        assert re.search(r"FAIL +kernel +5\.10.* lacks the BPF helper bpf_loop",
                         guest.stacktally("doctor", status=1).stdout)
