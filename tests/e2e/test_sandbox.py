"""The sandbox judges the product, so it is itself held against what the real Faros and Kubernetes do."""

import json
import re
import time
from pathlib import Path

import pytest
import urllib3
import yaml
from click.testing import CliRunner

from tests.sandbox import control_plane, manifests, runbook, scenarios
from tests.sandbox.__main__ import main
from tests.sandbox.api import ApiError, identity, wait_for
from tests.sandbox.baseline import Baseline
from tests.sandbox.control_plane import DEFAULT_VERSION
from tests.sandbox.faros.records import conditions_of, last_applied, owners_of
from tests.sandbox.proxy import DROP, Proxy, Reply
from tests.sandbox.scenarios import NEW_IMAGE, OLD_IMAGE, config_map, deployment

CAPTURES = Path(__file__).parents[1] / "captures"
DUMPS = {"gt": "GitTrack", "cgt": "ClusterGitTrack", "gto": "GitTrackObject", "cgto": "ClusterGitTrackObject"}
GITTRACKS_ONLY = ["--gittrack-mode=Enabled", "--clustergittrack-mode", "disabled"]


def essentials(obj):
    """What Faros wrote, less what differs from run to run: UIDs, times, the URL and objectsInSync."""
    status = obj.get("status", {}) if obj["kind"] in DUMPS.values() else {}
    written = {
        "owners": owners_of(obj),
        "lastApplied": last_applied(obj),
        "spec": obj["spec"] | {"repository": None} if status else None,
        "status": status | {"objectsInSync": None, "conditions": None},
        "conditions": [
            (found["type"], found["status"], found["reason"]) for found in status.get("conditions", [])
        ],
    }
    return json.loads(re.sub(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "UID", json.dumps(written)))


def assert_agrees(cluster, capture):
    real = [obj for dump in capture.glob("*.json") for obj in json.loads(dump.read_text())["items"]]
    kinds = {obj["kind"] for obj in real} | set(DUMPS.values())
    ours = [
        obj for kind in kinds for obj in cluster.api.list(kind) if kind in DUMPS.values() or last_applied(obj)
    ]
    assert {identity(obj): essentials(obj) for obj in ours} == {
        identity(obj): essentials(obj) for obj in real
    }


def migrate_by_hand(cluster, path):
    runbook.scale(cluster, 0)
    if path == "single-namespace":
        runbook.strip(cluster)
        runbook.create_cluster_tracks(cluster)
        runbook.upgrade(cluster, "Disabled", "IncludeNamespaced")
        runbook.remove_tracks(cluster)
    else:
        runbook.strip_invalid(cluster)
        runbook.create_cluster_tracks(
            cluster, ["storefront", "ledger" if path == "multi-namespace" else "indexer"]
        )
        if path == "multi-namespace":
            cluster.repo.move("indexer/suggest.yaml", "storefront/suggest.yaml")
            cluster.repo.move("indexer/synonyms.yaml", "storefront/synonyms.yaml")
            cluster.repo.move("storefront/rates.yaml", "storefront-billing/rates.yaml")
            cluster.add_track("billing", "storefront-billing", "storefront-billing")
        runbook.upgrade(cluster, "Enabled", "ExcludeNamespaced")
    cluster.settle()


def edit_is_repaired(cluster, namespace, name):
    cluster.api.patch("ConfigMap", name, namespace, {"data": {"level": "edited"}})
    cluster.settle()
    return cluster.api.get("ConfigMap", name, namespace)["data"] == {"level": "info"}


def faros_status(cluster):
    cluster.settle()
    (pod,) = cluster.api.list("Pod", "faros-system")
    return pod["status"]["containerStatuses"][0]


@pytest.mark.parametrize("path", ["cluster-scoped-only", "single-namespace", "multi-namespace"])
def test_the_stand_in_writes_what_the_real_faros_wrote_before_and_after_a_migration(cluster, path):
    scenarios.build(cluster, path)
    assert_agrees(cluster, CAPTURES / path / "before")
    uids = cluster.uids()
    migrate_by_hand(cluster, path)
    assert_agrees(cluster, CAPTURES / path / "after")
    cluster.plane.restart_controllers()
    assert cluster.uids() == uids


def test_restarting_the_collector_loses_objects_that_have_invalid_references(cluster):
    uids = scenarios.build(cluster, "single-namespace").uids()

    def restart_loses_some():
        cluster.plane.restart_controllers()
        return not uids.items() <= cluster.uids().items()

    assert any(restart_loses_some() for _ in range(10))


def test_a_current_collector_deletes_objects_owned_across_namespaces_as_soon_as_it_runs(cluster_of):
    cluster = scenarios.build(cluster_of("1.34.3"), "single-namespace")
    runbook.scale(cluster, 0)
    assert cluster.api.get("ConfigMap", "rates", "billing")
    cluster.plane.start_controllers()
    wait_for(lambda: not cluster.api.get("ConfigMap", "rates", "billing"), "the workload to be deleted")
    assert cluster.api.get("ConfigMap", "tool-settings", "gitops")


@pytest.mark.parametrize(
    ("image", "args", "code"),
    [
        (NEW_IMAGE, ["--namespace=shop"], 0),
        (NEW_IMAGE, ["--namespace", "shop", "--gittrack-mode=Enabled"], 0),
        (NEW_IMAGE, ["--gittrack-mode=Sometimes"], 2),
        (OLD_IMAGE, ["--gittrack-mode=Enabled"], 2),
    ],
)
def test_faros_crash_loops_on_flags_that_it_refuses(cluster, image, args, code):
    cluster.add_faros(image=image, args=args)
    status = faros_status(cluster)
    assert status["state"]["waiting"]["reason"] == "CrashLoopBackOff"
    assert status["lastState"]["terminated"]["exitCode"] == code


def test_the_new_faros_crash_loops_until_its_crd_is_installed(cluster_of):
    cluster = cluster_of("1.17.5", cluster_track_crd=False)
    cluster.add_faros(image=NEW_IMAGE, kind="Deployment")
    assert faros_status(cluster)["lastState"]["terminated"]["exitCode"] == 2
    cluster.install_cluster_track_crd()
    assert wait_for(lambda: faros_status(cluster)["ready"], "Faros to start")


def test_a_missing_image_is_never_pulled(cluster):
    cluster.add_faros(image="registry.example.com/missing:v0.7.0")
    assert faros_status(cluster)["state"]["waiting"]["reason"] == "ImagePullBackOff"


def test_a_gittrack_and_its_clustergittrack_fight_when_one_faros_serves_both(cluster):
    scenarios.build(cluster, "single-namespace")
    runbook.scale(cluster, 0)
    runbook.create_cluster_tracks(cluster)
    runbook.upgrade(cluster, "Enabled", "IncludeNamespaced")
    owners = []

    def flipped_often():
        kind = owners_of(cluster.api.get("GitTrackObject", "configmap-tool-settings", "gitops"))[0]["kind"]
        if owners[-1:] != [kind]:
            owners.append(kind)
        return len(owners) > 5

    assert wait_for(flipped_often, "the owner to keep changing")


def test_the_old_faros_owns_stripped_objects_again_and_is_then_quiet(cluster):
    scenarios.build(cluster, "single-namespace")
    runbook.strip(cluster)
    cluster.settle()
    assert_agrees(cluster, CAPTURES / "single-namespace" / "before")
    versions = cluster.versions()
    time.sleep(0.5)
    assert cluster.versions() == versions


def test_drift_is_repaired_only_under_an_owner_that_is_served(cluster):
    scenarios.build(cluster, "multi-namespace")
    assert edit_is_repaired(cluster, "billing", "rates")
    runbook.scale(cluster, 0)
    runbook.strip_invalid(cluster)
    runbook.upgrade(cluster, "Enabled", "ExcludeNamespaced")
    cluster.settle()
    assert edit_is_repaired(cluster, "shop", "web-settings")
    assert not edit_is_repaired(cluster, "billing", "rates")


@pytest.mark.parametrize(
    ("options", "survives"), [({}, False), ({"image": NEW_IMAGE, "args": GITTRACKS_ONLY}, True)]
)
def test_only_the_old_faros_deletes_the_objects_of_a_file_that_does_not_parse(cluster, options, survives):
    scenarios.build(cluster, "not-impacted", **options)
    cluster.repo.write("ledger/settings.yaml", "data: [")
    cluster.api.patch("GitTrack", "ledger", "billing", {"metadata": {"annotations": {"look": "now"}}})
    cluster.settle()
    assert conditions_of(cluster.api.get("GitTrack", "ledger", "billing"))["FilesParsed"]["status"] == "False"
    assert bool(cluster.api.get("GitTrackObject", "configmap-ledger-settings", "billing")) == survives


def test_a_track_without_its_key_or_its_repository_is_not_fetched(cluster):
    cluster.repo.write("app/settings.yaml", config_map("shop", "settings"))
    cluster.add_track("shop", "no-key", "app", deployKey={"secretName": "absent", "key": "id"})
    cluster.add_track("shop", "no-host", "app", repository="git@unreachable.example.com:app.git")
    cluster.add_track("shop", "no-files", "elsewhere")
    scenarios.start(cluster)
    tracks = cluster.api.list("GitTrack")
    assert [conditions_of(track)["FilesFetched"]["status"] for track in tracks] == ["False"] * 3
    assert not cluster.uids()


def test_a_second_faros_with_the_same_lease_waits_for_the_first_to_end(cluster):
    election = ["--leader-election", "--leader-election-id=faros"]
    scenarios.build(cluster, "not-impacted", args=election)
    cluster.add_faros("second", image=NEW_IMAGE, args=election + GITTRACKS_ONLY)
    cluster.settle()
    assert [faros.settings.is_old for faros in cluster.node.running()] == [True]
    cluster.api.patch("StatefulSet", "faros", "faros-system", {"spec": {"replicas": 0}})
    wait_for(lambda: not cluster.api.get("Pod", "faros-0", "faros-system"), "the first to end")
    assert not cluster.node.running(), "nobody gives a lock up"
    cluster.api.patch("ConfigMap", "faros", "faros-system", {"metadata": {"annotations": None}})
    cluster.settle(timeout=10)
    assert [faros.settings.is_old for faros in cluster.node.running()] == [False]


def test_a_faros_that_manages_itself_undoes_a_scale_to_zero(cluster):
    cluster.node.termination_delay = 1
    cluster.repo.write("faros/faros.yaml", cluster.faros_manifest(kind="Deployment"))
    cluster.add_track("faros-system", "faros", "faros")
    scenarios.start(cluster, kind="Deployment")
    runbook.scale(cluster, 0)
    assert cluster.api.get("Deployment", "faros", "faros-system")["spec"]["replicas"] == 1


def test_the_never_strategy_leaves_drift_alone(cluster):
    web = deployment("shop", "web")
    web["metadata"]["annotations"] = {"faros.pusher.com/update-strategy": "never"}
    cluster.repo.write("app/web.yaml", web)
    cluster.add_track("shop", "app", "app")
    scenarios.start(cluster)
    cluster.api.patch("Deployment", "web", "shop", {"spec": {"replicas": 2}})
    cluster.settle()
    assert cluster.api.get("Deployment", "web", "shop")["spec"]["replicas"] == 2


def test_faros_works_on_after_the_api_server_restarts(cluster):
    scenarios.build(cluster, "not-impacted")
    cluster.plane.restart_apiserver()
    assert wait_for(lambda: edit_is_repaired(cluster, "search", "index-settings"), "a repair")


def test_a_reset_leaves_nothing_of_the_test_before(cluster_of):
    cluster = scenarios.build(cluster_of("1.17.5"), "single-namespace")
    cluster.api.patch("ClusterRoleBinding", "operator", None, {"subjects": []})
    api = cluster_of("1.17.5").api
    assert not any(api.list(kind) for kind in (*DUMPS.values(), "Pod", "ReplicaSet", "StatefulSet"))
    assert not api.get("Namespace", "shop")
    assert api.get("ClusterRoleBinding", "operator")["subjects"][0]["name"] == "operator"


def test_a_watch_that_breaks_off_during_a_reset_misses_no_deletion(plane):
    path = "/apis/rbac.authorization.k8s.io/v1/clusterroles"

    def changed_since(version):
        events = plane.api.watch(f"{path}?watch=true&timeoutSeconds=1&resourceVersion={version}")
        return [event["object"]["metadata"] for event in events]

    roles = [plane.api.create(manifests.cluster_role(name)) for name in ("a", "b", "c")]
    plane.reset()
    first, *rest = changed_since(roles[-1]["metadata"]["resourceVersion"])
    assert [role["name"] for role in rest] == ["b", "c"]
    assert changed_since(first["resourceVersion"]) == rest


def test_a_reset_gives_up_on_an_object_that_keeps_coming_back(plane, monkeypatch):
    restore = Baseline.restore

    def restore_after_a_write(baseline):
        plane.api.ensure(config_map("default", "stubborn"))
        return restore(baseline)

    monkeypatch.setattr(Baseline, "restore", restore_after_a_write)
    monkeypatch.setattr(control_plane, "_RESET_ROUNDS", 3)
    with pytest.raises(RuntimeError, match="/registry/configmaps/default/stubborn"):
        plane.reset()


def test_the_proxy_fails_requests_before_or_after_they_are_applied(plane):
    with Proxy(plane) as proxy:

        def create(name, query=""):
            url = f"{proxy.url}/api/v1/namespaces/default/configmaps{query}"
            return urllib3.request("POST", url, json=config_map("default", name), retries=False)

        assert create("rehearsed", "?dryRun=All").status == 201
        proxy.before = lambda request: Reply(429, headers={"Retry-After": "1"})
        assert create("refused").json()["reason"] == "TooManyRequests"
        proxy.before, proxy.after = None, lambda request, reply: DROP
        with pytest.raises(urllib3.exceptions.ProtocolError):
            create("unanswered")
        watch = urllib3.request(
            "GET", f"{proxy.url}/api/v1/namespaces/default/configmaps?watch=1", preload_content=False
        )
        assert json.loads(next(watch.stream()))["object"]["metadata"]["name"] == "unanswered"
        watch.close()
    assert [request.body["metadata"]["name"] for request in proxy.writes] == ["refused", "unanswered"]
    assert [found["metadata"]["name"] for found in plane.api.list("ConfigMap", "default")] == ["unanswered"]
    assert [event["verb"] for event in plane.audit_events("operator")][:2] == ["create", "create"]


def test_the_limited_user_has_no_rights(plane):
    with pytest.raises(ApiError, match="403"):
        plane.api.impersonating("limited").list("GitTrack")


def test_a_scenario_loads_through_a_kubeconfig_with_a_client_certificate_but_only_once(plane_of, tmp_path):
    # A collector that hears of a tracked object before its GitTrack would delete the scenario as it loads.
    plane = plane_of(DEFAULT_VERSION, collector=False)
    certificate, key = plane.client_certificate()
    config = yaml.safe_load(plane.kubeconfig.read_text())
    config["users"][0]["user"] = {"client-certificate": str(certificate), "client-key": str(key)}
    (tmp_path / "config").write_text(yaml.safe_dump(config))
    command = ["load", "--kubeconfig", str(tmp_path / "config"), "single-namespace"]
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert len(plane.api.list("GitTrackObject")) == 6
    assert plane.api.get("Deployment", "web", "shop")
    assert plane.api.get("StatefulSet", "faros", "faros-system")
    assert "already has GitTracks" in CliRunner().invoke(main, command).output
