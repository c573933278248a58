"""The static binary on a machine that has nothing, and the package's unit under systemd."""

import re
import shutil

import pytest

from support import workloads
from support.guest_kernel import META_PACKAGES
from support.packages import STATIC, check_known_path, deb, known_path, run
from support.recording import by, through
from support.tool import stacktally

NAME = "größe"
# Packages do not depend on the kernel.
pytestmark = pytest.mark.parametrize(
    "kernel_version", [pytest.param(version, marks=pytest.mark.xdist_group(f"linux-{version}"))
                       for version in list(META_PACKAGES)[:1]], indirect=True, scope="session")


def test_static_binary_profiles_a_machine_that_has_nothing(bare_guest):
    # musl has no call frame information, so its frames need the instruction decoder.
    guest = bare_guest({"/bin/stacktally": STATIC,
                        f"/bin/{NAME}": known_path("-static", compiler="musl-gcc")})
    guest.run("! ls /lib /usr/lib", status=0)
    guest.run(f"stacktally record -F 499 -- {NAME}", status=0)
    profile = check_known_path(guest.shared / "stacktally.pb.gz")
    assert profile.count(by(NAME)) >= 50
    assert re.search(rf"{NAME} +\[\.\] inner", guest.run("stacktally report", status=0).stdout)

    guest.run("""mkdir /etc
        echo ada:x:1500:1600::/:/bin/sh >/etc/passwd
        printf 'staff:x:1600:\\nvideo:x:44:ada\\n' >/etc/group
        printf 'passwd: sss systemd\\ngroup: sss systemd\\n' >/etc/nsswitch.conf""", status=0)
    identity = guest.run("stacktally record --run-as ada -- id", status=0).stdout
    assert identity == "uid=1500(ada) gid=1600(staff) groups=44(video),1600(staff)\n"


# systemd becomes process 1 of a new PID namespace. Its root has the package and the host's /usr.
BOOT = """
set -e
mkdir /tmp/systemd /sys/fs/cgroup/systemd
mount -t tmpfs -o mode=755 tmpfs /tmp/systemd
cd /tmp/systemd
cp -a {folder}/tree/. .
mkdir -p proc sys dev mnt home tmp usr/lib/debug var/lib var/tmp run/results
chmod 1777 tmp var/tmp
ln -s usr/bin usr/sbin usr/lib usr/lib64 .
cp /etc/passwd /etc/group /etc/os-release etc
mount -t overlay overlay -o lowerdir=usr:/usr usr
# Emulation would take long to read the host's debug files.
mount -t tmpfs tmpfs usr/lib/debug
mount -t proc proc proc
mount -t sysfs sysfs sys
mount --rbind /dev dev
mount --bind run run
mount --bind {folder} run/results
echo $$ >/sys/fs/cgroup/systemd/cgroup.procs
pivot_root . mnt
umount -l /mnt
systemd-sysusers stacktally.conf
exec env container=test SYSTEMD_UNIT_PATH=/run/results/units \\
    SYSTEMD_GENERATOR_PATH=/none unshare --cgroup /lib/systemd/systemd --unit=check.service
"""

CHECK = """
set -ex
cd /run/results
systemctl start stacktally-agent
agent=$(systemctl show --value -p MainPID stacktally-agent)
until read -r line <agent.log; do test -d /proc/$agent; sleep 0.5; done
cat /proc/$agent/status >agent.status
# In a namespace of its own, it would not see the host being renamed.
test /proc/$agent/ns/uts -ef /proc/self/ns/uts
mkdir -p -m 700 /home/private
install -m 700 known_path /home/private
chown -R daemon /home/private
setpriv --reuid daemon /home/private/known_path
setpriv --reuid daemon sh -c 'umask 077; ./names_jit; exit'
dd if=/dev/zero of=/dev/null bs=1M count=1200
systemctl stop stacktally-agent
systemctl show --value -p Result stacktally-agent >result
cp /var/lib/stacktally/*.pb.gz .
"""


def write_units(units, packaged):
    (units / "stacktally-agent.service.d").mkdir(parents=True)
    shutil.copy(packaged, units)
    (units / "stacktally-agent.service.d/test.conf").write_text(
        "[Service]\nStandardOutput=append:/run/results/agent.log\n")
    for target in ("sysinit", "basic"):
        (units / f"{target}.target").write_text("[Unit]\n")
    (units / "check.service").write_text(
        "[Unit]\nSuccessAction=exit-force\nFailureAction=exit-force\n"
        "[Service]\nExecStart=/bin/sh /run/results/check\n"
        "StandardOutput=append:/run/results/check.log\n")


def test_hardened_unit_names_other_users_programs_and_the_kernel(guest):
    """As shipped, under Debian's default of perf_event_paranoid."""
    folder = guest.new_folder()
    tree = folder / "tree"
    run("dpkg", "-x", deb(), tree)
    write_units(folder / "units", tree / "usr/lib/systemd/system/stacktally-agent.service")
    shutil.copy(known_path(), folder)
    shutil.copy(workloads.build("names_jit.c", "-O2", "-static"), folder)
    (folder / "boot").write_text(BOOT.format(folder=folder))
    (folder / "check").write_text(CHECK)

    boot = guest.run(f"""
        sysctl=/proc/sys/kernel/perf_event_paranoid
        before=$(cat $sysctl); echo 3 >$sysctl
        unshare --pid --fork --mount sh {folder}/boot; status=$?
        echo $before >$sysctl
        find /sys/fs/cgroup/systemd -depth -type d -delete; rmdir /tmp/systemd
        exit $status""")
    logs = [log.read_text() for log in folder.glob("*.log")]
    assert boot.returncode == 0, (boot.stderr, *logs)
    assert (folder / "result").read_text() == "success\n", logs
    status = (folder / "agent.status").read_text()
    assert re.search(r"^Uid:\t[1-9]", status, re.MULTILINE) and "Seccomp:\t2" in status

    stacktally("export", *folder.glob("*.pb.gz"), "-o", folder / "all.pb.gz")
    profile = check_known_path(folder / "all.pb.gz")
    assert profile.count(through("vfs_read")) >= 5, logs
    assert profile.count(through("later entry")) >= 5, logs
