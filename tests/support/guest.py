"""A whole machine for tests: a Debian kernel in QEMU, with 2 CPUs, cgroup v2 and only loopback.

The guest's root is the host's, read-only, so every host program runs there under its usual path.
/tmp, /var/tmp and /run are the guest's own. `guest.shared` is writable on both sides, under one
path. overlayfs and FUSE are loaded, and `modprobe dummy` loads a further module.

Emulation is slow: starting a program takes up to 0.1 s, and timers come late on a busy host. A
guest with `icount` has one CPU, whose clock counts instructions, whatever the host's load.
"""

import os
import re
import shlex
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from support.guest_kernel import GUESTS, Kernel
from support.tool import BINARY, ROOT

BOOT_SECONDS = 180
MEMORY = "2G"
# 4 ns an instruction is about as fast as the emulation itself.
ICOUNT_SHIFT = 2
KERNEL_OPTIONS = [
    # Warnings and worse go to the console.
    "loglevel=5", "panic=-1",
    # For speed.
    "mitigations=off", "cryptomgr.notests", "audit=0",
]
PC_KERNEL_OPTIONS = ["console=ttyS0", "tsc=reliable", "no_timer_check", "i8042.nokbd",
                     "i8042.noaux", "maxcpus=2"]
# How the kernel begins a warning, an oops or a report of a stall.
KERNEL_COMPLAINT = re.compile(r"WARNING:|BUG:|Oops|Kernel panic|(?i:call trace:)"
                              r"|(?i:(soft|hard) lockup)"
                              r"|detected (expedited )?stall|blocked for more than")

# Runs in a mount namespace of its own. The host, not the guest, enforces that its root is safe.
SERVE_READ_ONLY = """
set -e
view=$1
shift
mount --rbind / "$view"
findmnt --submounts --noheadings --list --output TARGET "$view" |
    while read -r mount; do mount -o remount,bind,ro "$mount" || [ "$mount" != "$view" ]; done
exec "$@"
"""


def shell_words(command):
    return command if isinstance(command, str) else shlex.join(map(str, command))


class Guest:
    """Boots at the first run(), and again after a command that hung or a kernel that died.

    With `files`, a mapping from paths in the guest to files on the host, the guest is bare: it has
    busybox, those files and the shared folder, and no libc. `writable` lists further host folders
    to share. With `icount`, each instruction takes 2**icount ns of the guest's time. Of its
    `cpus`, two start online. Use it in a `with` statement, which fails at its end if the kernel
    has complained.
    """

    in_use = set()
    # What a guest of another architecture replaces, with machine_options().
    architecture = "amd64"
    binary = BINARY
    # Of the host's folders, the one that is the guest's root.
    root = Path("/")
    modules = ("virtio_pci", "virtiofs", "overlay")
    jobs_terminal = "/dev/ttyS1"

    def __init__(self, version, files=None, writable=(), icount=None, cpus=2):
        self.version, self.files, self.icount, self.cpus = version, files, icount, cpus
        self.kernel = Kernel(version, self.architecture)
        self.folder = Path(tempfile.mkdtemp(prefix="run-", dir=GUESTS))
        self.folder.chmod(0o755)
        self.shared = self.folder / "shared"
        self.shared.mkdir()
        self.shared.chmod(0o1777)
        self.writable = [self.shared, *writable]
        self.running = ExitStack()
        self.channel = None
        (self.folder / "console").touch()
        self.log_checked = 0

    def __enter__(self):
        Guest.in_use.add(self)
        return self

    def __exit__(self, *exception):
        Guest.in_use.remove(self)
        self.stop()
        try:
            self.check_kernel_log()
        finally:
            shutil.rmtree(self.folder)

    def stop(self):
        self.running.close()
        self.channel = None

    def new_folder(self):
        """A new, empty folder inside the shared one."""
        folder = Path(tempfile.mkdtemp(dir=self.shared))
        folder.chmod(0o777)
        return folder

    def run(self, command, status=None, timeout=240):
        """Runs shell text, or a list of words, as root in the shared folder.

        Returns a CompletedProcess, having checked its exit status unless `status` is None.
        What the command leaves in the background goes on running.
        """
        if not self.channel:
            self.boot()
        job = self.new_folder()
        (job / "command").write_text(f"{self.preamble()}\n{shell_words(command)}\n")
        self.channel.sendall(f"{job}\n".encode())
        returncode = int(self.read_reply(timeout, job))
        output = [(job / name).read_text(errors="replace") for name in ("stdout", "stderr")]
        assert status in (None, returncode), (returncode, *output)
        return subprocess.CompletedProcess(command, returncode, *output)

    def stacktally(self, *arguments, status=0, **options):
        return self.run([self.binary, *arguments], status, **options)

    def console(self):
        return (self.folder / "console").read_text(errors="replace")

    def check_kernel_log(self):
        """Fails on a warning, stall or oops since the last check. A dead guest's console has it."""
        log = self.console()[self.log_checked:]
        self.log_checked += len(log)
        assert not KERNEL_COMPLAINT.search(log), f"Linux {self.version} complained:\n{log[:8000]}"

    def preamble(self):
        variables = {
            "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin:/bin",
            "HOME": "/tmp",
            "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", Path.home() / ".rustup"),
            "MODPROBE_OPTIONS": f"-d {self.kernel.tree}",
        }
        export = shell_words(["export", *(f"{name}={value}" for name, value in variables.items())])
        return f"{export}; {shell_words(['cd', self.shared])}"

    def read_reply(self, timeout, job=None):
        self.channel.settimeout(timeout)
        try:
            with self.channel.makefile() as lines:
                if reply := lines.readline():
                    return reply
            raise ConnectionError("the guest has stopped")
        except BaseException as error:
            self.stop()
            logs = [self.folder / "host.log", self.folder / "console"]
            for log in logs + ([job / "stdout", job / "stderr"] if job else []):
                if log.exists():
                    error.add_note(f"{log.name}: {log.read_text(errors='replace')[-3000:]}")
            raise

    def mount_commands(self):
        def mount(where, *how):
            return [["mkdir", "-p", f"/root{where}"], ["mount", *how, f"/root{where}"]]

        if self.files is None:
            commands = [["mkdir", "/host", "/project"],
                        ["mount", "-t", "virtiofs", "-o", "ro", "host", "/host"],
                        ["mount", "--bind", f"/host{ROOT}", "/project"],
                        *mount("", "--rbind", f"/host{self.root}")]
        else:
            commands = mount("", "-t", "tmpfs", "-o", "mode=755", "tmpfs")
            commands += [["mkdir", "/root/proc", "/root/sys", "/root/dev"]]
            commands += [["cp", "-a", "/bin", "/files/.", "/root"]]
        for folder in ("/tmp", "/var/tmp", "/run"):
            commands += mount(folder, "-t", "tmpfs", "tmpfs")
        if self.files is None:
            # The project may lie in one of the folders just covered.
            commands += mount(ROOT, "--move", "/project")
        for index, folder in enumerate(self.writable):
            commands += mount(folder, "-t", "virtiofs", f"writable{index}")
        commands.append(f"jobs={self.jobs_terminal}")
        return "".join(shell_words(command) + "\n" for command in commands)

    def write_initramfs(self, archive):
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            tree = Path(scratch)
            for folder in ("bin", "modules", "files"):
                (tree / folder).mkdir()
            shutil.copy(self.root / "bin/busybox", tree / "bin")
            (tree / "bin/sh").symlink_to("busybox")
            shutil.copy(Path(__file__).with_name("guest_init.sh"), tree / "init")
            (tree / "init").chmod(0o755)
            (tree / "mounts").write_text(self.mount_commands())
            for index, code in enumerate(self.kernel.modules(*self.modules)):
                (tree / f"modules/{index:02}.ko").write_bytes(code)
            for path, source in (self.files or {}).items():
                target = tree / "files" / str(path).lstrip("/")
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, target)
            with open(archive, "wb") as output:
                subprocess.run("find . | cpio --quiet -o -H newc -R 0:0", shell=True, check=True,
                               cwd=tree, stdout=output)

    def start(self, command, sockets):
        """Starts a helper process that cannot outlive this one, and hands it `sockets`."""
        with open(self.folder / "host.log", "a") as log:
            process = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *map(str, command)], stdin=subprocess.DEVNULL,
                stdout=log, stderr=log, pass_fds=[end.fileno() for end in sockets])
        self.running.callback(process.wait)
        self.running.callback(process.kill)
        for end in sockets:
            end.close()

    def serve(self, folder, options, prefix=()):
        """Starts a file server for `folder`, and returns a socket connected to it."""
        listener, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
        listener.bind("")
        listener.listen()
        client.connect(listener.getsockname())
        self.start([*prefix, "/usr/lib/qemu/virtiofsd", f"--fd={listener.fileno()}", "-o",
                    f"source={folder},sandbox=chroot,log_level=err,{options}"], [listener])
        return client

    def start_file_servers(self):
        servers = {f"writable{index}": self.serve(folder, "cache=auto,timeout=0")
                   for index, folder in enumerate(self.writable)}
        if self.files is None:
            view = self.folder / "host"
            view.mkdir(exist_ok=True)
            servers["host"] = self.serve(view, "cache=always,announce_submounts",
                                         ["unshare", "-m", "sh", "-c", SERVE_READ_ONLY, "-", view])
        return servers

    def machine_options(self):
        """QEMU and its machine, with the character devices `console` and `jobs` plugged in."""
        preemption = ["preempt=full"] if self.version == "7" else []
        return [
            # Without RDRAND, the first reader of /dev/urandom gathers entropy for seconds.
            "qemu-system-x86_64", "-cpu", "Nehalem,+rdrand",
            "-machine", "q35,memory-backend=memory",
            "-append", " ".join(KERNEL_OPTIONS + PC_KERNEL_OPTIONS + preemption),
            "-serial", "chardev:console", "-serial", "chardev:jobs",
        ]

    def boot(self):
        self.write_initramfs(self.folder / "initramfs")
        servers = self.start_file_servers()
        self.channel, far_end = socket.socketpair()
        self.running.enter_context(self.channel)
        command = [
            *self.machine_options(),
            # With -icount, a second CPU does not boot.
            *(["-smp", self.cpus] if self.icount is None else ["-icount", f"shift={self.icount}"]),
            # With a thread for each CPU, QEMU 7.2 now and then leaves one of them stuck.
            "-accel", "tcg,thread=single",
            "-nodefaults", "-display", "none", "-no-reboot", "-m", MEMORY,
            "-object", f"memory-backend-memfd,id=memory,size={MEMORY},share=on",
            "-kernel", self.kernel.image, "-initrd", self.folder / "initramfs",
            "-chardev", f"file,id=console,append=on,path={self.folder / 'console'}",
            "-chardev", f"socket,id=jobs,fd={far_end.fileno()}",
        ]
        for tag, server in servers.items():
            command += ["-chardev", f"socket,id={tag},fd={server.fileno()}",
                        "-device", f"vhost-user-fs-pci,chardev={tag},tag={tag}"]
        self.start(command, [far_end, *servers.values()])
        self.read_reply(BOOT_SECONDS)
