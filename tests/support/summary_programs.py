"""Five real programs, each with one thing to fix. Each function records one into `path`."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from support.recording import finish, recording, running, wait_for
from support.tool import BUILD, ROOT, stacktally
from support.workloads import SOURCES

POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
AS_NOBODY = ("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups")

NGINX_SETTINGS = """
daemon off; user root; worker_processes 2; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off; gzip on; gzip_types *; gzip_comp_level 6;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {{ listen unix:{folder}/socket; root {folder}; }}
}}
"""

TOKIO_MANIFEST = """
[package]
name = "service"
version = "0.0.0"
edition = "2021"
[[bin]]
name = "service"
path = "{source}"
[dependencies]
tokio = {{ version = "1", features = ["rt-multi-thread", "sync", "time"] }}
[profile.release]
debug = 1
"""


def fetch(address):
    """The response, or None while nothing listens."""
    with socket.socket(socket.AF_UNIX) as client:
        if client.connect_ex(address):
            return None
        client.sendall(b"GET /page HTTP/1.1\r\nHost: test\r\nAccept-Encoding: gzip\r\n"
                       b"Connection: close\r\n\r\n")
        return client.makefile("rb").read()


def nginx():
    """Debian's, unpacked under build/: installing it would start a server on port 80."""
    tree = BUILD / "nginx"
    if not tree.exists():
        with tempfile.TemporaryDirectory(dir=BUILD) as folder:
            subprocess.run("apt-get -qq download nginx || "
                           "{ apt-get -qq update; apt-get -qq download nginx; } && "
                           "dpkg-deb --extract nginx_*.deb tree", shell=True, cwd=folder,
                           check=True)
            Path(folder, "tree").rename(tree)
    return tree / "usr/sbin/nginx"


def nginx_with_gzip(path, *options):
    with tempfile.TemporaryDirectory() as folder:
        pages = sorted((ROOT / "docs").glob("*.md"))
        Path(folder, "page").write_bytes(b"".join(page.read_bytes() for page in pages)[:60000])
        Path(folder, "nginx.conf").write_text(NGINX_SETTINGS.format(folder=folder))
        with recording(path, *options, "--", nginx(), "-e", "stderr", "-p", folder,
                       "-c", "nginx.conf") as recorder:
            try:
                for _ in range(300):
                    assert b"gzip" in wait_for(lambda: fetch(f"{folder}/socket"))
            finally:
                finish(recorder, path)


def postgresql_with_a_lock_wait(path, *options):
    """One session holds a row for a second and a half, and three others want it."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, "nobody")
        place = {"cwd": folder, "env": {
            "PATH": f"{POSTGRES}:{os.environ['PATH']}", "PGDATA": f"{folder}/data",
            "PGHOST": folder, "PGDATABASE": "postgres"}}

        def sql(text):
            return subprocess.run([*AS_NOBODY, "psql", "-Atc", text], capture_output=True,
                                  text=True, **place).stdout.strip()

        subprocess.run([*AS_NOBODY, "initdb", "--no-sync", "--auth=trust"], check=True,
                       stdout=subprocess.DEVNULL, **place)
        with recording(path, *options, "--", *AS_NOBODY, "postgres", "-k", folder, "-c",
                       "listen_addresses=", "-c", "fsync=off", **place) as recorder:
            try:
                wait_for(lambda: sql("create table t as select 1 n"))
                with running(*AS_NOBODY, "psql", "-At", **place) as holder:
                    print("begin; update t set n = 2;", file=holder.stdin, flush=True)
                    while not holder.stdout.readline().startswith("UPDATE"):
                        assert holder.poll() is None
                    waiters = [subprocess.Popen([*AS_NOBODY, "psql", "-qc", "update t set n = 3"],
                                                **place) for _ in range(3)]
                    wait_for(lambda: sql("select count(*) from pg_locks where not granted") == "3")
                    holder.communicate("\\! sleep 1.5\ncommit;")
                assert [waiter.wait() for waiter in waiters] == [0] * 3
            finally:
                finish(recorder, path)


def numpy_pipeline(path, *options):
    """OpenBLAS's threads spin as they start, which on many cores would outweigh the rest."""
    stacktally("record", "-o", path, *options, "--", "/usr/bin/python3",
               SOURCES / "summary_numpy.py", env={**os.environ, "OPENBLAS_NUM_THREADS": "1"})


def tokio_service(path, *options):
    """Built from the crates that Debian ships."""
    folder = BUILD / "workloads" / "tokio"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "Cargo.toml").write_text(TOKIO_MANIFEST.format(source=SOURCES / "summary_tokio.rs"))
    (folder / ".cargo").mkdir(exist_ok=True)
    (folder / ".cargo/config.toml").write_text(
        'source.crates-io.replace-with = "debian"\n'
        'source.debian.directory = "/usr/share/cargo/registry"\n')
    subprocess.run(["cargo", "build", "--quiet", "--offline", "--release"], cwd=folder, check=True)
    stacktally("record", "-o", path, *options, "--", folder / "target/release/service")


def parallel_build(path, *options):
    """One C++ file takes longer than the C files together."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "Makefile").write_text(
            f"VPATH = {SOURCES}\nCFLAGS = -O2\nCXXFLAGS = -O2 -include regex\n"
            "all: stacks.o places.o shares.o waits.o\n")
        stacktally("record", "-o", path, *options, "--", "make", "-s", "-j4", "-C", folder,
                   env={"PATH": "/usr/bin:/bin"})
