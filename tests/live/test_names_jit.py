"""Generated code, named through perf-PID.map."""

from support.naming import record, run, share_in
from support.workloads import SOURCES, build


def record_with_own_tmp(folder, *command, namespaces=()):
    """The map lands in a /tmp that only the command has, and that goes with it."""
    return record(folder, "--", "unshare", "--mount", *namespaces, "sh", "-c",
                  'mount -t tmpfs none /tmp && exec "$@"', "sh", *command)


def jit_share(profile, part):
    return profile.share(lambda sample: sample.frames[-1].mapping == "[jit]"
                         and part in sample.names[-1])


def test_a_map_in_a_container_is_found_by_the_inner_pid_and_its_later_entry_wins(tmp_path):
    profile = record_with_own_tmp(tmp_path, build("names_jit.c", "-O2"),
                                  namespaces=["--pid", "--fork"])
    assert share_in(profile, "later entry") > 0.8
    assert share_in(profile, "earlier entry") == 0


def test_node(tmp_path):
    profile = record_with_own_tmp(tmp_path, "node", "--perf-basic-prof", "--no-turbo-inlining",
                                  "--logfile=/tmp/log", "--no-logfile-per-isolate",
                                  SOURCES / "names.js")
    assert jit_share(profile, "hotLoop") > 0.6


def test_node_without_its_flag_is_told_the_flag(tmp_path):
    profile = record_with_own_tmp(tmp_path, "node", SOURCES / "names.js")
    assert jit_share(profile, "[unknown]") > 0.6
    assert "--perf-basic-prof" in profile.run.stderr


def test_a_jvm_that_writes_its_map_as_it_exits(tmp_path):
    run("javac", "-d", tmp_path, SOURCES / "Names.java")
    profile = record(tmp_path, "--", "sh", "-c",
                     "echo $$; exec java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
                     "-XX:+PreserveFramePointer -XX:CompileCommand=dontinline,Names::hotLoop Names")
    run("rm", f"/tmp/perf-{profile.run.stdout.split()[0]}.map")
    assert jit_share(profile, "Names.hotLoop") > 0.5
