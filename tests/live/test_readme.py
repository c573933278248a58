"""The README's commands work as they are shown, and the manual's links lead somewhere."""

import os
import re
import shutil
import subprocess

from support.tool import BINARY, ROOT

README = (ROOT / "README.md").read_text()


def test_each_stacktally_command_runs_in_turn(tmp_path):
    commands = re.findall(r"^(?:sudo )?(stacktally .*?) *(?:#.*)?$", README, re.MULTILINE)
    shutil.copy(shutil.which("perl"), tmp_path / "big.tar")
    environment = {**os.environ, "PATH": f"{BINARY.parent}:{os.environ['PATH']}"}
    outputs = {}
    for command in commands:
        result = subprocess.run(command, shell=True, cwd=tmp_path, env=environment, text=True,
                                capture_output=True)
        assert result.returncode == 0, (command, result.stderr)
        outputs[command.split()[1]] = result.stdout
    assert "lzma_code" in outputs["report"] and "lzma_code" in (tmp_path / "flame.svg").read_text()
    assert re.search(r"%  .*lzma_code", outputs["summary"]) and list(outputs)[1] == "summary"
    assert "lzma_code" in outputs["calls"] and "off_cpu" in outputs["info"]


def test_make_demo_prints_a_call_graph():
    assert "make demo" in README
    output = subprocess.check_output(["make", "demo"], cwd=ROOT, text=True)
    assert "Children" in output and re.search(r"\|--[\d.]+%--\w+", output)


def test_links_lead_to_pages_and_headings():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    for page in pages:
        for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            text = (page.parent / target if target else page).read_text()
            headings = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
                        for heading in re.findall(r"^#+ (.*)", text, re.MULTILINE)]
            assert not anchor or anchor in headings, (page.name, target, anchor)
    assert all(f"(docs/{page.name})" in README for page in pages[1:])
