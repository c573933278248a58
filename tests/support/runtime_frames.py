"""A runtime's frames in a sample, and the backtraces that workloads report of themselves."""

import json
import operator

from support.recording import is_truncated


def stack(sample, mapping):
    return [[frame.name, frame.file, frame.line] for frame in sample.frames
            if frame.mapping == mapping]


def is_whole_and_named(sample, mapping):
    return not is_truncated(sample) and not any(
        frame.name == "[unknown]" and frame.mapping in (mapping, "[jit]")
        for frame in sample.frames)


def read_reports(output):
    """What python_cases.py or its like printed, by case."""
    return {report["case"]: report for report in map(json.loads, output.splitlines())}


def has_reported_stack(sample, report, mapping, is_same_call=operator.eq):
    """The interpreter's own backtrace, then a line of the workload's spin()."""
    ours, (*callers, spin) = stack(sample, mapping), report["stack"]
    inner = ours[len(callers):]
    return (all(map(is_same_call, ours, callers)) and bool(inner) and inner[0][:2] == spin[:2]
            and inner[0][2] in report["lines"]
            and {name for name, _, _ in inner[1:]} <= set(report["callees"]))
