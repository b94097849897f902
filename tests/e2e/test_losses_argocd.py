"""The ways in which Argo CD deletes what has left it. ARGOCD_BINARIES runs its real controllers."""

import pytest

from tests.running.owner_tools import marked
from tests.sandbox.argocd import INSTANCE, SYNC_OPTIONS, TRACKING_ID
from tests.sandbox.manifests import config_map
from tests.situations.handovers import accept, essence, live, notices
from tests.situations.losses import await_gone, refer
from tests.situations.previews import by_name, preview, verdicts
from tests.situations.transfers import (
    EDGE,
    GATEWAY,
    HOME,
    ROUTES,
    Release,
    Transfer,
    commit_chart,
    kubectl_apply,
    marks,
)

JSON = "-o", "json"
CORE = "argocd", "core"
AUTOMATED = {"automated": {"prune": True, "selfHeal": True}}
SPARING = "Prune=false,Delete=false"


@pytest.fixture
def cluster(modern_cluster, argocd):
    modern_cluster.namespaces(HOME)
    return modern_cluster


@pytest.fixture
def transfer(cluster, tmp_path):
    return Transfer(cluster, tmp_path, "svc/gateway", f"helm:{HOME}/edge", GATEWAY)


@pytest.fixture
def edge(cluster, tmp_path):
    return Release(cluster, tmp_path, "edge")


def declare(argocd, *manifests, **spec):
    argocd.repo.write("core/all.yaml", *manifests)
    return argocd.add_application(*CORE, "core", HOME, **spec)


def drop(argocd, *left):
    argocd.repo.write("core/all.yaml", *left)
    argocd.refresh(*CORE)


@pytest.mark.parametrize("fault", ["a typo", "git is down"])
def test_an_application_that_cannot_read_its_source_has_not_let_go(cluster, argocd, transfer, edge, fault):
    def set_fault(present):
        if fault == "a typo":
            broken = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: b\n"
            argocd.repo.write("core/bad.yaml", broken if present else config_map(HOME, "mended"))
        else:
            argocd.repo.unreachable = present
        argocd.refresh(*CORE)

    declare(argocd, GATEWAY, ROUTES, syncPolicy=AUTOMATED)
    before = essence(cluster, [GATEWAY])
    transfer.run().expect(3)
    edge.upgrade(GATEWAY)
    argocd.settle(*CORE)
    set_fault(True)
    assert "gateway" not in str(argocd.get(*CORE)["status"]["resources"])
    assert "has let go is not known. It has a ComparisonError" in transfer.run().expect(3).text
    assert transfer.frozen() == ["argocd:core"]

    set_fault(False)
    assert "still has Service platform/gateway" in transfer.run().expect(3).text
    drop(argocd, ROUTES)
    transfer.run().expect(0)
    assert argocd.settle(*CORE)["spec"]["syncPolicy"] == AUTOMATED
    set_fault(True)
    assert "has let go is not known" in transfer.command("verify").expect(2).text
    set_fault(False)
    argocd.delete(*CORE)
    assert live(cluster, ROUTES) is None and essence(cluster, [GATEWAY]) == before


def test_an_application_in_error_may_have_an_object_that_it_does_not_list(cluster, argocd, transfer):
    declare(argocd, GATEWAY, ROUTES)
    argocd.sync(*CORE)
    cluster.api.patch("Service", "gateway", HOME, {"metadata": {"annotations": None}})
    argocd.settle(*CORE)
    argocd.repo.unreachable = True
    assert "gateway" not in str(argocd.refresh(*CORE)["status"]["resources"])
    assert notices(transfer.plan()) == {"claims-unseen": {"gateway"}}
    argocd.repo.unreachable = False
    argocd.sync(*CORE)
    drop(argocd, ROUTES)
    argocd.sync(*CORE, prune=True)
    assert live(cluster, GATEWAY) is None


def test_an_application_that_took_the_object_back_after_its_thaw_is_thawed_again(
    cluster, argocd, transfer, edge
):
    declare(argocd, GATEWAY, ROUTES, syncPolicy=AUTOMATED)
    before = essence(cluster, [GATEWAY])
    transfer.run().expect(3)
    edge.upgrade(GATEWAY)
    drop(argocd, ROUTES)
    # The verification fails, so that the run stays open after the thaw.
    cluster.api.patch("Service", "gateway", HOME, {"spec": {"sessionAffinity": "ClientIP"}})
    transfer.run().expect(1)
    cluster.api.patch(
        "Service", "gateway", HOME, {"spec": {"sessionAffinity": "None", "sessionAffinityConfig": None}}
    )
    drop(argocd, GATEWAY, ROUTES)
    assert TRACKING_ID in marks(cluster, GATEWAY)
    transfer.run().expect(3)
    drop(argocd, ROUTES)
    transfer.run().expect(0)
    assert argocd.settle(*CORE)["spec"]["syncPolicy"] == AUTOMATED and essence(cluster, [GATEWAY]) == before


@pytest.mark.parametrize("way", ["its own options", "Replace=true"])
def test_a_sync_that_would_wipe_the_guard_blocks_until_git_has_the_guard(cluster, argocd, tmp_path, way):
    own = ["Validate=false"] * (way == "its own options")
    policy = {"syncOptions": [] if own else ["Replace=true"]}

    def with_options(obj, *more):
        return marked(obj, annotations={SYNC_OPTIONS: ",".join([*own, *more])} if own or more else {})

    declare(
        argocd,
        ROUTES,
        with_options(EDGE),
        with_options(control := config_map(HOME, "control")),
        syncPolicy=policy,
    )
    argocd.sync(*CORE)
    before = essence(cluster, [EDGE])
    transfer = Transfer(cluster, tmp_path, "cm/edge", f"helm:{HOME}/edge", EDGE)
    assert notices(transfer.plan()) == {"unprotected": {"edge"}}

    cluster.api.patch("ConfigMap", "control", HOME, {"metadata": {"annotations": {SYNC_OPTIONS: SPARING}}})
    argocd.repo.write("core/all.yaml", ROUTES, with_options(EDGE, SPARING), with_options(control))
    argocd.sync(*CORE)
    transfer.run().expect(3)
    argocd.sync(*CORE)
    argocd.repo.write("core/all.yaml", ROUTES)
    argocd.sync(*CORE, prune=True)
    assert live(cluster, control) is None and essence(cluster, [EDGE]) == before


def test_the_revisions_that_could_wipe_the_guard_leave_the_history(cluster, argocd, transfer, edge):
    def history():
        return [entry["revision"] for entry in argocd.settle(*CORE)["status"]["history"]]

    declare(argocd, marked(GATEWAY, annotations={SYNC_OPTIONS: "Validate=false"}), ROUTES)
    argocd.sync(*CORE)
    argocd.repo.write("core/all.yaml", GATEWAY, ROUTES)
    argocd.sync(*CORE)
    wiping, last = history()
    transfer.run().expect(3)
    assert history() == [last]
    transfer.rollback().expect(0)
    assert history() == [wiping, last]

    transfer.run().expect(3)
    edge.upgrade(GATEWAY)
    drop(argocd, ROUTES)
    transfer.run().expect(0)
    assert history() == [last]
    argocd.sync(*CORE, revision=wiping)
    argocd.sync(*CORE, prune=True)
    assert live(cluster, GATEWAY) is None


def test_a_new_application_that_would_overwrite_the_guard_blocks(cluster, argocd, tmp_path):
    declare(argocd, GATEWAY, ROUTES)
    argocd.sync(*CORE)
    argocd.repo.write("edge/all.yaml", EDGE)
    argocd.add_application("argocd", "edge", "edge", HOME, syncPolicy={"syncOptions": ["Replace=true"]})
    transfer = Transfer(cluster, tmp_path, "cm/routes", "argocd:edge", ROUTES)
    assert notices(transfer.plan()) == {"unprotected": {"routes"}}
    transfer.run(*accept("unprotected")).expect(3)
    argocd.repo.write("edge/all.yaml", EDGE, ROUTES)
    argocd.sync("argocd", "edge")
    assert SYNC_OPTIONS not in marks(cluster, ROUTES)


def test_an_object_with_an_owner_reference_is_not_pruned_but_goes_with_its_owner(cluster, argocd, transfer):
    declare(argocd, GATEWAY, ROUTES)
    argocd.sync(*CORE)
    refer(cluster, GATEWAY, ROUTES)
    argocd.settle(*CORE)
    assert verdicts(by_name(preview(cluster.plane, [ROUTES], "argocd:core", *JSON), 0), "keeps") == {}
    drop(argocd, ROUTES)
    assert "gateway" not in str(argocd.sync(*CORE, prune=True)["status"]["resources"])
    assert notices(transfer.plan()) == {"container-stays": {"routes"}}
    argocd.delete(*CORE)
    await_gone(cluster, GATEWAY)


def test_a_rollback_sees_a_commit_that_is_pushed_but_not_polled(cluster, argocd, transfer):
    declare(argocd, GATEWAY, ROUTES, syncPolicy=AUTOMATED)
    before = essence(cluster, [GATEWAY]), marks(cluster, GATEWAY)
    transfer.run().expect(3)
    argocd.settle(*CORE)
    transfer.command("preview", "moving.yaml", "--as", f"helm:{HOME}/edge").expect(0)
    transfer.rollback().expect(0)
    argocd.settle(*CORE)
    assert (essence(cluster, [GATEWAY]), marks(cluster, GATEWAY)) == before

    transfer.run().expect(3)
    argocd.repo.write("core/all.yaml", ROUTES)
    assert list(notices(transfer.rollback(*JSON).expect(1).json)) == ["taken-over"]
    transfer.rollback(*accept("revision-changed")).expect(0)
    assert argocd.refresh(*CORE)["spec"]["syncPolicy"] == AUTOMATED
    argocd.sync(*CORE, prune=True)
    assert essence(cluster, [GATEWAY]) == before[0]


def test_a_sync_to_an_earlier_revision_and_a_prune_leave_the_object(cluster, argocd, transfer, edge):
    declare(argocd, GATEWAY, ROUTES, EDGE)
    earlier = argocd.sync(*CORE)["status"]["history"][0]["revision"]
    before = essence(cluster, [GATEWAY])
    transfer.run().expect(3)
    edge.upgrade(GATEWAY)
    drop(argocd, ROUTES)
    assert f"{SYNC_OPTIONS}: {SPARING}" in transfer.run().expect(0).text

    argocd.sync(*CORE, revision=earlier)
    assert TRACKING_ID in marks(cluster, GATEWAY)
    argocd.sync(*CORE, prune=True)
    argocd.delete(*CORE)
    assert live(cluster, EDGE) is None and essence(cluster, [GATEWAY]) == before


def test_the_instance_label_does_not_show_that_an_application_has_synced(cluster, argocd, tmp_path):
    web = marked(config_map(HOME, "web"), {INSTANCE: "web", "app.kubernetes.io/managed-by": "Helm"})
    release = Release(cluster, tmp_path, "web")
    release.upgrade(web)
    transfer = Transfer(cluster, tmp_path, f"helm:{HOME}/web", "argocd:web", web)
    transfer.run().expect(3)
    argocd.repo.write("web/all.yaml", web)
    application = argocd.add_application("argocd", "web", "web", HOME, syncPolicy=AUTOMATED)
    assert application["status"]["sync"]["status"] == "Synced" and TRACKING_ID not in marks(cluster, web)
    assert "argocd:web has not yet taken ConfigMap platform/web" in transfer.run().expect(3).text
    assert release.records()
    argocd.sync("argocd", "web")
    transfer.run().expect(0)


@pytest.mark.parametrize("end", ["finished", "rolled back"])
def test_the_child_of_an_application_set_gets_its_automated_sync_back(cluster, argocd, transfer, edge, end):
    argocd.repo.write("core/all.yaml", GATEWAY, ROUTES)
    template = argocd.application("argocd", "{{name}}", "{{name}}", HOME, syncPolicy=AUTOMATED)
    ignored = [{"jsonPointers": ["/spec/syncPolicy"]}]
    argocd.add_application_set("set", ["core"], template, ignoreApplicationDifferences=ignored)
    argocd.settle(*CORE)
    transfer.run(*accept("freeze-undone")).expect(3)
    assert "faros-migrate" not in str(argocd.settle(*CORE)["metadata"].get("annotations"))
    transfer.run().expect(3)
    assert transfer.frozen() == ["argocd:core"]
    if end == "finished":
        edge.upgrade(GATEWAY)
        drop(argocd, ROUTES)
        transfer.run().expect(0)
    else:
        transfer.rollback().expect(0)
    assert argocd.settle(*CORE)["spec"]["syncPolicy"] == AUTOMATED and transfer.frozen() == []


def test_an_application_with_delete_hooks_is_not_emptied(cluster, argocd, tmp_path):
    hook = marked(config_map(HOME, "ledger"), annotations={"helm.sh/hook": "pre-delete"})
    argocd.add_application(*CORE, commit_chart(argocd, "core", GATEWAY, hook), HOME, finalizer=False)
    argocd.sync(*CORE)
    transfer = Transfer(cluster, tmp_path, "argocd:core", "kubectl", GATEWAY)
    assert list(notices(transfer.plan())) == ["delete-hooks"]
    argocd.add_application("argocd", "control", commit_chart(argocd, "control", hook), HOME, finalizer=False)
    assert live(cluster, hook) is None
    argocd.delete("argocd", "control")
    assert cluster.api.delete("ConfigMap", "ledger", HOME), "The hook has run."

    commit_chart(argocd, "core", GATEWAY)
    argocd.refresh(*CORE)
    transfer.run().expect(3)
    kubectl_apply(cluster, tmp_path, GATEWAY)
    argocd.delete(*CORE)
    transfer.run().expect(0)
    assert live(cluster, hook) is None and SYNC_OPTIONS not in marks(cluster, GATEWAY)
