"""The remedy that a blocker prints, followed to the letter, leads to a finished migration."""

import re
import shlex

from tests.e2e.outcomes import (
    Notices,
    accepting,
    assert_finished,
    await_healthy_cluster_tracks,
    plan_of,
    refusal,
    track_paths,
)
from tests.running.operating import Operator, setups
from tests.sandbox import runbook, scenarios
from tests.sandbox.api import wait_for
from tests.sandbox.scenarios import NEW_IMAGE, config_map


def run_printed(cluster, text):
    cluster.kubectl(*shlex.split(re.search(r"`kubectl ([^`]*)`", text)[1]))


def test_conflicting_modes_are_resolved_by_the_path_that_is_advised(operator):
    cluster = scenarios.build(operator.cluster, "cluster-scoped-only")
    cluster.repo.write("wide/settings.yaml", config_map("shop", "wide"))
    cluster.add_track(None, "wide", "wide")
    runbook.upgrade(cluster, "Enabled", "IncludeNamespaced")
    cluster.settle()
    await_healthy_cluster_tracks(cluster)
    cluster.settle()
    uids = cluster.uids()
    blockers, _ = refusal(operator)
    assert blockers.objects == {"modes-conflict": {"wide"}}

    operator.migrate(*re.search(r"--path [a-z-]+", blockers.text("modes-conflict"))[0].split())
    assert_finished(operator, uids)
    assert track_paths(cluster) == {"wide", "shop-storefront", "billing-ledger", "search-indexer"}


def test_a_paused_deployment_is_resumed_by_the_remedy_and_an_unknown_version_can_be_accepted(operator):
    options = {"kind": "Deployment", "image": "quay.io/pusher/faros:latest"}
    cluster = scenarios.build(operator.cluster, "not-impacted", **options)
    uids = cluster.uids()
    cluster.api.patch("Deployment", "faros", "faros-system", {"spec": {"paused": True}})
    blockers, _ = refusal(operator)
    assert blockers.objects.keys() == {"paused-deployment", "unknown-version"}

    run_printed(cluster, blockers.text("paused-deployment"))
    operator.run("apply", "--yes").expect(1)
    operator.migrate(*accepting("unknown-version"))
    assert setups(cluster)["faros"][1] == NEW_IMAGE
    assert_finished(operator, uids)


def test_a_cluster_that_is_losing_objects_gets_them_back_by_the_remedy(cluster_of, tmp_path):
    cluster = scenarios.build(cluster_of("1.21.2", collector=False), "single-namespace")
    operator, everything = Operator(cluster, tmp_path), cluster.uids()
    assert Notices(plan_of(operator)["warnings"]).objects.keys() == {"collector-active"}

    runbook.scale(cluster, 0)
    cluster.plane.start_controllers()
    wait_for(lambda: len(cluster.uids()) == len(everything) - 8, "the collector to delete four workloads")
    left = cluster.uids()
    blockers, _ = refusal(operator)
    assert blockers.objects.keys() == {"already-losing-objects"}
    assert "shop" in blockers.objects["already-losing-objects"]

    operator.migrate("--path", "single-namespace", *accepting("already-losing-objects"))
    assert_finished(operator, left)
    assert cluster.uids().keys() == everything.keys()
