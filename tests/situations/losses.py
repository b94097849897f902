"""Objects that Kubernetes deletes with others, and the real controllers that do it."""

import secrets
from contextlib import contextmanager

from faros_migrate.rehearsal.plane.processes import Server
from tests.running.owner_tools import marked
from tests.sandbox.api import wait_for
from tests.sandbox.manifests import deployment, manifest, secret
from tests.situations.handovers import live

KEEP = {"helm.sh/resource-policy": "keep"}
_CONTROLLERS = "endpoint,persistentvolume-binder,pvc-protection,pv-protection,serviceaccount-token"
_STORAGE = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
_REQUEST = _STORAGE | {"resources": {"requests": {"storage": "1Gi"}}}


@contextmanager
def deleting_controllers(plane):
    """Those of volumes, tokens and Endpoints, which most tests do without."""
    flags = {
        "kubeconfig": plane.kubeconfig_for("admin"),
        "controllers": _CONTROLLERS,
        "leader-elect": "false",
        "secure-port": 0,
        "kube-api-qps": 500,
        "kube-api-burst": 1000,
        # The token controller runs only with a key. The API server accepts no token that this one signs.
        "service-account-private-key-file": plane.client_certificate("tokens")[1],
        # A claim that is older than its volume is bound only at the next pass.
        "pvclaimbinder-sync-period": "500ms",
    }
    log = plane.directory / f"deleting-{secrets.token_hex(4)}.log"
    server = Server(plane.bin / "kube-controller-manager", flags, log)
    try:
        yield
    finally:
        server.stop()


def claim(namespace, name, volume=None):
    spec = _REQUEST | ({"volumeName": volume, "storageClassName": volume} if volume else {})
    return manifest("v1", "PersistentVolumeClaim", namespace, name, spec=spec)


def volume(folder, name, policy="Delete"):
    """The controller deletes a host path only if it has /tmp/ in it."""
    spec = _STORAGE | {"capacity": {"storage": "1Gi"}, "persistentVolumeReclaimPolicy": policy}
    spec |= {"storageClassName": name, "hostPath": {"path": str(folder / "tmp" / name)}}
    return manifest("v1", "PersistentVolume", None, name, spec=spec)


def account_and_token(namespace, name):
    token = marked(secret(namespace, f"{name}-key"), annotations={"kubernetes.io/service-account.name": name})
    del token["data"]
    account = manifest("v1", "ServiceAccount", namespace, name)
    return account, token | {"type": "kubernetes.io/service-account-token"}


def stateful_set(namespace, name, replicas=1, **retention):
    spec = deployment(namespace, name, replicas)["spec"] | {
        "serviceName": name,
        "podManagementPolicy": "Parallel",
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": _REQUEST}],
        "persistentVolumeClaimRetentionPolicy": retention,
    }
    return manifest("apps/v1", "StatefulSet", namespace, name, spec=spec)


def refer(cluster, child, parent):
    """Gives a live object an owner reference."""
    named = {key: parent[key] for key in ("apiVersion", "kind")} | {"name": parent["metadata"]["name"]}
    references = [named | {"uid": live(cluster, parent)["metadata"]["uid"]}]
    at = child["metadata"]
    cluster.api.patch(
        child["kind"], at["name"], at.get("namespace"), {"metadata": {"ownerReferences": references}}
    )


def await_bound(cluster, *claims):
    wait_for(lambda: all(live(cluster, each)["status"]["phase"] == "Bound" for each in claims), "the claims")


def await_gone(cluster, *objects):
    wait_for(lambda: not any(live(cluster, each) for each in objects), "the deletions", timeout=90)
