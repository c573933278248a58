"""The BPF program's time for a sample of PHP or Ruby, and Ruby's slowdown beside rbspy's."""

from bench.bench_java import slowdown
from bench.bench_sample import ON_CPU_1, bpf_statistics, workload_program_time
from support import conda_forge, scripts
from support.recording import running
from support.tool import BINARY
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
    output = bench.scratch / "profile"
    plain = [*scripts.ruby("3.4").command, SOURCES / "ruby_turns.rb", 6000]
    for rate in (100, 1000):
        rbspy = [conda_forge.install("rbspy", "rbspy=0.45") / "bin/rbspy", "record", "--silent",
                 "--no-drop-root", "--rate", rate, "--format", "collapsed", "--file", output,
                 "--raw-file", bench.scratch / "raw"]
        prefixes = {
            "stacktally": [BINARY, "record", "-F", rate, "-o", output, "--"],
            "rbspy": [*rbspy, "--"],
            "rbspy --nonblocking": [*rbspy, "--nonblocking", "--"],
            "no profiler": [],
        }
        bench.compare(f"how much a Ruby program is held up, sampled at {rate} Hz", {
            name: lambda prefix=prefix: slowdown([*prefix, *plain])
            for name, prefix in prefixes.items()
        }, runs=3, warm_up=False, ratio_at_most={"%": 1})
