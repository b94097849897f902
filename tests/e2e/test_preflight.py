"""Each finding of a migration's preflight is shown with its objects, and stops `apply` before any write."""

from tests.e2e.outcomes import Notices, accepting, assert_finished, plan_of, refusal
from tests.running.operating import Operator, owner_names, real_writes
from tests.sandbox import runbook, scenarios
from tests.sandbox.scenarios import (
    NEW_IMAGE,
    cluster_role,
    cluster_role_binding,
    config_map,
    deployment,
    manifest,
    secret,
)

READING = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}


def test_all_that_would_undo_the_scale_down_or_the_flags_is_reported_together(operator):
    cluster = scenarios.build(operator.cluster, "cluster-scoped-only")

    def add(name, metadata=(), spec=(), **options):
        controller = cluster.faros_manifest(name, replicas=0, **options)
        controller["metadata"].update(metadata)
        controller["spec"].update(spec)
        cluster.api.create(controller)

    flux = {"kustomize.toolkit.fluxcd.io/name": "infra", "kustomize.toolkit.fluxcd.io/namespace": "flux"}
    argo = {"argocd.argoproj.io/tracking-id": "infra:apps/StatefulSet:faros-system/by-argo"}
    owner = {"apiVersion": "example.com/v1", "kind": "Installer", "name": "i", "uid": "1", "controller": True}
    add("by-flux", {"labels": flux})
    add("by-argo", {"annotations": argo})
    add("by-operator", {"ownerReferences": [owner]})
    add("paused", spec={"paused": True}, kind="Deployment")
    add("partitioned", spec={"updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"partition": 1}}})
    add("in-shell", command=["/bin/sh", "-c", "exec /bin/faros --sync-period=1m"])
    add("latest", image="quay.io/pusher/faros:latest")
    add("by-digest", image=f"quay.io/pusher/faros@sha256:{'0' * 64}")
    scaling = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "faros"}}
    scaling["maxReplicas"] = 2
    cluster.api.create(
        manifest("autoscaling/v1", "HorizontalPodAutoscaler", "faros-system", "h", spec=scaling)
    )

    blockers, _ = refusal(operator)
    absolute = {
        "paused-deployment": {"paused"},
        "update-partition": {"partitioned"},
        "opaque-command": {"in-shell"},
    }
    assert blockers.objects == absolute | {
        "autoscaler": {"faros"},
        "controller-managed": {"by-flux", "by-argo", "by-operator"},
        "unknown-version": {"latest", "by-digest"},
    }
    operator.run("apply", "--yes", *accepting(*blockers.objects.keys() - absolute)).expect(1)
    assert real_writes(cluster) == []

    with_image = plan_of(operator, "--faros-image", NEW_IMAGE, code=1)
    assert "unknown-version" not in Notices(with_image["blockers"]).objects
    assert Notices(with_image["warnings"]).objects == {"unknown-version": {"latest", "by-digest"}}


def test_all_that_is_wrong_with_the_tracks_is_reported_together_and_can_be_mended(cluster_of, tmp_path):
    cluster = scenarios.build(cluster_of(collector=False), "multi-namespace")
    api = cluster.api
    cluster.repo.write("copy/settings.yaml", config_map("search", "index-settings"))
    cluster.repo.write("leaving/a.yaml", config_map("shop", "leaving"))
    cluster.repo.write("gone/a.yaml", config_map("shop", "orphan"))
    cluster.add_track("search", "copy", "copy")
    cluster.add_track("shop", "broken", "ledger", reference="no-such-branch")
    cluster.add_track("shop", "leaving", "leaving")
    cluster.add_track("shop", "gone", "gone")
    cluster.add_track(None, "rival", "ledger/", reference="v1")
    runbook.scale(cluster, 1)
    runbook.scale(cluster, 0)
    api.delete("GitTrack", "leaving", "shop", policy="Orphan")
    api.delete("GitTrack", "gone", "shop")
    api.delete("Secret", "deploy-key", "shop")
    runbook.strip(cluster, lambda tracked: tracked["metadata"]["name"] == "deployment-web")

    operator, uids = Operator(cluster, tmp_path), cluster.uids()
    blockers, warnings = refusal(operator)
    assert blockers.objects == {
        "unhealthy-track": {"broken"},
        "track-deleting": {"leaving"},
        "deploy-key-missing": {"storefront"},
        "double-claim": {"copy"},
        "competing-track": {"rival"},
        "missing-owner": {"configmap-orphan"},
    }
    assert "search/configmap-index-settings" in blockers.text("double-claim")
    assert "FilesFetched=False" in blockers.text("unhealthy-track")
    assert warnings.objects == {"unowned": {"deployment-web"}, "dormant-track": {"rival"}}

    api.patch("GitTrack", "broken", "shop", {"spec": {"reference": "master", "subPath": "mended"}})
    api.patch("GitTrack", "leaving", "shop", {"metadata": {"finalizers": None}})
    api.patch("ClusterGitTrack", "rival", None, {"spec": {"reference": "master", "subPath": "ledger"}})
    api.create(secret("shop", "deploy-key", id="new key"))
    cluster.repo.write("mended/a.yaml", config_map("shop", "mended"))
    cluster.repo.write("copy/settings.yaml", config_map("search", "copy-settings"))
    runbook.scale(cluster, 1)
    runbook.scale(cluster, 0)
    for name in ("leaving", "gone"):
        cluster.add_track("shop", name, name)
    operator.migrate(*accepting("missing-owner"))
    assert_finished(operator, uids)
    assert owner_names(cluster)["ClusterGitTrackObject", None, "namespace-archive"] == [
        ("ClusterGitTrack", "rival")
    ]


def test_a_proposed_gittrack_needs_its_own_deploy_key_in_its_own_namespace(operator):
    cluster = scenarios.build(operator.cluster, "multi-namespace")
    assert Notices(plan_of(operator)["warnings"]).objects == {"deploy-key-missing": {"deploy-key"}}
    assert "--copy-deploy-keys" in operator.run("apply", "--yes", "--create-gittracks").expect(1).text

    cluster.api.create(secret("billing", "deploy-key", other="another key"))
    blockers, _ = refusal(operator)
    assert blockers.objects == {"deploy-key-missing": {"deploy-key"}}
    assert "Secret billing/deploy-key, which exists without it" in blockers.text("deploy-key-missing")

    cluster.api.patch("Secret", "deploy-key", "billing", secret("billing", "deploy-key", id="another key"))
    assert refusal(operator)[0].objects == {"deploy-key-conflict": {"deploy-key"}}


def test_missing_permissions_of_the_operator_and_of_faros_are_named(operator, tmp_path):
    cluster = scenarios.build(operator.cluster, "single-namespace")
    api = cluster.api
    limited = Operator(cluster, tmp_path, cluster.plane.kubeconfig_for("limited"))
    api.create(cluster_role("limited", [READING]))
    user = {"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": "limited"}
    api.create(cluster_role_binding("limited", subject=user))

    # Somebody who may only read is planning for somebody who may write.
    warnings = Notices(plan_of(limited)["warnings"])
    assert warnings.objects.keys() == {"missing-permission", "not-checked"}
    assert "Faros's ServiceAccount could not be checked" in warnings.text("not-checked")
    assert "missing-permission" in limited.run("apply", "--yes").expect(1).text

    most = {"apiGroups": ["", "apps", "authorization.k8s.io"], "resources": ["*"], "verbs": ["*"]}
    editing = {"apiGroups": ["faros.pusher.com"], "resources": ["*"], "verbs": ["create", "patch"]}
    api.patch("ClusterRole", "limited", None, {"rules": [READING, most, editing]})
    api.patch("ClusterRole", "faros", None, {"rules": [READING]})
    blockers, _ = refusal(limited, user="limited")
    assert blockers.objects == {"missing-permission": set(), "faros-permission": {"faros"}}
    assert "delete gittracks.faros.pusher.com in gitops" in blockers.text("missing-permission")
    assert "delete gittrackobjects" in blockers.text("missing-permission")
    assert "update clustergittracks" in blockers.text("faros-permission")


def test_namespaced_controllers_that_leave_a_gap_are_reported(operator):
    cluster = operator.cluster
    scenarios.prepare(cluster, "cluster-scoped-only")
    for home in ("search", "shop"):
        cluster.add_faros(f"faros-{home}", args=[f"--namespace={home}"])
    scenarios.start(cluster)
    cluster.api.create(deployment("faros-system", "faros-shop-cluster", replicas=0))

    chosen = ("--faros", "StatefulSet/faros-system/faros-shop")
    blockers, warnings = refusal(operator, *chosen, "--path", "single-namespace")
    assert blockers.objects == {
        "other-faros": {"faros-search"},
        "unserved-track": {"ledger", "indexer"},
        "name-taken": {"faros-shop-cluster"},
    }
    assert warnings.objects.keys() == {"path-ignored"}


def test_a_clustergittrack_must_not_apply_what_a_namespaced_faros_skips(operator):
    cluster = scenarios.build(operator.cluster, "single-namespace")
    template = cluster.faros_manifest(args=["--namespace=gitops"])["spec"]["template"]
    cluster.api.patch("StatefulSet", "faros", "faros-system", {"spec": {"template": template}})
    cluster.settle()
    assert refusal(operator)[0].objects == {"widens-scope": {"shop"}}


def test_a_cluster_with_no_controller_and_a_held_lock_are_reported(operator):
    cluster = scenarios.build(operator.cluster, "cluster-scoped-only")
    cluster.api.delete("StatefulSet", "faros", "faros-system")
    assert refusal(operator)[0].objects == {"no-controller": set()}

    cluster.api.create(config_map("kube-system", "faros-migrate-lock", holder="kim@laptop", stateId="other"))
    assert "kim@laptop" in Notices(plan_of(operator, code=1)["warnings"]).text("locked")
    assert "kim@laptop" in operator.run("apply", "--yes").expect(1).text
    assert real_writes(cluster) == []
