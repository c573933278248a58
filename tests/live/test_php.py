"""PHP's frames, against its own backtraces and Excimer's shares."""

import socket
import struct
from contextlib import contextmanager

import pytest

from support import debian_packages, scripts
from support.recording import by, finish, is_walked, record, recording, running, wait_for
from support.runtime_frames import stack
from support.scripts import PHP, first_then_full
from support.workloads import SOURCES

CASES = SOURCES / "php_cases.php"
BEGIN_REQUEST, PARAMETERS, STANDARD_INPUT, RESPONDER = 1, 4, 5, 1


@pytest.fixture(scope="module", params=first_then_full(*scripts.PHP_VERSIONS))
def php(request):
    return scripts.php(request.param)


@pytest.fixture(scope="module", params=scripts.PHP_MODES)
def profile(php, request, tmp_path_factory):
    return scripts.record_cases(tmp_path_factory.mktemp("php"),
                                [*php.command, *scripts.PHP_MODES[request.param], CASES], 0.04)


def test_samples_carry_phps_own_backtrace(profile):
    scripts.assert_right(profile, PHP, 10)


def test_frames_take_the_place_of_the_loop_and_of_jit_code(profile):
    def is_in_place(sample):
        names = sample.user_names
        return (names[names.index("array_map"):][2] == "zend_call_function"
                and names[names.index("{main}") - 1] == "zend_execute"
                and "execute_ex" not in names and "[unknown]" not in names)

    samples = [sample for sample in profile.samples
               if by("through_c")(sample) and "Shop\\spin" in sample.names]
    assert sum(sample.count for sample in samples) > 50 and all(map(is_in_place, samples))


def test_a_process_that_hung_before_the_recording_shows_where(php, tmp_path):
    script = 'function hang() { echo "\n"; fgets(STDIN); }\nhang();'
    with running(*php.command, "-r", script) as hung:
        hung.stdout.readline()
        scripts.wait_until_asleep(hung.pid)
        profile = record(tmp_path, "--no-dwarf", "--off-cpu", "-d", 0.1, "-p", hung.pid)
    expected = [["{main}", "Command line code", 3], ["hang", "Command line code", 2],
                ["fgets", "", 0]]
    assert profile.share(lambda sample: stack(sample, PHP) == expected) > 0.99


def request(path, **parameters):
    """By FastCGI."""
    pairs = b"".join(struct.pack(">II", 1 << 31 | len(name), 1 << 31 | len(str(value)))
                     + f"{name}{value}".encode()
                     for name, value in {"REQUEST_METHOD": "GET", **parameters}.items())
    records = [(BEGIN_REQUEST, struct.pack(">H6x", RESPONDER)), (PARAMETERS, pairs),
               (PARAMETERS, b""), (STANDARD_INPUT, b"")]
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(str(path))
        server.sendall(b"".join(struct.pack(">BBHH2x", 1, kind, 1, len(body)) + body
                                for kind, body in records))
        reply = server.makefile("rb").read()
    assert b"Status:" not in reply and b"error" not in reply, reply


@contextmanager
def php_fpm(folder, *settings):
    """Yields its process and its socket. The package would start a service, so it is unpacked."""
    program = debian_packages.unpack("phps/fpm", "php8.2-fpm") / "usr/sbin/php-fpm8.2"
    (folder / "fpm.conf").write_text("\n".join([
        "[global]", f"error_log = {folder}/fpm.log", "[site]", f"listen = {folder}/socket",
        "pm = static", "pm.max_children = 2", "pm.max_requests = 20", ""]))
    with running(program, "-RFy", folder / "fpm.conf", *scripts.PHP_SETTINGS, *settings) as server:
        try:
            wait_for(lambda: (folder / "socket").exists() or server.poll())
            yield server, folder / "socket"
        finally:
            server.terminate()
            server.wait()


@pytest.mark.full
def test_each_requests_functions_have_their_own_names(tmp_path):
    with (php_fpm(tmp_path) as (server, path),
          recording(tmp_path / "profile", *scripts.QUICK, "--tree", server.pid) as recorder):
        for number in range(100, 300):
            request(path, SCRIPT_FILENAME=SOURCES / "php_churn.php", NUMBER=number)
        profile = finish(recorder, tmp_path / "profile")
    seen = set()
    for sample in profile.samples:
        if (number := sample.labels["comm"][1:]).isdigit() and is_walked(sample):
            assert stack(sample, PHP)[1][0] == f"Class_{number}::made_{number}"
            seen.add(number)
    assert len(seen) > 160


@pytest.mark.full
@pytest.mark.parametrize("settings", [
    [],
    ["-dzend_extension=opcache", "-dopcache.jit=off"],
    ["-dzend_extension=opcache", "-dopcache.jit=tracing"],
], ids=["plain", "opcache", "JIT"])
def test_a_site_is_whole_and_has_excimers_shares(tmp_path, settings):
    extensions = [f"-dextension={name}" for name in ("ctype", "mbstring", "excimer")]
    log = tmp_path / "excimer"
    with (php_fpm(tmp_path, *extensions, *settings) as (server, path),
          recording(tmp_path / "profile", *scripts.STEADY, "--tree", server.pid) as recorder):
        while sum(count for _, count in scripts.read_folded(log)) < scripts.PEER_MILLISECONDS:
            request(path, SCRIPT_FILENAME=SOURCES / "php_site.php", LOG=log)
        profile = finish(recorder, tmp_path / "profile")
    scripts.assert_whole_and_named(profile, PHP)
    # Excimer names closures and files otherwise. It also takes its sample at the next jump or call,
    # so the straight code of a template goes to the twig_ functions that it calls. Their sum with
    # the template is what both can know, and the test below checks how such a sum is split.
    theirs = scripts.inclusive_shares(
        ([name for name in names if name[:1].isidentifier() and not name.startswith("twig_")],
         count) for names, count in scripts.read_folded(log))
    scripts.assert_shares_agree(scripts.shares_under(profile, PHP, "serve"), theirs, 10)


@pytest.mark.full
def test_straight_code_before_a_call_is_the_callers_own_time(php, tmp_path):
    """The callee has a quarter of the statements. Excimer gives it nearly all of the time."""
    statement = "$x = ($x * 31 + 7) % 1009;"
    script = f"""function callee($x) {{ {statement * 100} return $x; }}
        function caller($x) {{ {statement * 300} return callee($x); }}
        for ($i = 0; $i < 300000; $i++) caller($i);"""
    profile = record(tmp_path, *scripts.QUICK, "--", *php.command, "-r", script)
    assert scripts.shares_under(profile, PHP, "caller")["callee"] == pytest.approx(0.25, abs=0.05)
