"""Leaving Faros track by track, and changing one's mind."""

from tests.running.owner_tools import marked, run_printed
from tests.sandbox import runbook, scenarios
from tests.sandbox.api import FAROS_RESOURCES, wait_for
from tests.sandbox.crds import served_faros_kinds
from tests.sandbox.manifests import config_map, deployment, service
from tests.sandbox.proxy import Proxy
from tests.situations.handovers import (
    Handover,
    essence,
    live,
    mark,
    notices,
    owner_kinds,
    printed_command,
    teams,
    tracked_manifests,
)

WEB = deployment("shop", "web")


def to_helm(cluster, folder, track):
    handover = Handover(cluster, folder, track, "helm")
    run_printed(cluster.plane, printed_command(handover.run().expect(3), "Helm 3")).expect(0)
    handover.run().expect(0)
    return handover


def test_once_every_track_is_handed_over_the_crds_can_go(cluster, tmp_path):
    scenarios.build(cluster, "single-namespace")
    manifests = tracked_manifests(cluster)
    before = essence(cluster, manifests)
    for name in ("shop", "platform", "tools"):
        cluster.api.patch("ConfigMap", "tool-settings", "gitops", {"data": {"level": "edited"}})
        cluster.settle()
        assert cluster.api.get("ConfigMap", "tool-settings", "gitops")["data"] == {"level": "info"}
        last = to_helm(cluster, tmp_path, f"gitops/{name}")
    assert not any(cluster.api.list(kind) for kind in FAROS_RESOURCES)

    # Whatever Faros still had would go with the CRDs, as this canary does.
    runbook.scale(cluster, 0)
    canary = cluster.add_track("gitops", "canary", "none")
    reference = {key: canary[key] for key in ("apiVersion", "kind")} | {
        "name": "canary",
        "uid": canary["metadata"]["uid"],
    }
    child = cluster.api.create(marked(config_map("gitops", "canary"), ownerReferences=[reference]))
    cluster.kubectl("delete", "crd", *(f"{r.plural}.faros.pusher.com" for r in FAROS_RESOURCES.values()))
    wait_for(lambda: not served_faros_kinds(cluster.api) and not live(cluster, child), "the CRDs to go")
    cluster.plane.restart_controllers()
    assert essence(cluster, manifests) == before
    last.command("verify").expect(0)


def test_the_tracks_of_one_folder_go_together(cluster, tmp_path):
    scenarios.build(cluster, "cluster-scoped-only")
    runbook.scale(cluster, 0)
    runbook.strip_invalid(cluster)
    runbook.create_cluster_tracks(cluster, ["storefront", "indexer"])
    runbook.upgrade(cluster, "Enabled", "ExcludeNamespaced")
    cluster.settle()
    handover = to_helm(cluster, tmp_path, "shop/storefront")
    charted = sorted(path.name.partition("_")[0] for path in (handover.out / "manifests").iterdir())
    assert charted == ["clusterrole", "clusterrolebinding", "deployment", "service"]
    assert [track["metadata"]["name"] for track in cluster.api.list("ClusterGitTrack")] == ["search-indexer"]
    cluster.settle()
    assert cluster.api.list("GitTrackObject", "shop") == []


def test_a_rollback_gives_the_workloads_back_to_faros(cluster, tmp_path):
    teams(cluster)
    mark(cluster, WEB, labels={"app.kubernetes.io/managed-by": "the-shop-team"})
    manifests = tracked_manifests(cluster)
    before = essence(cluster, manifests)
    handover = Handover(cluster, tmp_path, "shop/storefront", "helm")
    handover.run("--accept", "difference").expect(3)
    assert owner_kinds(cluster, WEB) == []

    status = handover.command("status", "-o", "json").expect(3).json
    assert (status["operation"], status["farosDown"]) == ("handoff", False)
    assert "handoff shop/storefront --to helm" in status["next"]
    assert "shop/storefront" in Handover(cluster, tmp_path, "billing/ledger", "helm").run().expect(1).err
    assert handover.command("apply", "--yes").code != 0

    handover.rollback().expect(0)
    assert essence(cluster, manifests) == before
    assert owner_kinds(cluster, WEB) == ["GitTrackObject"]
    metadata = live(cluster, WEB)["metadata"]
    assert metadata["labels"] == {"app.kubernetes.io/managed-by": "the-shop-team"}
    assert not any(name.startswith("meta.helm.sh") for name in metadata["annotations"])
    handover.run("--accept", "difference").expect(3)


def test_a_commit_after_the_preview_abandons_the_run_with_faros_running(cluster, tmp_path):
    teams(cluster)
    handover = Handover(cluster, tmp_path, "shop/storefront", "helm")

    def commit(request):
        if request.is_write and "/statefulsets/" in request.path:
            proxy.before = None
            cluster.repo.write("storefront/web.yaml", deployment("shop", "web", 2), service("shop", "web"))
            cluster.poke()
            cluster.settle()

    with Proxy(cluster.plane) as proxy:
        proxy.before = commit
        refusal = handover.run(kubeconfig=proxy.kubeconfig).expect(1)
    assert "the manifest of Deployment shop/web has changed" in refusal.text
    assert owner_kinds(cluster, WEB) == ["GitTrackObject"] and not handover.out.exists()
    assert cluster.faros_controllers()[0]["spec"]["replicas"] == 1
    handover.run().expect(3)
    assert '"replicas": 2' in (handover.out / "manifests/deployment_shop_web.json").read_text()


def test_from_1_20_a_rollback_does_not_give_the_old_faros_objects_across_namespaces(cluster_of, tmp_path):
    cluster = scenarios.build(cluster_of("1.34.3"), "single-namespace")
    handover = Handover(cluster, tmp_path, "gitops/shop", "helm")
    # The collector is stopped, or those objects would be gone already. So the run cannot finish.
    assert "needs the garbage collector" in handover.run("--timeout", "1s").expect(1).text
    assert "old-faros-loses-objects" in notices(handover.rollback("-o", "json").expect(1).json)
    assert cluster.faros_controllers()[0]["spec"]["replicas"] == 0
