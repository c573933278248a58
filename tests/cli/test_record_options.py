"""Bad options to `record` are refused before anything needs privileges."""

import pytest

from support.tool import stacktally


@pytest.mark.parametrize("arguments, message", [
    ("-F 0", "-F takes a number from 1"),
    ("-F fast", "not 'fast'"),
    ("-F 10 -c 10", "-F or -c, not both"),
    ("-d soon", "-d takes a duration"),
    ("-d -1", "-d takes a duration"),
    ("-d 1e400", "-d takes a duration"),
    ("-p 12,x", "-p takes a number"),
    ("-p ,", "-p was given no id"),
    ("-C 3-1", "-C takes CPUs"),
    ("-a -p 1", "only one of -a, -p"),
    ("--call-graph lbr", "dwarf or fp, not 'lbr'"),
    ("--call-graph dwarf,big", "dwarf or fp"),
    ("-e no-such-event", "This machine has: cpu-clock, page-faults"),
    ("-e nothing:u", "there is no event 'nothing:u'"),
    ("--map-entries 99999999", "--map-entries takes a number from 1 to"),
    *((f"--max-overhead {text}", "a percentage from 0.1 to 50") for text in (0, 51, "nan", "5ms")),
    ("--off-cpu --wall", "--off-cpu or --wall, not both"),
    ("--off-cpu -F 99", "takes no -F or -c"),
    ("--wall -e page-faults", "take no -e"),
    ("--min-block 1ms", "needs --off-cpu or --wall"),
    ("-e sched:sched_switch -F 9", "takes -c, not -F"),
    ("-e cycles -e cpu-cycles", "-e has cycles twice"),
    ("-e cs,faults -F 99", "these events take -c, not -F"),
    ("-e cpu-clock,cycles -F 99 -c 5", "give -F or -c, not both"),
    ("-e cpu-clock,faults --wall", "take no -e"),
    ("-e cpu-clock,", "there is no event ''"),
    ("-e a:a,a:b,a:c,a:d,a:e,a:f,a:g,a:h,a:i", "at most 8 events"),
    ("-e sched:../x", "there is no event"),
    ("-o - --report", "-o - needs standard output"),
    ("--no-such-option", "unrecognized option"),
])
def test_a_bad_option_is_a_usage_error(tmp_path, arguments, message):
    result = stacktally("record", *arguments.split(), "--", "touch", "ran", status=2, cwd=tmp_path)
    assert message in result.stderr
    assert result.stdout == "" and not list(tmp_path.iterdir())


@pytest.mark.parametrize("arguments", [["--"], ["--run-as", "nobody"]])
def test_a_missing_command_is_not_taken_for_the_whole_machine(tmp_path, arguments):
    result = stacktally("record", "-p", 4194303, *arguments, status=2, cwd=tmp_path)
    assert "the command is missing" in result.stderr
