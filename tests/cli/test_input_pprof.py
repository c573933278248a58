"""pprof in and out, against hand-made files, Go's runtime and `go tool pprof`; and merging."""

import gzip
import itertools
import random
import subprocess
from collections import Counter

import pytest

from support import workloads
from support.convert import Converter
from support.pprof import Frame
from support.pprof_builder import PprofBuilder
from support.tool import stacktally

CPU = ("samples/count", "cpu/nanoseconds")


@pytest.fixture
def convert(tmp_path):
    return Converter(tmp_path)


def ours(types=CPU):
    return PprofBuilder(types).comment("stacktally.format=1")


def totals(samples):
    sums = Counter()
    for frames, values, labels in samples:
        for column, value in enumerate(values):
            sums[tuple(frames), frozenset(labels.items()), column] += value
    return sums


def totals_of(profile):
    return totals((sample.frames, sample.values, sample.labels) for sample in profile.samples)


def random_profile(rng):
    """Returns a profile with sparse ids, and its samples as they should be read."""
    builder, locations, samples = ours(), {}, []
    for number in (1, 2):
        builder.mapping(number * 9, f"/lib{number}.so", number << 40, number << 12, f"b{number}")
    for number in rng.sample(range(1, 6), 5):
        builder.function(number, f"f{number}", f"{number}.c")
    for location_id in [1, 2, 3] + [rng.getrandbits(64) for _ in range(9)]:
        library, offset = rng.choice((1, 2)), rng.randrange(4)
        lines = [(rng.randrange(1, 6), rng.randrange(3)) for _ in range(rng.choice((1, 1, 3)))]
        builder.location(location_id, lines[::-1], library * 9, (library << 40) + offset)
        place = (library << 12) + offset, f"/lib{library}.so", f"b{library}"
        locations[location_id] = [Frame(f"f{number}", f"{number}.c", line, depth > 0, *place)
                                  for depth, (number, line) in enumerate(lines)]
    for _ in range(60):
        stack = rng.choices(list(locations), k=rng.randrange(5))
        values = [rng.randrange(1, 9), rng.randrange(-9, 1 << 50)]
        labels = rng.choice(({}, {"comm": "a"}, {"pid": 7, "comm": "b"}, {"comm": "b", "pid": 7}))
        builder.sample(stack[::-1], values, **labels)
        samples.append(([frame for each in stack for frame in locations[each]], values, labels))
    return builder, samples


@pytest.mark.parametrize("seed", range(10))
def test_writing_then_reading_changes_nothing(convert, seed):
    builder, samples = random_profile(random.Random(seed))
    builder.set(9, 10**18).set(10, 5000).set(12, 1001).comment("a remark")
    profile = convert.profile(builder)
    assert totals_of(profile) == totals(samples)
    assert (profile.start_ns, profile.duration_ns, profile.period) == (10**18, 5000, 1001)
    assert profile.comments == ["stacktally.format=1", "a remark"]
    written = (convert.directory / "out.pb.gz").read_bytes()
    assert totals_of(convert.profile(written)) == totals(samples)


@pytest.mark.parametrize("seed", range(4))
def test_merging_is_order_free(convert, seed):
    rng = random.Random(seed)
    builders, samples = zip(*(random_profile(random.Random(rng.randrange(3))) for _ in range(3)))
    for builder, start, host in zip(builders, (30, 0, 20), "aba"):
        builder.set(9, start).set(10, 7).set(12, 1001)
        builder.comment(f"stacktally.host={host}", "stacktally.kernel=6.1", f"remark {host}",
                        "stacktally.count.taken=5", f"stacktally.count.lost.{host}=2",
                        f"stacktally.code_layout.{host}=0")
    for order in itertools.permutations(builders):
        merged = convert.profile(*order)
        assert totals_of(merged) == totals(itertools.chain(*samples))
        assert (merged.start_ns, merged.duration_ns, merged.period) == (20, 21, 1001)
        assert merged.facts == {"format": "1", "kernel": "6.1", "count.taken": "15",
                                "count.lost.a": "4", "count.lost.b": "2",
                                "code_layout.a": "0", "code_layout.b": "0"}
        assert sorted(c for c in merged.comments if "=" not in c) == ["remark a", "remark b"]


def test_a_merge_of_thousands_of_programs_can_be_read_again(convert, tmp_path):
    days = [PprofBuilder(CPU).stack("a", [1, 10]).comment(
        *(f"stacktally.code_layout.{day}{program:04x}=0" for program in range(3000)))
        for day in range(2)]
    convert.profile(*days)
    assert len(convert.profile((tmp_path / "out.pb.gz").read_bytes()).facts) == 6000


def test_merging_matches_columns_by_name(convert):
    first = PprofBuilder(CPU).stack("a", [1, 10])
    second = PprofBuilder(CPU[::-1]).stack("a", [200, 2])
    assert convert.folded(first, second) == convert.folded(second, first) == "a 210\n"


def test_merging_different_rates_warns_and_forgets_the_period(convert):
    merged = convert.profile(*(ours().set(12, ns).stack("a", [1, ns]) for ns in (10, 20)))
    assert (merged.period, merged.weight()) == (0, 30)
    assert "1 was sampled at another rate than 0" in convert.stderr


def test_profiles_of_different_kinds_are_not_merged(convert):
    message = convert.refusal(ours(), ours(("samples/count", "off_cpu/nanoseconds")))
    assert "cannot merge 1 with 0" in message
    assert "off_cpu/nanoseconds" in message and " cpu/nanoseconds" in message


@pytest.mark.parametrize("other", "ab")
def test_a_merge_that_overflows_is_refused(convert, other):
    assert "add up to more than" in convert.refusal(f"a {2**62}\n", f"{other} {2**62}\n")


@pytest.mark.parametrize("builder, weight", [
    (ours(), 3),
    (ours(("samples/count", "off_cpu/nanoseconds")), 4568),
    (ours(("samples/count", "wall/nanoseconds")), 4568),
    (ours(("samples/count", "cycles/count")), 4567800),
    (PprofBuilder(CPU), 4567800),
    (PprofBuilder(CPU).set(14, 1), 3),
], ids=["cpu", "off_cpu", "wall", "event", "foreign", "foreign with a default"])
def test_folded_output_weighs_by_the_kind_of_profile(convert, builder, weight):
    builder.stack("ab", [1, 4567400], comm="app", tid=1).stack("ab", [2, 400], comm="app", tid=2)
    assert convert.folded(builder) == f"app;a;b {weight}\n"


def test_locations_without_names_get_stand_ins(convert):
    builder = PprofBuilder().mapping(1, "/usr/lib/libfoo.so", start=0x7F0000, offset=0x1000)
    builder.function(1, "", system_name="raw").location(1, [(1, 0)])
    builder.location(2, [], 1, 0x7F0A40).location(3, [], 0, 0x1234).sample([3, 2, 1], [1])
    assert convert.folded(builder) == "raw;libfoo.so+0x1a40;[unknown] 1\n"


def test_only_valid_utf8_and_only_what_samples_use_is_written(convert):
    builder = PprofBuilder().function(99, "unused").stack([b"a\xffb"], [1], comm=b"\xc3")
    assert set(convert.profile(builder).strings) == {
        "", "samples", "count", "comm", "a\ufffdb", "\ufffd"}


def inline_bomb():
    builder = PprofBuilder().function(1, "f").location(1, [(1, 1)] * 60000)
    for _ in range(300):
        builder.sample([1], [1])
    return builder


REFUSED = {
    "location 4 is missing": lambda: PprofBuilder().sample([4], [1]),
    "function 4 is missing": lambda: PprofBuilder().location(1, [(4, 1)]),
    "string 40 is missing": lambda: PprofBuilder().add(5, 1, 40),
    "function 1 is defined twice": lambda: PprofBuilder().function(1, "a").function(1, "b"),
    "2 values for 1 types": lambda: PprofBuilder().sample([], [1, 2]),
    "malformed Sample": lambda: PprofBuilder().set(2, b"\x0a\x7f"),
    "sample type samples is listed twice": lambda: bytes(PprofBuilder()) * 2,
    "no sample types": lambda: PprofBuilder(()).stack("a", []),
    "more than 256 sample types": lambda: PprofBuilder(f"t{i}/count" for i in range(257)),
    "more than 65536 programs":
        lambda: PprofBuilder().comment(*["stacktally.code_layout.ab=0"] * 65537),
    "more than 4096 comments": lambda: PprofBuilder().comment(*["x"] * 4097),
    "more than 4 MiB": lambda: PprofBuilder().set(2, bytes(5 << 20)),
    "more than 65536 frames": lambda: PprofBuilder().location(1, []).sample([1] * 65537, [1]),
    "more than 8192 bytes": lambda: PprofBuilder().mapping(1, "/" * 8193),
    "frames a byte": inline_bomb,
    "weights add up": lambda: PprofBuilder().sample([], [2**62]).sample([], [2**62]),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_bad_pprof_names_the_file_the_place_and_the_cause(convert, cause):
    message = convert.refusal(REFUSED[cause]())
    assert "0: byte " in message and cause in message


def test_a_newer_format_is_refused(convert):
    message = convert.refusal(PprofBuilder().comment("stacktally.format=2"))
    assert "written in format 2" in message and "Upgrade" in message


def test_our_file_is_refused_wherever_it_is_cut(convert):
    convert.profile("a;b 1\na 2\n")
    whole = gzip.decompress((convert.directory / "out.pb.gz").read_bytes())
    for size in range(2, len(whole)):
        assert "cut off" in convert.refusal(whole[:size]), size


def pprof_top(path, *options):
    command = ["go", "tool", "pprof", "-top", "-lines", "-nodefraction=0", *options, path]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    return sorted(result.stdout[result.stdout.index("Showing nodes"):].splitlines()), result.stderr


@pytest.mark.xdist_group("go-tool-pprof")
@pytest.mark.parametrize("kind, options, function", [
    ("cpu", ["-tagfocus=job=burn"], "main.burn"),
    ("allocs", [], "main.burn"),
    ("allocs", ["-sample_index=alloc_objects"], "main.burn"),
    ("goroutine", [], "main.main"),
])
def test_go_tool_pprof_sees_no_change_in_a_go_profile(tmp_path, kind, options, function):
    original, copy = tmp_path / "go.pb.gz", tmp_path / "copy.pb.gz"
    subprocess.run([workloads.build("self_profile.go"), kind, original], check=True)
    stacktally("export", original, "-o", copy)
    rows, complaints = pprof_top(copy, *options)
    assert rows == pprof_top(original, *options)[0]
    assert any(function in row for row in rows) and complaints == ""
