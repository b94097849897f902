"""`owners OBJECT` and `owners --if-removed OBJECT`: the answer for one object, in a few lines."""

import pytest

from tests.running.commands import faros_migrate
from tests.running.owner_tools import helm_record, marked, write_dump
from tests.sandbox.manifests import config_map, deployment, manifest, namespace
from tests.unit.test_owners_model import (
    KEEP,
    application,
    child,
    database,
    flux_labels,
    helm_release,
    kustomization,
    stamped,
    text,
)

DATA = manifest("v1", "PersistentVolumeClaim", "shop", "data")
VOLUME = manifest(
    "v1",
    "PersistentVolume",
    None,
    "pv-9",
    spec={"claimRef": {"namespace": "shop", "name": "data"}, "persistentVolumeReclaimPolicy": "Delete"},
)
WEB = deployment("shop", "web")
PLACE = marked(namespace("shop"), managedFields=[{"manager": "kubectl-create", "operation": "Update"}])
SHOP = (PLACE, helm_record("shop", "web", text(DATA, WEB)), stamped(DATA), stamped(WEB), VOLUME)


@pytest.fixture
def owners(tmp_path):
    def run(objects, *args):
        write_dump(tmp_path, *objects)
        return faros_migrate("owners", "--from", "dump.json", *args, cwd=tmp_path)

    return run


def fits(result, most):
    lines = result.out.splitlines()
    return len(lines) <= most and max(map(len, lines)) <= 80


def deleters(result):
    (answer,) = result.json["answers"]
    return {each.get("owner") or each["object"]["name"]: each["deletes"] for each in answer["deleters"]}


def gone(result):
    return {each["object"]["name"] for each in result.json["deleted"]}


def test_an_object_gets_its_owner_and_what_would_delete_it_in_at_most_10_lines(owners):
    result = owners(SHOP, "pvc/data").expect(0)
    assert result.out.splitlines()[0] == "PersistentVolumeClaim shop/data is held by helm:shop/web"
    assert "Removing helm:shop/web deletes it." in result.text
    assert "Deleting Namespace shop deletes it." in result.text
    assert fits(result, 10), result.out


def test_the_overview_and_a_removal_of_one_release_take_at_most_12_and_16_lines(owners):
    assert fits(overview := owners(SHOP).expect(0), 12), overview.out
    removal = owners(SHOP, "--if-removed", "web").expect(0)
    assert removal.out.startswith("Removing helm:shop/web deletes 4 objects, 2 of them storage\n")
    assert fits(removal, 16) and "erases its data" in removal.text, removal.out


def test_a_claim_of_a_stateful_set_is_answered_for_itself(owners):
    stateful, claim, _ = objects = database()
    name = f"pvc/{claim['metadata']['name']}"
    cluster = (helm_record("shop", "web", text(stateful)), stamped(stateful), *objects[1:])
    said = owners(cluster, name).expect(0).text
    assert said.startswith(f"PersistentVolumeClaim vault/{claim['metadata']['name']} belongs to StatefulSet")
    assert "Removing helm:shop/web keeps it. A StatefulSet leaves its claims behind." in said
    assert deleters(owners(cluster, name, "-o", "json")) == {
        "helm:shop/web": False,
        "db": False,
        "vault": True,
    }


def test_an_owner_far_above_an_object_is_found_though_its_own_owner_keeps_it(owners):
    kept = marked(DATA, None, KEEP)
    cluster = (
        helm_record("shop", "web", text(kept)),
        stamped(DATA, annotations=KEEP),
        VOLUME,
        marked(namespace("shop"), flux_labels("teams")),
        marked(kustomization("teams", namespace("shop")), flux_labels("root")),
        kustomization("root", kustomization("teams")),
    )
    for name in ("pvc/data", "pv/pv-9"):
        found = deleters(owners(cluster, name, "-o", "json"))
        assert found["helm:shop/web"] is False
        assert found["flux-kustomization:flux/teams"] is found["flux-kustomization:flux/root"] is True
    assert "Removing flux-kustomization:flux/root deletes it." in owners(cluster, "pvc/data").text


def test_a_pod_is_never_called_safe_from_an_owner_that_was_not_seen(owners):
    replicas = child(manifest("apps/v1", "ReplicaSet", "shop", "web-1"), WEB)
    cluster = (
        marked(WEB, flux_labels("apps")),
        replicas,
        child(manifest("v1", "Pod", "shop", "a"), replicas),
    )
    assert deleters(owners(cluster, "po/a", "-o", "json").expect(2))["flux-kustomization:flux/apps"] is None
    assert "as far as could be seen" in owners(cluster, "po/a").text


def test_a_name_in_several_namespaces_is_answered_for_each_but_removed_only_when_it_is_one(owners):
    cluster = (*SHOP, manifest("v1", "PersistentVolumeClaim", "billing", "data"))
    said = owners(cluster, "pvc/data").expect(0).text
    assert said.startswith("Found 2 objects") and "PersistentVolumeClaim billing/data has no owner" in said
    assert owners(cluster, "pvc/billing/data").text.startswith("PersistentVolumeClaim billing/data has no")
    refusal = owners(cluster, "--if-removed", "pvc/data").expect(2).text
    assert (
        "fits several objects: PersistentVolumeClaim billing/data, PersistentVolumeClaim shop/data" in refusal
    )
    for spelling in (["pvc/shop/data"], ["pvc/data", "-n", "shop"]):
        assert gone(owners(cluster, "--if-removed", *spelling, "-o", "json").expect(0)) == {"data", "pv-9"}


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["pvc/date"], "No pvc/date was found in dump.json."),
        (["pvc/data", "-n", "shoop"], "Did you mean PersistentVolumeClaim shop/data?"),
        (["--if-removed", "pvc/date"], "No pvc/date was found in dump.json."),
        (["--if-removed", "wbe"], "No owner wbe was found in dump.json."),
        (["--if-removed", ""], "The name is empty."),
        (["--if-removed", "pvc", "data"], "Write an object as KIND/NAME"),
    ],
)
def test_what_is_absent_is_refused(owners, args, message):
    assert message in owners(SHOP, *args).expect(2).text


def test_a_bare_name_stands_for_the_one_owner_that_has_it(owners):
    def meant(cluster, *args):
        return owners(cluster, "--if-removed", *args, "-o", "json").json["owner"]

    assert meant(SHOP, "shop/web") == meant(SHOP, "helm:web") == "helm:shop/web"
    assert meant((*SHOP, helm_release("web")), "web") == "flux-helmrelease:shop/web"
    assert meant((*SHOP, application("argocd")), "argocd") == "argocd:argocd"
    twins = (*SHOP, kustomization("web"))
    refusal = owners(twins, "--if-removed", "web").expect(2).text
    assert "web fits several owners: flux-kustomization:flux/web, helm:shop/web." in refusal
    assert meant(twins, "web", "-n", "shop") == "helm:shop/web"
    assert len(owners(SHOP, "--owner", "web", "-o", "json").expect(0).json["objects"]) == 3


def test_deleting_the_object_of_an_owner_is_removing_that_owner(owners):
    cluster = (kustomization("apps", DATA), marked(DATA, flux_labels("apps")), VOLUME)
    by_object = owners(cluster, "--if-removed", "kustomization/apps", "-o", "json").expect(0)
    assert (
        gone(by_object)
        == gone(owners(cluster, "--if-removed", "apps", "-o", "json"))
        == {"apps", "data", "pv-9"}
    )
    assert (by_object.json["owner"], by_object.json["object"]["kind"]) == ("", "Kustomization")


def test_a_large_namespace_is_counted_but_its_volumes_and_workloads_are_named(owners):
    settings = [config_map("shop", f"setting-{number}") for number in range(300)]
    cluster = (*SHOP, *settings)
    result = owners(cluster, "--if-removed", "ns/shop").expect(1)
    assert result.text.startswith(
        "Deleting Namespace shop deletes 305 objects, 2 of them storage. 3 should stay"
    )
    assert all(name in result.text for name in ("pv-9", "Deployment shop/web", "295 more objects"))
    assert fits(result, 30), result.out
    assert owners(cluster, "--if-removed", "ns/shop", "--all").out.count("ConfigMap shop/setting-") == 300
