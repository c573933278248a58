"""Compares contenders in one run, and prints each figure beside its target.

A benchmark is a function bench_NAME(bench) in a file bench_TOPIC.py:

    from bench.measure import run
    from support.tool import BINARY

    def bench_start_up(bench):
        bench.compare("record -- true", {
            "stacktally": lambda: run([BINARY, "record", "--", "true"], cwd=bench.scratch),
            "perf": lambda: run(["perf", "record", "--", "true"], cwd=bench.scratch),
        }, ratio_at_most={"wall": 0.25})
"""

import math
from statistics import median

MEGABYTE = 1 << 20
SECONDS = ("wall", "cpu")
BYTES = ("rss", "memory")


def spell(metric, value):
    if metric in SECONDS:
        return f"{value * 1000:.1f} ms" if abs(value) < 1 else f"{value:.2f} s"
    if metric in BYTES:
        return f"{value / MEGABYTE:.1f} MB"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def spell_runs(metric, values):
    spread = f"{spell(metric, min(values))} to {spell(metric, max(values))}"
    return f"{spell(metric, median(values)):>12}  {f'({spread})':<26}"


class Bench:
    def __init__(self, scratch, runs=None):
        self.scratch, self.runs = scratch, runs
        self.verdicts = []

    def alternate(self, contenders, runs=5, warm_up=True):
        """Returns {contender: {metric: values}}. Taking turns spreads the machine's drift."""
        if warm_up:
            for contender in contenders.values():
                contender()
        results = {name: {} for name in contenders}
        for turn in range(self.runs or runs):
            for name in reversed(contenders) if turn % 2 else contenders:
                for metric, value in contenders[name]().items():
                    results[name].setdefault(metric, []).append(value)
        return results

    def compare(self, title, contenders, runs=5, warm_up=True, show=None,
                ratio_at_most=None, ratio_at_least=None, at_most=None, at_least=None):
        """Runs the contenders in turn, prints their figures, and returns the medians.

        `contenders` maps names to functions that return {metric: number}. The first is ours. Any
        metric name will do; wall and cpu are seconds, rss and memory bytes. `show` picks metrics.
        Targets are {metric: bound}: `at_most` and `at_least` on our median, the other two on our
        median over the second contender's, or over another's with (metric, name) as the key.
        """
        results = self.alternate(contenders, runs, warm_up)
        medians = {name: {metric: median(values) for metric, values in metrics.items()}
                   for name, metrics in results.items()}
        ours, *peers = contenders
        print(f"\n{title}")
        for metric in show or results[ours]:
            target = self.judge(medians[ours][metric], metric, at_most, at_least, metric)
            self.print_row(metric, ours, spell_runs(metric, results[ours][metric]) + target)
            for peer in (peer for peer in peers if metric in results[peer]):
                theirs = medians[peer][metric]
                ratio = medians[ours][metric] / theirs if theirs else math.inf
                keys = [(metric, peer), metric] if peer == peers[0] else [(metric, peer)]
                target = "".join(self.judge(ratio, key, ratio_at_most, ratio_at_least)
                                 for key in keys)
                figures = spell_runs(metric, results[peer][metric])
                self.print_row("", peer, f"{figures}  ratio {ratio:.3g}{target}")
        return medians

    def figure(self, name, value, at_most=None, at_least=None, metric=None):
        """Prints one figure worked out by the benchmark, spelled like `metric`."""
        bounds = [{} if bound is None else {name: bound} for bound in (at_most, at_least)]
        print(f"  {name}: {spell(metric, value)}{self.judge(value, name, *bounds, metric)}",
              flush=True)

    def judge(self, value, key, at_most, at_least, metric=None):
        words = ""
        for bounds, sign, phrase in ((at_most, 1, "at most"), (at_least, -1, "at least")):
            if bounds and key in bounds:
                met = sign * value <= sign * bounds[key]
                self.verdicts.append(met)
                words += f"  target {phrase} {spell(metric, bounds[key])}: "
                words += "met" if met else "MISSED"
        return words

    @staticmethod
    def print_row(metric, name, figures):
        print(f"  {metric:<12} {name:<20}{figures}".rstrip(), flush=True)
