"""Records decide, a chain is one owner, dead owners show, and a removal is followed all the way."""

import json

import pytest

from faros_migrate import api
from tests.running.owner_tools import helm_record, marked, tiller_record, uid_of, write_dump
from tests.sandbox.manifests import cluster_role, config_map, deployment, manifest, namespace
from tests.situations.owner_cases import claims_in, names

KEEP = {"helm.sh/resource-policy": "keep"}
FINALIZER = ["resources-finalizer.argocd.argoproj.io"]
RATES = config_map("shop", "rates")


def text(*objects):
    return "\n---\n".join(map(json.dumps, objects))


def stamped(obj, release="web", labels=(), annotations=()):
    stamps = {"meta.helm.sh/release-name": release, "meta.helm.sh/release-namespace": "shop"}
    return marked(obj, {"app.kubernetes.io/managed-by": "Helm", **dict(labels)}, stamps | dict(annotations))


def flux_labels(name, group="kustomize", place="flux"):
    return {f"{group}.toolkit.fluxcd.io/name": name, f"{group}.toolkit.fluxcd.io/namespace": place}


def parts(obj):
    metadata = obj["metadata"]
    return obj["apiVersion"].rpartition("/")[0], obj["kind"], metadata.get("namespace", ""), metadata["name"]


def kustomization(name, *objects, **spec):
    entries = [
        {"id": f"{place}_{called.replace(':', '__')}_{group}_{kind}"}
        for group, kind, place, called in map(parts, objects)
    ]
    fields = {"spec": {"prune": True} | spec, "status": {"inventory": {"entries": entries}}}
    return manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux", name, **fields)


def helm_release(name, status=None, **spec):
    return manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop", name, spec=spec, status=status)


def application(name, *objects, finalizers=FINALIZER, place="argocd", **spec):
    resources = [
        dict(zip(("group", "kind", "namespace", "name"), parts(obj), strict=True)) for obj in objects
    ]
    body = manifest("argoproj.io/v1alpha1", "Application", place, name, spec=spec)
    return marked(
        body | {"status": {"resources": resources, "controllerNamespace": "argocd"}}, finalizers=finalizers
    )


def tracked(obj, instance, annotations=()):
    group, kind, place, name = parts(obj)
    tracking = {"argocd.argoproj.io/tracking-id": f"{instance}:{group}/{kind}:{place}/{name}"}
    return marked(obj, None, tracking | dict(annotations))


def child(obj, *owners, controller=True):
    references = [
        {"apiVersion": each["apiVersion"], "kind": each["kind"], "name": each["metadata"]["name"]}
        | {"uid": uid_of(each), "controller": controller}
        for each in owners
    ]
    return marked(obj, ownerReferences=references)


@pytest.fixture
def dump(tmp_path):
    return lambda *objects: write_dump(tmp_path, *objects)


def rates_in(file):
    (entry,) = api.owners(file, ["cm/rates"]).objects
    return entry


@pytest.mark.parametrize(
    "objects",
    [
        (stamped(RATES), helm_record("shop", "web", "")),
        (marked(RATES, flux_labels("apps")), kustomization("apps")),
        (tracked(RATES, "till"), application("till", deployment("shop", "web"))),
        (RATES, kustomization("apps", RATES, kubeConfig={"secretRef": {"name": "other"}})),
        (RATES, application("till", RATES, destination={"server": "https://other.example.com"})),
        (RATES, tiller_record("shop", "web", text(RATES)), tiller_record("shop", "web", "", version=2)),
    ],
    ids=["stamps", "labels", "tracking-id", "remote Kustomization", "remote Application", "stale DEPLOYED"],
)
def test_what_no_record_of_this_cluster_bears_out_is_no_claim(dump, objects):
    assert rates_in(dump(*objects)).standing == "unmanaged"


@pytest.mark.parametrize(
    "objects",
    [
        (tracked(RATES, "a"), application("a", RATES), application("b", RATES)),
        (stamped(RATES), helm_record("shop", "web", text(RATES)), helm_record("shop", "b", text(RATES))),
        (
            RATES,
            helm_record("shop", "web", text(RATES)),
            helm_release("web"),
            helm_release("b", releaseName="web"),
        ),
    ],
    ids=["Applications", "releases", "HelmReleases"],
)
def test_two_units_of_one_tool_are_a_conflict(dump, objects):
    assert rates_in(dump(*objects)).conflict


def test_a_release_that_took_an_object_from_a_helmrelease_is_named_for_itself(dump):
    taken = stamped(RATES, "other", flux_labels("web", "helm", "shop"))
    records = helm_record("shop", "web", text(RATES)), helm_record("shop", "other", text(RATES))
    claims = rates_in(dump(taken, *records, helm_release("web"))).claims
    assert [claim.owner for claim in claims] == ["helm:shop/other", "flux-helmrelease:shop/web"]
    assert [claim.owner for claim in rates_in(dump(taken, records[1])).claims] == ["helm:shop/other"]


def test_a_helm_based_operator_and_its_release_are_one_owner(dump):
    cache, role = manifest("db.example.com/v1", "Cache", "shop", "web"), cluster_role("web")
    record = child(helm_record("shop", "web", text(RATES, role)), cache)
    file = dump(cache, record, child(stamped(RATES), cache), stamped(role))
    found = claims_in(api.owners(file))
    assert found["ConfigMap/rates"] == found["ClusterRole/web"] == [("operator:Cache shop/web", True)]
    assert {"ClusterRole/web", "Cache/web"} < names(api.if_removed(file, "operator:Cache web").deleted)


@pytest.mark.parametrize(
    ("obj", "others", "owner"),
    [
        (marked(RATES, flux_labels("gone")), [kustomization("apps")], "flux-kustomization:flux/gone"),
        (tracked(RATES, "gone"), [application("till")], "argocd:gone"),
        (stamped(RATES, "gone"), [helm_record("shop", "web", "")], "helm:shop/gone"),
        (child(RATES, deployment("shop", "gone")), [deployment("shop", "web")], "operator:Deployment gone"),
    ],
)
def test_an_owner_is_dead_only_where_its_absence_was_seen(dump, obj, others, owner):
    dead = rates_in(dump(obj, *others))
    assert (dead.standing, [(claim.owner, claim.exists) for claim in dead.claims]) == (
        "orphaned",
        [(owner, False)],
    )
    assert [(claim.owner, claim.exists) for claim in rates_in(dump(obj)).claims] == [(owner, None)]


def test_a_dead_owners_mark_is_no_rival_to_a_live_owner(dump):
    taken = stamped(RATES, "gone", flux_labels("apps"))
    file = dump(taken, kustomization("apps", RATES), helm_record("shop", "web", ""))
    assert [claim.owner for claim in rates_in(file).claims] == ["flux-kustomization:flux/apps"]


@pytest.mark.parametrize("status", ["failed", "pending-upgrade"])
def test_an_uninstall_goes_by_the_last_revision_and_an_upgrade_by_the_deployed_one(dump, status):
    added = config_map("shop", "added")
    records = helm_record("shop", "web", text(RATES)), helm_record("shop", "web", text(added), 2, status)
    file = dump(*records, stamped(RATES), stamped(added))
    removal = api.if_removed(file, "helm:shop/web")
    assert "ConfigMap/added" in names(removal.deleted)
    assert [(each.object.name, "An upgrade" in each.warning) for each in removal.kept] == [("rates", True)]
    assert (rates_in(file).standing, rates_in(file).claims[0].state) == ("orphaned", status)


@pytest.mark.parametrize(
    ("live", "warned"), [(KEEP, False), ({}, True), ({"helm.sh/resource-policy": "x"}, True)]
)
def test_what_an_uninstall_keeps_has_a_warning_where_an_upgrade_would_delete_it(dump, live, warned):
    file = dump(helm_record("shop", "web", text(marked(RATES, None, KEEP))), stamped(RATES, annotations=live))
    assert [(claim.removal_deletes, bool(claim.warning)) for claim in rates_in(file).claims] == [
        (False, warned)
    ]


@pytest.mark.parametrize(
    "objects",
    [
        (marked(RATES, flux_labels("a")), kustomization("a", RATES, deletionPolicy="Orphan")),
        (marked(RATES, flux_labels("a")), kustomization("a", RATES, suspend=True)),
        (tracked(RATES, "a"), application("a", RATES, finalizers=[])),
        (tracked(RATES, "a", KEEP), application("a", RATES)),
        (tracked(RATES, "a", {"argocd.argoproj.io/sync-options": "Delete=false"}), application("a", RATES)),
        (
            stamped(RATES),
            helm_record("shop", "web", text(RATES)),
            helm_release("web", {"observedGeneration": 1}),
        ),
    ],
)
def test_each_tools_exception_keeps_an_object_and_says_what_would_still_delete_it(dump, objects):
    assert [(claim.removal_deletes, bool(claim.warning)) for claim in rates_in(dump(*objects)).claims] == [
        (False, True)
    ]


def test_names_are_matched_as_each_tool_writes_them(dump):
    role = cluster_role("system:web")
    long = "a" * 60
    shortened = "a" * 40 + "-11ee391211c6"
    found = claims_in(
        api.owners(
            dump(
                *(marked(role, flux_labels("apps")), kustomization("apps", role)),
                *(tracked(RATES, "team_till"), application("till", RATES, place="team")),
                *(helm_record("shop", shortened, ""), helm_release(long)),
            )
        )
    )
    assert found["ClusterRole/system:web"] == [("flux-kustomization:flux/apps", True)]
    assert found["ConfigMap/rates"] == [("argocd:team/till", True)]
    assert found[f"Secret/sh.helm.release.v1.{shortened}.v1"] == [(f"flux-helmrelease:shop/{long}", True)]


def database():
    template = {"volumeClaimTemplates": [{"metadata": {"name": "data"}}]}
    claim = marked(
        manifest("v1", "PersistentVolumeClaim", "vault", "data-db-0"), finalizers=["a.io/protection"]
    )
    spec = {
        "claimRef": {"namespace": "vault", "name": "data-db-0"},
        "persistentVolumeReclaimPolicy": "Delete",
    }
    stateful = manifest("apps/v1", "StatefulSet", "vault", "db", spec=template)
    return stateful, claim, manifest("v1", "PersistentVolume", None, "pv-1", spec=spec)


def test_a_removal_is_followed_through_nested_owners_a_namespace_and_a_claim_to_the_volume(dump):
    release, (stateful, claim, volume) = helm_release("web"), database()
    nested = kustomization("nested", release)
    file = dump(
        kustomization("root", nested),
        marked(nested, flux_labels("root")),
        marked(release, flux_labels("nested")),
        helm_record("shop", "web", text(namespace("vault"))),
        stamped(namespace("vault")),
        *(tracked(stateful, "db"), application("db", stateful), claim, volume, RATES),
    )
    removal = api.if_removed(file, "flux-kustomization:flux/root")
    assert [each.object.kind for each in removal.deleted[:2]] == ["PersistentVolume", "PersistentVolumeClaim"]
    via = {each.object.name: each.via and each.via.name for each in removal.deleted}
    chain = ["pv-1", "data-db-0", "vault", "web", "nested", None]
    assert [via[name] for name in chain[:-1]] == chain[1:] and "rates" not in via
    assert {each.object.name: each.held_by for each in removal.deleted if each.held_by} == {
        "db": ["argocd:db"]
    }
    assert removal.exit_code == 1
    nested_alone = api.if_removed(file, "flux-kustomization:flux/nested")
    assert "flux-kustomization:flux/root holds" in nested_alone.notes[0]


def test_a_statefulsets_claims_are_under_it_and_outlive_it(dump):
    stateful, claim, volume = database()
    file = dump(helm_record("shop", "web", text(stateful)), stamped(stateful), claim, volume)
    (entry,) = api.owners(file, ["pvc/data-db-0"]).objects
    assert (entry.object.name, [made.name for made in entry.generated]) == ("db", ["data-db-0", "pv-1"])
    assert names(api.if_removed(file, "helm:shop/web").kept) == {"PersistentVolumeClaim/data-db-0"}


def test_a_namespace_or_definition_that_the_dumps_lack_still_takes_its_objects(dump):
    ledger = marked(config_map("vault", "ledger"), None, KEEP)
    definition = manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", None, "policies.example.com")
    record = helm_record(
        "shop", "web", text(namespace("vault"), ledger, definition, deployment("shop", "web"))
    )
    file = dump(record, ledger, manifest("example.com/v1", "Policy", "shop", "strict"))
    removal = api.if_removed(file, "helm:shop/web")
    assert {"ConfigMap/ledger", "Policy/strict"} < names(removal.deleted)
    assert names(removal.unknown) == {"Deployment/web"}
    assert claims_in(api.owners(file))["ConfigMap/ledger"] == [("helm:shop/web", True)]


def test_what_is_in_a_namespace_whose_labels_were_not_seen_is_not_called_kept(dump):
    guarded = marked(RATES, flux_labels("apps"), {"kustomize.toolkit.fluxcd.io/prune": "disabled"})
    file = dump(guarded, kustomization("apps", RATES, namespace("shop")))
    removal = api.if_removed(file, "flux-kustomization:flux/apps")
    assert (names(removal.unknown), removal.exit_code) == ({"ConfigMap/rates", "Namespace/shop"}, 2)
    assert rates_in(file).claims[0].removal_deletes is None


def test_a_kept_object_goes_with_its_last_owner_reference_even_behind_a_finalizer(dump):
    first, second = marked(config_map("shop", "first"), finalizers=["a.io/b"]), config_map("shop", "second")
    kept, shared = marked(RATES, None, KEEP), config_map("shop", "shared")
    record = helm_record("shop", "web", text(first, kept))
    file = dump(record, first, second, child(kept, first, controller=False), child(shared, first, second))
    removal = api.if_removed(file, "helm:shop/web")
    assert [each.object.name for each in removal.deleted if each.marked_to_keep] == ["rates"]
    assert (names(removal.kept), removal.exit_code) == ({"ConfigMap/shared"}, 1)


def test_owners_that_hold_each_other_are_each_removed_once(dump):
    own = kustomization("self", kustomization("self"), RATES)
    file = dump(marked(own, flux_labels("self")), marked(RATES, flux_labels("self")))
    removal = api.if_removed(file, "flux-kustomization:flux/self")
    assert ([each.object.name for each in removal.deleted], removal.exit_code) == (["self", "rates"], 0)
