"""What is installed and packaged, short of recording with it."""

import re
import subprocess
from pathlib import Path

import yaml

from support.packages import STATIC, deb, make, run
from support.pyroscope import Pyroscope
from support.tool import ROOT, stacktally

UNIT = "lib/systemd/system/stacktally-agent.service"


def files_below(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_uninstall_takes_away_what_install_staged_and_nothing_else(tmp_path):
    prefix = tmp_path / "stage area/opt/my tools"
    (prefix / "share/man/man1").mkdir(parents=True)
    (prefix / "share/man/man1/other.1").touch()
    places = (f"DESTDIR={tmp_path}/stage area", "PREFIX=/opt/my tools")
    make("install", *places)
    assert {"bin/stacktally", "share/man/man1/stacktally-record.1",
            "share/doc/stacktally/install.md"} <= files_below(prefix)
    assert 'ExecStart="/opt/my tools/bin/stacktally" agent' in (prefix / UNIT).read_text()
    make("uninstall", *places)
    assert files_below(tmp_path) == {"stage area/opt/my tools/share/man/man1/other.1"}


def test_unit_is_valid_and_hardened(tmp_path):
    make("install", f"PREFIX={tmp_path}")
    verdict = subprocess.run(["systemd-analyze", "verify", "--man=no", tmp_path / UNIT],
                             capture_output=True, text=True)
    assert verdict.returncode == 0 and "stacktally" not in verdict.stderr, verdict.stderr
    # An unconfined service is rated 96.
    run("systemd-analyze", "security", "--offline=yes", "--threshold=35", tmp_path / UNIT)


def test_deb_depends_on_the_package_of_each_library_that_it_links(tmp_path):
    run("dpkg", "-x", deb(), tmp_path)
    needed = re.findall(r"NEEDED +(\S+)", run("objdump", "-p", tmp_path / "usr/bin/stacktally"))
    owners = run("grep", "-l", "\n".join(f"/x86_64-linux-gnu/{library}$" for library in needed),
                 *Path("/var/lib/dpkg/info").glob("*:amd64.list"))
    depends = {entry.split()[0] for entry in run("dpkg", "-f", deb(), "Depends").split(",")}
    assert depends == {Path(line).name.split(":")[0] for line in owners.splitlines()}
    assert (tmp_path / "usr/share/zsh/vendor-completions/_stacktally").exists()


def test_static_binary_is_installed_on_request_and_loads_no_library(tmp_path):
    make("install", "STATIC=1", f"PREFIX={tmp_path}")
    headers = run("readelf", "-lW", tmp_path / "bin/stacktally")
    assert "LOAD" in headers and not re.search("INTERP|DYNAMIC|RWE", headers)


def test_static_binary_refuses_to_push(tmp_path):
    with Pyroscope(listening=False) as server:
        result = subprocess.run([STATIC, "agent", "--dir", tmp_path, "--push", server.url,
                                 "--cgroup", "stacktally-test-absent"],
                                capture_output=True, text=True)
    assert result.returncode == 1 and "static build leaves out --push" in result.stderr


def test_daemonset_fits_the_agent():
    text = (ROOT / "packaging/daemonset.yaml").read_text()
    _, daemonset = yaml.safe_load_all(text.replace("# - --", "- --"))
    pod = daemonset["spec"]["template"]["spec"]
    [container] = pod["containers"]
    # Options are read in order, so a wrong one fails before --help succeeds.
    usage = stacktally(*(word.replace("$(NODE_NAME)", "node") for word in container["args"]),
                       "--help").stdout
    assert f"${container['env'][1]['name']}" in usage
    assert container["image"].endswith(":" + stacktally("--version").stdout.split()[1])
    assert ({mount["name"] for mount in container["volumeMounts"]}
            == {volume["name"] for volume in pod["volumes"]})
