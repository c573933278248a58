"""What we assume of CPython and the C libraries, against their own headers and answers."""

import re
import subprocess

import pytest

from support import pythons, workloads
from support.tool import BUILD, ROOT

PROBE = BUILD / "unit" / "python_probe"
THREAD_KEYS = ROOT / "bpf/arch/x86_64/thread_keys.h"


def output(*command, **options):
    return subprocess.check_output([str(word) for word in command], text=True, **options)


def numbers(lines):
    return {name: int(value) for name, value in map(str.split, lines)}


@pytest.mark.parametrize("version", pythons.each())
def test_offsets_are_those_of_the_headers(version):
    python = pythons.find(version)
    program = workloads.build("python_offsets.c", "-I", python.headers)
    expected = numbers(output(program).splitlines())
    title, *lines = output(PROBE, python.code).splitlines()
    ours = numbers(lines)
    assert output(python.program, "--version").startswith(title[title.index("Python"):] + ".")
    assert ("free-threaded" in title) == version.endswith("t")
    assert {name: ours[name] for name in expected} == expected
    assert not any(value for name, value in ours.items() if name.islower() and name not in expected)


@pytest.mark.parametrize("version", pythons.each(pythons.VERSIONS))
def test_each_instruction_has_the_line_that_the_interpreter_gives(version):
    python = pythons.find(version)
    tables = output(python.program, workloads.SOURCES / "python_lines.py")
    expected = [line.split()[3:] for line in tables.splitlines()]
    ours = output(PROBE, python.code, "lines", input=tables)
    assert sum(map(len, expected)) > 10000
    assert [line.split() for line in ours.splitlines()] == expected


@pytest.mark.parametrize("version", ["3.10", "3.13"])
def test_a_table_that_was_cut_gives_the_right_line_or_none(version):
    python = pythons.find(version)
    tables = output(python.program, workloads.SOURCES / "python_lines.py")
    first, count, table, *expected = tables.splitlines()[0].split()
    cuts = "".join(f"{first} {count} {table[:end]}\n" for end in range(0, 200, 2))
    answers = list(map(str.split, output(PROBE, python.code, "lines", input=cuts).splitlines()))
    assert len(answers) == 100 and set(answers[0]) == {"0"} and set(answers[-1]) != {"0"}
    for answer in answers:
        assert all(ours in ("0", right) for ours, right in zip(answer, expected))


@pytest.mark.parametrize("version, symbol, title", [
    (0x030E00F0, "_Py_ForgetReference", "Python 3.14"),
    (0x040A00F0, "other", "Python 4.10"),
    (0x030D00A1, "other", "a pre-release of Python 3.13"),
    (0x030D01F0, "_Py_DecRefShared", "a free-threaded build of Python 3.13"),
    (0x030C01F0, "PyModule_Create2TraceRefs", "a debug build of Python 3.12"),
])
def test_other_builds_are_named_and_get_no_layout(tmp_path, version, symbol, title):
    source = f"const long Py_Version = {version}; void PyEval_EvalCode() {{}} void {symbol}() {{}}"
    output("gcc", "-shared", "-o", tmp_path / "library", "-xc", "-", input=source)
    assert output(PROBE, tmp_path / "library") == title + "\n"


@pytest.mark.parametrize("word, change", [
    ("cookie", 1), ("version", 1), ("thread_state.interp", 8), ("interpreter_frame.owner", 64),
    ("code_object.qualname", 8), ("pyobject.ob_type", 8), ("unicode_object.state", 8),
    ("code_object.co_code_adaptive code_object.size", 8),
    ("unicode_object.asciiobject_size unicode_object.size unicode_object.state", 8),
])
def test_a_table_that_the_file_does_not_bear_out_is_not_trusted(tmp_path, word, change):
    program = pythons.next_release(tmp_path, dict.fromkeys(word.split(), change))
    assert output(PROBE, program) == "Python 3.16\n"


def test_a_program_that_only_calls_the_interpreter_is_not_one(tmp_path):
    source = "void PyEval_EvalCode(); void run() { PyEval_EvalCode(); }"
    output("gcc", "-shared", "-o", tmp_path / "library", "-xc", "-", input=source)
    assert output(PROBE, tmp_path / "library") == ""


@pytest.mark.parametrize("compiler, name", [("gcc", "GLIBC"), ("musl-gcc", "MUSL")])
def test_pthread_keys_are_where_the_bpf_program_looks(compiler, name):
    offset = re.search(rf"#define {name}_THREAD_KEYS (\w+)", THREAD_KEYS.read_text())[1]
    assert output(workloads.build("python_thread_keys.c", compiler=compiler), offset) == "found\n"
