"""The check of includes in `make lint`, and the compilation database."""

import json
import subprocess
import sys

import pytest

from support.packages import make
from support.tool import ROOT

TABLE = """
| Folder | Half | Job |
|---|---|---|
| `user/cli` | both | Options |
| `user/record` | recording | Records |
| `user/capture` | recording | Drains |
| `user/view` | reading | Draws |
| `user/base` | both | Logs |
| `bpf` | both | Walks |
"""


def check_includes(root, files):
    tree = {f"{folder}/api.h": "" for folder in
            ("user/cli", "user/record", "user/capture", "user/view", "user/base", "bpf")}
    for name, text in {**tree, "docs/architecture.md": TABLE, **files}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    result = subprocess.run([sys.executable, ROOT / "tests/lint/includes.py", root],
                            capture_output=True, text=True)
    assert result.returncode == bool(result.stderr)
    return result.stderr


def test_includes_that_point_down_pass(tmp_path):
    assert not check_includes(tmp_path, {
        "user/cli/a.c": '#include "record/api.h"\n#include "view/api.h"\n#include <stdio.h>\n',
        "user/capture/a.c": '#include <bpf/libbpf.h>\n#include "bpf/api.h"\n#include "api.h"\n'})


@pytest.mark.parametrize("name, text, complaint", [
    ("user/base/a.c", '\n#include "view/api.h"', "user/base/a.c:2: view/api.h: user/view is above"),
    ("user/base/deep/a.h", '# include "../../cli/api.h"', "user/cli is above user/base"),
    ("bpf/a.h", '#include "user/base/api.h"', "user/base is above bpf"),
    ("user/record/a.c", '#include "view/api.h"', "recording half may not include the reading"),
    ("user/record/a.c", "#include <bpf/bpf.h>", "only user/capture may use libbpf"),
    ("user/cli/a.c", '#include "sampler.skel.h"', "only user/capture may use libbpf"),
    ("user/new/a.c", "", "lacks user/new"),
    ("docs/architecture.md", TABLE + "| `user/gone` | both | Nothing |", "has user/gone"),
])
def test_a_wrong_include_or_a_stale_table_is_named(tmp_path, name, text, complaint):
    assert complaint in check_includes(tmp_path, {name: text})


def test_the_compilation_database_lets_a_tool_parse_both_sides(tmp_path):
    database = tmp_path / "compile_commands.json"
    make(f"DATABASE={database}", database)
    entries = {entry["file"]: entry for entry in json.loads(database.read_text())}
    assert {str(path.relative_to(ROOT)) for path in ROOT.glob("user/*/*.c")} <= entries.keys()
    for name in ("user/capture/sampler.c", "user/record/window.c", "bpf/sampler.bpf.c"):
        subprocess.run([*entries[name]["arguments"], "-fsyntax-only"], check=True,
                       cwd=entries[name]["directory"])
