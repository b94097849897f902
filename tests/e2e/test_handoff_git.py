"""Hand-overs to Flux and Argo CD. Neither's controllers run: a test writes what they would."""

import json

import yaml

from tests.running.operating import setups
from tests.running.owner_tools import flux, install_flux_crds, run_printed
from tests.sandbox import runbook, scenarios
from tests.sandbox.api import identity
from tests.sandbox.manifests import config_map, deployment, service
from tests.sandbox.proxy import Proxy, Reply
from tests.situations.handovers import (
    FROM_ELSEWHERE,
    Handover,
    accept,
    essence,
    failed_checks,
    mark,
    notices,
    printed_command,
    sync_as_argo_cd,
    teams,
    tracked_manifests,
)

WEB = [deployment("shop", "web"), service("shop", "web")]


def inventory_id(manifest):
    kind, namespace, name = identity(manifest)
    return f"{namespace or ''}_{name}_{manifest['apiVersion'].rpartition('/')[0]}_{kind}"


def report_synced(cluster, name, entries):
    ready = {"type": "Ready", "status": "True", "reason": "ReconciliationSucceeded", "message": ""}
    conditions = [ready | {"lastTransitionTime": "2026-01-01T00:00:00Z"}]
    status = {"observedGeneration": 1, "conditions": conditions, "inventory": {"entries": entries}}
    words = "kustomization", name, "-n", "flux-system", "--subresource=status", "--type=merge"
    cluster.kubectl("patch", *words, "-p", json.dumps({"status": status}))


def test_flux_accepts_the_declaration_and_builds_the_objects_that_we_list(cluster_of, tmp_path):
    cluster = cluster_of("1.34.3")
    install_flux_crds(cluster, tmp_path)
    cluster.repo.write("storefront/deep/er/settings.yml", config_map("shop", "deep"))
    cluster.repo.write("storefront/skipped.json", config_map("shop", "skipped"))
    teams(cluster)
    cluster.plane.start_controllers()
    manifests = tracked_manifests(cluster)
    before = essence(cluster, manifests)
    handover = Handover(cluster, tmp_path, "shop/storefront", "flux")
    plan = handover.preview("-o", "json").expect(1).json
    assert (notices(plan), plan["warnings"]) == ({"file-skipped": {"skipped"}}, [])

    paused = handover.run(*accept("file-skipped")).expect(3)
    assert (
        "identity (the private key) and known_hosts" in paused.text
        and "Secret shop/deploy-key" in paused.text
    )
    declaration = handover.out / "flux.yaml"
    assert scenarios.DEPLOY_KEY not in declaration.read_text()
    with Proxy(cluster.plane) as proxy:
        proxy.before = lambda request: Reply(503) if "/apis/kustomize." in request.path else None
        assert (
            "claims-unseen" in handover.command("rollback", "-y", kubeconfig=proxy.kubeconfig).expect(1).text
        )
    # kubectl refuses unknown fields, and the server applies the CRDs' rules.
    run_printed(cluster.plane, printed_command(paused, "kubectl")).expect(0)
    source, sync = (
        cluster.api.get(k, "shop-storefront", "flux-system") for k in ("GitRepository", "Kustomization")
    )
    assert source["spec"]["url"] == "ssh://git@git.example.com/orchard/manifests.git"
    assert (source["spec"]["ref"], sync["spec"]["prune"]) == ({"branch": "master"}, False)
    assert "flux-kustomization:flux-system/shop-storefront exists" in handover.rollback().expect(1).text
    assert "has not yet taken" in handover.run().expect(3).text

    (tmp_path / "sync.json").write_text(json.dumps(sync))
    built = flux(
        tmp_path,
        *(
            "build",
            "kustomization",
            "shop-storefront",
            "--dry-run",
            "--kustomization-file",
            tmp_path / "sync.json",
        ),
        *("--path", cluster.repo.path / sync["spec"]["path"]),
    )
    built = list(filter(None, yaml.safe_load_all(built)))
    listed = [handed["object"] for handed in plan["objects"] if handed["claimed"]]
    assert set(map(identity, built)) == {(obj["kind"], obj["namespace"], obj["name"]) for obj in listed}
    as_flux = ("--server-side", "--force-conflicts", "--field-manager=kustomize-controller")
    cluster.kubectl("apply", *as_flux, "-f", "-", input=yaml.safe_dump_all(built))

    assert "no sync of it has succeeded" in handover.run().expect(3).text
    entries = [{"id": inventory_id(manifest), "v": "v1"} for manifest in built]
    report_synced(cluster, "shop-storefront", entries)

    assert "ConfigMap shop/skipped has none" in handover.run().expect(0).text
    assert essence(cluster, manifests) == before


def test_argo_cd_has_taken_over_when_it_alone_tracks_each_object(cluster, tmp_path):
    teams(cluster)
    handover = Handover(cluster, tmp_path, "shop/storefront", "argocd")
    paused = handover.run().expect(3)
    assert "secret-type: repository" in paused.text
    application = yaml.safe_load((handover.out / "application.yaml").read_text())
    assert application["spec"]["source"]["path"] == "storefront"

    sync_as_argo_cd(cluster, "shop-storefront", WEB[0])
    assert "whose record was not seen" in handover.run().expect(3).text
    assert "not yet taken Service shop/web" in handover.run(*FROM_ELSEWHERE).expect(3).text
    assert "argocd:shop-storefront holds Deployment shop/web" in handover.rollback().expect(1).text
    assert cluster.api.list("GitTrack", "shop") == []
    sync_as_argo_cd(cluster, "shop-storefront", WEB[1])
    mark(cluster, WEB[1], labels={"fluxcd.io/sync-gc-mark": "sha256.abc"})
    assert "Service shop/web has flux-v1" in handover.run(*FROM_ELSEWHERE).expect(1).text
    mark(cluster, WEB[1], labels={"fluxcd.io/sync-gc-mark": None})

    # The pause may last long enough for Faros to be upgraded. A resume leaves it so.
    runbook.upgrade(cluster, "Enabled", "Disabled")
    cluster.settle()
    upgraded = setups(cluster)
    handover.run(*FROM_ELSEWHERE).expect(0)
    assert setups(cluster) == upgraded
    assert handover.run("-o", "json").expect(0).json["state"] == "done"
    handover.rollback().expect(1)

    cluster.add_track("shop", "again", "storefront")
    cluster.settle()
    assert failed_checks(handover).keys() == {"one-owner", "no-faros-claim"}


def test_an_object_that_the_new_owner_never_takes_can_be_left_stranded(cluster, tmp_path):
    teams(cluster)
    handover = Handover(cluster, tmp_path, "shop/storefront", "argocd")
    handover.run(*accept("stranded-objects")).expect(3)  # That does not stand in for starting it.
    sync_as_argo_cd(cluster, "shop-storefront", WEB[0])
    assert "has not yet taken Service shop/web." in handover.run(*FROM_ELSEWHERE).expect(3).text
    result = handover.run(*FROM_ELSEWHERE, *accept("stranded-objects"), "-o", "json")
    checks = result.expect(0).json["verification"]["checks"]
    warned = {
        check["name"]: [obj["kind"] for obj in check["objects"]] for check in checks if check["warning"]
    }
    assert warned == {"one-owner": ["Deployment", "Service"]}
    handover.command("verify").expect(0)
    # The acceptance covers the Service, and not an object that loses its owner later.
    mark(cluster, WEB[0], annotations={"argocd.argoproj.io/tracking-id": None})
    assert failed_checks(handover) == {"one-owner": ["Deployment"]}
