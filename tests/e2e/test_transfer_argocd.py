"""Transfers from and to Argo CD. ARGOCD_BINARIES runs its real controllers."""

from tests.sandbox.argocd import API_VERSION, TRACKING_ID
from tests.sandbox.manifests import manifest
from tests.situations.handovers import essence, live, notices
from tests.situations.transfers import EDGE, GATEWAY, HOME, ROUTES, Release, Transfer, managers, marks

AUTOMATED = {"automated": {"prune": True, "selfHeal": True}}


def test_a_service_moves_from_helm_through_two_applications_and_back(modern_cluster, argocd, tmp_path):
    cluster, repo = modern_cluster, modern_cluster.repo
    cluster.namespaces(HOME)
    release = Release(cluster, tmp_path, "first")
    release.upgrade(GATEWAY)
    before = essence(cluster, [GATEWAY])

    to_core = Transfer(cluster, tmp_path, "helm:platform/first", "argocd:core", GATEWAY)
    assert "Create it, with them in its source" in to_core.run().expect(3).text
    repo.write_all({"core/all.yaml": [GATEWAY, ROUTES], "edge/all.yaml": [EDGE]})
    for name in ("core", "edge"):
        argocd.add_application("argocd", name, name, HOME, syncPolicy=AUTOMATED)
    to_core.run().expect(0)
    assert release.records() == {}

    to_edge = Transfer(cluster, tmp_path, "svc/gateway", "argocd:edge", GATEWAY)
    to_edge.run().expect(3)
    assert "automated" not in argocd.get("argocd", "core")["spec"].get("syncPolicy", {})
    repo.write("edge/all.yaml", EDGE, GATEWAY)
    argocd.refresh("argocd", "edge")
    argocd.refresh("argocd", "core")
    assert "argocd:core still has Service platform/gateway in its source" in to_edge.run().expect(3).text
    # Somebody syncs the old Application by hand, and prunes once the file has gone.
    argocd.api.patch("Application", "edge", "argocd", {"spec": {"syncPolicy": None}})
    argocd.sync("argocd", "core")
    assert marks(cluster, GATEWAY)[TRACKING_ID].startswith("core:")
    repo.write("core/all.yaml", ROUTES)
    argocd.sync("argocd", "core", prune=True)
    argocd.sync("argocd", "edge")
    argocd.refresh("argocd", "core")
    to_edge.run().expect(0)
    assert argocd.get("argocd", "core")["spec"]["syncPolicy"] == AUTOMATED
    argocd.delete("argocd", "core")
    cluster.kubectl("annotate", "svc/gateway", "-n", HOME, "argocd.argoproj.io/sync-options-")
    assert live(cluster, ROUTES) is None

    to_helm = Transfer(cluster, tmp_path, "svc/gateway", "helm:platform/first", GATEWAY)
    to_helm.run().expect(3)
    repo.write("edge/all.yaml", EDGE)
    argocd.sync("argocd", "edge", prune=True)
    release.upgrade(GATEWAY)
    to_helm.run().expect(0)
    argocd.delete("argocd", "edge")
    assert live(cluster, EDGE) is None and essence(cluster, [GATEWAY]) == before
    assert TRACKING_ID not in marks(cluster, GATEWAY) and managers(cluster, GATEWAY) <= {"helm"}


def test_an_application_whose_parent_would_restore_its_sync_blocks(modern_cluster, argocd, tmp_path):
    cluster = modern_cluster
    cluster.namespaces(HOME)
    cluster.repo.write("core/all.yaml", GATEWAY)
    spec = argocd.add_application("argocd", "core", "core", HOME, syncPolicy=AUTOMATED)["spec"]
    transfer = Transfer(cluster, tmp_path, "svc/gateway", "kubectl", GATEWAY)
    assert notices(transfer.plan(code=0)) == {}
    cluster.repo.write("root/all.yaml", manifest(API_VERSION, "Application", "argocd", "core", spec=spec))
    argocd.add_application("argocd", "root", "root", "argocd", syncPolicy=AUTOMATED)
    assert notices(transfer.plan()) == {"freeze-undone": {"core"}}
