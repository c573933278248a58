"""Every long option of a release, and every abbreviation that it took, keeps its meaning.

Where a new option would make one ambiguous, the old option gets it as a hidden alias:
{ "ma", .flags = OPTION_ALIAS | OPTION_HIDDEN } on the line after its own.
"""

import re
from pathlib import Path

import pytest

from support.tool import stacktally

LISTING = Path(__file__).parents[1] / "fixtures/released-options.txt"
RELEASED = {command: names for command, *names in map(str.split, LISTING.read_text().splitlines())}


def abbreviations(name, others):
    prefixes = (name[:length] for length in range(1, len(name)))
    return [prefix for prefix in prefixes if not any(other.startswith(prefix) for other in others)]


@pytest.mark.parametrize("command", RELEASED)
def test_released_options_and_their_abbreviations_are_still_taken(command):
    released = set(RELEASED[command])
    current = set(re.findall(r"\[--([\w-]+)", stacktally(command, "--usage").stdout))
    for hidden in released - current:
        result = stacktally(command, f"--{hidden}=1", "--no-such-option", status=2)
        assert not re.search(f"unrecognized option '--{hidden}|ambiguous", result.stderr)
    assert released - current <= {"stdio", "symbol", "inline"}
    for name in released:
        for prefix in abbreviations(name, released - {name}):
            assert prefix not in current, f"--{prefix} stood for --{name}"
            if name not in current or any(new.startswith(prefix) for new in current - released):
                result = stacktally(command, f"--{prefix}=1", "--no-such-option", status=2)
                assert "ambiguous" not in result.stderr, f"--{prefix} stood for --{name}"
