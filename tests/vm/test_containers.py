"""Recording real containers. The engines' layouts are in tests/live/test_container_names.py."""

import re
import shlex
from types import SimpleNamespace

import pytest

from support import engines, workloads
from support.engines import CGROUPFS_POD, make_id
from support.pprof import Profile
from support.runc import BALLAST_KB, PROGRAM, Container
from support.tool import BINARY, stacktally

RATE = 99
MILLISECONDS = 1000
SAMPLES = RATE * MILLISECONDS / 1000
RELEASE_SECONDS = 30
# Under emulation, DWARF and the kernel's names each take seconds.
QUICK = ("--no-dwarf", "-e", "cpu-clock:u", "-F", RATE)


def plain(guest, name, *arguments):
    state = engines.containerd(make_id(name), {"nerdctl/name": name})
    return Container(guest, name, f"/default/{make_id(name)}", state, *arguments)


def in_pod(guest, name, *arguments):
    state = engines.containerd_cri(make_id(name), "shop", "cart", name)
    return Container(guest, name, f"{CGROUPFS_POD}/{make_id(name)}", state, *arguments)


def record(guest, scope, during, before="", after=""):
    output = guest.new_folder() / "profile.pb.gz"
    command = shlex.join(map(str, [BINARY, "record", *scope, *QUICK, "-o", output,
                                   "--", "sh", "-ec", during]))
    result = guest.run(f"set -e\n{before}\n{command}\n{after}", status=0)
    return SimpleNamespace(path=output, profile=Profile(output), stdout=result.stdout)


def samples_in(profile, function):
    return [sample for sample in profile.samples if function in sample.names]


def assert_all_seen(profile, function):
    """tests/live checks counts more closely."""
    assert profile.count(lambda sample: function in sample.names) > SAMPLES / 4


def labels_of(samples, *keys):
    return {tuple(sample.labels.get(key) for key in keys) for sample in samples}


@pytest.fixture(scope="module")
def whole_host(guest):
    """Three containers come and go, each with another program at the same path."""
    containers = [plain(guest, "web", MILLISECONDS), in_pod(guest, "cart", MILLISECONDS),
                  plain(guest, "jit", MILLISECONDS, "jit")]
    outside = workloads.build("contained.c", "-O1", "-DNAME=on_host")
    # A filesystem that anything holds keeps its memory, though it is mounted nowhere.
    shared_kb = "$(awk '/^Shmem:/ { print $2 }' /proc/meminfo)"
    before = f"""
        export usual_kb={shared_kb}
        {"".join(container.create for container in containers)}
        echo mounted $(({shared_kb} - usual_kb))
    """
    during = f"""
        echo '0 7fffffffffff decoy' > /tmp/perf-1.map
        {"".join(container.start + container.wait + container.remove for container in containers)}
        {outside} {MILLISECONDS}
        for second in $(seq {RELEASE_SECONDS}); do
            held=$(({shared_kb} - usual_kb))
            [ $held -gt {BALLAST_KB // 2} ] || break
            sleep 1
        done
        echo removed $held
    """
    return record(guest, ["-a"], during, before, after="rm /tmp/perf-1.map")


@pytest.mark.parametrize("name", ["web", "cart"])
def test_program_of_a_removed_container_is_named(whole_host, name):
    assert_all_seen(whole_host.profile, f"in_{name}")
    samples = samples_in(whole_host.profile, f"in_{name}")
    whole = [sample for sample in samples if sample.names[0] == "_start" and "main" in sample.names]
    assert sum(sample.count for sample in whole) > 0.95 * sum(sample.count for sample in samples)
    assert {frame.mapping for sample in samples for frame in sample.frames
            if frame.name == f"in_{name}"} == {PROGRAM}


def test_samples_carry_cgroup_container_and_pod(whole_host):
    def labels(function):
        return labels_of(samples_in(whole_host.profile, function), "cgroup", "container", "pod")

    assert labels("in_web") == {(f"/default/{make_id('web')}", "web", None)}
    assert labels("in_cart") == {(f"{CGROUPFS_POD}/{make_id('cart')}", "cart", "shop/cart")}
    assert labels("on_host") == {("/", None, None)}


def test_jit_map_is_found_through_the_containers_root_and_pid(whole_host):
    assert_all_seen(whole_host.profile, "generated_inside")
    assert not samples_in(whole_host.profile, "decoy")


def test_removed_containers_filesystem_is_let_go(whole_host):
    held = {when: int(size) for when, size in re.findall(r"(\w+) (-?\d+)", whole_host.stdout)}
    assert held["removed"] < BALLAST_KB / 2 and held["mounted"] > 2.5 * BALLAST_KB


def test_report_splits_the_host_by_container(whole_host):
    report = stacktally("report", whole_host.path, "--stdio", "--no-children", "-g", "none",
                        "-s", "container").stdout
    rows = {name: float(share) for share, name in re.findall(r"([\d.]+)% +(\S+)", report)}
    for name in ("web", "cart", "jit"):
        share = whole_host.profile.share(lambda sample: sample.labels.get("container") == name)
        assert rows[name] == pytest.approx(100 * share, abs=0.01)


def test_container_scope_leaves_out_its_neighbour(guest):
    both = in_pod(guest, "wanted", MILLISECONDS), in_pod(guest, "neighbour", MILLISECONDS)
    profile = record(
        guest, ["--container", "shop/cart/wanted"],
        before="".join(container.create for container in both),
        during="".join(container.start for container in both) + both[0].wait,
        after="".join(container.remove for container in both)).profile
    assert_all_seen(profile, "in_wanted")
    assert labels_of(profile.samples, "container", "pod") == {("wanted", "shop/cart")}


def test_cgroup_scope_covers_descendants_made_later(guest):
    program = workloads.build("contained.c", "-O1", "-DNAME=on_host")
    during = f"""mkdir -p /sys/fs/cgroup/jobs/made/later
        echo $$ > /sys/fs/cgroup/jobs/made/later/cgroup.procs; exec {program} {MILLISECONDS}"""
    profile = record(guest, ["--cgroup", "jobs"], during, "mkdir /sys/fs/cgroup/jobs").profile
    assert_all_seen(profile, "on_host")
    assert labels_of(profile.samples, "cgroup") == {("/jobs/made/later",)}


def on_v1_host(guest, hybrid, *scope):
    """Runs `record` where /sys/fs/cgroup is laid out as under systemd before version 247."""
    script = f"""
        umount /sys/fs/cgroup; mount -t tmpfs tmpfs /sys/fs/cgroup; cd /sys/fs/cgroup
        mkdir systemd unified; mount -t cgroup -o none,name=systemd cgroup systemd
        {"mount -t cgroup2 cgroup2 unified; mkdir -p unified/hybrid" if hybrid else ""}
        exec "$@"
    """
    return guest.run(["unshare", "-m", "sh", "-ec", script, "-", BINARY, "record", *scope])


def test_v1_is_refused_with_the_reason(guest):
    for hybrid, scope, reason in [
        (False, "--cgroup=/", "cgroup v2 is not mounted"),
        (False, "--container=web", "cgroup v2 is not mounted"),
        (True, "--cgroup=/sys/fs/cgroup/systemd", "is a v1 cgroup"),
    ]:
        result = on_v1_host(guest, hybrid, scope, "-d", 1, "-o", "/tmp/refused.pb.gz")
        assert result.returncode == 1 and reason in result.stderr


@pytest.mark.full
def test_v1_is_told_that_labels_are_missing(guest):
    """The process is not there, which spares the recording."""
    for hybrid in (False, True):
        result = on_v1_host(guest, hybrid, "-p", 4000000, "-o", "/tmp/refused.pb.gz")
        assert ("no container or pod labels" in result.stderr) == (not hybrid)


def test_hybrid_host_is_recorded_through_its_v2_mount(guest):
    output = guest.new_folder() / "profile.pb.gz"
    program = workloads.build("contained.c", "-O1", "-DNAME=on_host")
    result = on_v1_host(
        guest, True, "--cgroup=/hybrid", *QUICK, "-o", output, "--", "sh", "-c",
        f"echo $$ > unified/hybrid/cgroup.procs; exec {program} {MILLISECONDS}")
    assert result.returncode == 0, result.stderr
    assert labels_of(samples_in(Profile(output), "on_host"), "cgroup") == {("/hybrid",)}
