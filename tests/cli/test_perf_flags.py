"""Each of perf's flags does what perf's does, or is refused with what to type instead."""

import re
import subprocess

import pytest

from support.tool import stacktally

# Flags with perf's meaning. Other tests show what they do.
SAME = {
    "record": """-a --all-cpus -b --branch-any -c --count -C --cpu -e --event -F --freq -g --cgroup
        -j --branch-filter -o --output -p --pid -q --quiet -t --tid -v --verbose --call-graph
        --debuginfod --off-cpu""",
    "report": """-b --branch-stack -c --comms -d --dsos -g --call-graph -G --inverted -i --input -n
        --show-nr-samples -p --parent -q --quiet -s --sort -S --symbols -t --field-separator -v
        --verbose -x --exclude-other --children --hierarchy --ignore-callees --inline --max-stack
        --percent-limit --percentage --pid --show-total-period --stdio --tid --time""",
    "top": """-a --all-cpus -b --branch-any -c --count -C --cpu -d --delay -e --event -F --freq -g
        --cgroup -j --branch-filter -n --show-nr-samples -p --pid -s --sort -t --tid -v --verbose
        -z --zero --call-graph --children --comms --dsos --hierarchy --ignore-callees --max-stack
        --percent-limit --percentage --show-total-period --symbols""",
    "diff": """--comms -d --dsos -q --quiet -s --sort -S --symbols -v --verbose --percentage --pid
        --tid --time""",
    "annotate": """-d --dsos -i --input -n --show-nr-samples -q --quiet -s --symbol -v --verbose
        --percent-limit --percent-type --show-total-period --stdio""",
}
# Any other flag is given the value "x".
VALUES = {("diff", "-c"): "ratio", ("diff", "-o"): "1"}


def flags_of_perf(command):
    usage = subprocess.run(["perf", command, "-h"], capture_output=True, text=True)
    found = re.findall(r"^ {4}(?:(-\w),?| {3})(?: (--[\w-]+))?", usage.stdout + usage.stderr, re.M)
    return {flag for pair in found for flag in pair if flag}


@pytest.mark.parametrize("command", SAME)
def test_every_flag_of_perf_is_taken_or_refused_with_advice(command, tmp_path):
    flags = flags_of_perf(command)
    assert len(flags) > 30
    for flag in flags:
        if flag in SAME[command].split():
            error = stacktally(command, flag, "--?", "--?", status=2, cwd=tmp_path).stderr
            assert not re.search(f"perf's|ambiguous|invalid option|option '{flag}", error), flag
        else:
            value = VALUES.get((command, flag), "x")
            error = stacktally(command, flag, value, status=2, cwd=tmp_path).stderr
            assert re.match(f"stacktally: perf's {flag} .*\n  \\S", error), (flag, error)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("line, advice", [
    ("top -G web", "--cgroup PATH"), ("top -nG web -F 99", "--cgroup PATH"),
    ("top -G system.slice/web.service", "--cgroup PATH"), ("record -a -G web", "--cgroup PATH"),
    ("record -gd ./app", "takes a duration"), ("record -F 99 -agN", "build-id cache"),
    ("diff a b -cratio", "--absolute"), ("diff -c wdiff:1,2 a b", "--absolute"),
    ("diff --compute=delta a b", "--absolute"), ("diff -qo 1 a b", "./1"),
    ("diff -C app a b", "--comms"), ("report -g --no-demangle", "--full-names"),
    ("annotate --source -s main", "--source-dir"),
    ("report -S file://names", "paste"), ("diff a b --dsos=libc.so.6,file://names", "paste"),
    ("top --comms file://names", "paste"),
    # Of releases after the perf that is installed.
    ("report -H", "--hierarchy"), ("record --off-cpu-thresh 5", "--min-block"),
    ("report --latency", "timeline"),
])
def test_the_use_that_can_only_be_perfs_is_caught(line, advice, tmp_path):
    error = stacktally(*line.split(), status=2, cwd=tmp_path).stderr
    assert "perf's" in error and advice in error


@pytest.mark.parametrize("line", [
    "top -d 1ms -G -- true", "top -d 1ms -G /bin/true", "top -d 1ms -G sleep 1", "top -d 1ms -Gn",
    "top -d 1ms -G true",
    "record -d 2 -F 0 true -N", "record -F 0 -- true --data", "record -F 0 -o -N",
    "report -S --header -s x", "report --source . -s x", "report -s x -- --header",
])
def test_our_own_uses_and_the_flags_of_a_command_are_left_alone(line):
    assert "perf's" not in stacktally(*line.split(), status=2).stderr


@pytest.fixture
def diff(tmp_path):
    (tmp_path / "a").write_text("main;f 5000\nmain;g 5000\n")
    (tmp_path / "b").write_text("main;f 9000\nmain;new 1000\n")
    return lambda line, status=0: stacktally("diff", "a", "b", *line.split(), status=status,
                                             cwd=tmp_path)


def test_released_meanings_stay(diff, tmp_path):
    diff("-f json -o ./1")
    assert (tmp_path / "1").read_text().startswith("{")
    assert "no sample matches" in diff("--comms ratio").stderr
    assert "no sample matches" in diff("-c app").stderr


@pytest.mark.parametrize("nothing", ["-c app", "-S absent", "--focus absent", "-d libx.so"])
def test_a_gate_that_compared_nothing_fails(diff, nothing):
    assert "compared nothing" in diff(f"--fail-above 5 {nothing}", status=1).stderr


def test_a_gate_with_samples_on_one_side_has_compared_them(diff):
    diff("--fail-above 5 --focus ^g$")
    diff("--fail-above 5 --focus new", status=3)
