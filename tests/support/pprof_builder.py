"""Writes pprof bytes by hand, as another producer might, faults included."""


def varint(value):
    value &= (1 << 64) - 1
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes(encoded + bytes([value]))


def field(number, value):
    """A list is a repeated field, not packed."""
    if isinstance(value, list):
        return b"".join(field(number, each) for each in value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


class PprofBuilder:
    def __init__(self, types=("samples/count",)):
        self.strings = {b"": 0}
        self.body = b""
        for sample_type in types:
            self.add(1, *map(self.text, sample_type.split("/")))

    def text(self, text):
        text = text.encode() if isinstance(text, str) else text
        return self.strings.setdefault(text, len(self.strings))

    def set(self, number, value):
        self.body += field(number, value)
        return self

    def add(self, table, *values):
        """Adds a message whose fields 1, 2, ... are `values`."""
        return self.set(table, b"".join(field(*each) for each in enumerate(values, 1)))

    def comment(self, *texts):
        return self.set(13, [self.text(text) for text in texts])

    def mapping(self, mapping_id, path, start=0, offset=0, build_id=""):
        return self.add(3, mapping_id, start, start + (1 << 30), offset,
                        self.text(path), self.text(build_id))

    def function(self, function_id, name, file="", system_name="", start_line=0):
        return self.add(5, function_id, self.text(name), self.text(system_name), self.text(file),
                        start_line)

    def location(self, location_id, lines, mapping_id=0, address=0):
        """`lines` are (function id, line number), innermost first."""
        lines = [field(1, function_id) + field(2, line) for function_id, line in lines]
        return self.add(4, location_id, mapping_id, address, lines)

    def sample(self, leaf_first, values, **labels):
        labels = [
            field(1, self.text(key))
            + (field(3, value) if isinstance(value, int) else field(2, self.text(value)))
            for key, value in labels.items()
        ]
        return self.add(2, leaf_first, values, labels)

    def stack(self, names, values, **labels):
        """A sample of `names`, root first, each a function and location of its own."""
        ids = []
        for name in names:
            ids.append(len(self.body) + 1)
            self.function(ids[-1], name).location(ids[-1], [(ids[-1], 0)])
        return self.sample(ids[::-1], values, **labels)

    def __bytes__(self):
        return self.body + field(6, list(self.strings))
