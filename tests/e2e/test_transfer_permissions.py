"""The shipped role of a transfer, and what a user cannot see."""

import re

from tests.e2e.test_roles import holder_of, refusals, role
from tests.running.operating import Operator, real_writes
from tests.running.owner_tools import marked
from tests.sandbox.proxy import Proxy, Reply
from tests.situations.handovers import accept
from tests.situations.transfers import GATEWAY, HOME, ROUTES, Release, Transfer, marks


def test_the_role_is_enough_and_a_narrower_one_is_told_what_it_lacks(cluster, tmp_path):
    """On Kubernetes 1.17, where objects have no field managers."""
    cluster.namespaces(HOME)
    old = Release(cluster, tmp_path, "core")
    old.upgrade(GATEWAY)
    granted = role("faros-migrate-transfer")
    narrow = [rule for rule in granted["rules"] if "delete" not in rule["verbs"]]
    transfer = Transfer(cluster, tmp_path, "helm:platform/core", "kubectl", GATEWAY)
    transfer.operator = holder_of(granted | {"rules": narrow}, cluster, tmp_path)
    (blocker,) = transfer.plan()["blockers"]
    assert blocker["id"] == "missing-permission" and "delete secrets in platform" in blocker["message"]

    narrow = [rule for rule in granted["rules"] if "create" not in rule["verbs"]]
    narrow.append({"apiGroups": [""], "resources": ["configmaps", "services"], "verbs": ["create", "patch"]})
    cluster.api.patch("ClusterRole", "faros-migrate-transfer", None, {"rules": narrow})
    (blocker,) = transfer.run("-o", "json").expect(1).json["blockers"]
    assert blocker["message"] == "You may not: create secrets in kube-system, create secrets in platform."
    assert real_writes(cluster, "limited") == []

    cluster.api.patch("ClusterRole", "faros-migrate-transfer", None, {"rules": granted["rules"]})
    transfer.run().expect(3)
    transfer.rollback().expect(0)
    transfer.run().expect(3)
    cluster.kubectl("apply", "-f", tmp_path / "moving.yaml")
    transfer.run().expect(0)
    assert old.records() == {} and not refusals(cluster)


def test_the_role_keeps_and_finishes_a_transfer_once_it_is_narrowed_as_it_says(cluster, tmp_path):
    cluster.namespaces(HOME)
    Release(cluster, tmp_path, "core").upgrade(GATEWAY, ROUTES)
    granted = role("faros-migrate-transfer")
    (wide,) = (rule for rule in granted["rules"] if rule["resources"] == ["*"] and "patch" in rule["verbs"])
    wide |= {"apiGroups": [""], "resources": ["services"]}
    transfer = Transfer(cluster, tmp_path / "a", "svc/gateway", "kubectl", GATEWAY)
    transfer.operator = holder_of(granted, cluster, tmp_path / "a")
    other = Operator(cluster, tmp_path / "b", transfer.operator.kubeconfig)
    other.run("rollback", transfer.begin(), "--yes").expect(0)
    id = transfer.begin()
    cluster.kubectl("apply", "-f", tmp_path / "a/moving.yaml")
    other.run("resume", id, "--yes").expect(0)
    assert not refusals(cluster)
    written = {
        (verb, re.search(r"/(secrets|configmaps|services)\b", uri)[1])
        for verb, uri in map(str.split, real_writes(cluster, "limited"))
    }
    assert written == {
        *(("create", "secrets"), ("patch", "secrets")),
        *(("create", "configmaps"), ("delete", "configmaps"), ("patch", "services")),
    }


def test_claims_that_cannot_be_seen_block_and_an_owner_out_of_reach_leaves_the_guard_on(cluster, tmp_path):
    """The cluster has no Flux, so the Kustomization may run in another."""
    cluster.namespaces(HOME)
    labels = {"kustomize.toolkit.fluxcd.io/name": "far", "kustomize.toolkit.fluxcd.io/namespace": "hub"}
    cluster.api.create(marked(GATEWAY, labels))
    transfer = Transfer(cluster, tmp_path, "svc/gateway", "kubectl", GATEWAY)
    with Proxy(cluster.plane) as proxy:
        proxy.before = lambda request: Reply(403) if "/secrets" in request.path else None
        refused = transfer.operator.through(proxy).run(*transfer.words, "--yes").expect(1).text
    assert "claims-unseen: Not every owner of the objects could be seen" in refused

    (blocker,) = transfer.plan()["blockers"]
    assert blocker["id"] == "claims-unseen" and "flux-kustomization:hub/far" in blocker["message"]
    transfer.run(*accept("claims-unseen")).expect(3)
    cluster.kubectl("apply", "-f", tmp_path / "moving.yaml")
    transfer.run().expect(0)
    left = marks(cluster, GATEWAY)
    assert left["kustomize.toolkit.fluxcd.io/prune"] == "disabled" and not labels.keys() & left.keys()
