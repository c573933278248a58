"""Waits, the packages, and files that cross between arm64 and this machine."""

import re
import shutil

import pytest

from support import guest_arm64, workloads
from support.guest import ICOUNT_SHIFT
from support.guest_arm64 import Arm64Guest
from support.naming import chains_in, function, our_chains, write_recording
from support.packages import check_known_path, run
from support.pprof import Profile
from support.recording import checked_profile, is_truncated, through
from support.tool import stacktally

pytestmark = pytest.mark.full
BUILT = Arm64Guest.binary.parent


@pytest.fixture
def guest(arm64_icount_guest):
    return arm64_icount_guest


def test_waits_that_began_before_the_recording_have_whole_stacks(every_arm64_guest):
    guest = every_arm64_guest
    path = guest.new_folder() / "out.pb.gz"
    program = guest_arm64.build("waits.c", "-O2", "-pthread", "-mbranch-protection=standard")
    guest.run(f"{program} deadlock & sleep 1\n"
              f"{guest.binary} record --no-dwarf --wall -p $! -d 1 -o {path}; kill $!")
    profile = checked_profile(path)
    assert profile.weight(through("holds_first")) == pytest.approx(profile.duration_ns, rel=0.05)
    assert not profile.count(is_truncated)
    assert profile.count(lambda s: "holds_first" in s.names and "futex_wait" in s.names)


def test_sleeps_a_mutex_and_a_pipe_are_charged_to_their_stacks(fast_arm64_guest):
    guest = fast_arm64_guest
    path = guest.new_folder() / "out.pb.gz"
    program = guest_arm64.build("waits.c", "-O2", "-pthread")
    output = guest.stacktally("record", "--no-dwarf", "--off-cpu", "--max-overhead", 50, "-o", path,
                              "--", program, "known").stdout
    profile, seconds = checked_profile(path), dict(map(str.split, output.splitlines()))
    for name, in_kernel in (("long_sleep", "nanosleep"), ("contended_mutex", "futex"),
                            ("blocked_pipe", "pipe_read")):
        assert profile.weight(through(name)) == pytest.approx(float(seconds[name]) * 1e9, rel=0.1)
        longest = max(filter(through(name), profile.samples), key=lambda sample: sample.weight)
        assert not is_truncated(longest)
        assert re.search(f"{in_kernel}.*;__schedule$", ";".join(longest.names))


def test_a_recording_is_named_and_annotated_alike_on_both_machines(guest):
    program = guest_arm64.build("known_path.c", "-O2", "-g", "-Wl,--build-id")
    folder = guest.new_folder()
    run("aarch64-linux-gnu-strip", program, "-o", folder / "stripped")
    profile = guest.record("-e", "cpu-clock:u", script=f"timeout 0.5 {folder}/stripped || :")
    assert not profile.count(through("inner"))
    shutil.copy(program, folder / "unstripped")
    stacktally("symbolize", profile.path, "--debug-dir", folder, "-o", folder / "named")
    check_known_path(folder / "named")
    arguments = ("annotate", folder / "named", "-S", "inner", "--debug-dir", folder)
    listing = stacktally(*arguments).stdout
    assert re.search(r"% .*:  (ldr|str|add|subs|b\.ne) ", listing) and "sink++" in listing
    assert guest.stacktally(*arguments).stdout == listing


def test_arm64_names_and_annotates_a_file_of_this_machine(guest):
    program = workloads.build("names.c", "-O2", "-g", "-Wl,--build-id")
    addresses = [function(program, name).start for name in ("main", "burn")]
    folder = guest.new_folder()
    write_recording(folder / "unnamed", program, addresses)
    guest.stacktally("symbolize", folder / "unnamed", "-o", folder / "named")
    assert chains_in(folder / "named") == our_chains(program, addresses)
    assert [sample.names[0] for sample in Profile(folder / "named").samples] == ["main", "burn"]
    arguments = ("annotate", folder / "named", "-S", "main")
    listing = guest.stacktally(*arguments).stdout
    assert "call 0x" in listing and listing == stacktally(*arguments).stdout


def test_the_static_binary_profiles_a_machine_that_has_nothing():
    files = {"/bin/stacktally": BUILT / "static/stacktally",
             "/bin/known": guest_arm64.build("known_path.c", "-O2", "-static")}
    with Arm64Guest("6.1", "plain", files=files, icount=ICOUNT_SHIFT) as guest:
        guest.run("! ls /lib /usr/lib", status=0)
        guest.run("stacktally record -e cpu-clock:u -F 499 -- timeout 1 known")
        check_known_path(guest.shared / "stacktally.pb.gz")
        assert re.search(r"\[\.\] inner", guest.run("stacktally report", status=0).stdout)


def test_the_deb_is_for_arm64_and_runs_with_what_it_depends_on(guest):
    deb, = BUILT.glob("stacktally_*_arm64.deb")
    assert run("dpkg", "-f", deb, "Architecture") == "arm64\n"
    folder = guest.new_folder()
    run("dpkg", "-x", deb, folder)
    assert (folder / "usr/share/man/man1/stacktally-record.1.gz").exists()
    depends = [entry.split()[0] for entry in run("dpkg", "-f", deb, "Depends").split(",")]
    run(guest_arm64.ROOT / "packaging/unpack-packages", "arm64", BUILT / "deb/root", *depends)
    libraries = BUILT / "deb/root/usr/lib/aarch64-linux-gnu"
    listed = guest.run(f"LD_LIBRARY_PATH={libraries} LD_TRACE_LOADED_OBJECTS=1 "
                       f"{folder}/usr/bin/stacktally", status=0).stdout
    assert {*re.findall(r"=> (\S+)/", listed)} == {str(libraries)}
    guest.run([folder / "usr/bin/stacktally", "doctor"], status=0)
