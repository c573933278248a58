"""Reads OTLP profiles, and runs an OpenTelemetry Collector that is built from its Go modules."""

import hashlib
import json
import os
import shutil
import socket
import subprocess
from collections import namedtuple
from contextlib import contextmanager

from support.recording import running, wait_for
from support.tool import BUILD, ROOT, locked

SOURCES = ROOT / "tests/support/collector"
Frame = namedtuple("Frame", "name file line start_line type mapping build_id")
Sample = namedtuple("Sample", "frames attributes value")
Profile = namedtuple("Profile", "resource type id start_ns duration_ns samples")


class Dictionary:
    def __init__(self, tables):
        self.tables = tables
        assert tables["stringTable"][0] == ""

    def entry(self, table, message, field):
        return self.tables[f"{table}Table"][message.get(field, 0)]

    def text(self, message, field):
        return self.entry("string", message, f"{field}Strindex")

    def plain(self, value):
        if "intValue" in value:
            return int(value["intValue"])
        return value.get("stringValue") or self.text(value, "stringValue")

    def pairs(self, pairs):
        found = {pair.get("key") or self.text(pair, "key"): self.plain(pair["value"])
                 for pair in pairs}
        assert len(found) == len(pairs)
        return found

    def attributes(self, message):
        return self.pairs([self.tables["attributeTable"][index]
                           for index in message.get("attributeIndices", [])])

    def frames(self, sample):
        """Root first."""
        for index in reversed(self.entry("stack", sample, "stackIndex").get("locationIndices", [])):
            location = self.tables["locationTable"][index]
            mapping = self.entry("mapping", location, "mappingIndex")
            for line in reversed(location["lines"]):
                function = self.entry("function", line, "functionIndex")
                yield Frame(self.text(function, "name"), self.text(function, "filename"),
                            int(line.get("line", 0)), int(function.get("startLine", 0)),
                            self.attributes(location).get("profile.frame.type"),
                            self.text(mapping, "filename"),
                            self.attributes(mapping).get("process.executable.build_id.gnu"))


def read_profiles(message):
    """From a message in the JSON form of OTLP."""
    dictionary = Dictionary(message["dictionary"])
    for owner in message.get("resourceProfiles", []):
        resource = dictionary.pairs(owner["resource"]["attributes"])
        for profile in (one for scope in owner["scopeProfiles"] for one in scope["profiles"]):
            samples = [Sample(list(dictionary.frames(sample)), dictionary.attributes(sample),
                              sum(map(int, sample["values"])))
                       for sample in profile.get("samples", [])]
            kind = tuple(dictionary.text(profile["sampleType"], part) for part in ("type", "unit"))
            yield Profile(resource, kind, profile["profileId"], int(profile.get("timeUnixNano", 0)),
                          int(profile.get("durationNano", 0)), samples)


def build_collector():
    """Unoptimized, which halves the minutes that it takes."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(SOURCES.iterdir())))
    folder = BUILD / "collector" / digest.hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        if not (folder / "collector").exists():
            shutil.copytree(SOURCES, folder, dirs_exist_ok=True)
            subprocess.run(["go", "build", "-mod=mod", "-gcflags=all=-N -l -dwarf=false",
                            "-ldflags=-s -w", "-o", "collector", "."], cwd=folder, check=True,
                           env={**os.environ, "CGO_ENABLED": "0", "GOTOOLCHAIN": "auto"})
    return folder / "collector"


class Collector:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = free.getsockname()
        self.url = f"http://127.0.0.1:{self.address[1]}"
        self.output, self.settings = folder / "received.json", folder / "collector.yaml"
        self.settings.write_text(json.dumps({
            "receivers": {"otlp": {"protocols": {"http": {"endpoint": self.url[len("http://"):]}}}},
            "exporters": {"file": {"path": str(self.output)}},
            "service": {"pipelines": {"profiles": {"receivers": ["otlp"], "exporters": ["file"]}}},
        }))

    def is_listening(self):
        with socket.socket() as probe:
            return not probe.connect_ex(self.address)

    @contextmanager
    def running(self):
        with running(build_collector(), "--config", self.settings, "--feature-gates",
                     "service.profilesSupport") as process:
            wait_for(lambda: process.poll() is not None or self.is_listening())
            assert process.poll() is None
            yield
            process.terminate()
            assert process.wait(60) == 0

    def profiles(self):
        """What it had received when it stopped."""
        return [profile for line in self.output.read_text().splitlines()
                for profile in read_profiles(json.loads(line))]
