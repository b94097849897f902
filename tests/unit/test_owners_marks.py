"""`owners` on dumps: each tool's marks, the marks that are only copies, and the tools' records."""

import base64
import gzip
import json

import pytest

from faros_migrate import api
from namespacecheck.errors import CannotTell
from tests.running.commands import CAPTURES, faros_migrate
from tests.running.owner_tools import helm_record, marked, uid_of, write_dump
from tests.sandbox.manifests import config_map, deployment, manifest, service

HELM_LABEL = {"app.kubernetes.io/managed-by": "Helm"}
HELM_NOTES = {"meta.helm.sh/release-name": "web", "meta.helm.sh/release-namespace": "shop"}
FLUX = {"kustomize.toolkit.fluxcd.io/name": "apps", "kustomize.toolkit.fluxcd.io/namespace": "flux-system"}
FLUX_HELM = {"helm.toolkit.fluxcd.io/name": "web", "helm.toolkit.fluxcd.io/namespace": "shop"}
FLUX_V1 = {"fluxcd.io/sync-gc-mark": "sha256.abc"}
ARGO = {"argocd.argoproj.io/tracking-id": "store:apps/Deployment:shop/web"}
INSTANCE = {"app.kubernetes.io/instance": "store"}
KAPP_LABEL = {"kapp.k14s.io/app": "1700"}
KAPP_NOTES = {"kapp.k14s.io/identity": "v1;shop/apps/Deployment/web;apps/v1"}
APPLIED = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(deployment("shop", "web"))}
WEB = deployment("shop", "web")


def owned_by(owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"name": owner["metadata"]["name"]}
    return {"ownerReferences": [reference | {"uid": uid_of(owner), "controller": True}]}


@pytest.fixture
def dump(tmp_path):
    return lambda *objects: write_dump(tmp_path, *objects)


@pytest.fixture
def claims(dump):
    """{kind: [(tool, name, whether its removal deletes the object)]}"""

    def of(*objects):
        entries = api.owners(dump(*objects)).objects
        return {e.object.kind: [(c.tool, c.name, c.removal_deletes) for c in e.claims] for e in entries}

    return of


@pytest.mark.parametrize(
    ("labels", "annotations", "expected"),
    [
        ({}, {}, []),
        (HELM_LABEL, HELM_NOTES, [("helm", "shop/web", None)]),
        (HELM_LABEL | {"heritage": "Tiller"} | INSTANCE, {}, []),
        ({}, HELM_NOTES, []),
        (FLUX_V1, APPLIED, [("flux-v1", "", False)]),
        ({"flux.weave.works/sync-gc-mark": "sha256.abc"}, {}, [("flux-v1", "", False)]),
        ({}, {"helm.fluxcd.io/antecedent": "shop:helmrelease/web"}, [("flux-v1", "shop/web", None)]),
        (FLUX, {}, [("flux-kustomization", "flux-system/apps", None)]),
        (
            FLUX,
            {"kustomize.toolkit.fluxcd.io/prune": "disabled"},
            [("flux-kustomization", "flux-system/apps", False)],
        ),
        (FLUX_HELM | HELM_LABEL, HELM_NOTES, [("flux-helmrelease", "shop/web", None)]),
        ({}, ARGO | APPLIED, [("argocd", "store", None)]),
        (
            {},
            ARGO | {"argocd.argoproj.io/sync-options": "Prune=false, Delete=false"},
            [("argocd", "store", False)],
        ),
        ({}, {"argocd.argoproj.io/tracking-id": "store:apps/Deployment:shop/other"}, []),
        (KAPP_LABEL, KAPP_NOTES, [("kapp", "1700", True)]),
        (KAPP_LABEL, KAPP_NOTES | {"kapp.k14s.io/delete-strategy": "orphan"}, [("kapp", "1700", False)]),
        (KAPP_LABEL, {}, []),
        ({}, APPLIED, [("kubectl", "", False)]),
        (FLUX, ARGO, [("flux-kustomization", "flux-system/apps", None), ("argocd", "store", None)]),
    ],
)
def test_marks_give_claims(claims, labels, annotations, expected):
    assert claims(marked(WEB, labels, annotations)) == {"Deployment": expected}


def test_what_controllers_generate_is_folded_under_its_root_with_its_copied_marks(dump):
    labels, notes = HELM_LABEL | KAPP_LABEL | INSTANCE, HELM_NOTES | ARGO | KAPP_NOTES | APPLIED
    replicas = marked(manifest("apps/v1", "ReplicaSet", "shop", "web-1"), labels, notes, **owned_by(WEB))
    pod = marked(manifest("v1", "Pod", "shop", "web-1-a"), labels, **owned_by(replicas))
    address = marked(service("shop", "web"), FLUX)
    endpoints = marked(manifest("v1", "Endpoints", "shop", "web"), FLUX)
    entries = api.owners(dump(WEB, replicas, pod, address, endpoints)).objects
    assert [(e.object.kind, len(e.claims), [made.kind for made in e.generated]) for e in entries] == [
        ("Deployment", 0, ["ReplicaSet", "Pod"]),
        ("Service", 1, ["Endpoints"]),
    ]


def test_a_replica_set_has_no_claim_even_when_its_deployment_is_not_in_the_dump(claims):
    replicas = marked(manifest("apps/v1", "ReplicaSet", "shop", "a"), HELM_LABEL, HELM_NOTES, **owned_by(WEB))
    assert claims(replicas) == {"ReplicaSet": []}


def test_marks_that_an_operator_copies_from_its_resource_are_no_second_claim(claims):
    database = marked(manifest("db.example.com/v1", "Database", "shop", "orders"), FLUX)
    found = claims(database, marked(WEB, FLUX, **owned_by(database)))
    assert found["Deployment"] == [("operator", "Database orders", True)]


@pytest.mark.parametrize(
    ("spec", "deletes"),
    [({"prune": True}, True), ({"prune": False}, False), ({"prune": True, "suspend": True}, False)],
)
def test_a_kustomization_says_whether_its_removal_deletes(claims, spec, deletes):
    owner = manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux-system", "apps", spec=spec)
    assert claims(owner, marked(WEB, FLUX))["Deployment"] == [
        ("flux-kustomization", "flux-system/apps", deletes)
    ]


def test_the_instance_label_counts_only_for_what_that_application_lists(claims):
    listed = [{"group": "apps", "kind": "Deployment", "namespace": "shop", "name": "web"}]
    status = {"resources": listed, "history": [{"id": 0}]}
    owner = manifest("argoproj.io/v1alpha1", "Application", "argocd", "store", status=status)
    owner = marked(owner, finalizers=["resources-finalizer.argocd.argoproj.io"])
    found = claims(owner, marked(WEB, INSTANCE, APPLIED), marked(config_map("shop", "other"), INSTANCE))
    assert (found["Deployment"], found["ConfigMap"]) == ([("argocd", "store", True)], [])


def tiller_record(release):
    labels = {"OWNER": "TILLER", "NAME": "web", "VERSION": "1", "STATUS": "DEPLOYED"}
    return marked(config_map("kube-system", "web.v1", release=release), labels)


def test_a_tiller_record_claims_an_object_that_has_no_mark(claims):
    text = b"apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\n"
    message = b"\x0a\x03web" + bytes([0x2A, len(text)]) + text + b"\x38\x01\x42\x04shop"
    record = tiller_record(base64.b64encode(gzip.compress(message)).decode())
    assert claims(record, WEB)["Deployment"] == [("tiller", "kube-system/web", True)]


def test_a_record_that_cannot_be_read_is_not_called_clean(dump):
    inventory = api.owners(dump(tiller_record("garbage"), WEB))
    assert (inventory.exit_code, inventory.gaps[0].resource) == (2, "ConfigMap kube-system/web.v1")


@pytest.mark.parametrize(
    "broken",
    [{"labels": ["a"]}, {"managedFields": [3]}, {"managedFields": [{"manager": 3}, {"manager": "a"}]}],
)
def test_malformed_metadata_is_refused(dump, broken):
    with pytest.raises(CannotTell, match="malformed"):
        api.owners(dump(WEB | {"metadata": WEB["metadata"] | broken}))


def test_a_malformed_declaration_is_a_named_gap(dump):
    owner = manifest("argoproj.io/v1alpha1", "Application", "argocd", "store", status={"resources": [{}]})
    inventory = api.owners(dump(owner, marked(WEB, INSTANCE)))
    assert (inventory.exit_code, inventory.gaps[0].resource) == (2, "Application argocd/store")


def test_the_workloads_of_the_real_faros_are_claimed_by_their_tracks():
    found = faros_migrate("owners", "--from", CAPTURES / "single-namespace/before", "-o", "json").expect(0)
    claimed = {
        (entry["object"]["kind"], entry["object"]["name"]): [(c["tool"], c["name"]) for c in entry["claims"]]
        for entry in found.json["objects"]
    }
    assert claimed["Deployment", "web"] == [("faros", "GitTrack gitops/shop")]
    assert claimed["GitTrack", "shop"] in ([], [("kubectl", "")])


@pytest.mark.parametrize("output", ["table", "markdown", "html"])
def test_conflicts_come_first_and_then_what_nobody_manages(dump, output):
    objects = [marked(service("a", "owned"), FLUX), config_map("b", "<b>stray"), marked(WEB, FLUX, ARGO)]
    text = faros_migrate("owners", "--from", dump(*objects), "--all", "-o", output).expect(1).text
    text = text.partition("<main>")[2] or text
    assert text.index("Deployment shop/web") < text.index("stray") < text.index("Service a/owned")
    assert ("<b>stray" in text) == (output == "table")


def test_a_release_record_belongs_to_its_release(dump):
    labels = {"owner": "helm", "name": "web", "version": "1", "status": "superseded"}
    record = marked(manifest("v1", "Secret", "shop", "sh.helm.release.v1.web.v1"), labels)
    found = api.owners(dump(record, helm_record("shop", "web", "", 2))).objects
    assert [[(c.owner, c.removal_deletes) for c in e.claims] for e in found] == [
        [("helm:shop/web", True)]
    ] * 2


def test_the_advice_on_a_bad_dump_is_not_to_dump_faros_alone(tmp_path):
    (tmp_path / "empty.json").touch()
    refusal = faros_migrate("owners", "--from", tmp_path / "empty.json").expect(2).err
    assert "is empty" in refusal and "configmaps,secrets" in refusal and "gittrackobjects" not in refusal
