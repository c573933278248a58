"""Cgroup paths to containers and back, on a made-up host with a real cgroup tree of its own."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import engines
from support.engines import CGROUPFS_POD, POD_UID, SLICE_UID, SYSTEMD_POD, make_id
from support.tool import BINARY

ID, OTHER = make_id("one", "abc1"), make_id("other", "abc2")
USER = 1000
SESSION = f"/user.slice/user-{USER}.slice/user@{USER}.service/user.slice"
SHARE = "/home/ann/.local/share"
MOUNT = "/sys/fs/cgroup"

ENTER = """
set -e
for folder in usr lib lib64 bin; do mkdir -p $folder; mount --bind /$folder $folder; done
mkdir -p proc sys/fs/cgroup
mount -t proc proc proc
mount -t cgroup2 cgroup2 sys/fs/cgroup
exec /usr/sbin/chroot . "$@"
"""


class Host:
    def __init__(self, root, cgroups):
        self.root, self.cgroups = root, cgroups
        shutil.copy(BINARY.parent / "unit/container_probe", root / "probe")
        self.write({"/etc/passwd": f"ann:x:{USER}:{USER}::/home/ann:/bin/sh\n"})
        self.residents = []

    def path(self, path):
        path = self.root / path.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, files):
        for path, text in files.items():
            self.path(path).write_text(text, errors="surrogateescape")
            if path.startswith(("/home", "/run/user")):
                os.chown(self.path(path), USER, USER)

    def add(self, cgroup, files=None, running=False):
        folder = self.cgroups / cgroup.lstrip("/")
        folder.mkdir(parents=True, exist_ok=True)
        self.write(files or {})
        if running:
            self.residents.append(subprocess.Popen(["sleep", "600"]))
            (folder / "cgroup.procs").write_text(str(self.residents[-1].pid))

    def run(self, *command):
        return subprocess.run(
            ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', self.cgroups,
             "unshare", "--mount", "--cgroup", "--pid", "--fork", "sh", "-c", ENTER, "-", *command],
            cwd=self.root, capture_output=True, text=True, timeout=60)

    def describe(self, cgroup):
        result = self.run("/probe", "describe", cgroup)
        assert (result.returncode, result.stderr) == (0, "")
        return tuple(result.stdout.splitlines())

    def find(self, wanted, kind="container"):
        result = self.run("/probe", kind, wanted)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout.strip().removeprefix(MOUNT)

    def refusal(self, wanted, kind="container"):
        result = self.run("/probe", kind, wanted)
        assert (result.returncode, result.stdout) == (1, "") and "Sanitizer" not in result.stderr
        return result.stderr


@pytest.fixture
def host(tmp_path):
    mounts = subprocess.check_output(["findmnt", "-nt", "cgroup2", "-o", "TARGET"], text=True)
    host = Host(tmp_path, Path(tempfile.mkdtemp(prefix="stacktally-", dir=mounts.split()[0])))
    yield host
    for process in host.residents:
        process.kill()
        process.wait()
    for folder, _, _ in os.walk(host.cgroups, topdown=False):
        os.rmdir(folder)


PLAIN = {
    "docker systemd": (f"/system.slice/docker-{ID}.scope", engines.docker(ID, "web")),
    "docker cgroupfs": (f"/docker/{ID}", engines.docker(ID, "web")),
    "docker cgroup-parent": (f"/jobs/7/{ID}", engines.docker(ID, "web")),
    "docker userns-remap": (f"/docker/{ID}", engines.docker(ID, "web", "/var/lib/docker/231.231")),
    "docker data-root": (f"/docker/{ID}", engines.docker(ID, "web", "/srv/my docker") | {
        "/etc/docker/daemon.json": '\r\n{\r\n  "data-root" : "/srv/my docker/"\r\n}\r\n'}),
    "docker rootless": (f"{SESSION}/docker-{ID}.scope",
                        engines.docker(ID, "web", f"{SHARE}/docker")),
    "podman systemd": (f"/machine.slice/libpod-{ID}.scope", engines.podman(ID, "web")),
    "podman cgroupfs": (f"/libpod_parent/libpod-{ID}", engines.podman(ID, "web")),
    "podman pod": (f"/libpod_parent/{OTHER}/libpod-{ID}", engines.podman(ID, "web")),
    "podman quadlet": (f"/system.slice/web.service/libpod-payload-{ID}", engines.podman(
        ID, "web", file="vfs-containers/volatile-containers.json")),
    "podman graphroot": (f"/libpod_parent/libpod-{ID}", engines.podman(ID, "web", "/srv/c") | {
        "/etc/containers/storage.conf": '[storage]\r\n# graphroot = "/x"\r\n graphroot="/srv/c"'}),
    "podman rootless": (f"{SESSION}/libpod-{ID}.scope",
                        engines.podman(ID, "web", f"{SHARE}/containers/storage")),
    "nerdctl systemd": (f"/system.slice/nerdctl-{ID}.scope",
                        engines.containerd(ID, {"nerdctl/name": "web"})),
    "nerdctl cgroupfs": (f"/default/{ID}", engines.containerd(ID, {"nerdctl/name": "web"})),
}
NAMES = ("shop", "cart-5d8", "web")
CRI = engines.containerd_cri(ID, *NAMES)
KUBERNETES = {
    "containerd systemd": (SYSTEMD_POD, f"cri-containerd-{ID}.scope", CRI),
    "containerd cgroupfs": (CGROUPFS_POD, ID, CRI),
    "k3s": (CGROUPFS_POD, ID, engines.containerd_cri(ID, *NAMES, state="/run/k3s/containerd")),
    "cri-o systemd": (SYSTEMD_POD, f"crio-{ID}.scope", engines.crio(ID, *NAMES)),
    "cri-o cgroupfs": (CGROUPFS_POD, f"crio-{ID}", engines.crio(ID, *NAMES)),
    "cri-dockerd": (f"/kubepods.slice/kubepods-pod{SLICE_UID}.slice", f"docker-{ID}.scope",
                    engines.docker(ID, "k8s_web_cart", labels=engines.kubelet_labels(*NAMES))),
    "kubelet's links": (CGROUPFS_POD, ID, engines.kubelet_container(ID, *NAMES)),
}


@pytest.mark.parametrize("layout", PLAIN)
def test_engine_layout(host, layout):
    cgroup, files = PLAIN[layout]
    host.add(cgroup + "/container", files)
    assert host.describe(cgroup + "/container") == ("web", ID, "")
    assert host.find("web") == cgroup


@pytest.mark.parametrize("layout", KUBERNETES)
def test_kubernetes_layout(host, layout):
    pod, name, files = KUBERNETES[layout]
    host.add(f"{pod}/{name}", files)
    assert host.describe(f"{pod}/{name}") == ("web", ID, "shop/cart-5d8")
    assert host.find("shop/cart-5d8/web") == f"{pod}/{name}"
    assert host.find("shop/cart-5d8") == pod


def test_kubelet_and_runtime_with_different_drivers(host):
    cgroup = f"/system.slice/containerd.service/kubepods-pod{SLICE_UID}.slice:cri-containerd:{ID}"
    assert host.describe(cgroup) == (ID[:12], ID, POD_UID)
    host.add(cgroup, CRI)
    assert host.find("shop/cart-5d8/web") == cgroup


def test_id_chosen_with_ctr_is_a_name(host):
    host.add("/default/my-task", engines.containerd("my-task", None))
    assert host.describe("/default/my-task/inner") == ("my-task", "my-task", "")
    assert host.find("my-task") == "/default/my-task"
    assert "no container is called" in host.refusal("my")


def test_removed_container_keeps_its_id_and_pod(host):
    cgroup = f"{SYSTEMD_POD}/cri-containerd-{ID}.scope"
    assert host.describe(cgroup) == (ID[:12], ID, POD_UID)
    host.write(engines.kubelet_pod("shop", "cart"))
    assert host.describe(cgroup) == (ID[:12], ID, "shop/cart")
    assert host.describe(f"{SYSTEMD_POD}/crio-conmon-{ID}.scope") == ("", "", "shop/cart")
    assert host.describe(f"/kubepods/burstable/pod{ID[:32]}") == ("", "", ID[:32])


@pytest.mark.parametrize("cgroup", [
    "", "/", "/system.slice/docker.service", f"/machine.slice/libpod-conmon-{ID}.scope",
    f"/machine.slice/machine-libpod_pod_{ID}.slice", f"/libpod_parent/{ID}/conmon",
    f"/system.slice/{ID}.service", f"/system.slice/var-lib-docker-{ID}.mount", f"/docker/0{ID}",
    "/kubepods.slice/kubepods-burstable.slice",
])
def test_cgroup_that_is_no_container(host, cgroup):
    host.write(engines.docker(ID, "web"))
    assert host.describe(cgroup) == ("", "", "")


def test_nested_container_goes_by_the_innermost_name_known(host):
    cgroup = f"/docker/{OTHER}/kubelet{CGROUPFS_POD}/{ID}"
    assert host.describe(cgroup) == (ID[:12], ID, POD_UID)
    host.write(engines.docker(OTHER, "kind-worker"))
    assert host.describe(cgroup) == ("kind-worker", OTHER, POD_UID)
    host.write(CRI)
    assert host.describe(cgroup) == ("web", ID, "shop/cart-5d8")


def test_profiler_in_a_container_reads_the_hosts_files(host):
    host.write(engines.docker(ID, "web"))
    inside = "mkdir /inner; cp /probe /inner; cd /inner; " + ENTER.replace("exec ", "") + "true"
    result = host.run("sh", "-c", inside, "-", "/probe", "describe", f"/docker/{ID}")
    assert result.stdout.split() == ["web", ID], result.stderr


def test_ids_as_people_paste_them(host):
    host.add(f"/docker/{ID}", engines.docker(ID, "web"))
    host.add(f"/docker/{OTHER}", engines.docker(OTHER, "web-2"))
    for wanted in (ID, ID[:12], "abc1", "ABC1", f"docker://{ID}", "/web"):
        assert host.find(wanted) == f"/docker/{ID}"


def test_name_goes_before_an_id_prefix(host):
    host.add(f"/docker/{ID}", engines.docker(ID, "web"))
    host.add(f"/docker/{make_id('db')}", engines.docker(make_id("db"), "abc"))
    assert host.find("abc") == f"/docker/{make_id('db')}"


def test_running_container_goes_before_its_predecessor(host):
    host.add(f"{CGROUPFS_POD}/{ID}", CRI)
    host.add(f"{CGROUPFS_POD}/{OTHER}", engines.containerd_cri(OTHER, *NAMES), running=True)
    assert host.find("shop/cart-5d8/web") == f"{CGROUPFS_POD}/{OTHER}"
    assert host.find(POD_UID) == CGROUPFS_POD


def test_ambiguous_name_lists_only_what_fits(host):
    host.add(f"/docker/{ID}", engines.docker(ID, "web"))
    host.add(f"{CGROUPFS_POD}/{OTHER}", engines.containerd_cri(OTHER, *NAMES))
    host.add(f"/docker/{make_id('db')}", engines.docker(make_id("db"), "database"))
    for wanted in ("abc", "web"):
        first, _, *listed = host.refusal(wanted).splitlines()
        assert "fits 2" in first
        assert sorted(map(str.split, listed)) == [[ID[:12], "web"], [OTHER[:12], "/".join(NAMES)]]


def test_unknown_name_lists_the_similar_first(host):
    assert "none at all" in host.refusal("web")
    for name in [f"app-{number}" for number in range(24)] + ["shop-Web-1"]:
        host.add(f"/docker/{make_id(name)}", engines.docker(make_id(name), name))
    _, _, first, *others, last = host.refusal("web").splitlines()
    assert (first.split()[1], len(others), last.strip()) == ("shop-Web-1", 19, "and 5 more")
    assert host.refusal("web", "quietly") == ""
    assert "empty" in host.refusal("")


def replace_with(make):
    def damage(path):
        path.unlink()
        make(path)
        os.chown(path, USER, USER)
    return damage


DAMAGE = {
    "empty": lambda path: path.write_text(""),
    "cut short": lambda path: path.write_text('{"Name":"/we'),
    "wrong type": lambda path: path.write_text('{"Name":7,"Config":[],"names":"x"}'),
    "null": lambda path: path.write_text("null "),
    "deep": lambda path: path.write_text("[" * 100000),
    "huge": lambda path: os.truncate(path, 1 << 40),
    "fifo": replace_with(os.mkfifo),
    "folder": replace_with(os.mkdir),
    "somebody else's": lambda path: os.chown(path, 0, 0),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_bad_state_file_costs_only_the_name(host, damage):
    cgroup, files = PLAIN["docker rootless"]
    host.write(files)
    DAMAGE[damage](host.path(*files))
    assert host.describe(cgroup) == (ID[:12], ID, "")


def test_name_stays_text(host):
    path, = engines.docker(ID, "")
    host.add(f"/docker/{ID}", {path: '{"Name":"/a\\u001b[2J\\n\udcffb"}'})
    assert host.refusal("web").endswith("  a\ufffd[2J\ufffd\ufffdb\n")


def test_cgroup_spellings(host):
    host.add("/usr/a:b")
    for path in (f"{MOUNT}/usr/a:b", "usr/a:b", "/usr/a:b/", "0::/usr/a:b"):
        assert host.find(path, "cgroup") == "/usr/a:b"
    assert host.find("/usr", "cgroup") == "/usr"


@pytest.mark.parametrize("path, cause", [
    ("missing", "no cgroup missing"), ("/etc", "no cgroup /etc"), ("../..", "no cgroup ../.."),
    ("", "empty"), ("cgroup.procs", "Not a directory"), ("4:cpu,cpuacct:/docker", "v1 cgroup"),
])
def test_bad_cgroup_path(host, path, cause):
    assert cause in host.refusal(path, "cgroup")
