"""Runs Kubernetes' controllers on the copy, and tells when they have nothing more to do."""

import re
import time
import uuid
from collections import Counter
from collections.abc import Callable, Collection, Iterable

import msgspec

from faros_migrate.engine.progress import Progress
from faros_migrate.rehearsal.audit import CONTROLLERS
from faros_migrate.rehearsal.copying import Original
from faros_migrate.rehearsal.history import CANARY, History
from faros_migrate.rehearsal.node import Node
from faros_migrate.rehearsal.plane.control_plane import ControlPlane
from faros_migrate.rehearsal.plane.keys import folder_of, storage_key
from faros_migrate.rehearsal.plane.processes import free_ports
from namespacecheck.analysis.forecast import STRICT_MINOR
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.errors import CannotTell
from namespacecheck.kube.resource import CONFIG_MAP, Resource

COLLECTOR = "garbagecollector"
_SINCE = {
    **dict.fromkeys(("namespace", "serviceaccount", "clusterrole-aggregation", "resourcequota"), 0),
    **dict.fromkeys(("deployment", "replicaset", "replicationcontroller", "statefulset", "daemonset"), 0),
    **dict.fromkeys(("job", "ttl-after-finished", "disruption", "pvc-protection", "pv-protection"), 0),
    **dict.fromkeys(("endpoint", "serviceaccount-token"), 0),
    **dict.fromkeys(("endpointslice", "endpointslicemirroring", "ephemeral-volume"), 19),
}
"""By controller, the first minor version at which it is run. None that goes by a node's health is here."""
_NEEDS = {"endpoint": ("", "Service"), "serviceaccount-token": ("", "ServiceAccount")}
"""In a copy that lacks this kind, the controller would delete what it takes to be left over."""
_QUEUED = {name: f"{name}s" for name in ("deployment", "replicaset", "statefulset", "daemonset", "job")}
_QUEUED |= {"endpoint": "services", "serviceaccount": "namespaces"}
"""By controller, the objects that it queues at its start. Its queue has its name."""
_ADDED, _DONE = "adds_total", "work_duration_seconds_count"
_QUEUE_COUNT = re.compile(rf'^workqueue_({_ADDED}|{_DONE})\{{name="(.*)"\}} (\S+)$', re.MULTILINE)
_LOOK, _QUIET = 0.1, 0.5
_PATIENCE = 20
"""Seconds without a write. The namespace controller pauses for up to 16 between its passes."""
_DISCOVERY = 45
"""The collector looks for new kinds every 30 seconds."""
_LONGEST = 900


class Controllers:
    def __init__(self, plane: ControlPlane, history: History, node: Node, progress: Progress) -> None:
        self.gaps: list[Gap] = []
        self._plane, self._history, self._node, self._progress = plane, history, node, progress
        self._ports: dict[str, int] = {}
        self._flags: dict[str, object] = {}
        self._collects = False

    def start(self, original: Original, *, collector: bool) -> None:
        unfit = {name for name, kind in _NEEDS.items() if kind not in original.covered}
        unfit |= {kind.lower() for kind in original.trimmed}
        names = [name for name, since in _SINCE.items() if self._plane.minor >= since and name not in unfit]
        if original.root_certificate and self._plane.minor >= STRICT_MINOR:
            # With the cluster's own certificate, it leaves the copied ConfigMaps as they are.
            (file := self._plane.directory / "root.crt").write_text(original.root_certificate)
            self._flags["root-ca-file"] = file
            names.append("root-ca-cert-publisher")
        self._names = [*names, *[COLLECTOR] * collector]
        self._start("controllers", self._names)
        if not collector:
            self._await_first_work()

    def start_collector(self) -> None:
        self._start("collector", [COLLECTOR])

    def stop(self) -> None:
        self._node.stop()
        for name in ("controllers", "collector"):
            self._plane.stop_server(name)

    def settle(self, new_kinds: Collection[Resource] = ()) -> int:
        """Returns etcd's revision once all is at rest."""
        if self._collects and new_kinds and self._plane.minor >= STRICT_MINOR:
            # It need not wait for its next look then. An older one might delete more at a start.
            self._start("controllers", self._names)
        if self._collects:
            self._await_collector([CONFIG_MAP, *new_kinds])
        began = worked_at = time.monotonic()
        earlier = None
        while time.monotonic() - began < _LONGEST:
            time.sleep(_LOOK)
            self._progress.wait("the controllers to come to rest")
            self._refuse_if_dead()
            if time.monotonic() - self._history.last_write < _QUIET or not self._node.is_idle:
                continue
            revision, work = self._plane.etcd.revision(), self._work()
            added, done = work[_ADDED].total(), work[_DONE].total()
            worked_at, earlier = worked_at if done == earlier else time.monotonic(), done
            if revision > self._history.revision or time.monotonic() - self._history.last_write < _QUIET:
                continue
            if added > done:
                if time.monotonic() - worked_at > _PATIENCE:
                    break
                continue
            is_waiting = self._collects and self._history.expected_to_go()
            if not is_waiting or time.monotonic() - max(self._history.last_write, began) > _PATIENCE:
                return revision
        self.gaps.append(
            Gap("kube-controller-manager", "It did not come to rest, so more may have followed.")
        )
        return self._history.revision

    def _start(self, name: str, controllers: list[str]) -> None:
        plane, (port,) = self._plane, free_ports(1)
        flags = {
            "secure-port": port,
            "bind-address": "127.0.0.1",
            "tls-cert-file": plane.certificate,
            "tls-private-key-file": plane.key,
            "authorization-always-allow-paths": "/metrics",
            "service-account-private-key-file": plane.key,
            "concurrent-namespace-syncs": 20,
            "kube-api-qps": 5000,
            "kube-api-burst": 5000,
        }
        server = plane.start_manager(name, CONTROLLERS, controllers, {**flags, **self._flags})
        self._progress.wait("the controllers to start")
        server.await_ready(lambda: self._queues(port))
        self._ports[name] = port
        self._collects |= COLLECTOR in controllers

    def _queues(self, port: int) -> list[tuple[str, str, str]]:
        return _QUEUE_COUNT.findall((self._plane.get(port, "/metrics") or b"").decode())

    def _work(self) -> dict[str, Counter[str]]:
        """By queue, how many items it was given, and how many of those are done."""
        work: dict[str, Counter[str]] = {_ADDED: Counter(), _DONE: Counter()}
        for port in self._ports.values():
            for measure, queue, number in self._queues(port):
                work[measure][queue] += int(float(number))
        return work

    def _await_first_work(self) -> None:
        """Queues are empty before the controllers have read the cluster, too. A collector waits for that."""
        running = _QUEUED.keys() & self._names
        due = {name for name in running if self._history.keys_under(folder_of("", _QUEUED[name]))}
        gap = Gap("kube-controller-manager", "It did not get to work, so it may do more.")
        self._await(lambda: due <= (+self._work()[_ADDED]).keys(), "the controllers to start", gap)

    def _await_collector(self, kinds: Iterable[Resource]) -> None:
        """It watches a kind once it has deleted an object of it whose owner is missing."""
        name, canaries = f"{CANARY}{uuid.uuid4()}", {}
        gone = {"apiVersion": "v1", "kind": "Namespace", "name": name, "uid": name}
        for kind in kinds:
            namespace = "kube-system" if kind.namespaced else ""
            metadata = {
                "name": name,
                "namespace": namespace,
                "uid": str(uuid.uuid4()),
                "ownerReferences": [gone],
            }
            body = {"apiVersion": kind.api_version, "kind": kind.kind, "metadata": metadata}
            canaries[storage_key(kind, namespace, name)] = msgspec.json.encode(body)
        revision = self._plane.etcd.write(canaries.items())
        self._await(
            lambda: self._history.revision >= revision and not any(map(self._history.has, canaries)),
            "the garbage collector",
            Gap("garbage collector", "It did not get to work, so it may delete more."),
        )

    def _await(self, has_happened: Callable[[], bool], what: str, otherwise: Gap) -> None:
        began = time.monotonic()
        while not has_happened():
            self._progress.wait(what)
            self._refuse_if_dead()
            if time.monotonic() - began > self._history.time_to_read + _DISCOVERY:
                self.gaps.append(otherwise)
                return
            time.sleep(_LOOK)

    def _refuse_if_dead(self) -> None:
        for server in self._plane.servers.values():
            server.refuse_if_dead()
        for thread in (self._history.thread, self._node.thread):
            if not thread.is_alive():
                raise CannotTell(f"The copy's {thread.name} has ended, so there is no result.")
