"""The BPF program's time for a sample of PHP or Ruby, and Ruby's slowdown beside rbspy's."""

from bench.bpf_time import ON_CPU_1, bpf_statistics, workload_program_time
from bench.slowdown import compare_slowdowns
from support import conda_forge, scripts
from support.recording import running
from support.workloads import SOURCES


def program_time(command, output):
    with running(*ON_CPU_1, *command) as workload:
        return workload_program_time(workload.pid, output, "-F", 499, "--max-overhead", 50)


def compare(bench, language, commands):
    with bpf_statistics():
        bench.compare(f"the BPF program's time for a sample with 30 {language} frames", {
            name: lambda command=command: program_time(command, bench.scratch / "profile")
            for name, command in commands.items()
        }, runs=3, warm_up=False, at_most={"µs": 20})


def bench_php(bench):
    compare(bench, "PHP", {
        version: [*scripts.php(version).command, SOURCES / "php_steady.php"]
        for version in ("8.2", "8.5")})


def bench_ruby(bench):
    compare(bench, "Ruby", {
        version: [*scripts.ruby(version).command, SOURCES / "ruby_steady.rb"]
        for version in ("3.1", "4.0")})


def bench_ruby_slowdown(bench):
    def rbspy(rate):
        return [conda_forge.install("rbspy", "rbspy=0.45") / "bin/rbspy", "record", "--silent",
                "--no-drop-root", "--rate", rate, "--format", "collapsed",
                "--file", bench.scratch / "profile", "--raw-file", bench.scratch / "raw"]

    command = [*scripts.ruby("3.4").command, SOURCES / "ruby_turns.rb", 6000]
    compare_slowdowns(bench, "Ruby", command, "rbspy", rbspy, runs=3)
