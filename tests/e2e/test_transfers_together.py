"""Several transfers are open at once: never on one object, but perhaps from one owner."""

import threading

import pytest

from tests.chaos.killing import but_for_the_record, kill_at
from tests.running import commands
from tests.running.operating import lock_of
from tests.sandbox.manifests import config_map, namespace
from tests.sandbox.proxy import Proxy
from tests.situations.handovers import accept, essence, notices
from tests.situations.transfers import (
    EDGE,
    GATEWAY,
    HOME,
    ROUTES,
    Kustomization,
    Release,
    Transfer,
    commit_chart,
    kubectl_apply,
    marks,
    transfer_records,
    write_manifests,
)

REST = config_map(HOME, "rest")
GUARD = "kustomize.toolkit.fluxcd.io/prune"
NAME = "kustomize.toolkit.fluxcd.io/name"


@pytest.fixture
def cluster(modern_cluster):
    modern_cluster.namespaces(HOME)
    return modern_cluster


class Split:
    """A Kustomization gives one object to another, and one to a release. Both plans are made first."""

    def __init__(self, cluster, flux, folder):
        self.old, self.edge = (
            Kustomization(flux, "core", GATEWAY, ROUTES, REST),
            Kustomization(flux, "edge", EDGE),
        )
        self.old.sync()  # The two share a repository.
        self.release, self.before = Release(cluster, folder, "routes"), essence(cluster, [GATEWAY, ROUTES])
        transfers = (
            Transfer(cluster, folder / "work", "svc/gateway", self.edge.owner, GATEWAY),
            Transfer(cluster, folder / "other", "cm/routes", "helm:platform/routes", ROUTES),
        )
        for each in transfers:
            each.command(*each.words, "--out", "plan.json").expect(0)
        self.run = transfers[0].elsewhere("ci").run
        plans = (each.operator.folder / "plan.json" for each in transfers)
        self.first, self.second = (
            self.run("apply", plan, "--yes", "-o", "json").expect(3).json["id"] for plan in plans
        )


def test_an_old_owner_is_resumed_once_every_transfer_from_it_is_ready(cluster, flux, tmp_path):
    split = Split(cluster, flux, tmp_path)
    assert [each["id"] for each in split.run("status", "-o", "json").json["transfers"]] == [
        split.first,
        split.second,
    ]
    assert "Name the transfer to resume" in split.run("resume", "--yes").expect(2).text
    split.edge.upgrade(EDGE, GATEWAY)
    split.old.upgrade(ROUTES, REST)
    assert (
        f"stays suspended for transfer {split.second}"
        in split.run("resume", split.first, "--yes").expect(3).text
    )
    assert split.old.live["spec"]["suspend"]

    # The second's object has arrived, but is still in the old source.
    split.release.upgrade(ROUTES)
    assert "took back ConfigMap platform/routes" in split.run("resume", split.first, "--yes").expect(3).text
    assert split.old.live["spec"]["suspend"] and "routes" not in str(split.old.live["status"]["inventory"])
    split.old.upgrade(REST)
    assert "Verified" in split.run("resume", split.first, "--yes").expect(0).text
    generation = split.old.live["metadata"]["generation"]
    assert split.run("status", split.second, "-o", "json").expect(3).json["suspended"] == []
    assert "Verified" in split.run("resume", split.second, "--yes").expect(0).text
    assert "suspend" not in split.old.live["spec"] and split.old.live["metadata"]["generation"] == generation
    assert GUARD not in marks(cluster, ROUTES)
    split.old.remove()
    assert essence(cluster, [GATEWAY, ROUTES]) == split.before


def test_status_of_a_finished_transfer_says_that_another_is_open(cluster, tmp_path):
    Release(cluster, tmp_path, "core").upgrade(GATEWAY, ROUTES, REST)
    finished = Transfer(cluster, tmp_path / "one", "svc/gateway", "kubectl", GATEWAY)
    finished.begin()
    kubectl_apply(cluster, tmp_path, GATEWAY)
    finished.run().expect(0)
    other = Transfer(cluster, tmp_path / "other", "cm/routes", "kubectl", ROUTES).begin()
    status = finished.command("status").expect(3).out
    assert status.startswith("Done: the transfer is finished; 1 transfer is still open\n")
    assert f"Next: faros-migrate status {other}" in status


@pytest.mark.parametrize("notes", ["kept", "stripped"])
def test_a_rollback_leaves_the_suspension_to_the_transfer_that_still_needs_it(cluster, flux, tmp_path, notes):
    split = Split(cluster, flux, tmp_path)
    if notes == "stripped":
        cluster.kubectl(
            "annotate",
            "kustomization",
            "core",
            "-n",
            "flux-system",
            *(f"faros-migrate/frozen-{w}-" for w in ("by", "at", "from")),
        )
    back = split.run("rollback", split.first, "--yes", "-o", "json").expect(0).json
    assert back["suspended"] == [] and split.second in str(back["left"])
    assert split.old.live["spec"]["suspend"] and marks(cluster, GATEWAY)[NAME] == "core"
    split.run("rollback", split.second, "--yes").expect(0)
    assert "suspend" not in split.old.live["spec"] and marks(cluster, ROUTES)[NAME] == "core"
    assert essence(cluster, [GATEWAY, ROUTES]) == split.before


def test_two_transfers_from_an_application_end_in_any_order(cluster, argocd, tmp_path):
    argocd.repo.write("core/all.yaml", GATEWAY, ROUTES, REST)
    argocd.add_application("argocd", "core", "core", HOME, syncPolicy={"automated": {"prune": True}})
    policy = argocd.sync("argocd", "core")["spec"]["syncPolicy"]
    before = essence(cluster, [GATEWAY, ROUTES])
    first = Transfer(cluster, tmp_path / "a", "svc/gateway", "helm:platform/edge", GATEWAY)
    second = Transfer(cluster, tmp_path / "b", "cm/routes", "helm:platform/routes", ROUTES)
    ids = first.begin(), second.begin()
    Release(cluster, tmp_path, "edge").upgrade(GATEWAY)
    Release(cluster, tmp_path, "routes").upgrade(ROUTES)
    argocd.repo.write("core/all.yaml", GATEWAY, REST)
    argocd.refresh("argocd", "core")
    said = second.run().expect(3).text
    assert f"for transfer {ids[0]}" in said and "still has Service platform/gateway" in said
    argocd.repo.write("core/all.yaml", REST)
    argocd.refresh("argocd", "core")
    second.run().expect(0)
    first.run().expect(0)
    assert argocd.sync("argocd", "core", prune=True)["spec"]["syncPolicy"] == policy
    assert essence(cluster, [GATEWAY, ROUTES]) == before


def test_no_transfer_takes_an_object_of_another_or_waits_for_an_owner_that_it_suspends(
    cluster, flux, tmp_path
):
    old, new = Kustomization(flux, "core", GATEWAY, ROUTES), Kustomization(flux, "edge", EDGE)
    rival = Transfer(cluster, tmp_path / "rival", "svc/gateway cm/routes", "kubectl", GATEWAY, ROUTES)
    rival.command(*rival.words, "--out", "plan.json").expect(0)
    id = Transfer(cluster, tmp_path / "first", "svc/gateway", new.owner, GATEWAY).begin()
    for refused in (rival.plan(), rival.command("apply", "plan.json", "--yes", "-o", "json").expect(1).json):
        assert notices(refused) == {"in-transfer": {"gateway"}}
        assert f"resume {id}" in refused["blockers"][0]["remedy"] and not refused["blockers"][0]["acceptable"]
    assert notices(Transfer(cluster, tmp_path / "swap", "cm/edge", old.owner, EDGE).plan()) == {
        "already-frozen": {"core"}
    }


def test_of_two_that_begin_together_on_one_object_one_changes_nothing(cluster, tmp_path):
    Release(cluster, tmp_path, "core").upgrade(GATEWAY, ROUTES)
    transfers = [
        Transfer(cluster, tmp_path / name, "svc/gateway", f"helm:platform/{name}", GATEWAY) for name in "ab"
    ]
    both_have_planned, arrived = threading.Barrier(2, timeout=60), []

    def before(request):
        if request.is_write and request.method == "POST" and len(arrived) < 2:
            arrived.append(request)
            both_have_planned.wait()

    with Proxy(cluster.plane) as proxy:
        proxy.before = before
        running = [each.operator.through(proxy).start(*each.words, "--yes") for each in transfers]
        results = dict(zip("ab", map(commands.finish, running), strict=True))
    loser, winner = sorted(results, key=lambda name: results[name].code)
    assert "The plan is stale" in results[loser].expect(1).text
    results[winner].expect(3)
    assert marks(cluster, GATEWAY)["meta.helm.sh/release-name"] == winner
    assert len(transfer_records(cluster)) == 1 and lock_of(cluster) is None


def test_the_lock_that_a_killed_transfer_has_left_does_not_stop_another(cluster, tmp_path):
    Release(cluster, tmp_path, "core").upgrade(GATEWAY, ROUTES)
    killed = Transfer(cluster, tmp_path / "a", "svc/gateway", "kubectl", GATEWAY)
    kill_at(killed.operator, (*killed.words, "--yes"), 3, "after", key=but_for_the_record)
    assert lock_of(cluster)
    Transfer(cluster, tmp_path / "b", "cm/routes", "kubectl", ROUTES).begin()
    killed.run().expect(3)
    assert lock_of(cluster) is None


def test_one_transfer_empties_several_owners(cluster, flux, tmp_path):
    kustomization, release = Kustomization(flux, "core", GATEWAY), Release(cluster, tmp_path, "routes")
    release.upgrade(ROUTES)
    kubectl_apply(cluster, tmp_path, REST)
    before = essence(cluster, [GATEWAY, ROUTES, REST])
    owners = f"kubectl {kustomization.owner} helm:platform/routes"
    transfer = Transfer(cluster, tmp_path / "work", owners, "helm:platform/edge", GATEWAY, ROUTES, REST)
    transfer.begin()
    assert sorted(transfer.command("status", "-o", "json").json["transfers"][0]["from"]) == sorted(
        owners.split()
    )
    Release(cluster, tmp_path, "edge").upgrade(GATEWAY, ROUTES, REST)
    kustomization.remove()
    transfer.elsewhere("b").run("resume", "--yes").expect(0)
    assert release.records() == {} and essence(cluster, [GATEWAY, ROUTES, REST]) == before
    assert (
        "Done: the transfer is finished"
        in transfer.elsewhere("c").run(*transfer.words, "--yes").expect(0).text
    )


def test_the_second_transfer_from_a_helm_release_finds_it_resumed(cluster, flux, tmp_path):
    address = "HelmRelease", HOME, "core"
    flux.add_helm_release(HOME, "core", commit_chart(flux, "core", GATEWAY, ROUTES, REST))
    before = essence(cluster, [GATEWAY, ROUTES])
    first = Transfer(cluster, tmp_path / "a", "svc/gateway", "helm:platform/edge", GATEWAY)
    second = Transfer(cluster, tmp_path / "b", "cm/routes", "helm:platform/routes", ROUTES)
    first.begin(), second.begin()
    Release(cluster, tmp_path, "edge").upgrade(GATEWAY)
    Release(cluster, tmp_path, "routes").upgrade(ROUTES)
    commit_chart(flux, "core", REST)
    flux.sync(*address)
    said = first.run("--remaining", write_manifests(tmp_path / "rest.yaml", ROUTES, REST)).expect(3).text
    assert "--remaining still has ConfigMap platform/routes" in said
    first.run("--remaining", write_manifests(tmp_path / "rest.yaml", REST)).expect(0)
    second.run().expect(0)
    assert "suspend" not in flux.get(*address)["spec"]
    flux.delete(*address)
    assert essence(cluster, [GATEWAY, ROUTES]) == before


def test_a_damaged_record_keeps_the_others_from_resuming_an_owner(cluster, flux, tmp_path):
    split = Split(cluster, flux, tmp_path)
    cluster.api.patch(
        "Secret", f"faros-migrate-transfer-{split.second}", "kube-system", {"data": {"end": ""}}
    )
    assert notices(split.run("rollback", split.first, "--yes", "-o", "json").expect(1).json) == {
        "record-lost": set()
    }
    split.edge.upgrade(EDGE, GATEWAY)
    split.old.upgrade(ROUTES, REST)
    assert f"Transfer {split.second} may need" in split.run("resume", split.first, "--yes").expect(3).text
    assert split.old.live["spec"]["suspend"]
    split.run("resume", split.second, "--yes", *accept("record-lost")).expect(3)
    assert "stays suspended for" in split.run("resume", split.first, "--yes").expect(3).text


def test_no_rollback_gives_back_the_namespace_of_what_another_transfer_has_moved(cluster, tmp_path):
    shop, data = namespace("shop"), config_map("shop", "data")
    old, spaces = Release(cluster, tmp_path, "core"), Release(cluster, tmp_path, "spaces")
    old.upgrade(shop, data, REST)
    before = essence(cluster, [data])
    outer = Transfer(cluster, tmp_path / "a", "ns/shop", "helm:platform/spaces", shop)
    inner = Transfer(cluster, tmp_path / "b", "cm/data", "helm:platform/edge", data, namespace="shop")
    id = outer.begin()
    (blocker,) = inner.plan()["blockers"]
    assert blocker["id"] == "container-stays" and f"Finish transfer {id} first" in blocker["remedy"]
    outer.rollback().expect(0)

    # One whose new owner had the object all along can be rolled back even when it is finished.
    spaces.upgrade(shop, flags=["--take-ownership"])
    outer.run().expect(0)
    inner.begin()
    Release(cluster, tmp_path, "edge").upgrade(data)
    inner.run().expect(0)
    assert notices(outer.rollback("-o", "json").expect(1).json) == {"container-stays": {"shop"}}
    old.helm("uninstall").expect(0)
    assert (
        essence(cluster, [data]) == before
        and "deletionTimestamp" not in cluster.api.get("Namespace", "shop")["metadata"]
    )


@pytest.mark.parametrize("rolled_back", ["before", "after"])
def test_an_emptied_release_keeps_the_records_that_another_transfer_goes_back_to(
    cluster, tmp_path, rolled_back
):
    old = Release(cluster, tmp_path, "core")
    old.upgrade(GATEWAY, ROUTES)
    first = Transfer(cluster, tmp_path / "a", "svc/gateway", "helm:platform/edge", GATEWAY)
    rest = Transfer(cluster, tmp_path / "b", "helm:platform/core", "helm:platform/routes", ROUTES)
    first.begin(), rest.begin()
    Release(cluster, tmp_path, "routes").upgrade(ROUTES)
    for command in (first.rollback, rest.run)[:: 1 if rolled_back == "before" else -1]:
        command().expect(0)
    listed = old.helm("get manifest").expect(0).out
    assert "gateway" in listed and "routes" not in listed
