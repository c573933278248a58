"""What written profiles are told."""

import json

from support.reports import profile
from support.tool import stacktally

__all__ = ["profile"]

RECORDED = {"comments": ["stacktally.format=1"]}
JAVA = "JavaCalls::call_helper@/jdk/libjvm.so"


def findings(path):
    info = json.loads(stacktally("info", "--json", path).stdout)
    return {each["cause"]: (each["samples"], each["advice"]) for each in info["findings"]}


def test_jit_code_is_not_said_to_be_in_the_file_that_calls_it(profile):
    samples, advice = findings(profile((f"{JAVA};[unknown]@[jit]", [75]), (JAVA, [25]),
                                       **RECORDED))["jit"]
    assert samples == 75 and "most in" not in advice and "java" in advice


def test_dotnet_is_told_its_settings(profile):
    path = profile(("CallDescrWorker@/dotnet/libcoreclr.so;[unknown]@[jit]", [9]), **RECORDED)
    assert "DOTNET_PerfMapEnabled=1" in findings(path)["jit"][1]


def test_most_is_more_than_half(profile):
    def advice(*weights):
        return findings(profile(*[(f"lib{n}.so+0x10@/lib{n}.so", [weight])
                                  for n, weight in enumerate(weights)], **RECORDED))["stripped"][1]

    assert "(most in lib1.so)" in advice(30, 51, 19)
    assert "most in" not in advice(30, 40, 30)


def test_a_stack_of_interpreter_frames_is_unnamed(profile):
    start = f"{JAVA};call_stub@[jit];Interpreter@[jit];Interpreter@[jit]"
    path = profile((start, [6]), (f"{start};Shop.price@[jit]", [3]),
                   (f"{start};Shop.price@[jit];Interpreter@[jit];write@/libc.so.6", [1]),
                   **RECORDED)
    assert findings(path)["interpreted"][0] == 7
    assert "70.00% unnamed (7)" in stacktally("report", path).stdout


def test_an_interpreter_whose_functions_were_read_is_not_called_unsupported(profile):
    old, new = (f"_PyEval_EvalFrameDefault@/usr/bin/python3.{minor}" for minor in (8, 12))
    found = findings(profile((f"{new};main@[python]", [90]), (new, [3]), (old, [7]), **RECORDED))
    assert list(found) == ["interpreted"]
    assert found["interpreted"][0] == 7 and "python3.8" in found["interpreted"][1]


def test_a_scripts_missing_name_is_not_blamed_on_a_file(profile):
    stacks = [("main@[python];[unknown]@[python]", [7]), ("[unknown]@[ruby]", [2]),
              ("main@[python];[unknown]@/lib/gone.so", [4])]
    found = findings(profile(*stacks, **RECORDED))
    assert {cause: one[0] for cause, one in found.items()} == {"script_name": 9, "no_file": 4}
    assert "not in memory" in found["script_name"][1] and "swap" in found["script_name"][1]
    assert "the input has no name" in findings(profile(*stacks))["script_name"][1]


def test_a_runtime_that_came_late_is_not_called_unsupported(profile):
    def advice(loop, *counts):
        path = profile((loop, [9]), comments=[*RECORDED["comments"], *counts])
        return findings(path)["interpreted"][1]

    python, perl = "_PyEval_EvalFrameDefault@/usr/bin/python3.12", "Perl_runops_standard@/bin/perl"
    late = "stacktally.count.incomplete.runtime_late=9"
    assert "not supported" in advice(python)
    assert "start it before the recording" in advice(python, late)
    assert "not supported" not in advice(python, late)
    assert "Perl's functions are not supported" in advice(perl, late)
