"""A loopback server that takes pushes as Pyroscope does, with its default limits."""

import gzip
import json
import re
import ssl
import subprocess
import tempfile
import threading
import time
import uuid
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.pprof import Profile, fields

PUSH_PATH = "/push.v1.PusherService/Push"
MOST_BYTES, BURST_BYTES, MOST_SAMPLES, MOST_LABELS = 4 << 20, 2 << 20, 16000, 30
DEEPEST_STACK = 1000
CODES = {400: "invalid_argument", 401: "unauthenticated", 429: "resource_exhausted"}
Request = namedtuple("Request", "time headers body")
Series = namedtuple("Series", "labels profile id")


class Refusal(Exception):
    def __init__(self, status, message="", page=None, **headers):
        self.status, self.message, self.page, self.headers = status, message, page, headers


def require(condition, message, status=400):
    if not condition:
        raise Refusal(status, message)


def checked_labels(pairs):
    labels = {name.replace(".", "_"): value for name, value in pairs}
    require(len(labels) == len(pairs), "duplicate label name")
    require(len(labels) <= MOST_LABELS, "too many label names")
    require(labels.get("__name__"), "invalid metric name")
    require(labels.get("service_name"), "service name is not provided")
    for name, value in labels.items():
        require(re.fullmatch(r"[a-zA-Z_]\w{0,1023}", name, re.ASCII), "invalid label name")
        require(len(value.encode()) <= 2048, "label value too long")
    return labels


def checked_profile(raw):
    size = len(gzip.decompress(raw))
    require(size <= MOST_BYTES, "uncompressed profile payload size exceeds limit")
    require(size <= BURST_BYTES, "push rate limit exceeded", 429)
    with tempfile.NamedTemporaryFile() as file:
        file.write(raw)
        file.flush()
        profile = Profile(file.name)
    require(-3600 < profile.start_ns / 1e9 - time.time() < 600, "outside of ingestion window")
    require(len(profile.samples) <= MOST_SAMPLES, "exceeds the samples count limit")
    require(not any("-" in name for name, _ in profile.types), "sample type contains -")
    for sample in profile.samples:
        del sample.frames[DEEPEST_STACK:], sample.names[DEEPEST_STACK:]
    return profile


def checked_series(body):
    """The labels of a sample join those of its series."""
    for series in map(fields, fields(body)[1]):
        pairs = [(pair[1][0].decode(), pair[2][0].decode()) for pair in map(fields, series[1])]
        for raw in map(fields, series[2]):
            profile = checked_profile(raw[1][0])
            for labels in {tuple(sample.labels.items()) for sample in profile.samples}:
                checked_labels([*pairs, *labels])
            yield Series(checked_labels(pairs), profile, uuid.UUID(raw[2][0].decode()))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *arguments):
        pass

    def do_POST(self):
        server, status, reply, headers = self.server, 200, b"", {}
        body = self.rfile.read(int(self.headers["Content-Length"]))
        server.requests.append(Request(time.monotonic(), self.headers, body))
        try:
            require(self.path == server.path, "page not found", 404)
            require(self.headers["Content-Type"] == f"application/{server.kind}", "", 415)
            server.gate(self)
            server.series += checked_series(body)
        except UnicodeDecodeError:
            status = 400
        except Refusal as refusal:
            status, headers = refusal.status, refusal.headers
            reply = refusal.page or json.dumps({"code": CODES.get(status, "unknown"),
                                                "message": refusal.message}).encode()
        server.statuses.append(status)
        self.send_response(status)
        for name, value in {"Content_Length": len(reply), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(reply)


class Pyroscope(ThreadingHTTPServer):
    """`gate` sees each request first, and may wait or raise a Refusal.

    With `listening` off the port is held, but refuses connections until listen().
    """

    def __init__(self, gate=lambda request: None, certificate=None, prefix="", listening=True,
                 path=PUSH_PATH, kind="proto"):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.gate, self.path, self.kind, self.thread = gate, prefix + path, kind, None
        self.requests, self.statuses, self.series = [], [], []
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if certificate else ''}://127.0.0.1:{self.server_port}{prefix}"
        if listening:
            self.listen()

    def server_bind(self):
        """HTTPServer's would look up the host's name."""
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def listen(self):
        self.server_activate()
        self.thread = threading.Thread(target=self.serve_forever, args=[0.05])
        self.thread.start()

    def handle_error(self, request, address):
        pass

    def __exit__(self, *exception):
        if self.thread:
            self.shutdown()
        self.server_close()

    def weight(self, **labels):
        """As a query would: of one series' profiles in one millisecond, only one counts."""
        distinct = {(tuple(sorted(series.labels.items())), series.profile.start_ns // 10**6): series
                    for series in self.series if labels.items() <= series.labels.items()}
        return sum(series.profile.weight() for series in distinct.values())


def make_certificate(folder, name, subject="IP:127.0.0.1"):
    """Returns the path of a new authority, and a certificate and key that it signed."""
    def request(stem, *options):
        paths = folder / f"{stem}.pem", folder / f"{stem}.key"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-noenc", "-days", "2", "-subj", f"/CN={stem}",
                        "-out", paths[0], "-keyout", paths[1], *options],
                       check=True, capture_output=True)
        return paths

    authority, key = request(f"{name}-authority")
    return authority, request(name, "-CA", authority, "-CAkey", key, "-addext",
                              f"subjectAltName={subject}")
