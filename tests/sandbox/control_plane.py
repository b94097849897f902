"""A real etcd, kube-apiserver and kube-controller-manager on loopback."""

import json
import secrets
import signal
import ssl
import subprocess
import time
from itertools import groupby
from pathlib import Path

from . import binaries, crds
from .api import FAROS_API, FAROS_RESOURCES, Api, identity, wait_for
from .etcd import Etcd
from .pki import Authority
from .processes import Server, free_ports

DEFAULT_VERSION = "1.17.5"
USERS = ("admin", "operator", "limited")
_WORKLOAD_CONTROLLERS = ("deployment", "replicaset", "statefulset", "namespace")
_WORKLOAD_KEYS = ("/registry/deployments/", "/registry/replicasets/", "/registry/statefulsets/")
_RESET_ROUNDS = 300
_RBAC = "rbac.authorization.k8s.io"
_AUDITED = ["operator", "limited"]
_AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived", "ResponseStarted"],
    "rules": [
        # A delete carries its dry-run option in the body.
        {"level": "Request", "users": _AUDITED, "verbs": ["delete", "deletecollection"]},
        {"level": "Metadata", "users": _AUDITED},
    ],
}


def write_kubeconfig(path, cluster, user):
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "sandbox",
        "clusters": [{"name": "sandbox", "cluster": cluster}],
        "users": [{"name": "sandbox", "user": user}],
        "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "sandbox"}}],
    }
    path.touch(mode=0o600)
    path.write_text(json.dumps(config, indent=2))
    return path


class ControlPlane:
    """Use as a context manager, or call start() and stop().

    `api` acts as admin. `kubeconfig` is for operator, who has every right too but shows in the audit log.
    The user limited has no rights until a test binds some.
    """

    def __init__(self, version, directory):
        self.version = version
        self.minor = binaries.minor(version)
        self.directory = Path(directory).resolve()
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.bin = binaries.kubernetes(version)
        self._authority = Authority(self.directory)
        self.ca_file = self._authority.certificate_file
        self.tls = ssl.create_default_context(cafile=self.ca_file)
        self.tls.set_ecdh_curve("prime256v1")  # With P-384, an old server's handshake takes 8 times as long.
        self._tokens = {user: secrets.token_hex(16) for user in USERS}
        self._audit_log = self.directory / "audit.log"
        self._audit_start = 0
        self._etcd = self._apiserver = None
        self._managers = {}
        self._collector_kinds = set()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        try:
            self._etcd = Etcd(self.directory)
            self._etcd.await_ready()
            (self._port,) = free_ports(1)
            self.url = f"https://127.0.0.1:{self._port}"
            self.api = Api(self.url, self.tls, {"Authorization": f"Bearer {self.token('admin')}"})
            self.kubeconfig = self.kubeconfig_for("operator")
            self._admin_kubeconfig = self.kubeconfig_for("admin")
            self._start_apiserver()
            self._make_baseline()
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self):
        self.stop_controllers()
        for server in filter(None, (self._apiserver, self._etcd)):
            server.stop()
        self._etcd = self._apiserver = None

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
        if kinds != self._collector_kinds:
            self._stop_manager("collector")
        self.start_controllers(collector)
        self._audit_start = self._audit_log.stat().st_size if self._audit_log.exists() else 0

    def _empty(self, collector):
        """Returns the keys that differed. Controllers may write once more from their caches."""
        changed = []
        for _ in range(_RESET_ROUNDS):
            if not (keys := self._etcd.restore_baseline()):
                return changed
            changed += keys
            if not collector and any(key.startswith(_WORKLOAD_KEYS) for key in keys):
                self._stop_manager("workloads")  # Nothing would collect what it writes late.
            time.sleep(0.05)
        raise RuntimeError(f"These keys keep coming back after a reset: {', '.join(keys[:10])}")

    def restore(self, objects):
        """Store objects as a restore of etcd would, with their UIDs."""

        def generation(obj):
            if obj["kind"] in FAROS_RESOURCES:
                return int(obj["kind"].endswith("Object"))
            return 3 if obj["kind"] == "StatefulSet" else 2

        # The collector must know an owner before its children, and Faros must start last.
        for _, alike in groupby(sorted(objects, key=generation), generation):
            for obj in alike:
                self._etcd.put(self._key_of(obj), json.dumps(obj).encode())
            self.await_collector()

    def _key_of(self, obj):
        kind, namespace, name = identity(obj)
        folder = self.api.resource(kind).plural + ("/specs" if kind == "Service" else "")
        group = "faros.pusher.com" if kind in FAROS_RESOURCES else None
        return "/".join(filter(None, ("/registry", group, folder, namespace, name)))

    def token(self, user):
        return self._tokens[user]

    def kubeconfig_for(self, user, server=None):
        cluster = {"server": server or self.url}
        if cluster["server"].startswith("https:"):
            cluster["certificate-authority"] = str(self.ca_file)
        path = self.directory / f"{user}-{secrets.token_hex(4)}.kubeconfig"
        return write_kubeconfig(path, cluster, {"token": self.token(user)})

    def client_certificate(self, user="operator"):
        """The paths of a certificate and of its key."""
        return self._authority.issue(user)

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
        with open(self._audit_log, "rb") as log:
            log.seek(self._audit_start)
            events = [json.loads(line) for line in log if line.endswith(b"\n")]
        return [event for event in events if event["user"]["username"] == user]

    def restart_apiserver(self):
        self._apiserver.stop()
        self._start_apiserver()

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
        extra = self._managers["workloads"][0][len(_WORKLOAD_CONTROLLERS) :] if self._managers else ()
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
        if name in self._managers and self._managers[name][0] == controllers:
            return
        self._stop_manager(name)
        flags = {
            "kubeconfig": self._admin_kubeconfig,
            "controllers": ",".join(controllers),
            "leader-elect": "false",
            "secure-port": 0,
            "kube-api-qps": 500,
            "kube-api-burst": 1000,
        }
        if self.minor < 22:
            flags["port"] = 0
        server = Server(self.bin / "kube-controller-manager", flags, self.directory / f"{name}.log")
        self._managers[name] = (controllers, server)

    def _stop_manager(self, name):
        if name in self._managers:
            self._managers.pop(name)[1].stop()

    def _signal(self, number):
        for server in (self._etcd.server, self._apiserver):
            server.send_signal(number)

    def _start_apiserver(self):
        self._apiserver = Server(
            self.bin / "kube-apiserver", self._apiserver_flags(), self.directory / "apiserver.log"
        )
        self._apiserver.await_ready(
            lambda: (
                self.api.request("GET", "/readyz" if self.minor > 15 else "/healthz")
                and self.api.get("Service", "kubernetes", "default")
                and self.api.get("Namespace", "kube-node-lease")
            )
        )

    def _apiserver_flags(self):
        certificate, key = self._authority.issue("apiserver")
        tokens, policy = self.directory / "tokens.csv", self.directory / "audit-policy.json"
        groups = {"admin": ",system:masters"}
        tokens.write_text("".join(f"{self.token(u)},{u},{u}{groups.get(u, '')}\n" for u in USERS))
        policy.write_text(json.dumps(_AUDIT_POLICY))
        flags = {
            "etcd-servers": self._etcd.url,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": self._port,
            "endpoint-reconciler-type": "none",
            "service-cluster-ip-range": "127.96.0.0/16",
            "cert-dir": self.directory,
            "tls-cert-file": certificate,
            "tls-private-key-file": key,
            "client-ca-file": self.ca_file,
            "token-auth-file": tokens,
            "authorization-mode": "RBAC",
            "enable-admission-plugins": "OwnerReferencesPermissionEnforcement",
            "disable-admission-plugins": "ServiceAccount",
            "audit-policy-file": policy,
            "audit-log-path": self._audit_log,
            "audit-log-maxsize": 100_000,
        }
        if self.minor < 20:
            return flags | {"insecure-port": 0}
        return flags | {
            "service-account-issuer": self.url,
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
        }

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
        self._etcd.remember_baseline()
