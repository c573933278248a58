"""Code that is not mapped from a file of its own is named and walked like any other."""

import zipfile

import pytest

from support.naming import function, run
from support.recording import record, through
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
