"""Generated code, named through perf-PID.map."""

from pathlib import Path

from support.naming import record, run, share_in
from support.workloads import SOURCES, build


def record_runtime(folder, *command):
    profile = record(folder, "--", "sh", "-c", 'echo $$; exec "$@"', "sh", *command)
    Path(f"/tmp/perf-{profile.run.stdout.split()[0]}.map").unlink(missing_ok=True)
    return profile


def jit_share(profile, part):
    return profile.share(lambda sample: sample.frames[-1].mapping == "[jit]"
                         and part in sample.names[-1])


def test_a_map_in_a_container_is_found_by_the_inner_pid_and_its_later_entry_wins(tmp_path):
    (tmp_path / "tmp").mkdir()
    run("cp", build("names_jit.c", "-O2", "-static"), tmp_path / "jit")
    profile = record(tmp_path, "--", "unshare", "--mount", "--pid", "--fork", "--root=.", "/jit")
    assert (tmp_path / "tmp" / "perf-1.map").exists()
    assert share_in(profile, "later entry") > 0.8
    assert share_in(profile, "earlier entry") == 0


def test_node(tmp_path):
    profile = record_runtime(tmp_path, "node", "--perf-basic-prof", "--no-turbo-inlining",
                             SOURCES / "names.js")
    assert jit_share(profile, "hotLoop") > 0.4


def test_node_without_its_flag_is_told_the_flag(tmp_path):
    profile = record_runtime(tmp_path, "node", SOURCES / "names.js")
    assert jit_share(profile, "[unknown]") > 0.4
    assert "--perf-basic-prof" in profile.run.stderr


def test_a_map_in_a_tmp_that_ends_with_the_process(tmp_path):
    own_tmp = 'cd / && mount -t tmpfs none /tmp && exec node "$@"'
    profile = record_runtime(tmp_path, "unshare", "-m", "sh", "-c", own_tmp, "-",
                             "--perf-basic-prof", "--logfile=/dev/null", "--no-logfile-per-isolate",
                             "--no-turbo-inlining", "-e", (SOURCES / "names.js").read_text())
    assert jit_share(profile, "hotLoop") > 0.4 and jit_share(profile, "[unknown]") < 0.02
