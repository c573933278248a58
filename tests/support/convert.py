"""Puts bytes through `stacktally export`, to see what the readers make of them."""

from support.pprof import Profile
from support.tool import stacktally


class Converter:
    """Each content becomes a file: 0, 1, ... The warnings of the last run stay in `stderr`."""

    def __init__(self, directory):
        self.directory = directory
        self.stderr = ""

    def export(self, contents, *options, status=0):
        names = [str(index) for index in range(len(contents))]
        for name, content in zip(names, contents):
            data = content.encode() if isinstance(content, str) else bytes(content)
            (self.directory / name).write_bytes(data)
        result = stacktally("export", *names, *options, status=status, cwd=self.directory)
        self.stderr = result.stderr
        return result.stdout

    def folded(self, *contents):
        return self.export(contents, "-f", "folded")

    def profile(self, *contents):
        self.export(contents, "-o", "out.pb.gz")
        return Profile(self.directory / "out.pb.gz")

    def refusal(self, *contents):
        assert self.export(contents, status=1) == ""
        return self.stderr
