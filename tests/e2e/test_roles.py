"""The shipped ClusterRoles, for a user who has nothing else, under OwnerReferencesPermissionEnforcement."""

import pytest
import yaml

from tests.running.commands import ROOT
from tests.running.operating import (
    UNATTENDED,
    Operator,
    lock_of,
    owner_names,
    real_writes,
    setups,
    track_specs,
)
from tests.running.owner_tools import marked
from tests.sandbox import scenarios
from tests.sandbox.api import wait_for
from tests.situations.rehearsals import rehearse, told

LIMITED = {"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": "limited"}


def role(name):
    return yaml.safe_load((ROOT / "rbac" / f"{name}.yaml").read_text())


def holder_of(granted, cluster, folder):
    name = granted["metadata"]["name"]
    cluster.api.create(granted)
    cluster.api.create(scenarios.cluster_role_binding("limited", name, LIMITED))
    question = {"verb": "list", "group": "faros.pusher.com", "resource": "gittracks"}
    review = {"spec": {"user": "limited", "resourceAttributes": question}}
    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    wait_for(lambda: cluster.api.request("POST", path, review)["status"]["allowed"], f"the role {name}")
    return Operator(cluster, folder, cluster.plane.kubeconfig_for("limited"))


def refusals(cluster):
    return {
        (event["verb"], event["objectRef"]["resource"])
        for event in cluster.plane.audit_events("limited")
        if event["responseStatus"]["code"] == 403 and "dryRun=All" not in event["requestURI"]
    }


def assert_migrates_and_rolls_back(cluster, folder):
    user = holder_of(role("faros-migrate"), cluster, folder)
    before = cluster.uids(), owner_names(cluster), setups(cluster), set(track_specs(cluster))

    assert user.migrate("-o", "json").json["verification"]["ok"]
    assert owner_names(cluster) != before[1]

    user.run("rollback", "--yes").expect(0)
    cluster.settle()
    assert (cluster.uids(), owner_names(cluster), setups(cluster), set(track_specs(cluster))) == before
    assert not lock_of(cluster)
    assert not refusals(cluster)


def with_a_tracked_secret(cluster, path, folder):
    scenarios.prepare(cluster, path)
    cluster.repo.write(f"{folder}/secret.yaml", scenarios.secret("shop", "database", password="hunter2"))


def test_the_role_copies_keys_and_creates_tracks_and_takes_them_back(cluster, tmp_path):
    with_a_tracked_secret(cluster, "multi-namespace", "storefront")
    assert_migrates_and_rolls_back(scenarios.start(cluster), tmp_path)
    assert "create /api/v1/namespaces/billing/secrets" in real_writes(cluster, "limited")


def test_the_role_adds_a_controller_and_takes_it_back(cluster, tmp_path):
    cluster.repo.write("shop/all.yaml", scenarios.cluster_role("reader"), scenarios.config_map("shop", "web"))
    cluster.add_track("shop", "shop", "shop")
    scenarios.start(cluster, kind="Deployment", args=["--namespace=shop"])
    assert_migrates_and_rolls_back(cluster, tmp_path)
    assert "create /apis/apps/v1/namespaces/faros-system/deployments" in real_writes(cluster, "limited")


def test_the_role_retires_gittracks_and_restores_them(cluster_of, tmp_path):
    """It installs the CRD too, which the admission plugin takes 30 s to learn."""
    cluster = scenarios.build(cluster_of(cluster_track_crd=False), "single-namespace")
    assert_migrates_and_rolls_back(cluster, tmp_path)
    writes = real_writes(cluster, "limited")
    assert "create /apis/faros.pusher.com/v1alpha1/namespaces/gitops/gittracks" in writes
    assert any(write.endswith("/customresourcedefinitions") for write in writes)


def test_without_delete_on_tracked_objects_the_plugin_blocks_the_plan(cluster_of, tmp_path):
    cluster = cluster_of(cluster_track_crd=False)
    narrowed = role("faros-migrate")
    (rule,) = (rule for rule in narrowed["rules"] if "gittrackobjects" in rule["resources"])
    rule["verbs"].remove("delete")
    user = holder_of(narrowed, scenarios.build(cluster, "single-namespace"), tmp_path)
    plan = user.run("apply", *UNATTENDED, "-o", "json").expect(1).json
    assert "install-crd" in [step["name"] for step in plan["steps"]]
    lacking = "delete clustergittrackobjects.faros.pusher.com, delete gittrackobjects.faros.pusher.com"
    assert [blocker["message"] for blocker in plan["blockers"]] == [f"You may not: {lacking}."]
    assert not real_writes(cluster, "limited")


def test_the_read_role_checks_plans_and_verifies_but_cannot_apply(cluster, operator):
    reader = holder_of(
        role("faros-migrate-read"), scenarios.build(cluster, "single-namespace"), operator.folder
    )
    assert reader.check("-o", "json").expect(1).json["complete"]
    plan = reader.run("plan", "--out", "plan.json", "-o", "json").expect(0).json
    warnings = {warning["id"]: warning["message"] for warning in plan["warnings"]}
    assert set(warnings) == {"not-checked", "missing-permission"}
    assert "deploy key" in warnings["not-checked"]
    assert "missing-permission" in reader.run("apply", "--yes").expect(1).text

    operator.run("apply", "plan.json", "--yes").expect(0)

    reader.check().expect(0)
    assert reader.run("verify", "-o", "json").expect(0).json["uids"] == {"before": 20, "kept": 20}
    assert refusals(cluster) == {("get", "secrets")}
    assert not real_writes(cluster, "limited")


def test_the_owners_role_sees_every_kind(cluster, tmp_path):
    reader = holder_of(role("faros-migrate-owners"), scenarios.build(cluster, "single-namespace"), tmp_path)
    assert reader.check("--all-resources", "-o", "json").expect(1).json["complete"]
    assert reader.run("owners", "-o", "json").expect(0).json["complete"]
    assert not refusals(cluster)


def test_the_read_role_does_not_vouch_for_secrets_that_it_cannot_list(cluster, operator):
    with_a_tracked_secret(cluster, "not-impacted", "storefront")
    reader = holder_of(role("faros-migrate-read"), scenarios.start(cluster), operator.folder)
    operator.migrate()
    result = reader.run("verify").expect(2)
    assert result.out.startswith("Not verified: part of the cluster could not be seen")
    assert "secrets" in result.text


@pytest.mark.parametrize("rule", role("faros-migrate-read")["rules"], ids=lambda rule: rule["resources"][0])
def test_the_read_role_neither_writes_nor_reads_secrets(rule):
    assert not {"*", "secrets"} & set(rule["resources"])
    assert set(rule["verbs"]) <= {"get", "list", "watch"} or rule["resources"] == ["subjectaccessreviews"]


def test_the_role_of_owners_is_enough_to_rehearse(cluster_of, tmp_path):
    cluster = cluster_of("1.34.3", collector=False)
    gone = {"apiVersion": "v1", "kind": "ConfigMap", "name": "gone", "uid": "0"}
    cluster.api.create(marked(scenarios.config_map("default", "child"), ownerReferences=[gone]))
    user = holder_of(role("faros-migrate-owners"), cluster, tmp_path)
    report = rehearse([user.kubeconfig], tmp_path, "-o", "json").expect(1).json
    assert told(report)["deleted"] == ["ConfigMap default/child"] and report["complete"]
    assert not refusals(cluster)
