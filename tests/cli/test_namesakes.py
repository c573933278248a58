"""Two functions are never one row, and one function is never two."""

import base64
import csv
import gzip
import json
import subprocess
import zlib
from collections import namedtuple

import pytest

from support import naming, workloads
from support.pprof import fields, scalar
from support.pprof_builder import PprofBuilder
from support.reports import shares
from support.tool import stacktally

Code = namedtuple("Code", "name file start signature dso address build",
                  defaults=("", 0, "", "/bin/app", 0, ""))


def python(name, file, start=0):
    return Code(name, file, start, dso="[python]")


@pytest.fixture
def profile(tmp_path):
    """profile({CODE: WEIGHT, ...}, root=CODE) has each CODE called by the root."""
    def write(weights, root=Code("main"), facts=()):
        builder, mappings = PprofBuilder().comment(*facts), {}
        for number, code in enumerate([root, *weights], 1):
            if (key := (code.dso, code.build)) not in mappings:
                mappings[key] = len(mappings) + 1
                builder.mapping(mappings[key], code.dso, build_id=code.build)
            builder.function(number, code.name, code.file, code.signature, code.start)
            builder.location(number, [(number, code.start + 1)], mappings[key], code.address)
            if number > 1:
                builder.sample([number, 1], [weights[code] * 100])
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.pb"
        path.write_bytes(bytes(builder))
        return path
    return write


def rows(*arguments):
    return {name: own for name, (own,) in shares(*arguments, "--no-children").items()}


def changes(before, after, *options):
    """The rows that changed, once the gate is seen to agree with them."""
    run = stacktally("diff", before, after, "--json", "--fail-above=10", *options, status=None)
    found = {row["keys"]["sym"]["name"]: round(row["children"]["change"])
             for row in json.loads(run.stdout)["rows"]}
    assert run.returncode == (3 if any(change > 10 for change in found.values()) else 0)
    return found


BILLING, SEARCH = python("run", "/app/billing.py", 3), python("run", "/app/search.py", 3)
TWO_RUNS = {BILLING: 70, SEARCH: 20, python("alone", "/app/search.py", 9): 10}


@pytest.mark.parametrize("codes, names", [
    ([BILLING, SEARCH], ["run (billing.py)", "run (search.py)"]),
    ([python("f", "/app/a/util.py"), python("f", "/app/b/util.py"), python("f", "/app/c.py")],
     ["f (a/util.py)", "f (b/util.py)", "f (c.py)"]),
    ([python("<lambda>", "/a.py", 4), python("<lambda>", "/a.py", 9), python("<lambda>", "/b.py")],
     ["<lambda> (a.py:4)", "<lambda> (a.py:9)", "<lambda> (b.py)"]),
    ([Code("List.add", "List.java", 0, "List.add(int, Object)", "[jit]"),
      Code("List.add", "List.java", 0, "List.add(Object)", "[jit]"),
      Code("List.get", "List.java", 0, "List.get(int)", "[jit]")],
     ["List.add(int, Object)", "List.add(Object)", "List.get"]),
    ([Code("work", "/a.c", address=0x10), Code("work", "/b.c", address=0x20)],
     ["work (a.c)", "work (b.c)"]),
])
def test_namesakes_are_qualified_as_far_as_needed(profile, codes, names):
    weights = [50, 30, 20] if len(codes) == 3 else [60, 40]
    assert rows(profile(dict(zip(codes, weights)))) == dict(zip(names, weights))


@pytest.mark.parametrize("command", [
    ["report"], ["report", "--json"], ["report", "-t,"], ["calls"], ["calls", "--json"], ["export"],
    ["export", "-f", "svg"], ["export", "-f", "dot"], ["annotate", "-S", "run"],
])
def test_every_view_keeps_them_apart(profile, command):
    text = stacktally(*command, profile(TWO_RUNS)).stdout
    assert "run (billing.py)" in text and "run (search.py)" in text and "alone (" not in text


def test_the_page_keeps_them_apart(profile):
    page = stacktally("export", "-f", "html", profile(TWO_RUNS)).stdout
    data = zlib.decompress(base64.b64decode(page.split('octet-stream">')[-1].split("<")[0]))
    assert b"run (billing.py)" in data and b"run (search.py)" in data


def test_pprof_keeps_the_bare_name_and_what_qualifies_it(profile, tmp_path):
    overload = Code("add", "/a.cc", 7, "add(int)")
    stacktally("export", profile({BILLING: 1}), profile({SEARCH: 1, overload: 2}), "-o",
               out := tmp_path / "out.pb.gz")
    top = fields(gzip.decompress(out.read_bytes()))
    assert {(*(top[6][scalar(entry, field)].decode() for field in (2, 4, 3)), scalar(entry, 5))
            for entry in map(fields, top[5])} == {
        ("main", "", "", 0), ("run", BILLING.file, "", 3), ("run", SEARCH.file, "", 3),
        ("add", "/a.cc", "add(int)", 7)}


def test_filters_match_the_bare_name_and_change_no_name(profile):
    path, both = profile(TWO_RUNS), {"run (billing.py)": 70, "run (search.py)": 20}
    assert rows(path, "-S", "run") == rows(path, "--focus", "^run$") == both
    assert rows(path, "-S", "run (search.py)") == {"run (search.py)": 20}
    assert rows(path, "--ignore", "billing") == {**both, "alone": 10}
    assert rows(path, "--show", "billing") == {"run (billing.py)": 70}


def test_functions_of_two_libraries_are_apart_where_only_the_name_shows(profile):
    a, b = Code("init", dso="/lib/liba.so.1"), Code("init", dso="/lib/libb.so")
    before, after = profile({a: 80, b: 20}), profile({a._replace(dso="/lib/liba.so.2"): 20, b: 80})
    assert stacktally("export", before).stdout == (
        "main;init (liba.so) 8000\nmain;init (libb.so) 2000\n")
    assert changes(before, after) == {"init (liba.so)": -60, "init (libb.so)": 60}


def test_the_gate_sees_time_move_between_namesakes(profile):
    assert changes(profile({BILLING: 72, SEARCH: 28}), profile({BILLING: 29, SEARCH: 71})) == {
        "run (billing.py)": -43, "run (search.py)": 43}


def test_namesakes_are_judged_over_all_inputs(profile):
    inputs = profile({BILLING: 1}), profile({SEARCH: 1})
    assert changes(*inputs) == {"run (billing.py)": -100, "run (search.py)": 100}
    assert rows(*inputs) == {"run (billing.py)": 50, "run (search.py)": 50}


@pytest.mark.parametrize("old, new", [("/ci/1/", "/ci/2/"), ("/home/me/shop/", "/b/"),
                                      ("", "/src/"), ("/src/old/", "/src/"), ("/app/", "/app/")])
def test_functions_match_across_checkouts_and_edits(profile, old, new):
    def checkout(place, shift, packages=("billing", "search")):
        return profile({python("run", f"{place}{package}/util.py", 5 + shift): 50
                        for package in packages}, root=python("<module>", f"{place}main.py", 1))

    assert changes(checkout(old, 0), checkout(new, 7)) == {}
    assert rows(checkout(old, 0), checkout(new, 7)) == {
        "run (billing/util.py)": 50, "run (search/util.py)": 50}
    if old:
        assert changes(checkout(old, 0, ["billing"]), checkout(new, 0, ["search"])) == {
            "run (billing/util.py)": -100, "run (search/util.py)": 100}


def test_lambdas_match_when_their_lines_move(profile):
    def lambdas(weights):
        return profile({python("<lambda>", "/a.py", line): weights[line] for line in weights})

    assert changes(lambdas({10: 80, 13: 20}), lambdas({13: 80, 16: 20})) == {}
    assert changes(lambdas({10: 80, 20: 20}), lambdas({3: 5, 18: 75, 28: 20})) == {
        "<lambda> (a.py:3)": 5, "<lambda> (a.py:18)": -5}


def test_lambdas_of_an_unchanged_file_match_by_their_line(profile):
    inputs = [profile({python("<lambda>", "/a.py", line): 1}, root=python("go", "/a.py", 30))
              for line in (10, 20)]
    assert changes(*inputs) == {"<lambda> (a.py:10)": -100, "<lambda> (a.py:20)": 100}


@pytest.mark.parametrize("places", [
    [("/a.c", 0x10), ("/ops.inc", 0x20)], [("/ops.h", 0x10), ("/a.c", 0x20), ("/b.def", 0x30)],
    [("/a.c", 0x10), ("/body.c", 0x20), ("/a.c", 0x30)], [("/a.c", 0x10), ("", 0x20)],
    [("/p/a/../x.c", 0x10), ("/p/./x.c", 0x20)],
])
def test_a_function_with_lines_in_several_files_is_one_row_in_older_files(profile, places):
    path = profile({Code("step", file, address=address): 1 for file, address in places})
    assert rows(path) == {"step": 100}


@pytest.mark.parametrize("vague, precise", [
    ([Code("work")], [Code("work", "/a.c", 4)]),
    ([Code("work", dso="/bin/old")], [Code("work", "/a.c", 4, dso="/bin/new")]),
    ([Code("work")], [Code("work", "/a.c", 4), Code("work", "/b.c", 4)]),
    ([python("<lambda>", "/a.py")], [python("<lambda>", "/a.py", n) for n in (4, 8)]),
    ([Code("f", signature="f(int)")], [Code("f", "/a.cc", 4, "f(int)")]),
    ([Code("f", "/a.cc", 4, "f(int)")], [Code("f", "/a.cc", 6, "f(long)")]),
])
def test_an_input_that_knows_less_about_a_function_does_not_split_it(profile, vague, precise):
    inputs = [profile(dict.fromkeys(codes, 1)) for codes in (vague, precise)]
    assert changes(*inputs) == changes(*inputs[::-1]) == {}


def test_a_released_recording_keeps_a_function_whose_body_includes_a_c_file(profile):
    """As glibc's __vfprintf_internal does."""
    path = profile({Code("print", "/print.c", address=0x1000): 1,
                    Code("print", "/print-arg.c", address=0x1800): 1,
                    Code("work", "/a.c", address=0x2000): 1,
                    Code("work", "/b.c", address=0x90000): 1}, facts=["stacktally.format=1"])
    assert rows(path) == {"print": 50, "work (a.c)": 25, "work (b.c)": 25}


def test_folded_stacks_need_no_qualifier_between_programs(profile):
    path = profile({Code("lex", dso="/bin/cc1"): 1, Code("lex", dso="/bin/cc1plus"): 1})
    assert stacktally("export", path).stdout == "main;lex 200\n"


@pytest.mark.parametrize("wrapper, own", [("/usr/include/bits/unistd.h", "/glibc/read.c"),
                                          ("<autogenerated>", "/go/read.go")])
def test_a_wrapper_is_no_namesake_of_what_it_calls(tmp_path, wrapper, own):
    builder = PprofBuilder().mapping(1, "/bin/app").mapping(2, "/lib/libc.so.6")
    builder.function(1, "main", "/a.c").function(2, "read", wrapper).function(3, "read", own)
    builder.location(1, [(2, 5), (1, 5)], 1).location(2, [(3, 5)], 2).sample([2, 1], [1])
    (path := tmp_path / "profile").write_bytes(bytes(builder))
    assert stacktally("export", path).stdout == "main;read;read 1\n"


def compile_files(folder, command, files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    subprocess.run([*command.split(), "-o", "app"], cwd=folder, check=True)
    return folder / "app"


def every_byte(binary, wanted, named=None):
    """A recording with a sample at each byte of the `wanted` functions of `named`."""
    addresses = [address for symbol in naming.functions(named or binary) if wanted in symbol.name
                 for address in naming.bytes_of(symbol)]
    unnamed = naming.write_recording(binary.with_suffix(".in"), binary, addresses)
    stacktally("symbolize", unnamed, "-o", out := binary.with_suffix(".pb.gz"),
               env=naming.NO_DEBUGINFOD)
    return out


def names(path):
    table = csv.DictReader(stacktally("report", path, "-t,", "-s", "sym").stdout.splitlines())
    return {row["sym"].removesuffix(" (inlined)") for row in table}


@pytest.mark.parametrize("compiler", ["gcc -g", "clang -g", "gcc -g -flto", "gcc", "clang"])
def test_c_statics_are_apart_and_an_included_body_is_not(tmp_path, compiler):
    static = "static int work(int n) { return n * 3; }\n"
    binary = compile_files(tmp_path, f"{compiler} a.c b.c", {
        "a.c": static + "int b(int);\nint work_more(int n)\n{\n#include \"body.c\"\n}\n"
        "int main(int n, char **v) { return work(n) + b(n) + work_more(n); }\n",
        "b.c": static + "int b(int n) { return work(n); }\n", "body.c": "return n * n;\n"})
    found = names(every_byte(binary, "work"))
    assert len(found) == 3 and "work_more" in found
    assert "-flto" in compiler or found == {"work (a.c)", "work (b.c)", "work_more"}


def test_the_gate_passes_a_build_with_dwarf_against_one_without(tmp_path):
    static = """static inline __attribute__((always_inline)) int step(int n) { return n * n; }
        static int work(int n) { return step(n) + step(n + 1); }\n"""
    files = {"a.c": static + "int b(int);\nint main(int n, char **v) { return work(n) + b(n); }",
             "b.c": static + "int b(int n) { return work(n) + 1; }"}
    inputs = [every_byte(compile_files(tmp_path / name, f"gcc {flags} a.c b.c", files), "work")
              for name, flags in (("dwarf", "-g"), ("plain", ""))]
    assert "step (a.c)" in names(inputs[0])
    assert changes(*inputs) == changes(*inputs[::-1]) == {}


@pytest.mark.parametrize("flags", ["-g", ""])
def test_cpp_overloads_are_told_apart_by_their_parameters(tmp_path, flags):
    binary = compile_files(tmp_path, f"g++ {flags} a.cc", {"a.cc": """
        namespace shop { int add(int n) { return n; } int add(double n) { return n; }
                         int addend(int n) { return n; } }
        int main() {}"""})
    assert names(every_byte(binary, "add")) == {
        "shop::add(int)", "shop::add(double)", "shop::addend"}


def test_rust_async_functions_are_apart_with_line_tables_only(tmp_path):
    flags = "-O", "--edition=2021", "-Cdebuginfo=line-tables-only"
    built = workloads.build("async_names.rs", *flags)
    (binary := tmp_path / "app").write_bytes(built.read_bytes())
    assert {name for name in names(every_byte(binary, "serve")) if name[:6] == "{async"} in [
        {f"{{async_fn#0}} (async_names.rs:{line})" for line in (a, b)}
        for a in (4, 5) for b in (8, 9)]


def test_start_lines_come_from_go_s_table(tmp_path):
    source = (workloads.SOURCES / "names.go").read_text().splitlines()
    (binary := tmp_path / "app").write_bytes(workloads.build("names.go").read_bytes())
    top = fields(gzip.decompress(every_byte(binary, "main.").read_bytes()))
    starts = {top[6][scalar(f, 2)].decode(): scalar(f, 5) for f in map(fields, top[5])}
    ours = {name: line for name, line in starts.items() if name.startswith("main.")}
    assert len(ours) > 1
    for name, line in ours.items():
        assert source[line - 1].startswith("func ") and name.split(".")[-1] in source[line - 1]


HOT = "int hot(int n) { return n * 3; }\nint main(int n, char **v) { return hot(n); }\n"


def stripped_build(folder, text, flags=""):
    binary = compile_files(folder, f"gcc {flags} a.c", {"a.c": text})
    (named := folder / "named").write_bytes(binary.read_bytes())
    subprocess.run(["strip", binary], check=True)
    return binary, naming.function(named, "hot").start


@pytest.mark.parametrize("new_name", ["app", "app-new"])
def test_the_gate_passes_a_stripped_rebuild_with_an_unused_function(tmp_path, profile, new_name):
    inputs = []
    for name, text in (("app", HOT), (new_name, "int unused(void) { return 1; }\n" + HOT)):
        binary, start = stripped_build(tmp_path / f"build{len(inputs)}", text)
        code = Code(f"{name}+{start:#x}", dso=f"/bin/{name}", build=naming.build_id(binary))
        inputs.append((start, profile({code: 1}, root=Code("start", dso="/lib/libc.so.6"))))
    assert inputs[0][0] != inputs[1][0]
    assert changes(inputs[0][1], inputs[1][1]) == {}


def test_unnamed_code_is_compared_by_address_in_one_build_and_by_file_in_two(profile):
    def run(build, first, second, library=0):
        return profile({Code("app+0x10", build=build): first, Code("app+0x20", build=build): second,
                        Code("libz.so.1+0x30", dso="/libz.so.1", build=build * 2): library},
                       root=Code("main", build=build))

    assert changes(run("aa", 80, 20), run("aa", 20, 80)) == {"app+0x10": -60, "app+0x20": 60}
    assert changes(run("aa", 80, 10, 10), run("bb", 10, 40, 50)) == {
        "[unnamed code in app]": -40, "[unnamed code in libz.so]": 40}


@pytest.mark.parametrize("before, after", [
    (["app+0x10", "app+0x20", "app+0x30"], ["parse", "scan", "emit"]),
    (["scan.isra.0", "emit.llvm.123"], ["scan.constprop.0.isra.0", "emit.llvm.456"]),
    (["scan.lto_priv.0"], ["scan.lto_priv.1"]),
])
def test_the_gate_passes_names_that_only_the_build_changed(profile, before, after):
    inputs = [profile({Code(name, build=build): 1 for name in own}, root=Code("main", build=build))
              for own, build in ((before, "aa"), (after, "bb"))]
    assert changes(*inputs) == changes(*inputs[::-1]) == {}


def test_the_gate_passes_addresses_in_folded_stacks(tmp_path):
    for name, offset in (("a", "11f0"), ("b", "1200")):
        (tmp_path / name).write_text(f"main;app+0x{offset} 1000\n")
    assert changes(tmp_path / "a", tmp_path / "b") == {}
