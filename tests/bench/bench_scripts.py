"""The BPF program's time for a sample of PHP or Ruby."""

from bench.bench_sample import ON_CPU_1, bpf_statistics, workload_program_time
from support import scripts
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
