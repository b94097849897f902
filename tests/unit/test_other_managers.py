"""The managers that are recognised, and what kapp deletes beside its own objects."""

from faros_migrate import api
from tests.running.owner_tools import helm_record, marked, write_dump
from tests.sandbox.manifests import config_map
from tests.situations.owner_cases import CASES, names

MANAGERS = {
    "fleet": "other:fleet/repo-fleet",
    "k3s-chart": "other:k3s/kube-system/k3s-chart",
    "werf": "other:werf/p",
    "terraform-helm": "other:terraform",
    "crossplane-helm": "other:crossplane/crossplane-helm",
    "k3s-addon": "other:k3s/a",
    "olm": "other:olm/op.v1",
    "addon-manager": "other:addon-manager",
    "eks": "other:eks",
    "terraform": "other:terraform",
    "pulumi": "other:pulumi",
    "applyset": "applyset:applyset-a-v1",
    "config-sync": "other:config-sync/:root_root-sync",
    "crossplane-ssa": "other:crossplane",
    "crossplane-csa": "kubectl",
    "kyverno": "other:kyverno/p",
    "sveltos": "other:sveltos/p",
    "timoni": "other:timoni/i",
    "timoni.i": "other:timoni",
    "tanka": "other:tanka/abc",
    "flux-operator": "other:flux-operator/r",
    "cert-manager": "other:cert-manager/c",
    "eso-orphan": "other:external-secrets",
}


def test_each_object_is_its_manager_s_alone():
    inventory = api.owners(CASES / "other-managers.json")
    found = {
        entry.object.name: [claim.owner for claim in entry.claims]
        for entry in inventory.objects
        if entry.object.kind not in ("HelmChart", "Release") and not entry.object.name.startswith("sh.helm")
    }
    assert found == {name: [owner] for name, owner in MANAGERS.items()}
    assert inventory.exit_code == 0


def test_no_removal_of_a_manager_is_said_to_keep_an_object():
    for owner in set(MANAGERS.values()) - {"kubectl"}:
        assert api.if_removed(CASES / "other-managers.json", owner).kept == []
    removal = api.if_removed(CASES / "other-managers.json", MANAGERS["k3s-chart"])
    assert names(removal.deleted) >= {"ConfigMap/k3s-chart", "HelmChart/k3s-chart"}


def test_an_unknown_applier_is_a_manager_but_no_rival_of_a_tool_that_holds_the_object(tmp_path):
    def applied(name, manager, **entry):
        fields = [{"manager": manager, "operation": "Apply"} | entry]
        return marked(config_map("shop", name), managedFields=fields)

    objects = [applied("alone", "helmsman"), applied("patched", "injector"), applied("fought", "Terraform")]
    objects += [applied("status", "watcher", subresource="status"), applied("own", "kube-controller-manager")]
    listed = "".join(f"---\n{config_map('shop', name)}\n" for name in ("patched", "fought"))
    entries = api.owners(write_dump(tmp_path, helm_record("shop", "web", listed), *objects)).objects
    assert {
        entry.object.name: ([claim.owner for claim in entry.claims], entry.conflict)
        for entry in entries
        if entry.object.kind == "ConfigMap"
    } == {
        "alone": (["other:helmsman"], False),
        "patched": (["helm:shop/web", "other:injector"], False),
        "fought": (["helm:shop/web", "other:terraform"], True),
        "status": ([], False),
        "own": ([], False),
    }


def test_kapp_deletes_a_claim_that_is_owned_for_deletion_and_so_its_volume():
    removal = api.if_removed(CASES / "kapp-owned-for-deletion.json", "kapp:db")
    assert names(removal.deleted) >= {"PersistentVolumeClaim/data-db-0", "PersistentVolume/pv1"}
