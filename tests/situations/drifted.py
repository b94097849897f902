"""Live objects that differ from their manifests in ways that tools treat differently."""

import json

from faros_migrate.changes.trial import try_out
from faros_migrate.manifests.differences import changes
from faros_migrate.operations.handoff.plan import Placement
from faros_migrate.owners.survey import read_records
from namespacecheck.kube.client import connect
from namespacecheck.objects import ObjectId
from tests.running.owner_tools import marked
from tests.sandbox.api import identity
from tests.sandbox.manifests import config_map, deployment, manifest, service

FLUX = "kustomize.toolkit.fluxcd.io"


def outcomes(plane, tool, manifests, kubeconfig=None):
    """{name: (live object, outcome)}"""
    to = Placement(tool, "ops", "app").applier(read_records(connect(str(kubeconfig or plane.kubeconfig))))
    trials = {identity(wanted)[2]: try_out(to, ObjectId.of(wanted), wanted) for wanted in manifests}
    return {name: (trial.live, trial.outcome) for name, trial in trials.items()}


def changed(before, after):
    return {change.field: (change.live, change.after) for change in changes(before, after)}


def with_container(name, **fields):
    body = deployment("shop", name)
    body["spec"]["template"]["spec"]["containers"][0] |= {"name": "app", **fields}
    return body


def with_spec(body, **fields):
    return body | {"spec": body["spec"] | fields}


def env(*names):
    return [{"name": name, "value": "1"} for name in names]


def pairs():
    """{name: (what is created, what git has)}"""
    claim = manifest("v1", "PersistentVolumeClaim", "shop", "claim", spec={"accessModes": ["ReadWriteOnce"]})
    claim["spec"]["resources"] = {"requests": {"storage": "1Gi"}}
    ports = [{"name": protocol.lower(), "port": 53, "protocol": protocol} for protocol in ("TCP", "UDP")]
    exposed = with_spec(service("shop", "exposed"), type="NodePort", ports=ports)
    login = manifest("v1", "Secret", "shop", "login", stringData={"user": "a"})
    plain = with_container("plain", ports=[{"containerPort": 80}], resources={"limits": {"cpu": 0.5}})
    held = config_map("shop", "held", a="1")
    owner = {"apiVersion": "example.com/v1", "kind": "Shop", "name": "main", "uid": "1"}
    both = [
        (plain, plain),
        (exposed, exposed),
        (with_container("extra", env=env("A", "B"), args=["-v"]), with_container("extra", env=env("A"))),
        (login | {"stringData": {"user": "a", "extra": "b"}}, login),
        (marked(held, {"by": "hand"}, finalizers=["example.com/keep"], ownerReferences=[owner]), held),
        (with_spec(claim, volumeName="volume-1"), claim),
    ]
    return {identity(wanted)[2]: (created, wanted) for created, wanted in both}


def apply_with_kubectl(plane, *manifests):
    return plane.kubectl("apply", "-f", "-", input="\n".join(map(json.dumps, manifests)))


def forget_managers(plane, body):
    kind, namespace, name = identity(body)
    plane.api.patch(kind, name, namespace, {"metadata": {"managedFields": [{}]}})
