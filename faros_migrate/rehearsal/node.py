"""Stands in for what needs a machine: the scheduler, the kubelets, a load balancer and the storage.

Kubernetes' own volume controller does not run, since it erases the folder that a hostPath volume names.
"""

import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

import msgspec

from faros_migrate.rehearsal.history import History
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import ApiError
from namespacecheck.kube.resource import POD, Resource
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import some

_CLAIMS = Resource("v1", "PersistentVolumeClaim", "persistentvolumeclaims", True)
_VOLUMES = Resource("v1", "PersistentVolume", "persistentvolumes", False)
_SERVICES = Resource("v1", "Service", "services", True)
_NODES = "/registry/minions/"
_BALANCER_FINALIZER = "service.kubernetes.io/load-balancer-cleanup"
_READY = ("PodScheduled", "Initialized", "ContainersReady", "Ready")


class Node:
    """It acts only on what is written to the copy, so that what was copied stays as it was."""

    def __init__(self, client: Client, history: History) -> None:
        self._not_run: set[ObjectId] = set()
        self._misplaced: set[ObjectId] = set()
        self._client, self._history = client, history
        self._copied = history.uids()
        nodes = history.etcd.values(history.keys_under(_NODES), history.revision)
        self._nodes: dict[str, dict[str, str] | None] = {}
        """The labels of each, or None for one that takes no pods."""
        for value in filter(None, nodes):
            self._note_node(msgspec.json.decode(value))
        self._queue: queue.Queue[tuple[str, bytes]] = queue.Queue()
        self._duties: dict[str, Callable[[Json], None]] = {
            "/registry/pods/": self._pod,
            "/registry/persistentvolumeclaims/": self._claim,
            "/registry/persistentvolumes/": self._volume,
            "/registry/services/specs/": self._service,
        }
        self._folders = tuple(self._duties)
        self._volume_of: dict[str, str] = {}
        """By the key of a claim."""
        volumes = history.keys_under("/registry/persistentvolumes/")
        for value in filter(None, history.etcd.values(volumes, history.revision)):
            self._note_claim(msgspec.json.decode(value))
        history.listen(self._notice)
        ending = sorted(key for key in history.expected_to_go() if key.startswith("/registry/pods/"))
        for key, pod in zip(ending, history.etcd.values(ending, history.revision), strict=True):
            self._notice(key, pod or b"")
        self.thread = threading.Thread(target=self._work, name="stand-in for the nodes", daemon=True)
        self.thread.start()

    @property
    def is_idle(self) -> bool:
        return not self._queue.unfinished_tasks

    def gaps(self, left_out: set[str]) -> Iterator[Gap]:
        for lacking, reason, pods in (
            ("kubelet", "No container runs in the copy, so these only seemed to succeed", self._not_run),
            ("scheduler", "No node is open to these, and they only seemed to start", self._misplaced),
        ):
            if named := sorted(each for each in pods if each.uid not in left_out):
                yield Gap(lacking, f"{reason}: {some(named, 3)}.")

    def stop(self) -> None:
        self._folders = ()

    def _notice(self, key: str, value: bytes) -> None:
        if key.startswith(_NODES):
            self._nodes[key.removeprefix(_NODES)] = None
            if value:
                self._note_node(msgspec.json.decode(value))
        elif key.startswith(self._folders) and (value or key in self._volume_of):
            self._queue.put((key, value))

    def _work(self) -> None:
        while True:
            taken = [self._queue.get()]
            taken += [self._queue.get() for _ in range(self._queue.qsize())]
            self._client.each(lambda write: self._handle(*write), dict(taken).items())
            for _ in taken:
                self._queue.task_done()

    def _handle(self, key: str, value: bytes) -> None:
        with suppress(ApiError):  # The object has changed or gone, and that write comes here too.
            if value:
                next(duty for folder, duty in self._duties.items() if key.startswith(folder))(
                    msgspec.json.decode(value)
                )
            if key in self._volume_of and (volume := self._client.get(_VOLUMES, "", self._volume_of[key])):
                self._volume(volume)

    def _pod(self, pod: Json) -> None:
        identity, spec = ObjectId.of(pod), pod.get("spec") or {}
        if pod["metadata"].get("deletionTimestamp"):
            if pod["metadata"].get("deletionGracePeriodSeconds"):
                self._delete(POD, identity, gracePeriodSeconds=0)
        elif identity.uid in self._copied or spec.get("schedulingGates"):
            return
        elif not spec.get("nodeName"):
            binding = {
                "metadata": {"name": identity.name},
                "target": {"name": _pinned_to(spec) or self._place(identity, spec)},
            }
            path = f"{POD.path(identity.namespace, identity.name)}/binding"
            self._client.transport.request("POST", path, what=f"schedule {identity}", body=binding)
        elif pod["status"].get("phase") == "Pending":
            ends = spec.get("restartPolicy") != "Always"
            self._patch(POD, identity, {"status": _pod_status(spec, ends=ends)}, "status")
            self._not_run.update([identity] * ends)

    def _note_node(self, node: Json) -> None:
        is_cordoned = (node.get("spec") or {}).get("unschedulable")
        self._nodes[node["metadata"]["name"]] = None if is_cordoned else node["metadata"].get("labels") or {}

    def _place(self, pod: ObjectId, spec: Json) -> str:
        """Goes by cordons and by the pod's nodeSelector alone."""
        wanted = (spec.get("nodeSelector") or {}).items()
        for name, labels in list(self._nodes.items()):
            if labels is not None and wanted <= labels.items():
                return name
        self._misplaced.update([pod] * bool(self._nodes))
        return "rehearsal"

    def _claim(self, claim: Json) -> None:
        identity, spec = ObjectId.of(claim), claim.get("spec") or {}
        if identity.uid in self._copied or claim["metadata"].get("deletionTimestamp"):
            return
        if not spec.get("volumeName"):
            if spec.get("storageClassName") != "":  # That asks for a volume which is there already.
                self._provision(identity, spec)
        elif claim["status"].get("phase") == "Pending" and (
            volume := self._client.get(_VOLUMES, "", spec["volumeName"])
        ):
            reference = _reference(identity)
            if (volume["spec"].get("claimRef") or {}).items() <= reference.items():
                self._patch(_VOLUMES, ObjectId.of(volume), {"spec": {"claimRef": reference}})
                self._patch(_VOLUMES, ObjectId.of(volume), {"status": {"phase": "Bound"}}, "status")
                status = {name: volume["spec"][name] for name in ("accessModes", "capacity")}
                self._patch(_CLAIMS, identity, {"status": status | {"phase": "Bound"}}, "status")

    def _provision(self, claim: ObjectId, spec: Json) -> None:
        name, storage_class = f"pvc-{claim.uid}", spec.get("storageClassName") or ""
        classes = Resource("storage.k8s.io/v1", "StorageClass", "storageclasses", False)
        policy = (storage_class and self._client.get(classes, "", storage_class)) or {}
        volume = {
            "accessModes": spec["accessModes"],
            "capacity": spec["resources"]["requests"],
            "claimRef": _reference(claim),
            "csi": {"driver": "rehearsal.invalid", "volumeHandle": name},
            "persistentVolumeReclaimPolicy": policy.get("reclaimPolicy", "Delete"),
            "storageClassName": storage_class,
        }
        with suppress(ApiError):
            self._client.create(_VOLUMES, {"metadata": {"name": name}, "spec": volume})
        self._patch(_CLAIMS, claim, {"spec": {"volumeName": name}})

    def _volume(self, volume: Json) -> None:
        """Releases it once its claim is gone. Only the object is ever deleted."""
        identity, metadata, spec = ObjectId.of(volume), volume["metadata"], volume["spec"]
        self._note_claim(volume)
        named = spec.get("claimRef") or {}
        claim = self._client.get(_CLAIMS, named["namespace"], named["name"]) if named.get("uid") else None
        if not named.get("uid") or (claim and claim["metadata"]["uid"] == named["uid"]):
            return
        if (volume.get("status") or {}).get("phase") not in ("Released", "Failed"):
            if self._history.was_deleted(named["uid"]):  # Dumps may lack a claim that exists.
                self._patch(_VOLUMES, identity, {"status": {"phase": "Released"}}, "status")
        elif spec.get("persistentVolumeReclaimPolicy") == "Delete" and not metadata.get("deletionTimestamp"):
            self._delete(_VOLUMES, identity)
        elif metadata.get("deletionTimestamp"):
            self._remove_finalizers(_VOLUMES, volume, lambda name: name != "kubernetes.io/pv-protection")

    def _note_claim(self, volume: Json) -> None:
        if claim := (volume.get("spec") or {}).get("claimRef"):
            key = f"/registry/persistentvolumeclaims/{claim.get('namespace')}/{claim.get('name')}"
            self._volume_of[key] = volume["metadata"]["name"]

    def _service(self, service: Json) -> None:
        identity = ObjectId.of(service)
        if service["metadata"].get("deletionTimestamp"):
            self._remove_finalizers(_SERVICES, service, _BALANCER_FINALIZER.__eq__)
        elif service["spec"].get("type") == "LoadBalancer" and not (service.get("status") or {}).get(
            "loadBalancer"
        ):
            status = {"loadBalancer": {"ingress": [{"hostname": "rehearsal.invalid"}]}}
            self._patch(_SERVICES, identity, {"status": status}, "status")

    def _remove_finalizers(self, resource: Resource, body: Json, is_ours: Callable[[str], bool]) -> None:
        finalizers = body["metadata"].get("finalizers") or []
        if any(map(is_ours, finalizers)):
            left = [name for name in finalizers if not is_ours(name)]
            self._patch(resource, ObjectId.of(body), {"metadata": {"finalizers": left}})

    def _patch(self, resource: Resource, identity: ObjectId, patch: Json, subresource: str = "") -> None:
        patch = patch | {"metadata": patch.get("metadata", {}) | {"uid": identity.uid}}
        self._client.patch(resource, identity.namespace, identity.name, patch, subresource=subresource)

    def _delete(self, resource: Resource, identity: ObjectId, **options: object) -> None:
        options["preconditions"] = {"uid": identity.uid}
        self._client.delete(resource, identity.namespace, identity.name, options)


def _reference(claim: ObjectId) -> Json:
    reference: Json = msgspec.to_builtins(claim)
    return reference


def _pinned_to(spec: Json) -> str | None:
    """A DaemonSet names each pod's node in its affinity."""
    affinity = (spec.get("affinity") or {}).get("nodeAffinity") or {}
    match affinity.get("requiredDuringSchedulingIgnoredDuringExecution"):
        case {"nodeSelectorTerms": [{"matchFields": [{"values": [str(name)]}]}, *_]}:
            return name
    return None


def _pod_status(spec: Json, *, ends: bool) -> Json:
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    # In the past, so that no minReadySeconds has to be waited out.
    since = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - 3600))
    state = {"terminated": {"exitCode": 0, "finishedAt": now}} if ends else {"running": {"startedAt": since}}
    container = {"imageID": "", "ready": not ends, "restartCount": 0, "state": state}
    return {
        "phase": "Succeeded" if ends else "Running",
        "startTime": now,
        "conditions": [
            {"type": each, "status": str(not (ends and "Ready" in each)), "lastTransitionTime": since}
            for each in _READY
        ],
        "containerStatuses": [
            container | {"name": each["name"], "image": each.get("image", "")} for each in spec["containers"]
        ],
    }
