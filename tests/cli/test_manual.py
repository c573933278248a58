"""Man pages and completions, held against each command's --help."""

import os
import pty
import re
import select
import shlex
import subprocess

import pytest

from support.packages import commands, make, run
from support.tool import BINARY, ROOT, stacktally


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    make("install", f"PREFIX={folder}")
    return folder


def options_in_help(command):
    lines = re.findall(r"^  (?:(-\w),? |    )(--[\w-]+)?", stacktally(command, "--help").stdout,
                       re.MULTILINE)
    return {form for forms in lines for form in forms} - {"", "--usage"} | {"--help"}


def render(prefix, page):
    result = subprocess.run(["man", "--warnings=w", "-M", prefix / "share/man", page], text=True,
                            capture_output=True, env={**os.environ, "MANWIDTH": "80"})
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_each_command_has_a_page_with_all_its_options(prefix):
    overview = render(prefix, "stacktally")
    assert len(commands()) >= 9 and "@" not in overview
    for command in commands():
        assert f"stacktally-{command}(1)" in overview
        options = render(prefix, f"stacktally-{command}").split("\nOPTIONS\n")[1]
        tags = re.findall(r"^ {7}(?:(-\w)\b(?:, )?)?(--[\w-]+)?", options, re.MULTILINE)
        assert {form for forms in tags for form in forms} - {""} == options_in_help(command)
    assert len(list(prefix.glob("share/man/man1/*"))) == len(commands()) + 1


def test_examples_use_options_that_exist():
    for line in (ROOT / "packaging/manual/examples").read_text().splitlines():
        _, command, *words = shlex.split(line.removeprefix("sudo "), comments=True)
        assert {word for word in words if re.match(r"--?\w", word)} <= options_in_help(command)


# Each makes Ctrl-T print the line as it stands, and lists the choices at the first Tab.
SHELLS = {
    "bash": (["bash", "--norc", "-i"], r"""
        BASH_COMPLETION_USER_DIR={prefix}/share/bash-completion
        . /usr/share/bash-completion/bash_completion
        bind 'set show-all-if-ambiguous on'; bind 'set page-completions off'
        bind 'set completion-query-items 0'
        bind -x '"\C-t": echo "<<$READLINE_LINE>>"; READLINE_LINE='
        """),
    "zsh": (["zsh", "-f", "-i"], r"""
        fpath=({prefix}/share/zsh/site-functions $fpath); autoload compinit; compinit -uD
        LISTMAX=9999; unsetopt list_ambiguous; bindkey -e
        show() {{ zle -R; print -r -- "<<$BUFFER>>"; zle send-break }}
        zle -N show; bindkey '^T' show
        """),
}


class Shell:
    """An interactive shell on a terminal."""

    def __init__(self, name, prefix, folder):
        command, setup = SHELLS[name]
        (folder / ".setup").write_text(setup.format(prefix=prefix))
        self.terminal, far_end = pty.openpty()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command], stdin=far_end, stdout=far_end, stderr=far_end,
            cwd=folder, env={"PATH": f"{BINARY.parent}:/usr/bin:/bin", "TERM": "vt100",
                             "HOME": folder, "COLUMNS": "200", "LINES": "500"})
        os.close(far_end)
        os.write(self.terminal, b". ./.setup; PS1=ready$((1+1))\n")
        self.read_until("ready2")

    def read_until(self, pattern):
        screen = ""
        while not re.search(pattern, screen, re.DOTALL):
            assert select.select([self.terminal], [], [], 60)[0], screen
            screen += os.read(self.terminal, 65536).decode(errors="replace")
        return re.sub(r"\x1b\[[\d;?]*\w|\0", " ", screen)

    def tab(self, line):
        """Returns the line after a Tab, and the words that were shown."""
        os.write(self.terminal, f"{line}\t\x14".encode())
        screen = self.read_until("<<.*>>.*ready2")
        return re.search("<<(.*)>>", screen)[1].rstrip(), set(screen.split())


@pytest.fixture(scope="module", params=SHELLS)
def shell(request, prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shell")
    for name in ("before.pb.gz", "two words.pb.gz", "debug.txt"):
        (folder / name).touch()
    (folder / "debug-files").mkdir()
    session = Shell(request.param, prefix, folder)
    yield session
    session.process.kill()
    session.process.wait()
    os.close(session.terminal)


@pytest.mark.parametrize("typed, completed", [
    ("rec", "record"),
    ("help sym", "help symbolize"),
    ("record --off-", "record --off-cpu"),
    ("record --call-graph dw", "record --call-graph dwarf"),
    ("record --call-graph=f", "record --call-graph=fp"),
    ("record --run-as nobo", "record --run-as nobody"),
    ("record --debug-dir deb", "record --debug-dir debug-files/"),
    ("record -o bef", "record -o before.pb.gz"),
    ("record -F bef", "record -F bef"),
    ("record -a -- sha512s", "record -a -- sha512sum"),
    ("record -F 99 --output=x sha512s", "record -F 99 --output=x sha512sum"),
    ("record --output=x -- stacktally doc", "record --output=x -- stacktally doctor"),
    ("record -- cat bef", "record -- cat before.pb.gz"),
    ("report two", r"report two\ words.pb.gz"),
    ("report -g bef", "report -g before.pb.gz"),
    ("report --input=bef", "report --input=before.pb.gz"),
    ("report --percentage rel", "report --percentage relative"),
    ("report -s comm,srcl", "report -s comm,srcline"),
    ("export -f fol", "export -f folded"),
    ("diff before.pb.gz bef", "diff before.pb.gz before.pb.gz"),
    ("doctor bef", "doctor bef"),
])
def test_tab_completes(shell, typed, completed):
    assert shell.tab(f"stacktally {typed}")[0].rstrip(",") == f"stacktally {completed}"


def test_tab_offers_every_command_and_option(shell):
    assert set(commands()) <= shell.tab("stacktally ")[1]
    for command in commands():
        assert options_in_help(command) <= shell.tab(f"stacktally {command} -")[1]


def test_choices_read_from_the_help_are_accepted(prefix, tmp_path):
    profile = tmp_path / "folded"
    profile.write_text("main;work 3\n")
    for command, option, files in (("export", "-f", 1), ("diff", "-f", 2), ("report", "-s", 1)):
        _, *choices = run("bash", "-c", f". {prefix}/share/bash-completion/completions/stacktally;"
                          f"declare -A options; _stacktally_tables {command};"
                          f"echo ${{options[{option}]}}").split()
        assert len(choices) >= 2
        for choice in choices:
            result = stacktally(command, *[profile] * files, option, choice, status=None,
                                text=False)
            assert result.returncode == 0 or b" needs " in result.stderr, (choice, result.stderr)
