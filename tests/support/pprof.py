"""Reads a pprof file without the code under test."""

import gzip
from collections import defaultdict, namedtuple
from pathlib import Path

Frame = namedtuple("Frame", "name file line inlined address mapping build_id")
KERNEL = "[kernel.kallsyms]"


def varint(data, position):
    value = shift = 0
    while True:
        byte = data[position]
        position += 1
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return value, position


def fields(data):
    found = defaultdict(list)
    position = 0
    while position < len(data):
        tag, position = varint(data, position)
        value, position = varint(data, position)
        if tag & 7 == 2:
            value, position = data[position:position + value], position + value
        found[tag >> 3].append(value)
    return found


def numbers(values):
    for value in values:
        if isinstance(value, int):
            yield value
            continue
        position = 0
        while position < len(value):
            number, position = varint(value, position)
            yield number


def scalar(message, field):
    return message[field][-1] if message[field] else 0


class Sample:
    """Frames are root first. `count` is the first value and `weight` the last."""

    def __init__(self, frames, values, labels):
        self.frames, self.values, self.labels = frames, values, labels
        self.count, self.weight = values[0], values[-1]
        self.names = [frame.name for frame in frames]
        self.user_names = [frame.name for frame in frames
                           if frame.mapping != KERNEL and not frame.mapping.endswith(".ko")]


class Profile:
    def __init__(self, path):
        top = fields(gzip.decompress(Path(path).read_bytes()))
        self.strings = [text.decode() for text in top[6]]
        self.types = [(self.text(t, 1), self.text(t, 2)) for t in map(fields, top[1])]
        self.start_ns, self.duration_ns = scalar(top, 9), scalar(top, 10)
        self.period = scalar(top, 12)
        self.comments = [self.strings[index] for index in numbers(top[13])]
        self.facts = dict(
            comment.removeprefix("stacktally.").split("=", 1)
            for comment in self.comments
            if comment.startswith("stacktally.")
        )
        self.mappings = [self.text(mapping, 5) for mapping in map(fields, top[3])]
        locations = dict(self.read_locations(top))
        self.samples = [self.read_sample(sample, locations) for sample in map(fields, top[2])]

    def text(self, message, field):
        return self.strings[scalar(message, field)]

    def read_locations(self, top):
        mappings = {scalar(m, 1): m for m in map(fields, top[3])}
        functions = {scalar(f, 1): f for f in map(fields, top[5])}
        for location in map(fields, top[4]):
            mapping = mappings.get(scalar(location, 2), fields(b""))
            offset = scalar(location, 3) - scalar(mapping, 2) + scalar(mapping, 4)
            place = offset, self.text(mapping, 5), self.text(mapping, 6)
            frames = []
            for line in map(fields, reversed(location[4])):
                function = functions[scalar(line, 1)]
                name, file = self.text(function, 2), self.text(function, 4)
                frames.append(Frame(name, file, scalar(line, 2), bool(frames), *place))
            yield scalar(location, 1), frames or [Frame("", "", 0, False, *place)]

    def read_sample(self, sample, locations):
        ids = reversed(list(numbers(sample[1])))
        labels = {
            self.text(label, 1): self.text(label, 2) or scalar(label, 3)
            for label in map(fields, sample[3])
        }
        frames = [frame for location in ids for frame in locations[location]]
        return Sample(frames, list(numbers(sample[2])), labels)

    def count(self, keep=lambda sample: True):
        return sum(sample.count for sample in self.samples if keep(sample))

    def weight(self, keep=lambda sample: True):
        return sum(sample.weight for sample in self.samples if keep(sample))

    def share(self, keep):
        return self.weight(keep) / self.weight()

    def counted(self, prefix):
        """The sum of the counts whose name starts with `prefix`, such as "lost."."""
        start = "count." + prefix
        return sum(int(value) for key, value in self.facts.items() if key.startswith(start))
