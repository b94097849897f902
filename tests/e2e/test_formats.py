"""What a release left half done or finished is resumed, verified and rolled back, with its plan ids."""

import json

import pytest

from tests.running.operating import UNATTENDED
from tests.running.owner_tools import run_printed
from tests.sandbox.manifests import deployment, service
from tests.situations.handovers import FROM_ELSEWHERE, live, mark, printed_command, sync_as_argo_cd
from tests.situations.released import FORMAT_1, FORMAT_2, plan_ids, restore
from tests.situations.transfers import (
    EDGE,
    GATEWAY,
    ROUTES,
    Release,
    backups,
    marks,
    record_in,
    transfer_records,
)

WEB = [deployment("shop", "web"), service("shop", "web")]
TOOLS = ("helm", "flux", "argocd")


def handoff(tool):
    checkout = [] if tool == "helm" else ["--checkout", "checkout"]
    return ["handoff", "shop/storefront", "--to", tool, "--out", "out", *checkout]


def released_ids(name):
    return plan_ids(FORMAT_1 / name / "state")


def workload_uids(cluster):
    return {key: uid for key, uid in cluster.uids().items() if "GitTrackObject" not in key[0]}


def take_over(cluster, tool, paused):
    if tool == "helm":
        run_printed(cluster.plane, printed_command(paused, "Helm 3")).expect(0)
    elif tool == "argocd":
        sync_as_argo_cd(cluster, "shop-storefront", *WEB)
    else:
        owner = {"name": "shop-storefront", "namespace": "flux-system"}
        for manifest in WEB:
            mark(cluster, manifest, labels={f"kustomize.toolkit.fluxcd.io/{k}": v for k, v in owner.items()})


@pytest.mark.parametrize("tool", TOOLS)
def test_a_hand_over_is_planned_and_rolled_back_with_the_released_ids(cluster_of, tmp_path, tool):
    handed, undone = released_ids(f"handoff-{tool}-rolled-back")
    operator = restore(cluster_of(), FORMAT_1 / f"handoff-{tool}-planned", "not-impacted", tmp_path / "a")
    uids = workload_uids(operator.cluster)
    assert operator.run(*handoff(tool), "--dry-run", "-o", "json").expect(0).json["id"] == handed

    operator = restore(cluster_of(), FORMAT_1 / f"handoff-{tool}-paused", "not-impacted", tmp_path / "b")
    operator.run("rollback", "--yes").expect(0)
    assert plan_ids(operator.state) == [handed, undone]
    assert workload_uids(operator.cluster) == uids


@pytest.mark.parametrize("tool", TOOLS)
def test_a_paused_hand_over_is_finished_and_a_finished_one_verified(cluster_of, tmp_path, tool):
    operator = restore(cluster_of(), FORMAT_1 / f"handoff-{tool}-paused", "not-impacted", tmp_path / "a")
    take_over(operator.cluster, tool, operator.run(*handoff(tool), "--yes").expect(3))
    unseen = [] if tool == "helm" else FROM_ELSEWHERE
    verified = operator.run(*handoff(tool), *unseen, "--yes", "-o", "json").expect(0).json["verification"]
    assert [verified["planId"]] == released_ids(f"handoff-{tool}-paused")

    operator = restore(cluster_of(), FORMAT_1 / f"handoff-{tool}-finished", "not-impacted", tmp_path / "b")
    verified = operator.run("verify", *unseen, "-o", "json").expect(0).json
    assert ([verified["planId"]], verified["uids"]["kept"]) == (released_ids(f"handoff-{tool}-finished"), 2)


@pytest.mark.parametrize("end", ["finished", "rolled back"])
def test_a_paused_transfer_is_finished_or_rolled_back(modern_cluster, tmp_path, end):
    cluster, fixture = modern_cluster, FORMAT_2 / "transfer-paused"
    operator = restore(cluster, fixture, None, tmp_path)
    if end == "finished":
        Release(cluster, tmp_path, "edge").upgrade(EDGE, GATEWAY)
        words = (
            "transfer",
            "svc/gateway",
            "-n",
            "platform",
            "--to",
            "helm:platform/edge",
            "--yes",
            "-o",
            "json",
        )
        assert [operator.run(*words).expect(0).json["verification"]["planId"]] == plan_ids(fixture / "state")
    else:
        operator.run("rollback", "--yes").expect(0)
    Release(cluster, tmp_path, "core").helm("uninstall").expect(0)
    assert bool(live(cluster, GATEWAY)) == (end == "finished")
    assert backups(cluster) == []


@pytest.mark.parametrize("end", ["resume", "rollback"])
def test_a_paused_transfer_answers_to_its_id(modern_cluster, tmp_path, end):
    cluster, fixture = modern_cluster, FORMAT_2 / "transfer-paused"
    operator, (id,) = restore(cluster, fixture, None, tmp_path), plan_ids(fixture / "state")
    assert operator.run("status", "-o", "json").expect(3).json["next"].split()[1:3] == ["resume", id]
    operator.run("resume", "--yes").expect(3)
    if end == "resume":
        Release(cluster, tmp_path, "edge").upgrade(EDGE, GATEWAY)
    operator.run(end, id, "--yes").expect(0)
    operator.run("verify", id).expect(0)
    assert transfer_records(cluster) == [] and "faros-migrate" not in str(marks(cluster, GATEWAY))
    Release(cluster, tmp_path, "core").helm("uninstall").expect(0)
    assert bool(live(cluster, GATEWAY)) == (end == "resume")


def test_a_record_that_a_paused_transfer_lacks_is_backed_up_in_the_cluster_and_in_a_newer_format(
    modern_cluster, tmp_path
):
    cluster = modern_cluster
    operator = restore(cluster, FORMAT_2 / "transfer-paused", None, tmp_path)
    Release(cluster, tmp_path, "core").upgrade(ROUTES)
    operator.run("transfer", "svc/gateway", "-n", "platform", "--to", "helm:platform/edge", "--yes").expect(3)
    assert [record_in(each)["metadata"]["name"] for each in backups(cluster)] == [
        "sh.helm.release.v1.core.v2"
    ]
    assert [path.name for path in operator.state.rglob("records*")] == ["records.json"]
    assert json.loads((operator.state / "state.json").read_text())["formatVersion"] == 3


def test_an_approved_plan_is_still_applied(cluster, tmp_path):
    fixture = FORMAT_1 / "migration-planned"
    operator = restore(cluster, fixture, "single-namespace", tmp_path)
    uids = cluster.uids()
    operator.run("apply", fixture / "plan.json", "--yes").expect(0)
    assert plan_ids(operator.state) == released_ids("migration-finished")
    assert cluster.uids() == uids


@pytest.mark.parametrize(
    ("name", "scenario", "command", "ids"),
    [
        ("migration-killed", "single-namespace", ("apply", "--yes"), released_ids("migration-finished")),
        ("migration-finished", "single-namespace", ("rollback", "-y"), released_ids("migration-rolled-back")),
        ("migration-killed", "single-namespace", ("rollback", "--yes"), released_ids("migration-killed")),
        (".", "multi-namespace", ("apply", *UNATTENDED), released_ids(".")),
        (".", "multi-namespace", ("rollback", "--yes"), released_ids(".")),
    ],
)
def test_a_migration_is_resumed_or_rolled_back(cluster, tmp_path, name, scenario, command, ids):
    operator = restore(cluster, FORMAT_1 / name, scenario, tmp_path)
    uids = cluster.uids()
    # The lock belongs to the state directory that was killed, and not to this copy of it.
    cluster.api.delete("ConfigMap", "faros-migrate-lock", "kube-system")
    assert operator.run(*command, "-o", "json").expect(0).json["state"] == "done"
    assert plan_ids(operator.state)[: len(ids)] == ids
    assert cluster.uids() == uids
