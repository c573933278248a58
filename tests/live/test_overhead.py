"""The budget, at rates that any machine bears. The storms are in tests/vm."""

import json
import re

import pytest

from support.agents import agent, profiles
from support.overhead import deep_share, python_at, storms
from support.real_programs import COMMANDS
from support.recording import let_run, record, running, through
from support.tool import stacktally


def test_a_deep_stack_costs_no_more_than_the_budget(tmp_path):
    """Unthinned, these walks would take at least a tenth of the CPU."""
    profile = record(tmp_path, "--max-overhead", "2%", "-F", 1999, "--", "taskset", "-c", 0,
                     *python_at(60, 900))
    assert profile.counted("thinned") > 0.5 * profile.count()
    assert 0.01 < profile.counted("overhead_ns") / profile.weight() < 0.03
    assert profile.weight() == profile.count() * profile.period
    assert profile.share(through("deep")) > 0.9
    thinned = f"{100 * profile.counted('thinned') / profile.count():.1f}"
    assert f"unnamed, {thinned}% thinned" in profile.run.stderr
    walked = profile.count() - profile.counted("thinned")
    assert f"walked {walked} of {profile.count()} samples" in profile.run.stderr
    assert re.search(r"Thinned +[\d.]+%: walked", stacktally("info", profile.path).stdout)
    info = json.loads(stacktally("info", "--json", profile.path).stdout)
    assert info["thinned"] == profile.counted("thinned")


def test_a_deep_stack_on_a_crowded_cpu_bears_only_the_budget_of_its_own_time(tmp_path):
    rival = ("taskset", "-c", 0, storms(), "bystander", 600)
    with running(*rival), running(*rival):
        profile = record(tmp_path, "--no-dwarf", "--max-overhead", 5, "--", "taskset", "-c", 0,
                         *python_at(25, 900))
    assert 0.01 < profile.counted("overhead_ns") / profile.weight() < 0.065


@pytest.mark.parametrize("options", [[], ["--max-overhead", 50]], ids=["thinned", "walked"])
def test_equal_work_at_two_depths_gets_equal_shares(tmp_path, options):
    profile = record(tmp_path, "-F", 3999, *options, "--", *python_at(100, 2, 900))
    assert profile.counted("own_samples") > 0
    assert deep_share(profile) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("name", ["sqlite3", "python3"])
def test_an_ordinary_program_is_not_thinned(tmp_path, name):
    profile = record(tmp_path, "--no-dwarf", "--", *COMMANDS[name])
    assert profile.counted("walked.") > 100 and profile.counted("thinned") == 0
    assert "thinned" not in profile.run.stderr


def test_samples_skipped_in_a_map_call_are_counted(tmp_path):
    """Those next to a context switch are not seen, so no other task may take turns with it."""
    profile = record(tmp_path, "--no-dwarf", "--", "chrt", "-f", 1, storms(), "map_calls", 0.5)
    assert profile.counted("lost.skipped") > 50
    assert profile.counted("taken") == pytest.approx(500, rel=0.1)
    assert re.search(r"warning: \d+ lost .*BPF map call", profile.run.stderr)


def test_the_agent_keeps_to_two_percent_and_says_so(tmp_path):
    with running("taskset", "-c", 0, *python_at(10 ** 9, 900)) as target:
        with agent(tmp_path, "--no-dwarf", "-F", 1999, "-p", target.pid) as sampler:
            let_run(target.pid, 1)
            sampler.stop()
            metrics = sampler.metrics()
    windows = profiles(tmp_path)
    assert metrics["samples_thinned_total"] == sum(each.counted("thinned") for each in windows) > 0
    seconds = sum(each.duration_ns for each in windows) / 1e9
    assert 0 < metrics["bpf_seconds_total"] < 0.02 * seconds + 0.003
