"""Code that is not mapped from a file of its own is named and walked like any other."""

import zipfile

import pytest

from support.naming import function, run
from support.recording import is_truncated, record, through
from support.workloads import build

PAGE = 4096


def member(name, frame_bytes):
    return build("member_library.c", "-O2", "-g", "-gz", "-shared", "-fPIC", "-fno-stack-protector",
                 f"-DNAME(x)={name}_##x", f"-DFRAME_BYTES={frame_bytes}", name=f"lib{name}.so")


def write_zip(path, libraries):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("false start", b"\x7fELF" * PAGE)
        for library in libraries:
            # A name so long that the data starts at a page, as zipalign has it.
            length = -(archive.fp.tell() + zipfile.sizeFileHeader) % PAGE + PAGE
            archive.writestr(library.name.rjust(length, "_"), library.read_bytes())


def write_launcher(path, libraries):
    parts = [each.read_bytes() for each in (build("member_loader.c", "-O2"), *libraries)]
    path.write_bytes(b"".join(part + bytes(-len(part) % PAGE) for part in parts))


def record_members(path, write, libraries):
    write(path, [library for library, _ in libraries])
    places = [word for library, entry in libraries
              for word in (path.read_bytes().index(library.read_bytes()), entry)]
    return record(path.parent, "--", build("member_loader.c", "-O2"), path, *places)


@pytest.mark.parametrize("write", [write_zip, write_launcher])
def test_libraries_inside_another_file(tmp_path, write):
    libraries = {name: member(name, size) for name, size in (("first", 200), ("second", 900))}
    profile = record_members(tmp_path / "app", write, [
        (library, function(library, f"{name}_entry").start) for name, library in libraries.items()])
    for name in libraries:
        chain = ["main", "driver", f"{name}_entry", f"{name}_leaf", f"{name}_inlined"]
        assert profile.share(lambda sample: sample.user_names[0] == "_start"
                             and sample.user_names[-5:] == chain) > 0.4


def test_stripped_libraries_in_one_archive_share_no_row(tmp_path):
    libraries = []
    for name in "first", "other":
        run("strip", member(name, 200), "-o", tmp_path / name)
        libraries.append((tmp_path / name, function(member(name, 200), f"{name}_entry").start))
    profile = record_members(tmp_path / "app.zip", write_zip, libraries)
    first, other = ({sample.user_names[-1] for sample in profile.samples
                     if through(f"{name}_entry")(sample)} - {f"{name}_entry"}
                    for name in ("first", "other"))
    assert len(first) == len(other) == 1 and first != other
    assert first.pop().startswith("app.zip+0x")


def hot_stacks(folder, *command):
    profile = record(folder, "--", *command)
    assert profile.share(through("hot_leaf")) > 0.8
    return {tuple((frame.name, frame.mapping) for frame in sample.frames[:len(sample.user_names)])
            for sample in profile.samples if sample.user_names[-1:] == ["hot_leaf"]}


@pytest.mark.parametrize("flags", [
    "-fuse-ld=lld", "-shared", pytest.param("-no-pie", marks=pytest.mark.full),
    pytest.param("-shared -fuse-ld=lld", marks=pytest.mark.full)])
def test_code_moved_to_other_memory_has_the_same_stacks(tmp_path, flags):
    program = build("moved_code.c", "-O2", "-fPIC", *flags.split())
    if "-shared" in flags:
        run("gcc", program, "-o", program := tmp_path / "host")
    expected = hot_stacks(tmp_path, program, "file")
    names = [name for name, _ in next(iter(expected))]
    assert names[0] == "_start" and names[-4:] == ["main", "driver", "hot_middle", "hot_leaf"]
    assert hot_stacks(tmp_path, program, "anonymous", "hot") == expected
    assert hot_stacks(tmp_path, program, "shared", "hot") == expected
    if flags != "-shared -fuse-ld=lld":
        assert hot_stacks(tmp_path, program, "anonymous", "all") == expected


@pytest.mark.full
def test_node_on_large_pages(tmp_path):
    script = "for (a = Array(1e4).fill('x'); process.cpuUsage().user < 4e5;) JSON.stringify(a)"
    profile = record(tmp_path, "--", "node", "--use-largepages=on", "-e", script)
    assert profile.share(lambda sample: "JsonStringif" in " ".join(sample.names)) > 0.4
    assert profile.share(is_truncated) < 0.1


def test_pages_that_reach_past_the_code_hide_none_of_it(tmp_path):
    """Each is a segment of its own here, and old pointers to their unused ends are on the stack."""
    program = build("moved_code.c", "-O2", "-no-pie", "-DPAGE=0x200000UL")
    [stack] = hot_stacks(tmp_path, program, "anonymous", "hot")
    assert [name for name, _ in stack[-4:]] == ["main", "driver", "hot_middle", "hot_leaf"]
