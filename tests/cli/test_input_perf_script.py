"""`perf script` text, laid out with the widths of perf's own format strings."""

import gzip

import pytest

from support.convert import Converter
from support.pprof import KERNEL, Frame
from support.tool import stacktally


@pytest.fixture
def convert(tmp_path):
    return Converter(tmp_path)


def frame(address, text):
    return f"\t{address:16x} {text}".rstrip() + "\n"


CHAIN = frame(0x1155, "leaf+0xc (/bin/app)") + frame(0x11A0, "main+0x11 (/bin/app)") + "\n"
HEADER = "app  4242 [001]  1500.250000:     250000 cpu-clock: \n"
SAMPLE = HEADER + CHAIN
LEAF = f" {0x1155:16x} leaf+0xc (/bin/app)"

# What is before the frames: (comm, pid, tid, sample type, weight).
HEADERS = {
    "app  4242 [001]  1500.250000:     250000 cpu-clock: ":
        ("app", None, 4242, "cpu-clock/nanoseconds", 250000),
    "app  4242  1500.250000: cpu-clock: ": ("app", None, 4242, "cpu-clock/count", 1),
    "app  4242 cycles:": ("app", None, 4242, "cycles/count", 1),
    "app  4242       9000 cycles:ppp: ": ("app", None, 4242, "cycles:ppp/count", 9000),
    "app    41/42    [-01] U      1.000000001:          7 cpu_core/cycles/u: ":
        ("app", 41, 42, "cpu_core/cycles/u/count", 7),
    "Web Content 2  4242  1.5:          3 task-clock:u: ":
        ("Web Content 2", None, 4242, "task-clock:u/nanoseconds", 3),
    "tmux: server  4242  1.5: cycles: ": ("tmux: server", None, 4242, "cycles/count", 1),
    "tmux: server  4242 cycles: ": ("tmux: server", None, 4242, "cycles/count", 1),
    "pool 1 io: x  4242  1.5: cycles: ": ("pool 1 io: x", None, 4242, "cycles/count", 1),
    "kworker/0:1-ev     9 [000]  1.5: cycles: ": ("kworker/0:1-ev", None, 9, "cycles/count", 1),
    "#1 [x]  4242  1.5: cycles: ": ("#1 [x]", None, 4242, "cycles/count", 1),
    ":-1    -1 [000]  1.5: cycles: ": (":-1", None, 2**64 - 1, "cycles/count", 1),
    "dd  4242 2024-05-06 07:08:09.123456  1.5: cycles: ": ("dd", None, 4242, "cycles/count", 1),
    "app  4242 [000]  1.5: sched:sched_switch: prev_comm=app 2.5: ==> next_prio 120":
        ("app", None, 4242, "sched:sched_switch/count", 1),
    "app  4242  1.5:          2 page-faults:     564ba58ae020 data+0x0 (/bin/app)":
        ("app", None, 4242, "page-faults/count", 2),
    "app  4242  1.5:          5 branches: ": ("app", None, 4242, "branches:event/count", 5),
    "app  4242  1.5:          5 ": ("app", None, 4242, "period/count", 5),
    "   41/42         9000 ": (None, 41, 42, "period/count", 9000),
    "dd  4242 ": ("dd", None, 4242, "samples/count", 1),
    "worker 1 ": ("worker 1", None, None, "samples/count", 1),
    "worker 1234  1.5: cycles: ": ("worker 1234", None, None, "cycles/count", 1),
    "worker 1 [001]       9000 cycles: ": ("worker 1", None, None, "cycles/count", 9000),
    "worker 1 cycles: ": ("worker 1", None, None, "cycles/count", 1),
    "worker 1     7 ": ("worker 1", None, 7, "samples/count", 1),
    "dd ": ("dd", None, None, "samples/count", 1),
    "": (None, None, None, "samples/count", 1),
}


@pytest.mark.parametrize("header", HEADERS)
def test_the_fields_of_a_header(convert, header):
    comm, pid, tid, sample_type, weight = HEADERS[header]
    profile = convert.profile((header + "\n" + CHAIN) * 2)
    [sample] = profile.samples
    assert [sample.labels.get(key) for key in ("comm", "pid", "tid")] == [comm, pid, tid]
    assert "/".join(profile.types[-1]) == sample_type
    assert (sample.names, sample.count, sample.weight) == (["main", "leaf"], 2, 2 * weight)
    assert convert.stderr == ""


@pytest.mark.parametrize("fields", [
    "  4242 [001]  1.5:     250000 cpu-clock: " + LEAF,
    "  4242  1.5: cycles: " + LEAF + " ilen: 3 insn: 48 01 c2",
    "  4242  1.5: cycles: " + LEAF + " ABI:2    AX:0x0    BX:0x7f ",
    "  4242  1.5: cycles: " + LEAF + "\n|12       sum += i;",
    "  4242  1.5: page-faults:     564ba58ae020 data+0x0 (/bin/app)" + LEAF,
    "  4242  1.5: raw_syscalls:sys_exit: NR 12 = 94234212966400" + LEAF,
    "  4242  1.5: " + LEAF,
    "          1 " + LEAF,
    " " + LEAF,
    f" {0x1155:17x} leaf",
])
def test_a_sample_without_a_call_chain_has_its_one_frame(convert, fields):
    assert convert.folded(f"{'dd':>16}{fields}\n" * 3) == "dd;leaf 3\n"
    assert convert.stderr == ""


def test_threads_that_differ_by_a_number_stay_apart_with_no_id_field(convert):
    text = "".join(f"{comm:>16} {LEAF}\n" for comm in ("worker 1", "worker 2", "worker 1"))
    assert convert.folded(text) == "worker 1;leaf 2\nworker 2;leaf 1\n"


@pytest.mark.parametrize("fields", ["", "  1.5: ", f"{9000:10} cycles: ", "[001] "])
@pytest.mark.parametrize("layout", ["{} {}\n" + frame(0x1155, "leaf") + "\n",
                                    "{:>16} {}" + LEAF + "\n"], ids=["chain", "no chain"])
def test_one_sample_without_an_id_shows_that_numbers_belong_to_names(convert, layout, fields):
    comms = ["pool 12345", "conn 1/2", "42", "x [3]", "job 123456789", "plain"]
    samples = convert.profile("".join(layout.format(comm, fields) for comm in comms)).samples
    assert sorted(sample.labels["comm"] for sample in samples) == sorted(comms)
    assert not any("tid" in sample.labels for sample in samples)


def test_a_tracepoint_without_an_address_has_no_frame(convert):
    line = f"{'sleep':>16} 10302 [000]  1503.108938: raw_syscalls:sys_exit: NR 59 = 0\n"
    assert convert.folded(line * 2) == "sleep 2\n"


@pytest.mark.parametrize("address, text, name, mapping", [
    (1, "f(int, char**) const+0x1c (/a (deleted))", "f(int, char**) const", "/a (deleted)"),
    (1, "std::function<void (int)>::operator()", "std::function<void (int)>::operator()", ""),
    (1, "JS:~f (/x.js:1) (/tmp/perf-7.map)", "JS:~f (/x.js:1)", "/tmp/perf-7.map"),
    (1, "operator+ (/my app)", "operator+", "/my app"),
    (0x1A40, "[unknown] (/lib/libfoo.so)", "libfoo.so+0x1a40", "/lib/libfoo.so"),
    (0x7F00001A40, "[unknown] (/lib/libfoo.so+0x1a40)", "libfoo.so+0x1a40", "/lib/libfoo.so"),
    (0x1A40, "(/lib/libfoo.so)", "libfoo.so+0x1a40", "/lib/libfoo.so"),
    (2**64 - 1, "[unknown] ([unknown])", "[unknown]", ""),
    (0x1A40, "", "0x1a40", ""),
    (0xFFFFFFFF81000000, "schedule+0x5c ([kernel.kallsyms])", "schedule", KERNEL),
    (0xFFFFFFFF81000000, "schedule", "schedule", KERNEL),
    (0x414B3B, "schedule (/lib/modules/4.1/build/vmlinux)", "schedule", KERNEL),
    (0xFFFFFFFFC0100000, "ext4_read ([ext4])", "ext4_read", "ext4.ko"),
    (0xFFFFFFFFC0100000, "ext4_read (/lib/ext4.ko.xz)", "ext4_read", "/lib/ext4.ko.xz"),
    (0x7FFD00000900, "__vdso_time ([vdso])", "__vdso_time", "[vdso]"),
])
def test_the_name_and_file_of_a_frame(convert, address, text, name, mapping):
    [sample] = convert.profile(HEADER + frame(address, text)).samples
    assert [(each.name, each.mapping) for each in sample.frames] == [(name, mapping)]


def test_inlined_calls_belong_to_the_frame_above_them(convert):
    text = (HEADER + frame(0x1169, "inner+0x20 (inlined)") + frame(0x1169, "leaf+0x20 (/app)")
            + frame(0x27304, "start_impl+0x84 (inlined)") + frame(0x1080, "_start+0x20 (/app)"))
    assert convert.profile(text).samples[0].frames == [
        Frame("_start", "", 0, False, 0x1080, "/app", ""),
        Frame("start_impl", "", 0, False, 0x27304, "", ""),
        Frame("leaf", "", 0, False, 0x1169, "/app", ""),
        Frame("inner", "", 0, True, 0x1169, "/app", ""),
    ]


@pytest.mark.parametrize("header", [HEADER, "app \n", "\n"])
def test_source_lines(convert, header):
    text = (header + frame(9, "inner+0x20") + "  w.h:3 (inlined)\n"
            + frame(9, "leaf+0x20 (/app)") + "  my w.c:5 (discriminator 2)\n"
            + frame(8, "main (/app)") + "  app[8]\n" + frame(7, "_start (/app)") + "  ??:0\n\n")
    [sample] = convert.profile(text * 2).samples
    assert [each[:4] for each in sample.frames] == [
        ("_start", "", 0, False), ("main", "", 0, False),
        ("leaf", "my w.c", 5, False), ("inner", "w.h", 3, True)]
    assert (sample.count, convert.stderr) == (2, "")


def test_events_are_never_summed_and_the_first_is_the_default(convert):
    text = "".join(f"app     1  {second}.0: {period:10} {event:>12}: \n{CHAIN}" for second, period,
                   event in [(1, 5, "instructions"), (2, 70, "cycles"), (4, 6, "instructions")])
    assert convert.folded(text) == "app;main;leaf 11\n"
    profile = convert.profile(text)
    assert [name for name, _ in profile.types] == ["samples", "instructions", "cycles"]
    assert {sample.labels["event"]: sample.values for sample in profile.samples} == {
        "instructions": [2, 11, 0], "cycles": [1, 0, 70]}
    assert profile.duration_ns == 3 * 10**9
    convert.export([text], "--sample-type", "samples", status=1)
    assert "different events" in convert.stderr
    assert convert.export([SAMPLE], "--sample-type", "samples") == "app;main;leaf 1\n"


def test_the_header_does_not_charge_one_event_with_anothers_unnamed_samples():
    text = SAMPLE * 3 + HEADER.replace("cpu-clock", "faults") + frame(1, "[unknown] ([unknown])")
    assert "# Samples of all events: 25.00% unnamed (1)\n" in stacktally(
        "report", "-", input=text).stdout


@pytest.mark.parametrize("start", [
    HEADER + CHAIN[:-1], HEADER[:-1] + LEAF, HEADER[:-1] + LEAF + "\n  w.c:3", "", "app ",
], ids=["chain", "no chain", "srcline", "alone", "comm"])
@pytest.mark.parametrize("record, ends", [
    (" 0x10/0x20/P/-/-/0 ", ["0x10", "0x20"]),
    (" 0x10(/my app)/0x20(/l.so)/M/X/A/12/COND/- ", ["my app+0x10", "l.so+0x20"]),
    ("f+0x1(/bin/app)/g+0x0(/l.so)/P/-/-/3/CALL ", ["f", "g"]),
    ("f<a, b>+0x1/operator new+0x0/P/-/-/3 ", ["f<a, b>", "operator new"]),
    (" f(int, char)+0x1/Ljava/G;::run+0x0/-/-/-/0 ", ["f(int, char)", "Ljava/G;::run"]),
])
def test_branch_records_are_two_frame_samples(convert, start, record, ends):
    start += " " if start.endswith(":3") else ""
    profile = convert.profile(f"{start}{record * 3} 0x1/0x2/PN/-/-/0/COND/- \n" * 2)
    assert profile.types[-1] == ("branches", "count")
    [branch] = [sample for sample in profile.samples if sample.weight]
    assert (branch.names, branch.weight, sum(branch.values)) == (ends, 6, 6)
    assert (profile.count(), convert.stderr) == (2, "")
    assert profile.count(lambda sample: "leaf" in sample.names) == (2 if "leaf" in start else 0)


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "gzip": lambda text: gzip.compress(text.encode()),
    "no last newline": str.rstrip,
    "no blank lines": lambda text: text.replace("\n\n", "\n"),
    "double spaced": lambda text: text.replace("\n", "\n\n"),
    "tabs expanded": str.expandtabs,
    "squeezed": lambda text: "".join(" ".join(line.split()) + "\n" for line in text.splitlines()),
    "comments": lambda text: "# ========\n# time of first sample : 1.5\n#\n" + text,
    "side band": lambda text: "PERF_RECORD_FINISHED_ROUND\n"
                              "app     1  0.5: PERF_RECORD_COMM exec: app:1/1\n"
                              "app     1  0.6: PERF_RECORD_EXIT(1:1):(0:0)\n" + text,
}


@pytest.mark.parametrize("header", [HEADER, "app  4242 cycles: \n"], ids=["timed", "untimed"])
@pytest.mark.parametrize("habit", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(convert, habit, header):
    text = SAVED[habit]((header + CHAIN) * 3)
    if habit == "side band" and header != HEADER:
        text = text.replace("  0.5:", "").replace("  0.6:", "")
    assert (convert.folded(text), convert.stderr) == ("app;main;leaf 3\n", "")


def test_titles_and_warnings_are_skipped_and_counted(convert):
    text = "Run 3 results:\n" + SAMPLE + "Warning:\n1 out of order events recorded.\n" + SAMPLE
    assert convert.folded(text) == "app;main;leaf 2\n"
    assert "skipped 3 lines, the first being line 1" in convert.stderr


def test_what_perf_lost_is_counted(convert):
    lost = "app  4242  1.5: PERF_RECORD_LOST lost 17\n"
    assert convert.profile(lost + SAMPLE + lost).counted("lost.") == 34


@pytest.mark.parametrize("text, message", [
    (SAMPLE + HEADER[:8], "line 5: the file is cut off"),
    (SAMPLE + HEADER[:-8], "line 5: the file is cut off"),
    (SAMPLE + SAMPLE[:-6], "line 7: the file is cut off"),
    (HEADER + frame(1, "f") * 65537, "line 65538: a stack of more than 65536 frames"),
    (f"app 1 1.0: {2**64} cycles:\n", "line 1: the weights add up"),
    (f"app 1 1.0: {2**62} cycles:\n" * 2, "line 2: the weights add up"),
    ("".join(f"app 1 1.0: e{i}:\n" for i in range(256)), "line 256: more than 256 sample types"),
], ids=["cut comm", "cut event", "cut frame", "deep", "period", "sum", "events"])
def test_bad_text_names_the_file_the_place_and_the_cause(convert, text, message):
    assert "0: " + message in convert.refusal(text)


@pytest.mark.parametrize("comm", ["9.5: 7 e:", "1.5:", "a 1 2.5: b:", "x:y: 3", "PERF_RECORD_X"])
@pytest.mark.parametrize("fields", [HEADER[3:], "  4242  1500.250000: cycles: \n"])
def test_a_command_that_looks_like_a_header(convert, comm, fields):
    assert convert.folded(comm + fields + CHAIN) == f"{comm};main;leaf 1\n"
    assert convert.folded(f"{comm:>16}{fields[:-1]}{LEAF}\n") == f"{comm};leaf 1\n"


@pytest.mark.parametrize("path", ["/a(b/app", "/a)b/app", "/a (b/app", "/a) (b/app", "/app :)"])
@pytest.mark.parametrize("name", ["f(int)", "run (/x.js:1)"])
def test_a_path_with_an_unbalanced_bracket(convert, path, name):
    for text in (HEADER + frame(0x1155, f"{name}+0xc ({path})"),
                 HEADER[:-1] + f" {0x1155:16x} {name}+0xc ({path})\n"):
        [sample] = convert.profile(text).samples
        assert [(frame.name, frame.mapping) for frame in sample.frames] == [(name, path)]


def test_the_header_names_the_other_events():
    text = SAMPLE + SAMPLE.replace("cpu-clock", "faults") + SAMPLE.replace("cpu-clock", "cs")
    assert "# Other sample types: faults, cs " in stacktally("report", "-", input=text).stdout
    assert "Other" not in stacktally("report", "-", input=SAMPLE).stdout


HYBRID = "".join(
    f"app  4242  {second}.000000: {period:10} {event}: \n{frame(16, f'{name} (/bin/app)')}\n"
    for second, period, event, name in [
        (1, 10, "cpu_atom/cycles/P", "start"), (2, 900, "cpu_core/cycles/P", "hot"),
        (3, 90, "cpu_atom/cycles/P", "hot"), (4, 5, "cpu_core/instructions/", "hot")])


@pytest.mark.parametrize("options, expected", [
    ("", "app;hot 990\napp;start 10\n"),
    ("--sample-type cpu_atom/cycles/P", "app;hot 90\napp;start 10\n"),
    ("--time 0.5,2.5", "app;hot 990\n"),
    ("--time 0.5,2.5 --sample-type cpu_core/cycles/P", "app;hot 900\n"),
])
def test_two_kinds_of_core_are_one_event_and_each_can_be_chosen(convert, options, expected):
    assert convert.export([HYBRID], *options.split()) == expected
    convert.profile(HYBRID)
    saved = convert.directory / "out.pb.gz"
    assert stacktally("export", saved, *options.split()).stdout == expected


def test_the_header_counts_the_samples_of_both_kinds_of_core():
    header = stacktally("report", "-", input=HYBRID).stdout
    assert "Event 'cycles:P': 1000 in 3 samples" in header
    assert "types: cpu_atom/cycles/P, cpu_core/cycles/P, cpu_core/instructions/ " in header
