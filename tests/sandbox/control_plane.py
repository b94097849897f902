"""The product's control plane, with Faros's CRDs, an audit log, and a quick way back to an empty cluster."""

import json
import secrets
import shutil
import signal
import subprocess
import time
from itertools import groupby
from pathlib import Path

from faros_migrate.rehearsal.plane import binaries, control_plane
from faros_migrate.rehearsal.plane.keys import storage_key
from namespacecheck.kube.resource import Resource

from . import crds
from .api import FAROS_API, FAROS_RESOURCES, Api, identity, wait_for
from .baseline import Baseline

DEFAULT_VERSION = "1.17.5"
USERS = {"admin": control_plane.ADMINISTRATORS, "operator": "", "limited": ""}
_WORKLOAD_CONTROLLERS = ("deployment", "replicaset", "statefulset", "namespace")
_WORKLOAD_KEYS = ("/registry/deployments/", "/registry/replicasets/", "/registry/statefulsets/")
_RESET_ROUNDS = 300
_RBAC = "rbac.authorization.k8s.io"
_AUDITED = ["operator", "limited"]
_AUDIT_RULES = [
    # A delete carries its dry-run option in the body.
    {"level": "Request", "users": _AUDITED, "verbs": ["delete", "deletecollection"]},
    {"level": "Metadata", "users": _AUDITED},
]
_FLAGS = {
    "service-cluster-ip-range": "127.96.0.0/16",
    "disable-admission-plugins": "ServiceAccount",
}


class ControlPlane(control_plane.ControlPlane):
    """Use as a context manager, or call start() and stop().

    `api` acts as admin. `kubeconfig` is for operator, who has every right too but shows in the audit log.
    The user limited has no rights until a test binds some.
    """

    def __init__(self, version, directory, *, checks_owner_rights=True, apiserver_flags=()):
        """Under that admission plugin, which OpenShift has, a new CRD costs a migration up to 30 s."""
        directory = Path(directory).resolve()
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        super().__init__(binaries.exactly(version), directory, USERS)
        plugin = {"enable-admission-plugins": "OwnerReferencesPermissionEnforcement"}
        self._flags = _FLAGS | (plugin if checks_owner_rights else {}) | dict(apiserver_flags)
        self._audit_start = 0
        self._managers = {}
        self._collector_kinds = set()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        try:
            self.start_etcd()
            self.restart_apiserver()
            self.kubeconfig = self.kubeconfig_for("operator")
            self._admin_kubeconfig = self.kubeconfig_for("admin")
            self._make_baseline()
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self):
        self.stop_controllers()
        super().stop()
        shutil.rmtree(self.directory / "etcd", ignore_errors=True)

    def suspend(self):
        """Freeze the servers, so that a plane that no test is using costs no CPU."""
        self.stop_controllers()
        self.api.hang_up()  # On waking, the server closes an idle connection just as we would reuse it.
        self._signal(signal.SIGSTOP)

    def resume(self):
        self._signal(signal.SIGCONT)

    def reset(self, cluster_track_crd=True, collector=True):
        """Go back to an empty cluster with the Faros CRDs, and start a new audit log.

        The collector looks for new kinds only every 30 s. So unless a test is about installing the
        ClusterGitTrack CRD, it should leave that in place: retiring a GitTrack would wait for the next look.
        """
        if not collector:
            self._stop_manager("collector")
        changed = self._empty(collector)
        kinds = set(FAROS_RESOURCES)
        if any("/customresourcedefinitions/" in key or "/apiservices/" in key for key in changed):
            self._stop_manager("collector")
            self.api.forget_discovery()
        if not cluster_track_crd:
            kinds.remove("ClusterGitTrack")
            self.api.delete("CustomResourceDefinition", "clustergittracks.faros.pusher.com")
        wait_for(lambda: crds.served_faros_kinds(self.api) == kinds, "the Faros kinds to be served")
        if any("/customresourcedefinitions/" in key for key in changed):
            wait_for(lambda: crds.may_be_owners(self.api, kinds), "admission to know the Faros kinds", 60)
        if kinds != self._collector_kinds:
            self._stop_manager("collector")
        self.start_controllers(collector)
        self._audit_start = self.audit_log.stat().st_size if self.audit_log.exists() else 0

    def _empty(self, collector):
        """Returns the keys that differed. Controllers may write once more from their caches."""
        changed = []
        for _ in range(_RESET_ROUNDS):
            if not (keys := self._baseline.restore()):
                return changed
            changed += keys
            if not collector and any(key.startswith(_WORKLOAD_KEYS) for key in keys):
                self._stop_manager("workloads")  # Nothing would collect what it writes late.
            time.sleep(0.05)
        raise RuntimeError(f"These keys keep coming back after a reset: {', '.join(keys[:10])}")

    def restore(self, objects, collector=True):
        """Store objects as a restore of etcd would, with their UIDs."""

        def generation(obj):
            if obj["kind"] in FAROS_RESOURCES:
                return int(obj["kind"].endswith("Object"))
            return 3 if obj["kind"] == "StatefulSet" else 2

        # The collector must know an owner before its children, and Faros must start last.
        for _, alike in groupby(sorted(objects, key=generation), generation):
            for obj in alike:
                self.etcd.write([(self.storage_key(obj), json.dumps(obj).encode())])
            if collector:
                self.await_collector()

    def storage_key(self, obj):
        kind, namespace, name = identity(obj)
        served = self.api.resource(kind, obj["apiVersion"])
        return storage_key(
            Resource(served.api_version, kind, served.plural, served.namespaced), namespace, name
        )

    def client_certificate(self, user="operator"):
        """The paths of a certificate and of its key."""
        return self.authority.issue(user)

    def kubectl(self, *args, input=None, check=True):
        """Run this version's kubectl as admin, and return what it prints."""
        command = [self.bin / "kubectl", "--kubeconfig", self._admin_kubeconfig, *args]
        home = {"HOME": str(self.directory)}
        done = subprocess.run(command, input=input, capture_output=True, text=True, env=home, timeout=600)
        if check and done.returncode:
            raise RuntimeError(f"kubectl {' '.join(map(str, args))} failed: {done.stderr}")
        return done.stdout

    def audit_events(self, user="operator"):
        """The requests of operator or limited since the last reset."""
        self.audit_log.touch()
        with open(self.audit_log, "rb") as log:
            log.seek(self._audit_start)
            events = [json.loads(line) for line in log if line.endswith(b"\n")]
        return [event for event in events if event["user"]["username"] == user]

    def restart_apiserver(self):
        self.start_apiserver(_AUDIT_RULES, self._flags)
        if not hasattr(self, "api"):
            self.api = Api(self.url, self.tls, {"Authorization": f"Bearer {self.token('admin')}"})
        made_at_the_start = (("Service", "kubernetes", "default"), ("Namespace", "kube-node-lease"))
        wait_for(
            lambda: all(self.api.get(*each) for each in made_at_the_start), "the server's own objects", 120
        )

    def start_controllers(self, collector=True, extra=()):
        """Run just these controllers. The collector has its own process, so it can come and go alone."""
        self._run_manager("workloads", (*_WORKLOAD_CONTROLLERS, *extra))
        if not collector:
            self._stop_manager("collector")
        elif not self.collector_running:
            self._start_collector()

    def stop_controllers(self):
        for name in list(self._managers):
            self._stop_manager(name)

    def restart_controllers(self):
        """Restart the controller manager, collector included, and wait until the collector has synced."""
        extra = self._managers["workloads"][len(_WORKLOAD_CONTROLLERS) :] if self._managers else ()
        self.stop_controllers()
        self.start_controllers(extra=extra)

    @property
    def collector_running(self):
        return "collector" in self._managers

    def await_collector(self):
        """Wait until the collector has deleted a canary with a missing owner, of each Faros kind served."""
        kinds = crds.served_faros_kinds(self.api)
        # No Faros acts on the canaries' owner, and they are gone before this returns.
        gone = {"apiVersion": "v1", "kind": "Namespace", "name": "gone", "uid": secrets.token_hex(16)}
        name = f"collector-canary-{secrets.token_hex(4)}"
        canaries = {"ConfigMap": "v1"} | dict.fromkeys(kinds, FAROS_API)
        for kind, api_version in canaries.items():
            metadata = {"name": name, "ownerReferences": [gone]}
            if self.api.resource(kind).namespaced:
                metadata["namespace"] = "kube-public"
            canary = {"apiVersion": api_version, "kind": kind, "metadata": metadata}
            if kind == "ClusterGitTrack":  # The product's CRD requires a spec.
                canary["spec"] = {"repository": "canary", "reference": "canary"}
            self.api.create(canary)
        wait_for(
            lambda: not any(self.api.get(kind, name, "kube-public") for kind in canaries),
            f"the garbage collector (see {self.directory / 'collector.log'})",
            timeout=90,
        )
        self._collector_kinds = kinds

    def _start_collector(self):
        self._run_manager("collector", ("garbagecollector",))
        self.await_collector()

    def _run_manager(self, name, controllers):
        if self._managers.get(name) != controllers:
            self.start_manager(name, "admin", controllers, {})
            self._managers[name] = controllers

    def _stop_manager(self, name):
        self._managers.pop(name, None)
        self.stop_server(name)

    def _signal(self, number):
        for name in ("etcd", "apiserver"):
            self.servers[name].send_signal(number)

    def _make_baseline(self):
        self.api.create(
            {
                "apiVersion": f"{_RBAC}/v1",
                "kind": "ClusterRoleBinding",
                "metadata": {"name": "operator"},
                "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": "cluster-admin"},
                "subjects": [{"apiGroup": _RBAC, "kind": "User", "name": "operator"}],
            }
        )
        crds.install_faros_crds(self.api, self.version, *FAROS_RESOURCES)
        self._baseline = Baseline(self.etcd)
