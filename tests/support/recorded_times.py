"""Reads a file's times and processes without the code under test. Times are in seconds."""

import gzip
from collections import namedtuple
from pathlib import Path

from support.pprof import Profile, fields, numbers

TIMES_FIELD = 1002
Event = namedtuple("Event", "start end count sample")
Process = namedtuple("Process", "pid parent start end command command_line")


def signed(number):
    return number >> 1 ^ -(number & 1)


def parts_of(data):
    parts = []
    while data:
        size = next(numbers([data]))
        start = max(size.bit_length() + 6, 7) // 7
        parts.append(numbers([data[start:start + size]]))
        data = data[start + size:]
    return parts


def times_in(path):
    top = fields(gzip.decompress(Path(path).read_bytes()))
    return b"".join(piece for entry in top[5] for piece in fields(entry)[TIMES_FIELD])


def size_of_times(path):
    """By how much the file shrinks without them. Both are compressed anew, as the writer does."""
    whole = rest = gzip.decompress(Path(path).read_bytes())
    for entry in fields(whole)[5]:
        if fields(entry)[TIMES_FIELD]:
            rest = rest.replace(entry, b"")
    return len(gzip.compress(whole, 3)) - len(gzip.compress(rest, 3))


class TimedProfile(Profile):
    """Adds `events` in order of their start, `processes` by pid, and `resolution`."""

    def __init__(self, path):
        super().__init__(path)
        self.events, self.processes = [], {}
        if data := times_in(path):
            header, *tracks, processes = parts_of(data)
            _, halvings, unit, *_ = header
            self.resolution = 2**halvings / 1000
            self.events = sorted(self.read_events(unit, *tracks), key=lambda event: event[:2])
            self.processes = {process.pid: process for process in self.read_processes(processes)}

    def read_events(self, unit, tracks, series, references, gaps, lengths, counts, scales):
        row = track_start = 0
        for size in tracks:
            end = track_start = track_start + unit * signed(next(tracks))
            rows = []
            for _ in range(size):
                if not (reference := next(references)):
                    rows.append(row := row + signed(next(series)))
                    if next(series) & 2:
                        next(series)
                start = end + unit * signed(next(gaps))
                end = start + unit * next(lengths)
                yield Event(start / 1000, end / 1000, next(counts),
                            self.samples[rows[reference - 1]])

    def read_processes(self, values):
        pid = start = 0
        for step, parent, later, life, command, line in zip(*[values] * 6):
            pid, start = pid + signed(step), start + signed(later)
            yield Process(pid, parent, start / 1e6, (start + life - 1) / 1e6 if life else None,
                          self.strings[command], self.strings[line])

    def events_of(self, keep):
        return [event for event in self.events if keep(event.sample)]

    def timed_count(self, keep=lambda sample: True):
        return sum(event.count for event in self.events_of(keep))
