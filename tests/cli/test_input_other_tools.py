"""The stacks that bpftrace, bcc and `perf report` print, laid out as they do."""

import pytest

from support.convert import Converter
from support.tool import stacktally


@pytest.fixture
def convert(tmp_path):
    return Converter(tmp_path)


BPFTRACE = """Attaching 2 probes...


@[
    ns::f<a, b>(int [3])+17
    main+9
]: 5
@[
    operator++12
    main+30
]: 7
@[
    operator++40
    main+30
]: 1
@total: 13
"""
BCC = """Sampling at 49 Hertz of all threads by user + kernel stack for 5 secs.

    clear_page
    --
    operator new(unsigned long)
    main
    -                web 2 (77)
        4

    [unknown]
    -                db (8)
        30

"""


def report(columns, body, samples=200, count=400_000, event="cycles"):
    return (f"# Total Lost Samples: 0\n#\n# Samples: {samples}  of event '{event}'\n"
            f"# Event count (approx.): {count}\n#\n# {columns}\n# ........\n#\n{body}\n")


SELF = "Overhead  Command  Shared Object  Symbol"
CHILDREN = "Children      Self  Command  Shared Object  Symbol"
REPORT = report(SELF, "    75.00%  web 2    app  [.] leaf\n150 top;mid;leaf\n"
                      "    25.00%  web 2    app  [.] mid\n50 top;mid\n")
TEXTS = {
    "bpftrace": (BPFTRACE, "main;ns::f<a, b>(int [3]) 5\nmain;operator+ 8\n"),
    "bcc": (BCC, "db;[unknown] 30\nweb 2;main;operator new(unsigned long);clear_page 4\n"),
    "perf report": (REPORT, "web 2;top;mid 50\nweb 2;top;mid;leaf 150\n"),
}
HABITS = {
    "clean": lambda text: text,
    "crlf and bom": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "no blank lines": lambda text: text.replace("\n\n", "\n").rstrip(),
    "trailing blanks": lambda text: text.replace("\n", " \t\n"),
    "title": lambda text: "Run 3\n" + text,
}


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("tool", TEXTS)
def test_a_file_reads_the_same_however_it_was_saved(convert, tool, habit):
    text, expected = TEXTS[tool]
    assert convert.folded(HABITS[habit](text)) == expected
    assert "skipped 1 line" in convert.stderr if habit == "title" else not convert.stderr


USER, KERNEL = "\n    read+1\n    main+2\n", "\n    vfs_read+3\n    entry_SYSCALL_64+4\n"


@pytest.mark.parametrize("keys", [f"{KERNEL}, {USER}, dd", f"dd, {USER}, {KERNEL}"])
def test_bpftraces_kernel_stack_is_above_the_users_in_either_order(convert, keys):
    assert convert.folded(f"@[, , dd]: 2\n@[{keys}]: 3\n") == (
        "dd 2\ndd;main;read;entry_SYSCALL_64;vfs_read 3\n")


def test_bpftraces_maps_are_never_summed():
    text = f"@bytes[{USER}]: 4096\n@calls[{USER}]: 2\n@pids[dd]: 9\n"
    assert "# Other sample types: @calls " in stacktally("report", "-", input=text).stdout
    assert stacktally("export", "-", "--sample-type", "@calls", input=text).stdout == (
        "main;read 2\n")


def test_bccs_off_cpu_time_has_its_unit(convert):
    profile = convert.profile("Tracing off-CPU time (us) of all threads\n" + BCC.split("\n", 1)[1])
    assert profile.types == [("off-cpu", "microseconds")]
    assert {sample.labels["pid"]: sample.weight for sample in profile.samples} == {77: 4, 8: 30}


def test_chains_under_perfs_threshold_still_count(convert):
    text = report(SELF, "    99.60%  a  app  [.] leaf\n99.00% leaf;top\n"
                        "     0.40%  a  app  [.] rare\n")
    assert convert.folded(text) == (
        "a;[truncated];leaf 2400\na;[truncated];rare 1600\na;top;leaf 396000\n")


def test_rows_that_perf_left_out_still_count(convert):
    text = report(SELF, "    47.50%  a  app  [.] leaf\n190000 top;leaf\n")
    assert convert.folded(text) == "[truncated] 210000\na;top;leaf 190000\n"


def test_two_runs_of_one_bcc_tool_add_up(convert):
    assert convert.profile(BCC + BCC).weight() == 68


REFUSED = {
    "bcc of two tools": (BCC + "Tracing off-CPU time (us) of all\n" + BCC.split("\n", 1)[1],
                         "line 14: the numbers from here on are of another kind"),
    "report as a hierarchy": (
        report("Overhead  Command / Symbol",
               "   100.00%     a\n      100.00%     [.] f\n100.00% f;main\n"), "add up to 200%"),
    "report of two events, with no headers": (
        "   100.00%  a  app  [.] f\n100.00% f;main\n" * 2, "add up to 200%"),
    "bpftrace cut": (BPFTRACE[:BPFTRACE.index("]: 7")], "cut off in the middle of a stack"),
    "bpftrace hist": (f"@[{USER}]: \n[1]   3 |@@@|\n", "line 4: the stack's value is not one"),
    "bpftrace without stacks": ("@[dd]: 3\n@[sh]: 4\n", "none has a stack"),
    "bpftrace sum": (f"@[{USER}]: {2**62}\n" * 2, "line 8: the weights add up"),
    "bpftrace deep": ("@[\n" + " f+1\n" * 65537, "more than 65536 frames"),
    "bcc cut": (BCC[:BCC.index("30")], "cut off in the middle of a stack"),
    "bcc wakers": ("    waker:           sh 5\n" + BCC, "Run the tool with -f"),
    "report as a graph": (report(SELF, "    75.00%  a  app  [.] f\n       |\n       ---f\n"),
                          "without folded chains"),
    "report of children, leaf first": (
        report(CHILDREN, "   100.00%  50.00%  a  app  [.] top\n200 top\n"
                         "    50.00%  50.00%  a  app  [.] f\n100 f;top\n"), "several times"),
    "report in unknown order": (report("Overhead  Command", "   100.00%  a\n200 f;g\n"),
                                "which end of a chain"),
    "go block": ("--- contention:\ncycles/second=2596148210\n", "Go's text profiles"),
    "go mutex": ("--- mutex:\ncycles/second=25\n9 1 @ 0x4a 0x4b\n", "Go's text profiles"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_cannot_be_read_right_is_refused(convert, case):
    text, message = REFUSED[case]
    assert message in convert.refusal(text)
