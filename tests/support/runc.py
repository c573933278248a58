"""Real containers for a guest: runc, on overlayfs, in mount, PID and user namespaces."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from support import workloads

PROGRAM = "/app/contained"
BALLAST_KB = 32768
ID_MAP = [{"containerID": 0, "hostID": 100000, "size": 65536}]


def write_files(files):
    return "".join(f"mkdir -p {Path(path).parent}; echo {shlex.quote(text)} > {path}\n"
                   for path, text in files.items())


class Container:
    """Runs workloads/contained.c, whose hot function is in_NAME. Its members are shell text.

    `state` holds the engine's files. Like an engine's, they last only as long as the container.
    """

    def __init__(self, guest, name, cgroup, state, *arguments):
        self.cgroup = cgroup
        self.bundle = guest.new_folder()
        self.layers = f"/run/layers-{self.bundle.name}"
        self.fill_image(workloads.build("contained.c", "-O1", f"-DNAME=in_{name}"))
        (self.bundle / "config.json").write_text(json.dumps(self.configuration(arguments)))
        options = "lowerdir=image,upperdir=upper,workdir=work"
        self.create = write_files(state) + f"""
            mkdir {self.layers}; mount -t tmpfs tmpfs {self.layers}; cd {self.layers}
            mkdir upper work root; cp -a {self.bundle}/image .; fallocate -l {BALLAST_KB}K ballast
            mount -t overlay overlay -o {options} root; cd /
            runc create --bundle {self.bundle} {name}
        """
        self.start = f"runc start {name}\n"
        self.wait = f"while read -r _ < /sys/fs/cgroup{cgroup}/cgroup.procs; do sleep 0.3; done\n"
        self.remove = f"""
            runc delete --force {name}; rm -f {" ".join(state)}
            umount {self.layers}/root {self.layers}
        """

    def fill_image(self, program):
        image = self.bundle / "image"
        libraries = re.findall(r"(/\S+) \(", subprocess.check_output(["ldd", program], text=True))
        for path, source in {PROGRAM: program, **{path: path for path in libraries}}.items():
            target = image / path.lstrip("/")
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, target)
        for folder in ("proc", "dev", "tmp"):
            (image / folder).mkdir()

    def configuration(self, arguments):
        return {
            "ociVersion": "1.0.2",
            "root": {"path": f"{self.layers}/root"},
            "process": {"cwd": "/", "user": {"uid": 0, "gid": 0},
                        "args": [PROGRAM, *map(str, arguments)]},
            "mounts": [{"destination": f"/{folder}", "type": kind, "source": kind}
                       for folder, kind in (("proc", "proc"), ("dev", "tmpfs"), ("tmp", "tmpfs"))],
            "linux": {
                "cgroupsPath": self.cgroup, "uidMappings": ID_MAP, "gidMappings": ID_MAP,
                "namespaces": [{"type": kind} for kind in ("mount", "pid", "user", "cgroup")],
            },
        }
