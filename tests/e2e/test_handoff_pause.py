"""The pause ends though the new owner never labels some objects, and says why it does not end."""

import json

import yaml

from tests.running.commands import ROOT
from tests.running.owner_tools import marked
from tests.sandbox.api import wait_for
from tests.sandbox.crds import crd
from tests.sandbox.manifests import config_map, manifest
from tests.situations.drifted import FLUX
from tests.situations.handovers import (
    Handover,
    accept,
    cluster_track,
    failed_checks,
    mark,
    notices,
    sync_as_argo_cd,
)

PLAIN = config_map("shop", "plain")


def serve(cluster, api_version, *kinds):
    for kind in kinds:
        cluster.api.create(crd(kind, cluster.plane.version, api_version))
    path = f"/apis/{api_version}"
    wait_for(
        lambda: (
            len((cluster.api.request_unless_missing("GET", path) or {}).get("resources", [])) == len(kinds)
        ),
        f"{api_version} to be served",
    )


def declare(cluster, path):
    for obj in yaml.safe_load_all(path.read_text()):
        cluster.api.create(obj)


def report(cluster, kind, namespace, **status):
    """As of its present spec. These definitions have no status subresource, so a report is a generation."""
    live = cluster.api.get(kind, "app", namespace)
    current = {"observedGeneration": live["metadata"]["generation"] + 1}
    if kind == "Application":
        status["sync"] = {"status": "Synced", "comparedTo": {"source": live["spec"]["source"]}}
    elif status["conditions"]:
        status |= current | {"conditions": [condition | current for condition in status["conditions"]]}
    cluster.api.patch(kind, "app", namespace, {"status": status})


def test_flux_has_an_unmarked_object_once_it_lists_it_and_its_failures_are_quoted(cluster, tmp_path):
    serve(cluster, f"{FLUX}/v1", "Kustomization")
    serve(cluster, "source.toolkit.fluxcd.io/v1", "GitRepository")
    seed = marked(config_map("shop", "seed"), None, {f"{FLUX}/ssa": "IfNotPresent"})
    cluster_track(cluster, {"all.yaml": [PLAIN, seed, config_map("shop", "frozen")]}, "shop", "flux-system")
    mark(cluster, config_map("shop", "frozen"), annotations={f"{FLUX}/reconcile": "disabled"})
    handover = Handover(cluster, tmp_path, "app", "flux")
    assert notices(handover.preview("-o", "json").expect(1).json) == {"file-skipped": {"frozen"}}
    handover.run(*accept("file-skipped")).expect(3)
    declare(cluster, handover.out / "flux.yaml")

    unfetched = {
        "type": "Ready",
        "status": "False",
        "message": "no login at https://bob:hunter2@example.com/a",
    }
    report(cluster, "GitRepository", "flux-system", conditions=[unfetched])
    mark(cluster, PLAIN, labels={f"{FLUX}/name": "app", f"{FLUX}/namespace": "flux-system"})
    paused = handover.run().expect(3).text
    assert "not yet taken ConfigMap shop/seed." in paused and "hunter2" not in paused
    assert "GitRepository flux-system/app is not ready. no login at" in paused

    captured = json.loads((ROOT / "tests/captures/flux/no-managers-immutable/sync-2.json").read_text())
    (failed,) = (obj["status"] for obj in captured["items"] if obj["metadata"]["name"] == "job")
    entries = [{"id": f"shop_{name}__ConfigMap", "v": "v1"} for name in ("plain", "seed", "frozen")]
    report(cluster, "GitRepository", "flux-system", conditions=None)
    report(
        cluster,
        "Kustomization",
        "flux-system",
        conditions=failed["conditions"],
        inventory={"entries": entries},
    )
    paused = handover.run().expect(3).text
    assert "flux-system/app has failed: Job/no-managers-immutable/migrate apply failed" in paused
    assert "not yet taken" not in paused and "registry.example" not in paused

    report(cluster, "Kustomization", "flux-system", conditions=[{"type": "Ready", "status": "True"}])
    handover.run().expect(0)
    report(cluster, "Kustomization", "flux-system", conditions=failed["conditions"])
    assert failed_checks(handover).keys() == {"syncs"}


def test_argo_cd_has_a_crd_once_it_has_synced_it_and_never_an_excluded_kind(cluster, tmp_path):
    serve(cluster, "argoproj.io/v1alpha1", "Application")
    definition = marked(
        crd("Basket", cluster.plane.version, "example.com/v1"), None, {"helm.sh/hook": "crd-install"}
    )
    excluded = [
        manifest("v1", "Endpoints", "shop", "db"),
        manifest("coordination.k8s.io/v1", "Lease", "shop", "lock"),
    ]
    cluster_track(cluster, {"all.yaml": [PLAIN, definition, *excluded]}, "shop", "argocd")
    handover = Handover(cluster, tmp_path, "app", "argocd")
    assert notices(handover.preview("-o", "json").expect(1).json) == {"file-skipped": {"db", "lock"}}
    handover.run(*accept("file-skipped")).expect(3)
    declare(cluster, handover.out / "application.yaml")
    sync_as_argo_cd(cluster, "app", PLAIN)

    listed = {"group": "apiextensions.k8s.io", "kind": definition["kind"], "name": "baskets.example.com"}
    plain = {"kind": "ConfigMap", "namespace": "shop", "name": "plain", "status": "Synced"}
    operation = {"phase": "Failed", "message": "one or more objects failed to apply"}
    report(
        cluster,
        "Application",
        "argocd",
        resources=[plain, listed | {"status": "OutOfSync"}],
        operationState=operation,
    )
    paused = handover.run().expect(3).text
    assert "not yet taken CustomResourceDefinition baskets.example.com." in paused
    assert "argocd:app has failed: one or more objects" in paused
    report(
        cluster,
        "Application",
        "argocd",
        resources=[plain, listed | {"status": "Synced"}],
        operationState=None,
    )
    handover.run().expect(0)


def test_a_url_that_flux_cannot_fetch_and_a_forced_recreation_block(cluster, tmp_path):
    volume = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = manifest("v1", "PersistentVolumeClaim", "shop", "data", spec=volume)
    cluster_track(cluster, {"all.yaml": [marked(claim, None, {f"{FLUX}/force": "enabled"})]}, "shop")
    cluster.api.patch(
        "ClusterGitTrack", "app", None, {"spec": {"repository": "git://git.example.com/a/b.git"}}
    )
    cluster.api.patch("PersistentVolumeClaim", "data", "shop", {"spec": {"volumeName": "volume-1"}})
    cluster.settle()
    plan = Handover(cluster, tmp_path, "app", "flux").preview("-o", "json").expect(1).json
    assert notices(plan) == {"unsupported-url": {"app"}, "would-recreate": {"data"}}
    assert [blocker["id"] for blocker in plan["blockers"] if not blocker["acceptable"]] == ["would-recreate"]
    Handover(cluster, tmp_path, "app", "argocd").preview().expect(0)
