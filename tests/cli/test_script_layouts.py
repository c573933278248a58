"""What we assume of PHP and Ruby, against their own headers and symbols."""

import subprocess

import pytest

from support import scripts, workloads
from support.tool import BUILD

PROBE = BUILD / "unit" / "script_probe"


def output(*command, **options):
    return subprocess.check_output([str(word) for word in command], text=True, **options)


def probe_source(folder, source):
    output("gcc", "-shared", "-o", folder / "library", "-xc", "-", input=source)
    return output(PROBE, folder / "library")


@pytest.mark.parametrize("version", scripts.first_then_full(*scripts.PHP_VERSIONS))
def test_php_offsets_are_those_of_the_headers(version):
    php = scripts.php(version)
    includes = [f"-I{php.headers / folder}" for folder in ("", "main", "Zend", "TSRM")]
    expected = output(workloads.build("php_offsets.c", *includes))
    assert output(PROBE, php.code) == f"PHP {version}\n{expected}"


@pytest.mark.parametrize("version, variable, title", [
    ("8.1.30", "executor_globals", "PHP 8.1"),
    ("8.6.0", "executor_globals", "PHP 8.6"),
    ("9.2.0", "executor_globals", "PHP 9.2"),
    ("8.4.1", "executor_globals_id", "a thread-safe build of PHP 8.4"),
    ("", "executor_globals", "a PHP of unknown version"),
])
def test_other_builds_of_php_are_named_and_get_no_layout(tmp_path, version, variable, title):
    assert probe_source(tmp_path, f"""const char header[] = "X-Powered-By: PHP/{version}";
        int {variable}, zend_execute_ex; void execute_ex() {{}}""") == title + "\n"


@pytest.mark.parametrize("version", scripts.first_then_full("3.1", "3.2"))
def test_ruby_offsets_are_those_of_the_jits_header(version):
    """Later versions install no such header."""
    ruby = scripts.ruby(version)
    header, = ruby.headers.glob("rb_mjit_min_header-*.h")
    lock_holder = "gvl.owner" if version == "3.1" else "sched.running"
    facts = {
        "frame_size": "sizeof(rb_control_frame_t)",
        "body_lines": "__builtin_offsetof(struct rb_iseq_constant_body, insns_info)",
        "class_singleton_flag": "RUBY_FL_SINGLETON",
        "ractor_running_thread": f"__builtin_offsetof(rb_ractor_t, threads.{lock_holder})",
        "vm_heap": "__builtin_offsetof(rb_vm_t, objspace)",
    }
    ours = dict(map(str.split, output(PROBE, ruby.code).splitlines()))
    assert ours["Ruby"] == version
    output("gcc", "-w", "-fsyntax-only", "-include", header, "-xc", "-", input="".join(
        f'_Static_assert({value} == {ours[name]}, "{name}");' for name, value in facts.items()))


@pytest.mark.full
@pytest.mark.parametrize("version", ["3.2", "3.3", "3.4", "4.0"])
def test_a_stripped_ruby_gives_away_what_its_symbols_say(tmp_path, version):
    library = scripts.ruby(version).code
    symbols = {name: int(address, 16) for address, *_, name
               in map(str.split, output("nm", "--defined-only", library).splitlines())}
    output("strip", "-o", tmp_path / "stripped", library)
    found = dict(map(str.split, output(PROBE, tmp_path / "stripped").splitlines()))
    assert int(found["id_names"]) == symbols["ruby_global_symbols"] + 16
    assert int(found["loop_offset"]) == symbols["rb_vm_exec"]
    assert int(found["inner_loop_offset"]) == symbols["vm_exec_core"]


@pytest.mark.parametrize("version, patch_level, title", [
    ("3, 0", 1, "Ruby 3.0"),
    ("4, 1", 0, "Ruby 4.1"),
    ("4, 0", -1, "a pre-release of Ruby 4.0"),
    ("3, 4", 0, "an unfamiliar build of Ruby 3.4"),
])
def test_other_builds_of_ruby_are_named_and_get_no_layout(tmp_path, version, patch_level, title):
    assert probe_source(tmp_path, f"""const int ruby_api_version[3] = {{ {version} }},
        ruby_patchlevel = {patch_level}; void rb_profile_frames() {{}}""") == title + "\n"


def test_a_node_whose_constant_is_out_of_range_is_refused(tmp_path):
    source = """int _ZN2v88internal7Version6major_E = 11, _ZN2v88internal7Version6minor_E = 3;
                int v8dbg_TaggedSizeLog2 = 3, v8dbg_scopeinfo_idx_first_vars = 0x7fffffff;"""
    assert "an unusual build of Node 20" in probe_source(tmp_path, source)
