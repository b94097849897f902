"""A migration that was begun by hand, in the runbook's order, is finished by `apply`."""

import pytest

from tests.e2e.outcomes import assert_finished, await_healthy_cluster_tracks, track_paths
from tests.running.operating import owner_names
from tests.sandbox import runbook, scenarios
from tests.sandbox.scenarios import NEW_IMAGE


def scale_down(cluster):
    runbook.scale(cluster, 0)


def strip_cluster_scoped(cluster):
    runbook.strip(cluster, lambda tracked: tracked["kind"] == "ClusterGitTrackObject")


def create_cluster_tracks(*names):
    return lambda cluster: runbook.create_cluster_tracks(cluster, names or None)


def new_faros(name, gittrack_mode, cluster_mode):
    args = [f"--gittrack-mode={gittrack_mode}", f"--clustergittrack-mode={cluster_mode}"]
    return lambda cluster: cluster.add_faros(name, kind="Deployment", image=NEW_IMAGE, args=args)


def move_files(cluster):
    cluster.repo.move("indexer/suggest.yaml", "storefront/suggest.yaml")
    cluster.repo.move("indexer/synonyms.yaml", "storefront/synonyms.yaml")
    cluster.repo.move("storefront/rates.yaml", "ledger/rates.yaml")
    cluster.poke()


STEPS = {
    "cluster-scoped-only": {
        "scale down": scale_down,
        "strip": strip_cluster_scoped,
        "create ClusterGitTracks": create_cluster_tracks("storefront", "indexer"),
        "add a Faros for them": new_faros("faros-wide", "Disabled", "ExcludeNamespaced"),
    },
    "single-namespace": {
        "scale down": scale_down,
        "strip": runbook.strip,
        "create ClusterGitTracks": create_cluster_tracks(),
        "remove GitTracks": runbook.remove_tracks,
        "start Faros": lambda cluster: runbook.upgrade(cluster, "Disabled", "IncludeNamespaced"),
    },
    "multi-namespace": {
        "scale down": scale_down,
        "create ClusterGitTracks": create_cluster_tracks("storefront", "ledger"),
        "strip": runbook.strip,
        "add a Faros for GitTracks": new_faros("faros-interim", "Enabled", "Disabled"),
        "move files": move_files,
    },
}
TEAMS = {"shop/storefront", "billing/ledger", "search/indexer"}
TRACKS = {
    "cluster-scoped-only": TEAMS | {"shop-storefront", "search-indexer"},
    "single-namespace": {"gitops-platform", "gitops-shop", "gitops-tools"},
    "multi-namespace": TEAMS | {"shop-storefront", "billing-ledger"},
}
PROPOSED = {"billing/shop-storefront", "shop/search-indexer"}
AS_ON_ANOTHER_PATH = {
    ("single-namespace", "scale down"),
    ("multi-namespace", "scale down"),
    ("multi-namespace", "create ClusterGitTracks"),
}
STOPS = [(path, step) for path in STEPS for step in STEPS[path] if (path, step) not in AS_ON_ANOTHER_PATH]


@pytest.mark.parametrize(("path", "last"), STOPS)
def test_apply_finishes_a_migration_that_was_stopped_by_hand(operator, path, last):
    cluster = scenarios.build(operator.cluster, path)
    uids = cluster.uids()
    for name, step in STEPS[path].items():
        step(cluster)
        cluster.settle()
        if name == last:
            break
    await_healthy_cluster_tracks(cluster)

    operator.migrate()
    assert_finished(operator, uids)
    proposed = PROPOSED if path == "multi-namespace" and last != "move files" else set()
    assert track_paths(cluster) == TRACKS[path] | proposed
    assert all(len(owners) == 1 for owners in owner_names(cluster).values())


def test_apply_retires_gittracks_that_were_left_beside_their_clustergittracks(operator):
    cluster = scenarios.build(operator.cluster, "single-namespace")
    uids = cluster.uids()
    for name, step in STEPS["single-namespace"].items():
        if name != "remove GitTracks":
            step(cluster)
    cluster.settle()
    await_healthy_cluster_tracks(cluster)

    operator.migrate()
    assert_finished(operator, uids)
    assert track_paths(cluster) == TRACKS["single-namespace"]
