"""State files as each container engine writes them, cut down to the members that matter."""

import hashlib
import json

POD_UID = "3f1c2a9e-8b7d-4e6f-9a1b-2c3d4e5f6a7b"
SLICE_UID = POD_UID.replace("-", "_")
SYSTEMD_POD = f"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{SLICE_UID}.slice"
CGROUPFS_POD = f"/kubepods/besteffort/pod{POD_UID}"
STORAGE = "/var/lib/containers/storage"


def make_id(seed, prefix=""):
    return prefix + hashlib.sha256(seed.encode()).hexdigest()[len(prefix):]


def go_json(value):
    return json.dumps(value, separators=(",", ":"))


def kubelet_labels(namespace, pod, name):
    return {"io.kubernetes.container.name": name, "io.kubernetes.pod.name": pod,
            "io.kubernetes.pod.namespace": namespace}


def docker(id, name, root="/var/lib/docker", labels=None):
    state = {"State": {"Running": True}, "ID": id, "Config": {"Labels": labels}, "Name": "/" + name}
    return {f"{root}/containers/{id}/config.v2.json": go_json(state)}


def podman(id, name, root=STORAGE, file="overlay-containers/containers.json"):
    entries = [{"id": make_id("before"), "names": ["before"], "layer": id},
               {"id": id, "names": [name], "metadata": go_json({"name": "before renaming"})},
               {"id": make_id("after"), "names": ["after"]}]
    return {f"{root}/{file}": go_json(entries)}


def containerd(id, annotations, namespace="default", state="/run/containerd"):
    path = f"{state}/io.containerd.runtime.v2.task/{namespace}/{id}/config.json"
    return {path: go_json({"ociVersion": "1.1.0", "annotations": annotations})}


def containerd_cri(id, namespace, pod, name, **options):
    annotations = {"io.kubernetes.cri.sandbox-namespace": namespace,
                   "io.kubernetes.cri.sandbox-name": pod}
    if name:
        annotations["io.kubernetes.cri.container-name"] = name
    return containerd(id, annotations, "k8s.io", **options)


def crio(id, namespace, pod, name):
    bundle = f"/run/containers/storage/overlay-containers/{id}/userdata/config.json"
    listed = podman(id, f"k8s_{name}_{pod}_{namespace}_{POD_UID}_0")
    return listed | {bundle: json.dumps({"annotations": kubelet_labels(namespace, pod, name)},
                                        indent="\t")}


def kubelet_pod(namespace, pod, uid=POD_UID):
    return {f"/var/log/pods/{namespace}_{pod}_{uid}/any/0.log": ""}


def kubelet_container(id, namespace, pod, name):
    return {f"/var/log/containers/{pod}_{namespace}_{name}-{id}.log": ""}
