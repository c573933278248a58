"""The agent's windows, its retention, and the faults that it must survive."""

import ctypes
import os
import re
import shutil
import struct
import subprocess
import time
from pathlib import Path

import pytest

from bench.measure import memory, own_processes
from support import workloads
from support.agents import add_window, agent, cgroup_cpu_seconds, profiles, stolen_seconds, windows
from support.pprof import Profile
from support.pprof_builder import PprofBuilder
from support.pyroscope import Pyroscope, make_certificate
from support.recording import (IN_PID_NAMESPACE, inside, is_truncated, let_run, new_cgroup, running,
                               through, wait_for)
from support.tool import BINARY, stacktally

DAY = 86400
CAPABILITIES = "+bpf,+perfmon,+sys_ptrace,+dac_read_search,+checkpoint_restore,+syslog"


@pytest.fixture
def cgroup():
    with new_cgroup() as path:
        yield path


def shares():
    return workloads.build("shares.c", "-O2", "-g")


def burn(cgroup, seconds):
    subprocess.run([*inside(cgroup), shares(), str(seconds)], check=True, capture_output=True)


def seconds_in(folder, keep=lambda sample: True):
    return sum(profile.weight(keep) for profile in profiles(folder)) / 1e9


def assert_windows_meet(found):
    for earlier, later in zip(found, found[1:]):
        assert earlier.start_ns + earlier.duration_ns == later.start_ns


@pytest.mark.alone
def test_windows_meet_and_add_up_to_the_cpu_time(tmp_path, cgroup):
    with agent(tmp_path, "--cgroup", cgroup, "-F", 4999) as sampler:
        before = stolen_seconds()
        burn(cgroup, 4)
        stolen = stolen_seconds() - before
        sampler.stop()
        metrics = sampler.metrics()
        assert (sampler.scratch / "agent.prom").stat().st_mode & 0o777 == 0o644
    found = profiles(tmp_path)
    assert len(found) >= 10
    assert_windows_meet(found)
    used = cgroup_cpu_seconds(cgroup)
    assert 0.98 * used <= seconds_in(tmp_path) <= 1.02 * used + stolen
    assert seconds_in(tmp_path, through("sixty")) == pytest.approx(2.4, rel=0.05)
    for window, profile in zip(windows(tmp_path), found):
        assert window.start == pytest.approx(profile.start_ns / 1e9, abs=0.002)
        assert window.seconds == pytest.approx(profile.duration_ns / 1e9, abs=0.002)
        assert window.path.stat().st_mode & 0o777 == 0o600
    assert metrics["samples_total"] == sum(profile.count() for profile in found)
    assert (metrics["windows_written_total"], metrics["samples_lost_total"]) == (len(found), 0)


def test_sigterm_writes_the_last_window_and_symbolize_adds_lines(tmp_path, cgroup):
    folder = tmp_path / "new/windows"
    with agent(folder, "--cgroup", cgroup, window="1d") as sampler:
        burn(cgroup, 0.5)
        sampler.stop()
    last = profiles(folder)[-1]
    assert last.period == 10**9 // 99 and last.count(through("sixty"))
    assert not any(frame.line for sample in last.samples for frame in sample.frames)
    stacktally("symbolize", folder, "-o", tmp_path / "lines")
    assert all(frame.line for sample in Profile(tmp_path / "lines").samples
               for frame in sample.frames if frame.name == "sixty")


def test_it_ends_with_its_process(tmp_path):
    with running("sleep", 600) as sleeper, agent(tmp_path, "-p", sleeper.pid) as sampler:
        sleeper.kill()
        assert sampler.process.wait(60) == 0 and "has ended" in sampler.log()


def test_all_of_a_pid_namespace(tmp_path):
    script = ('"$0" agent -a --dir "$2" 2>"$2/log" & '
              'until grep -qs sampling "$2/log"; do sleep 0.05; done; "$1" 0.5; kill $!; wait $!')
    subprocess.run([*IN_PID_NAMESPACE, "sh", "-c", script, BINARY, shares(), tmp_path], check=True)
    assert seconds_in(tmp_path, through("sixty"))


def bpf_object_exists(kind, number):
    sys_bpf, command = 321, {"prog": 13, "map": 14}[kind]
    descriptor = ctypes.CDLL(None).syscall(sys_bpf, command, struct.pack("<III", number, 0, 0), 12)
    return descriptor >= 0 and not os.close(descriptor)


def bpf_objects(pid):
    text = subprocess.run(f"cat /proc/{pid}/fdinfo/*", shell=True, capture_output=True).stdout
    return [(kind, int(number))
            for kind, number in re.findall(r"^(prog|map)_id:\s+(\d+)", text.decode(), re.MULTILINE)]


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_kill_leaves_whole_files_and_nothing_in_the_kernel(tmp_path, cgroup):
    with running(*inside(cgroup), shares(), 600):
        # Windows end on round times, so these are spread over the writing of one.
        for delay in (0.001, 0.004, 0.01, 0.03):
            with agent(tmp_path, "--cgroup", cgroup, window="100ms") as sampler:
                sampler.wait_for(lambda: sampler.metrics()["samples_total"])
                objects, processes = bpf_objects(sampler.pid), own_processes(sampler.pid)
                assert {kind for kind, _ in objects} == {"prog", "map"} and len(processes) > 1
                assert any(bpf_object_exists(*each) for each in objects)
                time.sleep(-time.time() % 0.1 + delay)
            wait_for(lambda: not any(bpf_object_exists(*each) for each in objects))
            wait_for(lambda: all(map(has_ended, processes)))
    for path in set(tmp_path.iterdir()) - {tmp_path / ".stacktally-agent"}:
        assert Profile(path).duration_ns


def old_window(folder, days, **options):
    return add_window(folder, time.time() - days * DAY, 60, PprofBuilder().stack(["old"], [1]),
                      **options)


def test_keep_deletes_only_its_own_old_windows(tmp_path, cgroup):
    expired, recent = old_window(tmp_path, 3, to_push=True), old_window(tmp_path, 1)
    others = [old_window(tmp_path, 4, writer="0000beef"), shutil.copy(expired, f"{expired}.saved"),
              shutil.copy(expired, tmp_path / "incident.pb.gz"), old_window(tmp_path, 5)]
    others[-1].unlink()
    others[-1].symlink_to("incident.pb.gz")
    with agent(tmp_path, "--cgroup", cgroup, "--keep", "2d") as sampler:
        sampler.stop()
    assert not list(tmp_path.glob(f"*{expired.name}")) + list(tmp_path.glob(".*unpushed"))
    assert all(map(os.path.exists, [recent, *others]))


def test_windows_expire_while_it_runs(tmp_path, cgroup):
    with agent(tmp_path, "--cgroup", cgroup, "--keep", "1s") as sampler:
        first = sampler.wait_for(lambda: windows(tmp_path))[0]
        sampler.wait_for(lambda: not first.path.exists())
        assert time.time() > first.start + first.seconds + 1


def test_max_disk_keeps_the_newest(tmp_path, cgroup):
    (tmp_path / "large").write_bytes(bytes(1 << 20))
    with agent(tmp_path, "--cgroup", cgroup, "--max-disk", "16K", window="100ms") as sampler:
        sampler.wait_for(lambda: sampler.metrics()["windows_deleted_total"] > 3)
        stopped = time.time()
        sampler.stop()
    sizes = [window.path.stat().st_blocks * 512 for window in windows(tmp_path)]
    assert 16384 - max(sizes) < sum(sizes) <= 16384 and (tmp_path / "large").exists()
    assert_windows_meet(profiles(tmp_path))
    assert sum(windows(tmp_path)[-1][:2]) > stopped - 0.002


def test_one_agent_for_each_directory_even_after_it_was_removed(tmp_path, cgroup):
    folder = tmp_path / "windows"
    with agent(folder, "--cgroup", cgroup) as sampler:
        sampler.wait_for(lambda: shutil.rmtree(folder, ignore_errors=True) or not folder.exists())
        sampler.wait_for_windows(2)
        assert windows(folder)
        assert "another agent" in stacktally("agent", "--cgroup", cgroup, "--dir", folder,
                                             status=1).stderr


def on_small_disk(folder):
    return ("unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=4m tmpfs "$0" && exec "$@"',
            folder)


def fill(disk):
    subprocess.run(["cp", "/dev/zero", disk / "filler"], capture_output=True)


def test_a_full_disk_loses_nothing(tmp_path, cgroup):
    with agent(tmp_path, "--cgroup", cgroup, "-F", 999, prefix=on_small_disk(tmp_path)) as sampler:
        disk = Path(f"/proc/{sampler.pid}/root{tmp_path}")
        sampler.wait_for_windows(1)
        fill(disk)
        sampler.wait_for_log("No space left")
        burn(cgroup, 0.5)
        sampler.wait_for(lambda: sampler.metrics()["windows_unwritten"] >= 3)
        (disk / "filler").unlink()
        sampler.wait_for_log("takes windows again")
        sampler.wait_for_windows(2)
        assert_windows_meet(profiles(disk))
        assert seconds_in(disk) == pytest.approx(0.5, rel=0.15)
        assert sampler.metrics()["write_failures_total"] >= 3
        fill(disk)
        sampler.stop(status=1)
        assert "is lost" in sampler.log()


def test_windows_that_never_reach_the_disk_are_counted_as_lost(tmp_path, cgroup):
    with agent(tmp_path, "--cgroup", cgroup, "-F", 999, prefix=on_small_disk(tmp_path)) as sampler:
        disk = Path(f"/proc/{sampler.pid}/root{tmp_path}")
        burn(cgroup, 0.1)
        sampler.wait_for_windows(2)
        fill(disk)
        sampler.wait_for(lambda: sampler.metrics()["windows_unwritten"])
        written, last = profiles(disk), windows(disk)[-1]
        kept = sum(profile.count() for profile in written)
        burn(cgroup, 0.5)
        sampler.wait_for(lambda: sampler.metrics()["windows_unwritten"] >= 3)
        sampler.stop(status=1)
        metrics, log = sampler.metrics(), sampler.log()
    lost, dropped = int(metrics["samples_lost_total"]), int(metrics["windows_dropped_total"])
    assert metrics["last_window_timestamp_seconds"] == pytest.approx(sum(last[:2]), abs=0.002)
    assert metrics["samples_total"] == kept and metrics["windows_unwritten"] == 0
    assert kept + lost == pytest.approx(999 * cgroup_cpu_seconds(cgroup), rel=0.15)
    assert dropped == log.count("is lost") > 3
    assert f"stopped after {len(written)} windows with {kept} samples; {lost} lost" in log
    assert f"{lost} of the lost samples were in {dropped} windows that could not be written" in log


def test_windows_follow_a_change_of_the_hosts_name(tmp_path, cgroup):
    with agent(tmp_path, "--cgroup", cgroup, prefix=("unshare", "--uts")) as sampler:
        sampler.wait_for_windows(1)
        subprocess.run(["nsenter", f"--uts=/proc/{sampler.pid}/ns/uts", "hostname", "renamed"],
                       check=True)
        sampler.wait_for_windows(3)
        sampler.stop()
    first, *_, last = profiles(tmp_path)
    assert (first.facts["host"], last.facts["host"]) == (os.uname().nodename, "renamed")


@pytest.mark.parametrize("option", ["--cgroup", "--container"])
def test_a_restarted_container_is_followed(tmp_path, cgroup, option):
    container = os.urandom(32).hex()
    service = cgroup / f"docker-{container}.scope"
    service.mkdir()
    name = service if option == "--cgroup" else container
    with running(*inside(service), "sleep", 600) as resident, \
            agent(tmp_path, option, name, "-F", 999) as sampler:
        burn(service, 0.3)
        resident.kill()
        resident.wait()
        service.rmdir()
        sampler.wait_for_log("is gone")
        burn(cgroup, 0.3)
        service.mkdir()
        with running(*inside(service), "sleep", 600):
            sampler.wait_for_log("is back")
        burn(service, 0.3)
        sampler.stop()
    assert seconds_in(tmp_path) == pytest.approx(0.6, rel=0.15)


@pytest.mark.full
def test_a_restart_that_the_kernel_does_not_announce_is_followed(tmp_path, cgroup):
    """News within 10 ms of other news is put off, and goes with the cgroup."""
    service = cgroup / "service"
    service.mkdir()
    with running(*inside(service), "sleep", 600) as resident, \
            agent(tmp_path, "--cgroup", service, window="1d") as sampler:
        time.sleep(5)  # Until then drains are frequent, and each would show the removal.
        (service / "cgroup.freeze").write_text("1")
        time.sleep(0.003)
        resident.kill()
        resident.wait()
        service.rmdir()
        service.mkdir()
        burn(service, 3)
        sampler.stop()
    assert seconds_in(tmp_path) > 1


def test_a_large_window_is_cut_early(tmp_path, cgroup):
    paths = workloads.build("call_paths.c", "-O2")
    with agent(tmp_path, "--cgroup", cgroup, "-F", 9999, "--max-memory", "32M", "--map-entries",
               16384, window="1d") as sampler:
        with running(*inside(cgroup), paths, 30, 600, 1000):
            sampler.wait_for(lambda: windows(tmp_path))
        sampler.stop()
        assert sampler.metrics()["windows_cut_early_total"] >= 1
    assert_windows_meet(profiles(tmp_path))


def test_tables_beyond_the_limit_are_counted(tmp_path, cgroup):
    with agent(tmp_path, "--cgroup", cgroup, "--table-memory", "16K") as sampler:
        burn(cgroup, 0.3)
        sampler.stop()
        metrics = sampler.metrics()
    truncated = sum(profile.count(is_truncated) for profile in profiles(tmp_path))
    assert metrics["unwind_tables_refused_total"]
    assert metrics["samples_truncated_total"] == truncated


def test_it_knows_its_memory_and_listens_on_no_port(tmp_path, cgroup):
    with agent(tmp_path, "--cgroup", cgroup, "-F", 999) as sampler:
        # Its libraries have megabytes of unwind tables, which only the kernel holds.
        subprocess.run([*inside(cgroup), "clang", "--version"], check=True, capture_output=True)
        sampler.wait_for_windows(3)
        measured = memory(own_processes(sampler.pid))
        assert sampler.metrics()["memory_bytes"] == pytest.approx(measured, rel=0.1)
        links = subprocess.run(f"readlink /proc/{sampler.pid}/fd/*", shell=True, text=True,
                               capture_output=True).stdout
    ports = {line.split()[9] for table in Path("/proc/net").glob("[tu][cd]p*")
             for line in table.read_text().splitlines()[1:]}
    assert "bpf-map" in links and not ports & set(re.findall(r"socket:\[(\d+)", links))


def test_the_listed_capabilities_are_enough(tmp_path, cgroup):
    """For another user's program that was deleted while it ran, and files in root's folder."""
    program, folder = shutil.copy(shares(), tmp_path), tmp_path / "windows"
    folder.mkdir()
    os.chown(folder, 12345, 12345)
    tmp_path.chmod(0o700)
    authority, certificate = make_certificate(tmp_path, "server")
    as_user = ("setpriv", "--reuid=12345", "--regid=12345", "--clear-groups",
               f"--inh-caps={CAPABILITIES}", f"--ambient-caps={CAPABILITIES}")
    with running(*inside(cgroup), program, 600) as process:
        let_run(process.pid, 0.05)
        os.unlink(program)
        with Pyroscope(certificate=certificate) as server, \
                agent(folder, "--cgroup", cgroup, "-F", 999, "--push", server.url, "--push-ca",
                      authority, prefix=as_user) as sampler:
            let_run(process.pid, 0.3)
            subprocess.run([*inside(cgroup), "dd", "if=/dev/zero", "of=/dev/null", "bs=1M",
                            "count=2000"], check=True, capture_output=True)
            sampler.stop()
            assert "warning" not in sampler.log()
    assert seconds_in(folder, through("sixty")) > 0.2 and seconds_in(folder, through("vfs_read"))
    assert server.weight() / 1e9 == seconds_in(folder)
