"""Each path, from the check to the verification."""

import pytest
import yaml

from tests.running.operating import (
    Operator,
    assert_drift_is_repaired,
    assert_nothing_is_rewritten,
    lock_of,
    owner_names,
    real_writes,
    setups,
    track_specs,
)
from tests.sandbox import scenarios
from tests.sandbox.proxy import Proxy

MODES = {
    "not-impacted": ("Enabled", "Disabled"),
    "cluster-scoped-only": ("Enabled", "ExcludeNamespaced"),
    "single-namespace": ("Disabled", "IncludeNamespaced"),
    "multi-namespace": ("Enabled", "ExcludeNamespaced"),
}
TEAMS = {"shop/storefront", "billing/ledger", "search/indexer"}
TRACKS = {
    "not-impacted": TEAMS,
    "cluster-scoped-only": TEAMS | {"shop-storefront", "search-indexer"},
    "single-namespace": {"gitops-platform", "gitops-shop", "gitops-tools"},
    "multi-namespace": TEAMS
    | {"shop-storefront", "billing-ledger", "shop/search-indexer", "billing/shop-storefront"},
}
CONFIG_MAPS = {
    "not-impacted": ("search", "index-settings"),
    "cluster-scoped-only": ("search", "index-settings"),
    "single-namespace": ("billing", "rates"),
    "multi-namespace": ("billing", "rates"),
}


def track_paths(cluster):
    return {"/".join(filter(None, key[1:])) for key in track_specs(cluster)}


def assert_migrated(operator, path, uids):
    cluster = operator.cluster
    verification = operator.run("verify", "-o", "json").expect(0).json
    assert verification["ok"]
    assert verification["uids"] == {"before": len(uids), "kept": len(uids)}
    modes = [f"--gittrack-mode={MODES[path][0]}", f"--clustergittrack-mode={MODES[path][1]}"]
    assert setups(cluster)["faros"] == (1, scenarios.NEW_IMAGE, None, modes)
    assert cluster.uids() == uids
    assert lock_of(cluster) is None
    assert_drift_is_repaired(cluster, *CONFIG_MAPS[path])
    assert_nothing_is_rewritten(cluster)


@pytest.mark.parametrize("path", scenarios.PATHS)
def test_a_path_goes_from_plan_to_verified_and_survives_the_collector(operator, path):
    cluster = scenarios.build(operator.cluster, path)
    uids = cluster.uids()
    operator.check().expect(0 if path == "not-impacted" else 1)
    flags = ("--create-gittracks", "--copy-deploy-keys")
    plan = operator.run("plan", "--out", "plan.json", "-o", "json", *flags).expect(0).json
    assert plan["path"] == path

    operator.run("apply", "plan.json", "--yes").expect(0)

    cluster.plane.restart_controllers()
    cluster.plane.restart_controllers()
    assert track_paths(cluster) == TRACKS[path]
    assert_migrated(operator, path, uids)
    operator.check().expect(0)
    done = [entry["step"] for entry in operator.journal() if entry["event"] == "done"]
    assert done == [step["name"] for step in plan["steps"]]

    written = real_writes(cluster)
    for again in (["plan.json"], ["--state-dir", "another"]):
        assert "Nothing to do" in operator.run("apply", *again).expect(0).out
    assert real_writes(cluster) == written
    assert not (operator.folder / "another").exists()


@pytest.mark.parametrize(
    ("version", "path", "has_crd"),
    [
        ("1.34.3", "single-namespace", True),
        ("1.34.3", "cluster-scoped-only", False),
        ("1.15.4", "cluster-scoped-only", False),
    ],
)
def test_a_path_passes_on_other_versions(cluster_of, tmp_path, version, path, has_crd):
    cluster = scenarios.build(cluster_of(version, cluster_track_crd=has_crd), path)
    operator, uids = Operator(cluster, tmp_path), cluster.uids()

    def start_the_collector_once_the_strip_is_confirmed(request):
        if request.is_write and request.method == "POST" and "clustergittracks" in request.path:
            cluster.plane.start_controllers()

    with Proxy(cluster.plane) as proxy:
        proxy.before = start_the_collector_once_the_strip_is_confirmed
        operator.through(proxy).run("apply", "--yes", "--concurrency", "1").expect(0)

    assert cluster.plane.collector_running
    installed = [
        write.body["apiVersion"] for write in proxy.writes if "customresourcedefinitions" in write.path
    ]
    assert installed == (
        [] if has_crd else [f"apiextensions.k8s.io/{'v1beta1' if version < '1.16' else 'v1'}"]
    )
    cluster.plane.restart_controllers()
    assert track_paths(cluster) == TRACKS[path]
    assert_migrated(operator, path, uids)


def test_multi_namespace_pauses_until_the_files_have_moved(operator):
    cluster = scenarios.build(operator.cluster, "multi-namespace")
    uids = cluster.uids()

    paused = operator.run("apply", "--yes").expect(3)

    assert (
        "From GitTrack search/indexer: GitTrackObject shop/configmap-synonyms GitTrackObject "
        "shop/deployment-suggest From GitTrack shop/storefront: GitTrackObject billing/configmap-rates"
    ) in paused.text
    assert "Any other move, of a cluster-scoped object too, deletes the workload" in paused.text
    assert lock_of(cluster) is None
    status = operator.run("status", "-o", "json").expect(3).json
    assert (status["state"], status["farosDown"], len(status["waiting"])) == ("paused", False, 3)
    assert status["next"].startswith("faros-migrate apply")

    cluster.repo.move("indexer/suggest.yaml", "storefront/suggest.yaml")
    cluster.repo.move("indexer/synonyms.yaml", "storefront/synonyms.yaml")
    still = operator.run("apply", "--yes", "--timeout", "3s", "-o", "json").expect(3).json
    assert [obj["name"] for obj in still["waiting"]] == ["configmap-rates"]

    cluster.repo.move("storefront/rates.yaml", "ledger/rates.yaml")
    operator.run("apply", "--yes").expect(0)
    assert track_paths(cluster) == TEAMS | {"shop-storefront", "billing-ledger"}
    assert owner_names(cluster)["GitTrackObject", "billing", "configmap-rates"] == [("GitTrack", "ledger")]
    assert_migrated(operator, "multi-namespace", uids)


def test_multi_namespace_goes_on_once_the_proposed_gittracks_are_applied(operator):
    cluster = scenarios.build(operator.cluster, "multi-namespace")
    uids = cluster.uids()
    assert "--copy-deploy-keys" in operator.run("apply", "--yes").expect(3).text
    assert cluster.api.get("Secret", "deploy-key", "billing") is None
    proposed = operator.state / "proposed-gittracks.yaml"
    assert len(list(yaml.safe_load_all(proposed.read_text()))) == 2

    cluster.kubectl("apply", "-f", proposed)
    operator.run("apply", "--yes", "--copy-deploy-keys").expect(0)

    assert track_paths(cluster) == TRACKS["multi-namespace"]
    assert_migrated(operator, "multi-namespace", uids)
