"""`verify` fails, naming the objects, on each way in which a migration can go wrong."""

from tests.running.operating import Operator
from tests.sandbox import manifests, runbook, scenarios
from tests.sandbox.api import wait_for
from tests.sandbox.proxy import Proxy, Reply


def failures(operator, *args, code=1):
    """{check: names of its objects}"""
    result = operator.run("verify", "-o", "json", *args).expect(code).json
    assert not result["ok"]
    return {c["name"]: {obj["name"] for obj in c["objects"]} for c in result["checks"] if not c["ok"]}


def test_an_unmigrated_cluster_and_stripped_objects_fail(operator):
    cluster = scenarios.build(operator.cluster, "multi-namespace")
    misplaced = {"configmap-rates", "configmap-synonyms", "deployment-suggest"}
    cluster_scoped = {"namespace-archive", "clusterrole-storefront-reader"}
    assert failures(operator) == {"references": misplaced | cluster_scoped, "faros-version": {"faros"}}

    runbook.scale(cluster, 0)
    runbook.strip_invalid(cluster)
    runbook.upgrade(cluster, "Enabled", "Disabled")
    cluster.settle()
    assert failures(operator) == {"owned": misplaced | cluster_scoped}
    assert "GitTrackObject billing/configmap-rates" in operator.run("verify").expect(1).text


def test_tracks_that_no_running_faros_serves_fail(operator):
    cluster = scenarios.build(operator.cluster, "not-impacted", image=scenarios.OLD_IMAGE)
    tracks = {"storefront", "ledger", "indexer"}
    runbook.upgrade(cluster, "Disabled", "IncludeNamespaced")  # As with no mode flags.
    cluster.settle()
    assert failures(operator) == {"served": tracks}

    runbook.upgrade(cluster, "Enabled", "Disabled")
    cluster.settle()
    operator.run("verify").expect(0)

    runbook.scale(cluster, 0)
    assert failures(operator) == {"served": tracks}


def test_two_reconcilers_that_fight_fail(operator):
    cluster = scenarios.build(operator.cluster, "not-impacted")
    runbook.create_cluster_tracks(cluster, ["ledger"])
    runbook.upgrade(cluster, "Enabled", "IncludeNamespaced")
    wait_for(lambda: "status" in cluster.api.get("ClusterGitTrack", "billing-ledger"), "the fight")
    flipping = failures(operator)["one-reconciler"]
    assert flipping
    assert flipping <= {"deployment-ledger", "configmap-ledger-settings"}


def test_a_recreated_workload_an_unhealthy_track_and_an_unseen_kind_fail(operator, tmp_path):
    cluster = scenarios.build(operator.cluster, "single-namespace")
    operator.migrate()

    with Proxy(cluster.plane) as proxy:
        proxy.before = lambda request: Reply(403) if request.path.startswith("/api/v1/services") else None
        assert failures(operator.through(proxy), code=2) == {"complete": set()}

    cluster.api.delete("ConfigMap", "rates", "billing")
    wait_for(lambda: cluster.api.get("ConfigMap", "rates", "billing"), "Faros to create it again")
    assert failures(operator) == {"uids": {"rates"}}
    without_state = Operator(cluster, tmp_path / "elsewhere").run("verify", "-o", "json").expect(0).json
    assert without_state["uids"] is None

    cluster.api.create(manifests.track(None, "empty", "no-such-folder"))
    wait_for(lambda: "status" in cluster.api.get("ClusterGitTrack", "empty"), "a failed fetch")
    assert failures(operator, "--accept", "changed-uids") == {"healthy": {"empty"}}
