"""What `owners` and `plan` say of dumps that lack something, or hold more than they need."""

import json
from functools import partial

import pytest

from faros_migrate import api
from namespacecheck.api import CannotTell, read_dumps
from tests.running.commands import faros_migrate
from tests.running.owner_tools import helm_record, marked, write_dump
from tests.sandbox.manifests import config_map, manifest, namespace
from tests.situations.owner_cases import ANSWERS, CASES, claims_in
from tests.unit.test_owners_model import application, flux_labels, kustomization, stamped, text, tracked
from tests.unit.test_plan_dumps import MULTI, controller, plan

CLAIM = manifest("v1", "PersistentVolumeClaim", "shop", "data", spec={"volumeName": "disk"})
DEFINITION = manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", None, "kilns.example.org")


def release_of(*objects):
    return [*map(stamped, objects), helm_record("shop", "web", text(*objects))]


def test_without_a_release_s_record_no_headline_says_that_all_is_well(tmp_path):
    dump = write_dump(tmp_path, stamped(config_map("shop", "rates")), config_map("shop", "by-hand"))
    removal = faros_migrate("owners", "--from", dump, "--if-removed", "helm:shop/web").expect(2)
    assert removal.text.startswith("Cannot tell: removing helm:shop/web may delete 1 object")
    for narrowed in ((), ("--only", "conflicts"), ("--only", "unmanaged")):
        said = faros_migrate("owners", "--from", dump, *narrowed).expect(2).text
        assert "helm:shop/web: Objects name it, but the dumps lack its record." in said
    assert not api.owners(dump).complete


def test_the_volume_of_a_deleted_claim_may_be_deleted_where_the_dumps_lack_it(tmp_path):
    removal = api.if_removed(write_dump(tmp_path, *release_of(CLAIM)), "helm:shop/web")
    assert ([str(each.object) for each in removal.unknown], removal.exit_code) == (
        ["PersistentVolume disk"],
        2,
    )
    volume = manifest("v1", "PersistentVolume", None, "disk", spec={"claimRef": CLAIM["metadata"]})
    assert api.if_removed(write_dump(tmp_path, volume, *release_of(CLAIM)), "helm:shop/web").exit_code == 0


def test_a_namespace_and_a_crd_are_said_to_take_what_the_dumps_lack(tmp_path):
    release = release_of(namespace("shop"), DEFINITION)
    notes = " ".join(api.if_removed(write_dump(tmp_path, *release), "helm:shop/web").notes)
    assert "no PersistentVolumeClaims. Any in Namespace shop would go too" in notes
    assert "no objects of CustomResourceDefinition kilns.example.org" in notes
    whole = write_dump(tmp_path, *release, CLAIM, manifest("example.org/v1", "Kiln", "shop", "east"))
    assert "would go too" not in " ".join(api.if_removed(whole, "helm:shop/web").notes)


def test_an_object_that_is_kept_but_at_risk_is_named():
    said = faros_migrate("owners", "--from", CASES / "helm-hook-and-crds-dir.json").text
    assert "still at risk ConfigMap h8/seed: It is a hook" in said


@pytest.mark.parametrize(
    "misshapen",
    [
        kustomization("apps") | {"status": {"inventory": [1]}},
        application("till") | {"spec": [1]},
        config_map("argocd", "argocd-cm") | {"data": [1]},
        manifest("apps/v1", "StatefulSet", "shop", "db", spec={"volumeClaimTemplates": ["data"]}),
        manifest("v1", "PersistentVolume", None, "disk", spec={"claimRef": {"name": [1]}}),
        DEFINITION | {"spec": {"names": None}},
    ],
    ids=lambda obj: obj["kind"],
)
def test_a_misshapen_object_is_a_gap_under_its_name(misshapen, tmp_path):
    inventory = api.owners(write_dump(tmp_path, misshapen, config_map("shop", "rates")))
    (gap,) = inventory.gaps
    assert gap.resource.startswith(misshapen["kind"])
    assert gap.resource.endswith(misshapen["metadata"]["name"])
    assert inventory.exit_code == 2


def test_an_object_with_misshapen_metadata_is_named(tmp_path):
    with pytest.raises(CannotTell, match="Kustomization flux/apps is malformed"):
        api.owners(write_dump(tmp_path, marked(kustomization("apps"), finalizers="one")))


def test_a_list_without_items_is_empty_but_an_object_without_a_name_is_no_list(tmp_path):
    path = tmp_path / "cgt.json"
    bare = {"apiVersion": "faros.pusher.com/v1alpha1", "metadata": {"resourceVersion": "4"}}
    path.write_text(json.dumps(bare | {"kind": "ClusterGitTrackList"}))
    snapshot = read_dumps([MULTI, path])
    assert ("faros.pusher.com", "ClusterGitTrack") in snapshot.covered
    assert (len(snapshot.objects), snapshot.gaps) == (len(read_dumps(MULTI).objects), [])
    for more in ({"spec": {}}, {"metadata": {"namespace": "shop"}}):
        path.write_text(json.dumps(bare | {"kind": "AccessList"} | more))
        with pytest.raises(CannotTell, match="has no name"):
            read_dumps([MULTI, path])


def test_the_records_in_dumps_decide_who_manages_a_controller(tmp_path):
    def blockers(*objects):
        return [each["message"] for each in plan(MULTI, write_dump(tmp_path, *objects)).json["blockers"]]

    faros = controller()
    (message,) = blockers(faros, application("platform", faros))
    assert "is managed by argocd platform" in message
    labelled = marked(faros, flux_labels("apps"))
    assert blockers(labelled, kustomization("apps")) == []
    assert len(blockers(labelled)) == 1


def test_a_plan_tells_what_it_could_not_read_from_its_remarks_on_the_dumps(tmp_path):
    dump = write_dump(tmp_path, controller(), kustomization("apps") | {"spec": "x"})
    warnings = plan(MULTI, dump).expect(0).json["warnings"]
    for word, its_id in (("managedFields", "about-dumps"), ("Kustomization flux/apps", "not-checked")):
        assert [each["id"] for each in warnings if word in each["message"]] == [its_id]


@pytest.mark.parametrize(
    ("owner", "mark", "spared"),
    [
        (
            "argocd:till",
            partial(tracked, instance="till"),
            {"argocd.argoproj.io/sync-options": "Delete=false"},
        ),
        (
            "flux-kustomization:flux/apps",
            partial(marked, labels=flux_labels("apps")),
            {"kustomize.toolkit.fluxcd.io/prune": "disabled"},
        ),
    ],
    ids=["argocd", "flux"],
)
def test_a_mark_against_deletion_does_not_make_up_for_an_unseen_record(owner, mark, spared, tmp_path):
    rates = mark(config_map("shop", "rates"), annotations=spared)
    alone = write_dump(tmp_path, rates)
    assert api.owners(alone).unseen_owners == [owner]
    removal = faros_migrate("owners", "--from", alone, "--if-removed", owner).expect(2)
    assert removal.text.startswith(f"Cannot tell what removing {owner} deletes")
    with_namespace = write_dump(tmp_path, rates, mark(namespace("shop")))
    assert claims_in(api.owners(with_namespace))["ConfigMap/rates"] == [(owner, None)]


@pytest.mark.parametrize("case", ANSWERS)
def test_no_object_is_called_kept_because_another_is_missing_from_the_dumps(case, tmp_path):
    objects = json.loads((CASES / f"{case}.json").read_text())["items"]
    whole = claims_in(api.owners(write_dump(tmp_path, *objects)))
    for missing in objects:
        inventory = api.owners(write_dump(tmp_path, *(each for each in objects if each is not missing)))
        for name, claims in claims_in(inventory).items():
            kept = [owner for owner, deletes in claims if deletes is False]
            assert not any((owner, True) in whole.get(name, ()) for owner in kept), (name, missing["kind"])


@pytest.mark.parametrize("case", ["flux-storage-namespace", "flux-suspended-helmrelease"])
def test_a_helmrelease_does_not_make_up_for_the_unseen_record_of_its_release(case, tmp_path):
    objects = json.loads((CASES / f"{case}.json").read_text())["items"]
    inventory = api.owners(write_dump(tmp_path, *(each for each in objects if each["kind"] != "Secret")))
    assert [owner.partition(":")[0] for owner in inventory.unseen_owners] == ["helm"]
