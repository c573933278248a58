"""The BPF program's time for a sample of PHP or Ruby."""

from bench.bench_sample import ON_CPU_1, bpf_statistics, program_totals
from support import scripts
from support.recording import finish, let_run, recording, running
from support.workloads import SOURCES


def program_time(command, output):
    """On one CPU, so that nearly every run of the program is a sample of the workload."""
    with (running(*ON_CPU_1, *command) as workload,
          recording(output, "--no-dwarf", "-F", 499, "--max-overhead", 50, "-C", 1, "-p",
                    workload.pid) as recorder):
        let_run(workload.pid, 1.5)
        before = program_totals(recorder.pid)
        let_run(workload.pid, 1)
        after = program_totals(recorder.pid)
        finish(recorder, output)
    return {"µs": (after[0] - before[0]) / (after[1] - before[1]) / 1000}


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
