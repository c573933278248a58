"""Each way of linking Python frames, on each supported kernel."""

from support import pythons
from support.pprof import Profile
from support.runtime_frames import read_reports
from support.tool import BINARY


def test_samples_carry_the_interpreters_own_traceback(guest):
    versions = {"3.10": "through_c", pythons.DEBIAN: "generator", "3.15": "forked"}
    commands = [f"{pythons.find(version).program} -IS {pythons.CASES} 0.5 {case}"
                for version, case in versions.items()]
    output = guest.new_folder() / "profile.pb.gz"
    # Without kernel frames, kallsyms is not read, which takes seconds under emulation.
    run = guest.stacktally("record", "--no-dwarf", "-e", "cpu-clock:u", "-F", 199, "-o", output,
                           "--", "sh", "-ec", ";".join(commands))
    profile, reports = Profile(output), read_reports(run.stdout)
    assert reports.keys() == set(versions.values())
    for case, report in reports.items():
        share, samples = pythons.share_right(profile, report)
        assert share >= 0.95 and samples >= 20, (case, share, samples)


def test_a_process_that_hung_before_the_recording_shows_where(guest):
    folder = guest.new_folder()
    script = "import os, signal\ndef hang(): os.close(1); signal.pause()\nhang()"
    guest.run(f"""mkfifo /tmp/hung; /usr/bin/python3 -IS -c '{script}' >/tmp/hung & cat /tmp/hung
        until grep -q ') S ' /proc/$!/stat; do sleep 0.1; done
        {BINARY} record --no-dwarf --off-cpu -d 0.2 -o {folder}/profile -p $!
        kill $!; rm /tmp/hung""", status=0)
    expected = [["<module>", "<string>", 3], ["hang", "<string>", 2]]
    assert Profile(folder / "profile").share(lambda s: pythons.python_stack(s) == expected) > 0.99


def test_a_runtime_met_later_is_loaded(guest):
    folder = guest.new_folder()
    (folder / "job").write_text(f"""exec /usr/bin/python3 -IS -c '
import time
def after():
    while time.thread_time() < end: pass
while ": Python 3" not in open("{folder}/log").read(): time.sleep(0.01)
end = time.thread_time() + 0.3
after()'""")
    guest.run(f"{BINARY} record -v --no-dwarf -e cpu-clock:u -F 199 -o {folder}/profile "
              f"-- sh {folder}/job 2>{folder}/log", status=0)
    profile = Profile(folder / "profile")
    assert profile.count(lambda sample: "after" in sample.names) > 0
    assert profile.counted("incomplete.runtime_late") > 0
