"""Installs as a user would, away from the checkout, and profiles with the result."""

import os
import shutil
import subprocess

import pytest

from support.packages import STATIC, check_known_path, deb, known_path, make, run
from support.tool import ROOT


@pytest.mark.timeout(1200)
def test_install_from_a_git_url(tmp_path):
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    # Root may be testing another user's checkout.
    (tmp_path / "gitconfig").write_text("[safe]\ndirectory = *\n")
    run("git", "clone", "--depth=1", ROOT.as_uri(), clone,
        env={**os.environ, "GIT_CONFIG_GLOBAL": tmp_path / "gitconfig"})
    make("install", f"PREFIX={prefix}", "CFLAGS=-O0", folder=clone)
    assert run("git", "-C", clone, "status", "--porcelain") == ""
    shutil.rmtree(clone)

    run(prefix / "bin/stacktally", "record", "--", known_path(), cwd=tmp_path)
    check_known_path(tmp_path / "stacktally.pb.gz")


# Every change to the root goes to memory, and /run is empty, so the host's systemd is out of reach.
IN_PRIVATE_ROOT = """
set -e
mkdir layers root
mount -t tmpfs tmpfs layers
mkdir layers/upper layers/work
mount -t overlay overlay -o lowerdir=/,upperdir=layers/upper,workdir=layers/work root
for folder in proc sys dev; do mount --rbind /$folder root/$folder; done
mount -t tmpfs tmpfs root/run
mount --bind files root/mnt
exec chroot root sh -ec "$1"
"""

LIFE_OF_THE_PACKAGE = """
cd /mnt
install() { dpkg --no-triggers --force-confold --install stacktally_*.deb >&2; }
install
stacktally record -- ./known_path
echo "after install: $(systemctl is-enabled stacktally-agent), user $(id -un stacktally)"

systemctl enable stacktally-agent
echo STACKTALLY_OPTIONS=--dwarf >/etc/default/stacktally
install
echo "after upgrade: $(systemctl is-enabled stacktally-agent), $(cat /etc/default/stacktally)"

mkdir -p /var/lib/stacktally && touch /var/lib/stacktally/window
dpkg --no-triggers --purge stacktally >&2
echo "after purge:" $(find /etc /usr/bin /usr/lib/sys* /usr/share/man/man1 -name '*stacktally*') \\
    /var/lib/stacktally/*
"""


def test_deb_installs_profiles_upgrades_and_purges(tmp_path):
    files = tmp_path / "files"
    files.mkdir()
    shutil.copy(deb(), files)
    shutil.copy(known_path(), files)
    story = run("unshare", "--mount", "sh", "-c", IN_PRIVATE_ROOT, "-", LIFE_OF_THE_PACKAGE,
                cwd=tmp_path)
    assert story.splitlines() == ["after install: disabled, user stacktally",
                                  "after upgrade: enabled, STACKTALLY_OPTIONS=--dwarf",
                                  "after purge: /var/lib/stacktally/window"]
    check_known_path(files / "stacktally.pb.gz")


def test_static_binary_records_without_debuginfod_and_says_so(tmp_path):
    result = subprocess.run([STATIC, "record", f"--debuginfod={tmp_path.as_uri()}", "--",
                             known_path()], capture_output=True, text=True, cwd=tmp_path)
    assert result.stderr.count("static build leaves out --debuginfod") == 1
    check_known_path(tmp_path / "stacktally.pb.gz")
