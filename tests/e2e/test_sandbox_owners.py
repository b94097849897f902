"""The sandbox's Flux and Argo CD delete and take back what the real ones do.

It takes FLUX_BINARIES and ARGOCD_BINARIES.
"""

import json

import pytest

from tests.running.owner_tools import helm, marked, write_chart
from tests.sandbox.api import wait_for
from tests.sandbox.argocd import FINALIZER, INSTANCE, REFRESH, SYNC_OPTIONS, TRACKING_ID
from tests.sandbox.argocd.programs import real_folder
from tests.sandbox.flux.controller import condition
from tests.sandbox.flux.helm import read_record, stored_record
from tests.sandbox.manifests import config_map, deployment, manifest, secret

HOME = "flux-system"
PRUNING = {"automated": {"prune": True}}


def uids(api, namespace, kind="ConfigMap"):
    return {obj["metadata"]["name"]: obj["metadata"]["uid"] for obj in api.list(kind, namespace)}


def test_flux_deletes_and_takes_back_what_its_controllers_do(flux, modern_cluster):
    modern_cluster.namespaces("plain", "charted", "failing")
    a_resumed_kustomization_syncs_at_once(flux)
    a_deleted_kustomization_follows_its_policy(flux)
    a_release_is_upgraded_over_an_edited_record_and_uninstalled_with_its_owner(flux)
    remediation_deletes_what_an_install_adopted(flux)


def a_resumed_kustomization_syncs_at_once(flux):
    app = "Kustomization", HOME, "app"
    flux.repo.write("app/all.yaml", config_map("plain", "stays"), config_map("plain", "goes"))
    flux.add_kustomization(HOME, "app", "app")
    flux.update(*app, suspend=True)
    flux.repo.write("app/all.yaml", config_map("plain", "stays", level="${LEVEL}"))
    flux.sync(*app)
    assert uids(flux.api, "plain").keys() == {"stays", "goes"}

    resumed = flux.update(*app, suspend=False, postBuild={"substitute": {"LEVEL": "debug"}})
    assert resumed["status"]["lastAppliedRevision"].endswith(
        flux.repo.git("rev-parse", "HEAD").decode().strip()
    )
    assert [obj["data"] for obj in flux.api.list("ConfigMap", "plain")] == [{"level": "debug"}]

    flux.repo.remove("app")
    assert condition(flux.sync(*app, check=False), "Ready")["reason"] == "ArtifactFailed"
    flux.delete(*app)
    assert uids(flux.api, "plain") == {}


def a_deleted_kustomization_follows_its_policy(flux):
    cases = {
        "orphan": {"deletionPolicy": "Orphan"},
        "unpruned": {"prune": False},
        "deleted": {"prune": False, "deletionPolicy": "Delete"},
        "suspended": {},
    }
    flux.repo.write_all({f"{name}/all.yaml": [config_map("plain", name)] for name in cases})
    for name, spec in cases.items():
        flux.add_kustomization(HOME, name, name, **spec)
    flux.update("Kustomization", HOME, "suspended", suspend=True)
    for name in cases:
        flux.delete("Kustomization", HOME, name)
    assert uids(flux.api, "plain").keys() == {"orphan", "unpruned", "suspended"}


def a_release_is_upgraded_over_an_edited_record_and_uninstalled_with_its_owner(flux):
    release = "HelmRelease", "charted", "web"
    shown = {name: f"{{{{ .Values.{name} }}}}" for name in ("inline", "file", "path", "nested.both", "alone")}
    write_chart(flux.repo.path / "web", config_map(None, "web", **shown))
    flux.repo.commit("Add a chart")
    flux.api.create(secret("charted", "values", whole="{inline: lost, file: 'a,b'}", single="set"))
    reference = {"kind": "Secret", "name": "values"}
    patch = json.dumps([{"op": "add", "path": "/data/patched", "value": "too"}])
    flux.add_helm_release(
        "charted",
        "web",
        "web",
        values={"inline": "wins", "path": "inline", "nested": {"both": "inline"}},
        valuesFrom=[reference | {"valuesKey": "whole"}]
        + [
            reference | {"valuesKey": "single", "targetPath": path}
            for path in ("path", "nested.both", "alone")
        ],
        postRenderers=[{"kustomize": {"patches": [{"target": {"kind": "ConfigMap"}, "patch": patch}]}}],
    )
    data = {
        "inline": "wins",
        "file": "a,b",
        "path": "inline",
        "nested.both": "inline",
        "alone": "set",
        "patched": "too",
    }
    assert flux.api.get("ConfigMap", "web", "charted")["data"] == data

    flux.update(*release, suspend=True)
    record = read_record(flux.api.get("Secret", "sh.helm.release.v1.web.v1", "charted"))
    edited = stored_record(record | {"manifest": ""})
    flux.api.patch("Secret", "sh.helm.release.v1.web.v1", "charted", {"data": edited})
    assert flux.sync(*release)["status"]["history"][0]["version"] == 1
    assert [found["version"] for found in flux.update(*release, suspend=False)["status"]["history"]] == [2]

    flux.delete(*release)
    assert uids(flux.api, "charted") == {}
    assert json.loads(helm(flux.plane, "list", "--namespace=charted", "--all", "-o", "json").out) == []


def remediation_deletes_what_an_install_adopted(flux):
    live = deployment("failing", "web")
    live["spec"]["selector"] = {"matchLabels": {"old": "selector"}}
    live["spec"]["template"]["metadata"]["labels"] = {"old": "selector"}
    flux.api.create(live)
    before = uids(flux.api, "failing", "Deployment")
    write_chart(flux.repo.path / "failing", deployment(None, "web"))
    flux.repo.commit("Add a chart")

    stalled = flux.add_helm_release("failing", "web", "failing", check=False)
    assert condition(stalled, "Stalled")["reason"] == "RetriesExceeded"
    assert uids(flux.api, "failing", "Deployment") == before

    remediation = {"remediation": {"retries": 1, "strategy": "uninstall"}}
    flux.update("HelmRelease", "failing", "web", upgrade=remediation)
    assert uids(flux.api, "failing", "Deployment")["web"] != before["web"]


def test_argo_cd_goes_by_its_mark_when_it_heals_prunes_and_deletes(argocd):
    api, repo = argocd.api, argocd.repo
    guards = {"undeleted": {SYNC_OPTIONS: "Delete=false"}, "kept": {"helm.sh/resource-policy": "keep"}}
    staying = [marked(config_map(None, name), annotations=guards.get(name)) for name in (*guards, "shared")]
    repo.write("shop/all.yaml", *staying, config_map(None, "pruned"), config_map(None, "guarded"))
    policy = {"automated": {"prune": True, "selfHeal": True}, "syncOptions": ["CreateNamespace=true"]}
    status = argocd.add_application("argocd", "shop", "shop", "shop", syncPolicy=policy)["status"]
    assert status["sync"]["revision"] == repo.git("rev-parse", "HEAD").decode().strip()
    assert [found["status"] for found in status["resources"]] == ["Synced"] * 5
    marks = api.get("ConfigMap", "shared", "shop")["metadata"]["annotations"]
    assert marks[TRACKING_ID] == "shop:/ConfigMap:shop/shared"
    assert TRACKING_ID in marks["kubectl.kubernetes.io/last-applied-configuration"]

    api.patch("ConfigMap", "shared", "shop", {"data": {"level": "by hand"}})
    wait_for(lambda: api.get("ConfigMap", "shared", "shop")["data"] == {"level": "info"}, "self-healing")

    api.patch("ConfigMap", "guarded", "shop", {"metadata": {"annotations": {SYNC_OPTIONS: "Prune=false"}}})
    api.create(marked(secret("shop", "stamped"), annotations={TRACKING_ID: "shop:/Secret:shop/stamped"}))
    repo.write("shop/all.yaml", *staying)
    argocd.refresh("argocd", "shop")
    assert uids(api, "shop").keys() == {*guards, "shared", "guarded"}
    assert uids(api, "shop", "Secret") == {}

    write_chart(repo.path / "other", config_map(None, "shared"))
    repo.commit("Add a chart")
    argocd.add_application(
        "argocd", "other", "other", "shop", syncPolicy={"syncOptions": ["FailOnSharedResource=true"]}
    )
    state = argocd.sync("argocd", "other", check=False)["status"]["operationState"]
    assert state["message"].startswith("Shared resource found: ConfigMap/shared")
    argocd.delete("argocd", "other")
    assert "shared" in uids(api, "shop")

    argocd.delete("argocd", "shop")
    assert uids(api, "shop").keys() == guards.keys()


def test_argo_cd_sees_a_commit_only_when_asked_and_goes_on_from_its_cache(argocd, modern_cluster):
    modern_cluster.namespaces("unpolled", "typo", "outage", "refused")
    a_commit_waits_for_a_refresh_and_an_old_revision_marks_again(argocd)
    a_typo_hides_what_is_unmarked_or_prunes_the_file(argocd)
    an_outage_fails_a_sync_by_hand_but_not_self_healing(argocd)
    a_failed_automated_sync_is_retried_and_then_left(argocd)


def head(argocd):
    return argocd.repo.git("rev-parse", "HEAD").decode().strip()


def conditions(app):
    return {found["type"]: found["message"] for found in app["status"].get("conditions", [])}


def annotate(api, namespace, name, annotations):
    api.patch("ConfigMap", name, namespace, {"metadata": {"annotations": annotations}})


def annotations_of(api, namespace, name):
    return api.get("ConfigMap", name, namespace)["metadata"].get("annotations", {})


def a_commit_waits_for_a_refresh_and_an_old_revision_marks_again(argocd):
    api, app = argocd.api, ("argocd", "unpolled")
    argocd.repo.write("unpolled/all.yaml", config_map(None, "stays"), config_map(None, "leaves"))
    first = head(argocd)
    argocd.add_application(*app, "unpolled", "unpolled", syncPolicy=PRUNING)
    argocd.repo.write("unpolled/all.yaml", config_map(None, "stays"))
    annotate(api, "unpolled", "leaves", {TRACKING_ID: None})
    status = argocd.update(*app, syncPolicy={"automated": None})["status"]
    assert (status["sync"]["revision"], len(status["resources"])) == (first, 2)

    api.patch("Application", "unpolled", "argocd", {"metadata": {"annotations": {REFRESH: "hard"}}})
    wait_for(lambda: REFRESH not in argocd.get(*app)["metadata"].get("annotations", {}), "the refresh")
    refreshed = argocd.get(*app)
    assert (refreshed["status"]["sync"]["revision"], len(refreshed["status"]["resources"])) == (
        head(argocd),
        1,
    )
    assert "syncPolicy" not in refreshed["spec"]

    argocd.sync(*app, revision=first)
    assert TRACKING_ID in annotations_of(api, "unpolled", "leaves")
    argocd.sync(*app)
    assert uids(api, "unpolled").keys() == {"stays", "leaves"}
    api.patch("Application", "unpolled", "argocd", {"operation": {"sync": {"prune": True}}})
    history = argocd.settle(*app)["status"]["history"]
    assert [entry["revision"] for entry in history] == [first, first, head(argocd), head(argocd)]
    assert uids(api, "unpolled").keys() == {"stays"}


def a_typo_hides_what_is_unmarked_or_prunes_the_file(argocd):
    api, app = argocd.api, ("argocd", "typo")
    argocd.repo.write_all({f"typo/{name}.yaml": [config_map(None, name)] for name in ("a", "b", "unmarked")})
    argocd.add_application(*app, "typo", "typo", syncPolicy=PRUNING)
    annotate(api, "typo", "unmarked", {TRACKING_ID: None})
    argocd.repo.write("typo/b.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: b\n")
    broken = argocd.refresh(*app)
    assert 'Failed to unmarshal "b.yaml"' in conditions(broken)["ComparisonError"]
    assert [broken["status"]["sync"][field] for field in ("status", "revision")] == ["Unknown", "master"]
    assert [found["name"] for found in broken["status"]["resources"]] == ["a", "b"]

    argocd.repo.write("typo/b.yaml", "apiVersion: v1\nknid: ConfigMap\nmetadata: {name: b}\n")
    assert conditions(argocd.refresh(*app)) == {}
    assert uids(api, "typo").keys() == {"a", "unmarked"}


def an_outage_fails_a_sync_by_hand_but_not_self_healing(argocd):
    api, app = argocd.api, ("argocd", "outage")
    argocd.repo.write("outage/all.yaml", config_map(None, "web"))
    argocd.add_application(*app, "outage", "outage")
    argocd.sync(*app)
    argocd.repo.unreachable = True
    failed = argocd.sync(*app, check=False)
    state = failed["status"]["operationState"]
    assert (state["phase"], state["message"]) == (
        "Error",
        f"ComparisonError: {conditions(failed)['ComparisonError']}",
    )

    annotate(api, "outage", "web", {TRACKING_ID: None})
    healed = argocd.update(*app, syncPolicy={"automated": {"selfHeal": True}})
    assert (conditions(healed), healed["status"]["sync"]["status"]) == ({}, "Synced")
    assert TRACKING_ID in annotations_of(api, "outage", "web")

    assert conditions(argocd.refresh(*app)).keys() == {"ComparisonError"}
    argocd.repo.unreachable = False
    assert conditions(argocd.settle(*app)).keys() == {"ComparisonError"}
    assert conditions(argocd.refresh(*app)) == {}


def a_failed_automated_sync_is_retried_and_then_left(argocd):
    app = "argocd", "refused"
    argocd.repo.write("refused/all.yaml", config_map(None, "fine"), config_map(None, "Not_A_Name"))
    state = argocd.add_application(*app, "refused", "refused", syncPolicy=PRUNING)["status"]["operationState"]
    assert (state["phase"], state["retryCount"]) == ("Running", 1)
    results = {found["name"]: found["status"] for found in state["syncResult"]["resources"]}
    assert results == {"fine": "Synced", "Not_A_Name": "SyncFailed"}
    assert argocd.terminate(*app)["status"]["operationState"]["phase"] == "Failed"
    left = argocd.refresh(*app)
    assert conditions(left)["SyncError"].startswith(f"Failed last sync attempt to [{head(argocd)}]")
    assert "operation" not in left and "history" not in left["status"]


def test_argo_cd_skips_what_looks_synced_restores_children_and_runs_delete_hooks(argocd, modern_cluster):
    modern_cluster.namespaces("labelled", "children", "cascading", "orphaning")
    a_sync_of_what_differs_does_not_mark_an_object_with_the_instance_label(argocd)
    an_application_set_strips_all_that_it_neither_ignores_nor_preserves(argocd)
    delete_hooks_run_with_or_without_the_resources_finalizer(argocd)


def a_sync_of_what_differs_does_not_mark_an_object_with_the_instance_label(argocd):
    web = marked(config_map("labelled", "web"), {INSTANCE: "core"})
    argocd.api.create(web)
    argocd.repo.write("labelled/all.yaml", web, config_map(None, "new"))
    policy = {"syncOptions": ["ApplyOutOfSyncOnly=true"]}
    argocd.add_application("argocd", "labelled", "labelled", "labelled", syncPolicy=policy)
    status = argocd.sync("argocd", "labelled")["status"]
    assert [found["name"] for found in status["operationState"]["syncResult"]["resources"]] == ["new"]
    assert (status["sync"]["status"], annotations_of(argocd.api, "labelled", "web")) == ("Synced", {})


def an_application_set_strips_all_that_it_neither_ignores_nor_preserves(argocd):
    argocd.repo.write("child/all.yaml", config_map(None, "web"))
    argocd.add_application_set(
        "children",
        ["child"],
        argocd.application("argocd", "{{name}}", "{{name}}", "children", syncPolicy=PRUNING),
        ignoreApplicationDifferences=[{"jsonPointers": ["/spec/syncPolicy"]}],
        preservedFields={"annotations": ["kept"], "labels": ["kept"]},
    )
    marks = {"kept": "yes", "stripped": "yes"}
    spec = {"syncPolicy": None, "revisionHistoryLimit": 3}
    patch = {"metadata": {"annotations": marks, "labels": marks}, "spec": spec}
    argocd.api.patch("Application", "child", "argocd", patch)
    child = argocd.settle("argocd", "child")
    assert child["metadata"]["annotations"] == child["metadata"]["labels"] == {"kept": "yes"}
    assert not child["spec"].keys() & spec.keys()

    before = uids(argocd.api, "children")
    argocd.delete("argocd", "child")
    assert uids(argocd.api, "children")["web"] != before["web"]


def delete_hooks_run_with_or_without_the_resources_finalizer(argocd):
    pod = {"restartPolicy": "Never", "containers": [{"name": "job", "image": "registry.example.com/job:1"}]}
    job = manifest("batch/v1", "Job", None, "before", spec={"template": {"spec": pod}})
    write_chart(
        argocd.repo.path / "hooked",
        config_map(None, "web"),
        marked(job, annotations={"helm.sh/hook": "pre-delete"}),
        marked(config_map(None, "after"), annotations={"helm.sh/hook": "post-delete"}),
    )
    argocd.repo.commit("Add a chart")
    stages = [f"{when}-delete-finalizer.argocd.argoproj.io" for when in ("pre", "post")]
    added = [name for stage in stages for name in (stage, f"{stage}/cleanup")]
    for name, own, left in (("cascading", [FINALIZER], {"after"}), ("orphaning", [], {"web", "after"})):
        app = argocd.add_application("argocd", name, "hooked", name, bool(own), syncPolicy=PRUNING)
        assert app["metadata"]["finalizers"] == own + added
        assert [found["name"] for found in app["status"]["resources"]] == ["web"]
        argocd.delete("argocd", name)
        assert uids(argocd.api, name).keys() == left
    assert uids(argocd.api, "orphaning", "Job").keys() == {"before"}


def test_a_folder_that_lacks_one_of_argo_cds_programs_is_an_error_that_names_it(monkeypatch, tmp_path):
    monkeypatch.setenv("ARGOCD_BINARIES", str(tmp_path))
    for program in ("argocd-application-controller", "argocd-applicationset-controller"):
        (tmp_path / program).touch(mode=0o755)

    with pytest.raises(RuntimeError, match="has no executable argocd-repo-server and no "):
        real_folder()
