"""Stalls that no signal ends, and overlayfs as older kernels map it."""

import pytest

from support.naming import share_in
from support.pprof import Profile
from support.recording import by
from support.tool import BINARY
from support.workloads import build

pytestmark = pytest.mark.full


def test_an_unkillable_stall_holds_up_neither_a_duration_nor_a_signal(guest):
    """One recorder has the file open when the stall begins, and the other comes later."""
    folder = guest.new_folder()
    near, far = build("names.c", "-O2"), build("names.c", "-O2", "-DSPIN=far_spin", name="far")
    result = guest.run(["unshare", "--mount", "sh", "-ec", f"""
        modprobe fuse; cd $(mktemp -d); mkdir files mount; mkfifo ready; cp {far} files
        {build("stalling_fs.c", "-O1")} files mount flush >ready & server=$!
        read mounted <ready
        mount/far 600000 & far=$!
        {near} 600000 & near=$!
        trap 'kill -9 $server $far $near' EXIT
        {BINARY} record -v -F 49 -a -o {folder}/early 2>log & early=$!
        until grep -qs 'far: its table is in' log; do sleep 0.2; done
        kill -USR2 $server
        {BINARY} record -F 49 -a -d 2 -o {folder}/late
        kill $early; wait $early
        grep -l '(stacktally-open) [DZ]' /proc/[0-9]*/stat 2>/dev/null || true
    """], status=0)
    assert "far: its filesystem does not answer" in result.stderr
    assert result.stdout, "nothing was stuck"
    for name in ("early", "late"):
        assert share_in(Profile(folder / name), "spin", by("names")) > 0.5


def test_a_touched_program_on_overlayfs_with_metacopy(guest):
    folder = guest.new_folder()
    guest.run(["unshare", "--mount", "sh", "-ec", f"""
        cd $(mktemp -d); mkdir lower upper work merged; cp {build("names.c", "-O2")} lower
        mount -t overlay none merged -o metacopy=on,lowerdir=lower,upperdir=upper,workdir=work
        touch -h merged/names
        {BINARY} record -F 99 -o {folder}/out -- merged/names 1000
    """], status=0)
    assert share_in(Profile(folder / "out"), "spin") > 0.5


def test_root_raises_a_low_descriptor_limit_for_itself_alone(guest):
    result = guest.run(["prlimit", "--nofile=32:32", BINARY, "record", "-F", 49, "-o", "/tmp/out",
                        "--", "sh", "-c", "ulimit -Hn"], status=0)
    assert result.stdout == "32\n" and "ulimit" not in result.stderr
