"""What we assume of PHP and Ruby, against their own headers and symbols."""

import subprocess

import pytest

from support import scripts, workloads
from support.tool import BUILD

PROBE = BUILD / "unit" / "script_probe"


def output(*command, **options):
    return subprocess.check_output([str(word) for word in command], text=True, **options)


def probe_source(folder, source):
    output("gcc", "-shared", "-o", folder / "library", "-xc", "-", input=source)
    return output(PROBE, folder / "library")


@pytest.mark.parametrize("version", scripts.first_then_full(*scripts.PHP_VERSIONS))
def test_php_offsets_are_those_of_the_headers(version):
    php = scripts.php(version)
    includes = [f"-I{php.headers / folder}" for folder in ("", "main", "Zend", "TSRM")]
    expected = output(workloads.build("php_offsets.c", *includes))
    assert output(PROBE, php.code) == f"PHP {version}\n{expected}"


@pytest.mark.parametrize("version, variable, title", [
    ("8.1.30", "executor_globals", "PHP 8.1"),
    ("8.6.0", "executor_globals", "PHP 8.6"),
    ("9.2.0", "executor_globals", "PHP 9.2"),
    ("8.4.1", "executor_globals_id", "a thread-safe build of PHP 8.4"),
    ("", "executor_globals", "a PHP of unknown version"),
])
def test_other_builds_of_php_are_named_and_get_no_layout(tmp_path, version, variable, title):
    assert probe_source(tmp_path, f"""const char header[] = "X-Powered-By: PHP/{version}";
        int {variable}, zend_execute_ex; void execute_ex() {{}}""") == title + "\n"
