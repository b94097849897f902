"""Transfers between real Helm releases, kubectl and Tiller's records."""

import shlex

import pytest
import yaml

from tests.running.operating import real_writes
from tests.running.owner_tools import marked, tiller_record
from tests.sandbox.api import wait_for
from tests.sandbox.manifests import cluster_role, config_map, deployment, namespace, service
from tests.situations.handovers import accept, essence, live, notices
from tests.situations.transfers import (
    EDGE,
    GATEWAY,
    HOME,
    ROUTES,
    Release,
    Transfer,
    backups,
    kubectl_apply,
    managers,
    marks,
    printed,
    record_in,
    version,
)

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


@pytest.fixture
def cluster(modern_cluster):
    modern_cluster.namespaces(HOME)
    return modern_cluster


@pytest.mark.parametrize("major", [3, 4])
def test_a_moved_service_outlives_all_that_its_old_release_does(cluster, tmp_path, major):
    """To a release, to kubectl, and from kubectl. The control is only stamped, as people do by hand."""
    by_hand, control = (service(HOME, name) for name in ("by-hand", "control"))
    adopted = service("default", "adopted")
    old, new = (Release(cluster, tmp_path, name, major) for name in ("core", "edge"))
    old.upgrade(GATEWAY, by_hand, control, ROUTES)
    old.upgrade(GATEWAY, by_hand, control, config_map(HOME, "routes", level="debug"))
    new.upgrade(EDGE)
    kubectl_apply(cluster, tmp_path, adopted)
    before, others = (
        essence(cluster, [GATEWAY, by_hand, adopted]),
        [version(cluster, m) for m in (ROUTES, EDGE)],
    )

    # The one command that `preview` prints, though the objects are in two namespaces.
    to_release = Transfer(cluster, tmp_path, "", "helm:platform/edge", EDGE, GATEWAY, adopted)
    previewed = to_release.command("preview", "moving.yaml", "--as", "helm:platform/edge", "-o", "json")
    (command,) = previewed.expect(1).json["transfer"]
    to_release.words = shlex.split(command)[1:]
    paused = to_release.run().expect(3)
    assert "Add to helm:platform/edge: Service default/adopted, Service platform/gateway" in paused.text
    assert "Remove from helm:platform/core: Service platform/gateway " in paused.text
    assert [version(cluster, m) for m in (ROUTES, EDGE)] == others
    cluster.api.patch(
        "Service", "control", HOME, {"metadata": {"annotations": {"meta.helm.sh/release-name": "edge"}}}
    )
    new.upgrade(EDGE, GATEWAY, adopted, control)
    verified = to_release.run("--all").expect(0).text
    assert "Verified: 11 checks passed" in verified and "There were no pods to compare." in verified
    record = to_release.record()
    assert record["to"] == {
        "owner": "helm:platform/edge",
        "revisionBefore": "1 (deployed)",
        "revisionAfter": "2 (deployed)",
    }
    assert {side["owner"]: side["revisionBefore"] for side in record["from"]} == {
        "kubectl": "",
        "helm:platform/core": "2 (deployed)",
    }
    assert LAST_APPLIED not in marks(cluster, adopted) and managers(cluster, adopted) <= {"helm"}
    assert "Nothing to do" in to_release.run().expect(0).text

    to_kubectl = Transfer(cluster, tmp_path, "svc/by-hand", "kubectl", service(None, "by-hand"))
    cluster.kubectl(*printed(to_kubectl.run().expect(3), "kubectl")[1:])
    to_kubectl.run().expect(0)
    assert list(marks(cluster, by_hand)) == ["helm.sh/resource-policy", LAST_APPLIED]
    assert managers(cluster, by_hand) == {"kubectl-client-side-apply"}

    assert "invalid ownership metadata" in old.upgrade(GATEWAY, ROUTES, code=1).text
    old.upgrade(ROUTES)
    assert live(cluster, control) is None
    new.upgrade(EDGE, GATEWAY, adopted)
    old.helm("rollback", "1").expect(0)
    old.helm("uninstall").expect(0)
    assert live(cluster, ROUTES) is None
    assert essence(cluster, [GATEWAY, by_hand, adopted]) == before
    # No manager of kubectl is left for Helm 4 to conflict with.
    new.upgrade(EDGE, GATEWAY, adopted | {"spec": adopted["spec"] | {"selector": {"app": "other"}}})


def test_a_rollback_restores_the_records_until_an_owner_has_another_revision(cluster, tmp_path):
    old, new = Release(cluster, tmp_path, "core"), Release(cluster, tmp_path, "edge")
    role = cluster_role("system:gateway")
    old.upgrade({"apiVersion": "v1", "kind": "List", "items": [GATEWAY, ROUTES]}, role)
    before = old.records(), marks(cluster, GATEWAY), marks(cluster, role)
    transfer = Transfer(
        cluster, tmp_path, "svc/gateway clusterrole/system:gateway", "helm:platform/edge", GATEWAY, role
    )

    writes = real_writes(cluster)
    plan = transfer.plan(code=0)
    assert real_writes(cluster) == writes and not transfer.operator.state.exists()
    cut = next(step for step in plan["steps"] if step["name"] == "cut-claims")
    assert cut["changes"] == [
        "Secret platform/sh.helm.release.v1.core.v1: remove the objects from revision 1",
        "ClusterRole system:gateway: add a keep annotation, note that it is on the move",
        "Service platform/gateway: add a keep annotation, note that it is on the move",
    ]
    assert {write["verdict"] for write in plan["writes"] if write["step"] != "unlock"} == {"valid"}

    transfer.run().expect(3)
    listed = old.helm("get manifest").out
    assert "routes" in listed and "gateway" not in listed
    transfer.rollback().expect(0)
    assert (old.records(), marks(cluster, GATEWAY), marks(cluster, role)) == before

    transfer.run().expect(3)
    old.upgrade(ROUTES)
    assert list(notices(transfer.rollback("-o", "json").expect(1).json)) == ["taken-over"]
    new.upgrade(GATEWAY, role)
    assert "has taken over" in transfer.rollback(*accept("revision-changed")).expect(1).text
    transfer.run().expect(0)


def test_a_whole_tiller_release_moves_and_its_records_are_retired(cluster, tmp_path):
    web, hook = deployment(HOME, "web"), config_map(HOME, "other")
    tiller = marked(deployment("kube-system", "tiller-deploy"), {"app": "helm", "name": "tiller"})
    stored = yaml.safe_dump_all([web, GATEWAY])
    records = [
        tiller_record(HOME, "orders", stored, 1, "SUPERSEDED"),
        tiller_record(HOME, "orders", stored, 2),
    ]
    for obj in (web, GATEWAY, hook, tiller, *records, tiller_record(HOME, "other", yaml.safe_dump(hook))):
        cluster.api.create(obj)
    (pod,) = wait_for(lambda: cluster.api.list("Pod", HOME), "its pod")
    before = essence(cluster, [web, GATEWAY, tiller])
    transfer = Transfer(
        cluster, tmp_path, "tiller:kube-system/orders", "helm:platform/orders", web, GATEWAY, namespace=""
    )

    assert "Deployment kube-system/tiller-deploy is SUSPENDED" in transfer.run().expect(3).text
    assert live(cluster, tiller)["spec"]["replicas"] == 0
    Release(cluster, tmp_path, "orders").upgrade(web, GATEWAY)
    cluster.api.delete("Pod", pod["metadata"]["name"], HOME)
    wait_for(
        lambda: [p for p in cluster.api.list("Pod", HOME) if p["metadata"]["uid"] != pod["metadata"]["uid"]],
        "a new pod",
    )
    assert "These pods were replaced" in transfer.run().expect(1).text
    assert all(live(cluster, record) for record in records)

    transfer.run(*accept("changed-uids")).expect(0)
    left = cluster.api.list("ConfigMap", "kube-system", labelSelector="OWNER=TILLER")
    assert [record["metadata"]["name"] for record in left] == ["other.v1"]
    assert essence(cluster, [web, GATEWAY, tiller]) == before
    assert [record_in(each)["data"] for each in backups(cluster)] == [r["data"] for r in records]
    assert "Done: the transfer is finished" in transfer.run().expect(0).text


def test_each_danger_blocks_the_transfer_before_any_write(cluster, tmp_path):
    web, own = deployment(HOME, "web"), config_map("tenant", "own")
    hook = marked(config_map(HOME, "hook"), annotations={"helm.sh/hook": "pre-install"})
    old = Release(cluster, tmp_path, "core")
    for _ in range(2):
        old.upgrade(GATEWAY, ROUTES, web, hook, namespace("tenant"), own)
    cluster.api.create(config_map("tenant", "parent"))
    parent = cluster.api.create(config_map(HOME, "parent"))["metadata"]
    reference = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "name": "parent",
        "uid": parent["uid"],
        "controller": True,
    }
    child = cluster.api.create(marked(config_map(HOME, "child"), ownerReferences=[reference]))
    cluster.api.create(
        marked(
            config_map(HOME, "kapp"),
            {"kapp.k14s.io/app": "1"},
            {"kapp.k14s.io/identity": "v1;platform//ConfigMap/kapp;v1"},
        )
    )
    app = config_map(HOME, "till", spec='{"labelKey": "kapp.k14s.io/app", "labelValue": "1"}')
    cluster.api.create(marked(app, {"kapp.k14s.io/is-app": ""}))
    cluster.api.create(marked(config_map(HOME, "going"), finalizers=["example.com/slow"]))
    cluster.api.delete("ConfigMap", "going", HOME)
    (replicas,) = wait_for(lambda: cluster.api.list("ReplicaSet", HOME), "its ReplicaSet")
    cluster.api.patch("Secret", "sh.helm.release.v1.core.v1", HOME, {"data": {"release": "AAAA"}})
    cluster.api.patch(
        "Secret", "sh.helm.release.v1.core.v2", HOME, {"metadata": {"labels": {"status": "pending-upgrade"}}}
    )
    writes = real_writes(cluster)

    name = replicas["metadata"]["name"]
    subjects = f"svc/gateway cm/routes cm/hook cm/child cm/own cm/kapp cm/going deploy/web rs/{name}"
    changed = GATEWAY | {"spec": GATEWAY["spec"] | {"sessionAffinity": "ClientIP"}}
    exported = marked(
        ROUTES, annotations={"meta.helm.sh/release-name": "core", "meta.helm.sh/release-namespace": HOME}
    )
    immutable = deployment(HOME, "web")
    immutable["spec"]["selector"]["matchLabels"]["tier"] = "front"
    misspelt = config_map("tenant", "own") | {"dta": {"level": "info"}}
    transfer = Transfer(
        cluster, tmp_path, subjects, "kubectl", changed, exported, immutable, misspelt, namespace=""
    )
    plan = transfer.run("-o", "json").expect(1).json
    assert notices(plan) == {
        "being-deleted": {"going"},
        "container-stays": {"tenant"},
        "difference": {"gateway"},
        "generated-object": {child["metadata"]["name"], name},
        "hook": {"hook"},
        "invalid-manifest": {"own"},
        "no-manifests": {"hook", "child", "kapp", "going", name},
        "old-marks": {"routes"},
        "preview-failed": {"web"},
        "release-pending": set(),
        "unreadable-record": set(),
        "unsupported-owner": {"kapp"},
    }

    for words, said in [
        ("svc/gateway --to tiller:kube-system/a", "Objects cannot be given to tiller:kube-system/a"),
        ("svc/gatewy -n platform --to kubectl", "No svc/gatewy was found in namespace platform"),
        ("svc/gateway helm:platform/core --to kubectl", "Name either objects or owners, and not both"),
        ("helm:platform/cor --to kubectl", "Did you mean helm:platform/core"),
        (f"svc/gateway -n platform --to helm:platform/{'a' * 54}", "53 characters at most"),
        ("kubectl --to helm:platform/edge", "Name a namespace with -n"),
        ("cm/parent --to kubectl", "fits several objects"),
    ]:
        assert said in transfer.command("transfer", *words.split(), "--yes").expect(2).text
    assert real_writes(cluster) == writes
    cluster.api.patch("ConfigMap", "going", HOME, {"metadata": {"finalizers": None}})
