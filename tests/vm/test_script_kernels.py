"""PHP's and Ruby's steps pass each supported kernel's verifier, and walk there."""

import shlex

import pytest

from support import scripts
from support.pprof import Profile
from support.runtime_frames import read_reports
from support.workloads import SOURCES

pytestmark = pytest.mark.full


def test_samples_carry_the_interpreters_own_backtrace(guest):
    php = [*scripts.php("8.2").command, SOURCES / "php_cases.php", 2, "delegation"]
    ruby = [*scripts.ruby("3.1").command, SOURCES / "ruby_cases.rb", 2, "blocks"]
    for mapping, command in (scripts.PHP, php), (scripts.RUBY, ruby):
        output = guest.new_folder() / "profile.pb.gz"
        run = guest.stacktally("record", "--no-dwarf", "-e", "cpu-clock:u", "-F", 199,
                               "--max-overhead", 50, "-o", output, "--", "sh", "-c",
                               f"{shlex.join(map(str, command))} </dev/null | tail -n 1")
        profile = Profile(output)
        profile.reports = read_reports(run.stdout)
        scripts.assert_right(profile, mapping, 1, share=0.9, samples=20)
