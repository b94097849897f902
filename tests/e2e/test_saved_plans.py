"""One person saves the plan of a transfer or a repair, and another applies it."""

import base64
import json
import os
import shutil

import pytest

from tests.e2e.test_transfer_backups import has_a_secret
from tests.running.operating import Operator, real_writes
from tests.running.owner_tools import marked, write_chart
from tests.sandbox import binaries
from tests.sandbox.api import wait_for
from tests.sandbox.manifests import config_map, deployment, secret
from tests.sandbox.proxy import Proxy
from tests.situations.handovers import accept, essence, live, notices
from tests.situations.leaks import marker
from tests.situations.transfers import (
    EDGE,
    GATEWAY,
    HOME,
    ROUTES,
    Kustomization,
    Release,
    Transfer,
    marks,
    transfer_records,
)

WEB = deployment(HOME, "web")


@pytest.fixture
def cluster(modern_cluster):
    modern_cluster.namespaces(HOME)
    return modern_cluster


def saved(transfer, *args, code=0):
    with_helm = {"PATH": f"{binaries.helm(3).parent}:{os.environ['PATH']}"}
    transfer.command(*transfer.words, "--out", "plan.json", *args, env=with_helm).expect(code)
    return transfer.operator.folder / "plan.json"


def test_a_plan_has_no_secret_and_is_applied_without_its_chart(cluster, tmp_path):
    login = secret(HOME, "login", password=marker("data"))
    old, new = Release(cluster, tmp_path, "core"), Release(cluster, tmp_path, "edge")
    old.upgrade(GATEWAY, login, ROUTES)
    before = essence(cluster, [GATEWAY, login])
    chart = write_chart(tmp_path / "planned", GATEWAY, secret(HOME, "login", password=marker("new")))
    transfer = Transfer(cluster, tmp_path / "a", "svc/gateway secret/login", "helm:platform/edge")
    writes = real_writes(cluster)
    plan = saved(transfer, "--chart", chart, "--set", f"password={marker('set')}", "--show-values", code=1)
    assert real_writes(cluster) == writes and not transfer.operator.state.exists()
    assert not has_a_secret(plan.read_bytes())
    shutil.rmtree(chart)

    # What the preview found still blocks, though nothing can be previewed any more.
    applier = transfer.elsewhere("b")
    assert notices(applier.run("apply", plan, "--yes", "-o", "json").expect(1).json) == {
        "difference": {"login"}
    }
    assert applier.run("apply", plan, "--dry-run", *accept("difference"), "-o", "json").expect(0).json["ok"]
    assert real_writes(cluster) == writes
    paused = applier.run("apply", plan, "--yes", *accept("difference"), "-o", "json").expect(3).json
    assert paused["id"] == json.loads(plan.read_text())["id"]
    assert not has_a_secret(json.dumps(transfer_records(cluster)).encode())
    assert "is not finished" in transfer.command(*transfer.words, "--out", "again.json").expect(1).text

    new.upgrade(GATEWAY, login)
    assert "Verified" in transfer.elsewhere("c").run("apply", plan, "--yes").expect(0).text
    assert "Done: the transfer is finished" in applier.run("apply", plan, "--yes").expect(0).text
    old.helm("uninstall").expect(0)
    assert essence(cluster, [GATEWAY, login]) == before


def test_a_plan_that_is_edited_stale_or_for_another_cluster_is_refused(cluster, cluster_of, tmp_path):
    login = secret(HOME, "login", password="one")
    old = Release(cluster, tmp_path, "core")
    old.upgrade(GATEWAY, ROUTES, login)
    transfer = Transfer(cluster, tmp_path / "a", "helm:platform/core", "kubectl", GATEWAY, ROUTES, login)
    applier = transfer.elsewhere("b")

    def refusal(plan, code, operator=applier):
        with Proxy(operator.cluster.plane) as proxy:
            said = operator.through(proxy).run("apply", plan, "--yes").expect(code).text
        assert proxy.writes == []
        return said

    plan = saved(transfer)
    edited = tmp_path / "edited.json"
    edited.write_text(plan.read_text().replace('"keepRecords": false', '"keepRecords": true'))
    assert "was edited or damaged" in refusal(edited, 2)
    assert "The plan is for another cluster" in refusal(plan, 2, Operator(cluster_of(), tmp_path / "c"))
    assert "is for a migration" in applier.run("apply", plan, "--create-gittracks").expect(2).text
    assert "would overwrite" in transfer.command(*transfer.words, "--out", "moving.yaml").expect(2).text

    def patch(kind, name, change):
        return lambda: cluster.api.patch(kind, name, HOME, change)

    for change, cause in [
        (patch("ConfigMap", "routes", {"data": {"late": "yes"}}), "ConfigMap platform/routes has changed"),
        (
            patch("Service", "gateway", {"metadata": {"labels": {"a": "b"}}}),
            "Service platform/gateway has changed",
        ),
        (
            patch("Secret", "login", {"data": {"late": base64.b64encode(b"x").decode()}}),
            "Secret platform/login has changed",
        ),
        (lambda: old.upgrade(GATEWAY, ROUTES, login), "sh.helm.release.v1.core.v2 is new"),
        (lambda: cluster.api.delete("ConfigMap", "routes", HOME), "ConfigMap platform/routes is gone"),
        (lambda: old.helm("uninstall"), "core"),
    ]:
        plan = saved(transfer, *accept("difference"))
        change()
        said = refusal(plan, 1)
        assert "The plan is stale" in said and cause in said


@pytest.mark.parametrize("sets_replicas", [False, True])
def test_scaling_makes_a_plan_stale_only_where_the_new_owner_would_undo_it(cluster, tmp_path, sets_replicas):
    cluster.api.create(WEB)
    spec = {name: value for name, value in WEB["spec"].items() if sets_replicas or name != "replicas"}
    transfer = Transfer(cluster, tmp_path / "a", "deploy/web", "kubectl", WEB | {"spec": spec})
    wait_for(lambda: live(cluster, WEB)["metadata"].get("annotations"), "its first revision")
    plan = saved(transfer)
    cluster.api.patch("Deployment", "web", HOME, {"spec": {"replicas": 3}})
    applied = transfer.elsewhere("b").run("apply", plan, "--yes").expect(1 if sets_replicas else 3)
    assert ("The plan is stale" in applied.text) == sets_replicas


def test_a_plan_outlives_other_commits_but_no_change_to_the_new_owner(cluster, flux, tmp_path):
    old, new = Kustomization(flux, "core", GATEWAY, ROUTES), Kustomization(flux, "edge", EDGE)
    transfer = Transfer(cluster, tmp_path / "a", "svc/gateway", new.owner, GATEWAY)
    plan, applier = saved(transfer), transfer.elsewhere("b")
    flux.update(*new.address, force=True)
    assert "Kustomization flux-system/edge has changed" in applier.run("apply", plan, "--yes").expect(1).text

    plan = saved(transfer)
    old.upgrade(GATEWAY, ROUTES, config_map(HOME, "unrelated"))
    new.sync()
    id = applier.run("apply", plan, "--yes", "-o", "json").expect(3).json["id"]
    # The way back goes by the revision at which it was applied.
    applier.run("rollback", id, "--yes").expect(0)
    assert marks(cluster, GATEWAY)["kustomize.toolkit.fluxcd.io/name"] == "core"
    assert "was applied and rolled back" in transfer.command("apply", plan, "--yes").expect(1).text


def test_a_repair_is_saved_and_applied_unless_it_is_stale(cluster_of, tmp_path):
    cluster = cluster_of(collector=False)
    cluster.namespaces(HOME, "shop")
    owner = cluster.api.create(config_map("shop", "owner"))["metadata"]
    references = [{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["uid"]}]
    first, second = (
        marked(config_map(HOME, name), ownerReferences=references) for name in ("first", "second")
    )
    cluster.api.create(first)
    planner, applier = Operator(cluster, tmp_path / "a"), Operator(cluster, tmp_path / "b")
    plan = planner.folder / "plan.json"
    assert "faros-migrate apply plan.json" in planner.run("repair", "--out", "plan.json").expect(0).text
    assert real_writes(cluster) == [] and not planner.state.exists()

    cluster.api.create(second)
    assert "The plan is stale" in applier.run("apply", plan, "--yes").expect(1).text
    assert real_writes(cluster) == []
    planner.run("repair", "--out", "plan.json").expect(0)
    assert applier.run("apply", plan, "--yes", "-o", "json").expect(0).json["verification"]["ok"]
    assert not any("ownerReferences" in live(cluster, each)["metadata"] for each in (first, second))
    assert "Nothing to do" in applier.run("apply", plan, "--yes").expect(0).text
