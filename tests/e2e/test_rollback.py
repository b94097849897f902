"""Rollbacks from the awkward moments. tests/chaos has one from each write."""

from tests.chaos.killing import kill_at
from tests.running.commands import finish
from tests.running.operating import (
    Operator,
    assert_drift_is_repaired,
    owner_names,
    real_writes,
    setups,
    track_specs,
)
from tests.sandbox import scenarios
from tests.sandbox.api import wait_for
from tests.sandbox.proxy import Proxy


def test_rollback_loses_nothing_after_files_were_moved_at_the_pause(operator):
    cluster = scenarios.build(operator.cluster, "multi-namespace")
    before = cluster.uids(), setups(cluster), track_specs(cluster)
    operator.run("apply", "--yes").expect(3)
    cluster.repo.move("indexer/suggest.yaml", "storefront/suggest.yaml")
    cluster.poke()
    cluster.settle()
    # Moved, but not yet seen by Faros, and adopted by a proposed GitTrack.
    cluster.kubectl("apply", "-f", operator.state / "proposed-gittracks.yaml")
    cluster.settle()
    cluster.repo.move("storefront/rates.yaml", "ledger/rates.yaml")

    with Proxy(cluster.plane) as proxy:
        result = operator.through(proxy).run("rollback", "--yes").expect(0)

    assert "their risk comes back" in result.text
    assert not [write for write in proxy.writes if "'uid'" in str(write.body) and write.method != "DELETE"]
    cluster.poke()
    cluster.settle()
    cluster.plane.await_collector()
    assert (cluster.uids(), setups(cluster), track_specs(cluster)) == before
    owners = owner_names(cluster)
    assert owners["GitTrackObject", "shop", "deployment-suggest"] == [("GitTrack", "storefront")]
    assert owners["GitTrackObject", "billing", "configmap-rates"] == [("GitTrack", "ledger")]
    assert owners["GitTrackObject", "shop", "configmap-synonyms"] == [("GitTrack", "indexer")]


def test_rollback_waits_out_a_gittrack_that_is_being_retired(operator):
    cluster = scenarios.build(operator.cluster, "single-namespace")
    cluster.api.patch("GitTrack", "shop", "gitops", {"metadata": {"labels": {"team": "shop"}}})
    before = cluster.uids(), setups(cluster), track_specs(cluster), owner_names(cluster)
    # With the collector stopped, a GitTrack that is deleted without a cascade stays terminating.
    cluster.plane.start_controllers(collector=False)
    assert "garbage collector" in operator.run("apply", "--yes", "--timeout", "3s").expect(1).text
    assert "deletionTimestamp" in cluster.api.get("GitTrack", "shop", "gitops")["metadata"]

    assert "Faros is DOWN" in operator.run("rollback", "--yes", "--timeout", "2s").expect(1).text
    assert "is not finished" in operator.run("apply", "--yes").expect(1).text
    assert not cluster.node.running()
    cluster.plane.start_controllers()
    operator.run("rollback", "--yes").expect(0)

    cluster.settle()
    cluster.plane.await_collector()
    assert (cluster.uids(), setups(cluster), track_specs(cluster), owner_names(cluster)) == before
    assert cluster.api.get("GitTrack", "shop", "gitops")["metadata"]["labels"] == {"team": "shop"}
    assert_drift_is_repaired(cluster, "billing", "rates")

    written = real_writes(cluster)
    assert "nothing to undo" in operator.run("rollback", "--yes").expect(0).text
    assert real_writes(cluster) == written
    operator.migrate()
    assert cluster.uids() == before[0]


def test_from_1_20_the_old_faros_is_not_started_and_apply_can_migrate_again(cluster_of, tmp_path):
    cluster = scenarios.build(cluster_of("1.34.3"), "single-namespace")
    operator, uids = Operator(cluster, tmp_path), cluster.uids()
    process = operator.start("apply", "--yes")
    wait_for(lambda: cluster.api.list("ClusterGitTrack"), "the strip to be confirmed", timeout=120)
    cluster.plane.start_controllers()
    finish(process).expect(0)

    paused = operator.run("rollback", "--yes").expect(3)
    assert "--accept old-faros-loses-objects" in paused.text
    assert "To go on: faros-migrate apply" in paused.text
    assert setups(cluster)["faros"][:2] == (0, scenarios.OLD_IMAGE)
    cluster.plane.await_collector()
    assert cluster.uids() == uids

    operator.migrate()
    assert cluster.uids() == uids


def test_the_old_faros_starts_on_1_20_once_the_loss_is_accepted(cluster_of, tmp_path):
    cluster = scenarios.build(cluster_of("1.34.3"), "single-namespace")
    operator, old = Operator(cluster, tmp_path), setups(cluster)
    kill_at(operator, ("apply", "--yes"), 5, "after")

    operator.run("rollback", "--yes").expect(3)
    operator.run("rollback", "--yes", "--accept", "old-faros-loses-objects").expect(0)
    assert setups(cluster) == old
