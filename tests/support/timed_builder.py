"""Writes a profile with times, states and processes by hand, as docs/format.md specifies it."""

from collections import defaultdict

from support.pprof_builder import PprofBuilder, field, varint

TIMES_FIELD = 1002
PIECE_SIZE = 1 << 20
EPOCH_MS = 1_800_000_000_000
MILLISECOND = 1_000_000


def zigzag(number):
    return 2 * number if number >= 0 else -2 * number - 1


class TimedBuilder:
    """Times are milliseconds from the start, and a stack is "root;...;leaf"."""

    def __init__(self, *recorded, sample_ms=1):
        self.recorded, self.sample_ms = recorded, sample_ms
        self.rows, self.untimed, self.processes = defaultdict(list), {}, []

    def run(self, stack, start, end, **labels):
        self.rows[stack, tuple(labels.items())] += [
            (time, 1, self.sample_ms * MILLISECOND) for time in range(start, end, self.sample_ms)]

    def wait(self, stack, start, end, state="sleeping", untimed_ns=0, **labels):
        key = stack, (*labels.items(), ("state", state))
        self.rows[key].append((start, end - start, (end - start) * MILLISECOND))
        self.untimed[key] = untimed_ns

    def process(self, pid, parent, start, end, command_line):
        self.processes.append((pid, parent, start, end, command_line))

    def times(self, builder):
        """Each row is a track of its own."""
        header, end = [len(self.rows), 0, 1], -EPOCH_MS
        for start, stop in self.recorded:
            header += start - end, stop - start
            end = stop
        tracks, series, references, gaps, lengths, counts, processes = [[] for _ in range(7)]
        for row, (key, events) in enumerate(self.rows.items()):
            tracks += len(events), zigzag(0 if row else EPOCH_MS)
            series += zigzag(bool(row)), 4 | 2 | (key in self.untimed), self.untimed.get(key, 0)
            references += [0] + [1] * (len(events) - 1)
            end = 0
            for start, length, _ in events:
                gaps.append(zigzag(start - end))
                lengths.append(length)
                counts.append(1)
                end = start + length
        last_pid, last_start = 0, -EPOCH_MS
        for pid, parent, start, end, line in self.processes:
            processes += (zigzag(pid - last_pid), parent, zigzag(1000 * (start - last_start)),
                          1000 * (end - start), builder.text(line.split()[0]), builder.text(line))
            last_pid, last_start = pid, start
        scales = [0] * len(counts)
        parts = [b"".join(map(varint, part)) for part in (
            header, tracks, series, references, gaps, lengths, counts, scales, processes)]
        return b"".join(varint(len(part)) + part for part in parts)

    def write(self, path, mapping="/bin/app"):
        builder = PprofBuilder(("samples/count", "wall/nanoseconds"))
        builder.set(9, EPOCH_MS * MILLISECOND).set(10, self.recorded[-1][1] * MILLISECOND)
        builder.mapping(1, mapping)
        ids, samples = {}, []
        for (stack, labels), events in self.rows.items():
            weight = sum(event[2] for event in events) + self.untimed.get((stack, labels), 0)
            frames = [ids.setdefault(name, len(ids) + 1) for name in stack.split(";")]
            # The builder's bytes are copied whenever they grow.
            body, builder.body = builder.body, b""
            samples.append(builder.sample(frames[::-1], [len(events), weight], **dict(labels)).body)
            builder.body = body
        for name, number in ids.items():
            builder.function(number, name).location(number, [(number, 0)], int(name[0] != "["))
        times = self.times(builder)
        for number, at in enumerate(range(0, len(times), PIECE_SIZE), len(ids) + 1):
            builder.set(5, field(1, number) + field(TIMES_FIELD, times[at:at + PIECE_SIZE]))
        builder.body += b"".join(samples)
        path.write_bytes(bytes(builder))
        return path


def stalled_server(path):
    """Two threads serve for 6 s. From 4.0 to 4.2 s one rehashes, and the other waits for it."""
    builder = TimedBuilder((0, 6000))
    one, two = ({"comm": "server", "pid": 10, "tid": tid} for tid in (11, 12))
    for thread in one, two:
        for start, end in (0, 4000), (4200, 6000):
            builder.run("main;serve;parse", start, end, state="running", **thread)
    builder.run("main;serve;rehash", 4000, 4200, state="running", **one)
    builder.wait("main;serve;lock;[woken by];main;serve;unlock", 4000, 4200, lock="table_lock",
                 waker="server", waker_pid=10, waker_tid=11, **two)
    builder.wait("main;join", 0, 6000, untimed_ns=3 * MILLISECOND, comm="server", pid=10, tid=10)
    builder.process(10, 1, 0, 6000, "server --port 80")
    return builder.write(path)
