"""What the other whole-machine tests take for granted."""

from pathlib import Path

from support.tool import ROOT


def test_guest_is_the_machine_described(guest):
    assert guest.run("uname -r").stdout.startswith(guest.version + ".")
    assert guest.run("nproc; ls /sys/class/net").stdout == "2\nlo\n"
    assert guest.run("stat -fc %T /sys/fs/cgroup").stdout == "cgroup2fs\n"
    guest.run("modprobe dummy && rmmod dummy && unshare -Urm true", status=0)


def test_status_and_streams_come_back(guest):
    result = guest.run("echo out; echo error >&2; exit 3")
    assert (result.returncode, result.stdout, result.stderr) == (3, "out\n", "error\n")


def test_only_the_shared_folder_is_writable(guest):
    guest.run(["cp", __file__, guest.shared / "copy"], status=0)
    assert (guest.shared / "copy").read_bytes() == Path(__file__).read_bytes()
    assert "Read-only" in guest.run(["touch", ROOT / "build/stray"], status=1).stderr


def test_bare_guest_has_no_libc(bare_guest):
    machine = bare_guest({"/bin/given": __file__})
    assert machine.run("cat /bin/given").stdout == Path(__file__).read_text()
    assert machine.run("find / -xdev -name 'libc*'", status=0).stdout == ""
