"""Code on huge pages, which takes a sysctl."""

import pytest

from support.recording import checked_profile, through
from support.workloads import build


@pytest.mark.full
@pytest.mark.kernels("6.1")
def test_code_moved_to_huge_pages_is_named_and_walked(guest):
    path = guest.new_folder() / "out.pb.gz"
    program = build("moved_code.c", "-O2", "-no-pie", "-DPAGE=0x200000UL")
    guest.run("echo 2 > /proc/sys/vm/nr_hugepages")
    guest.stacktally("record", "--no-dwarf", "-F", 199, "-o", path, "--", program, "huge", "hot")
    guest.run("echo 0 > /proc/sys/vm/nr_hugepages")
    [stack] = {tuple(sample.user_names) for sample in checked_profile(path).samples
               if through("hot_leaf")(sample)}
    assert stack[0] == "_start" and stack[-4:] == ("main", "driver", "hot_middle", "hot_leaf")
