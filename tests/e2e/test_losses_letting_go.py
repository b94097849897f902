"""The old owner has not let go, or the new one deletes what it took. The real tools do the deleting."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.running.owner_tools import marked, write_chart
from tests.sandbox.api import wait_for
from tests.sandbox.manifests import config_map, manifest
from tests.situations.handovers import accept, essence, live, notices
from tests.situations.losses import KEEP, refer
from tests.situations.transfers import (
    EDGE,
    GATEWAY,
    HOME,
    ROUTES,
    SYSTEM,
    Kustomization,
    Release,
    Transfer,
    commit_chart,
    kubectl_apply,
    marks,
    write_manifests,
)

JSON = "-o", "json"
TO_EDGE = f"helm:{HOME}/edge"


@pytest.fixture
def cluster(modern_cluster):
    modern_cluster.namespaces(HOME)
    return modern_cluster


@pytest.mark.parametrize("major", [3, 4])
def test_an_object_that_was_dropped_with_keep_leaves_the_revisions_that_list_it(cluster, tmp_path, major):
    """Another tool has taken the marks off `unmarked`, so only the records show whose it was."""
    unmarked, control = config_map(HOME, "unmarked"), config_map(HOME, "control")
    dropped = GATEWAY, unmarked, control
    core = Release(cluster, tmp_path, "core", major)
    core.upgrade(ROUTES, *dropped)
    core.upgrade(ROUTES, *(marked(obj, annotations=KEEP) for obj in dropped))
    core.upgrade(ROUTES)
    cluster.api.patch("ConfigMap", "unmarked", HOME, {"metadata": {"labels": None, "annotations": None}})
    before = essence(cluster, [GATEWAY, unmarked])

    transfer = Transfer(cluster, tmp_path, "svc/gateway cm/unmarked", "kubectl", GATEWAY, unmarked)
    owners = [moved["owners"] for moved in transfer.plan(code=0)["move"]["objects"]]
    assert owners == [[{"tool": "helm", "name": "platform/core"}]] * 2
    transfer.run().expect(3)
    kubectl_apply(cluster, tmp_path, GATEWAY, unmarked)
    transfer.run().expect(0)

    core.helm("rollback", "1")  # Helm 3 fails, but lists them again.
    core.helm("uninstall").expect(0)
    assert live(cluster, control) is None and essence(cluster, [GATEWAY, unmarked]) == before


def test_an_object_leaves_an_applyset_with_its_label(cluster, tmp_path):
    def apply(*manifests):
        file = write_manifests(tmp_path / "set.yaml", *manifests)
        words = (
            "apply",
            "-n",
            HOME,
            "--prune",
            "--applyset=core",
            "-f",
            file,
            "--kubeconfig",
            cluster.kubeconfig,
        )
        environment = {"HOME": str(tmp_path), "KUBECTL_APPLYSET": "true"}
        subprocess.run(
            [cluster.plane.bin / "kubectl", *words], env=environment, check=True, capture_output=True
        )

    apply(GATEWAY, ROUTES, EDGE)
    refer(cluster, EDGE, ROUTES)
    assert notices(Transfer(cluster, tmp_path, "cm/edge", TO_EDGE, EDGE).plan()) == {
        "container-stays": {"routes"}
    }
    before = essence(cluster, [GATEWAY])
    transfer = Transfer(cluster, tmp_path, "svc/gateway", TO_EDGE, GATEWAY)
    transfer.run().expect(3)
    transfer.rollback().expect(0)
    assert "applyset.kubernetes.io/part-of" in marks(cluster, GATEWAY)

    assert "Remove from applyset:" in transfer.run().expect(3).text
    Release(cluster, tmp_path, "edge").upgrade(GATEWAY)
    transfer.run().expect(0)
    apply(ROUTES)
    assert live(cluster, EDGE) is None and essence(cluster, [GATEWAY]) == before


def test_a_release_whose_records_are_out_of_sight_blocks(cluster, tmp_path):
    """The records are put away and brought back, which is all that Helm's SQL storage does to a survey."""
    core = Release(cluster, tmp_path, "core")
    core.upgrade(GATEWAY, ROUTES)
    (record,) = cluster.api.list("Secret", HOME)
    cluster.api.delete("Secret", record["metadata"]["name"], HOME)

    transfer = Transfer(cluster, tmp_path, "svc/gateway", "kubectl", GATEWAY)
    (blocker,) = transfer.plan()["blockers"]
    assert blocker["id"] == "claims-unseen" and "SQL storage" in blocker["remedy"]
    removal = transfer.command("owners", "--if-removed", f"helm:{HOME}/core", *JSON).expect(2).json
    assert (removal["kept"], len(removal["unknown"])) == ([], 2)

    assert (
        "what it drops is not known"
        in transfer.command("preview", "moving.yaml", "--as", f"helm:{HOME}/core").expect(2).text
    )

    transfer.run(*accept("claims-unseen")).expect(3)
    kubectl_apply(cluster, tmp_path, GATEWAY)
    said = transfer.run().expect(0).text
    assert "may still list these objects" in said and "Verified:" not in said
    cluster.api.create(marked(record, resourceVersion=None, uid=None))
    core.helm("uninstall").expect(0)
    assert live(cluster, GATEWAY) is None


def test_a_release_that_was_seen_to_be_uninstalled_is_cut_and_does_not_block(cluster, tmp_path):
    core = Release(cluster, tmp_path, "core")
    core.upgrade(GATEWAY, ROUTES)
    core.upgrade(marked(GATEWAY, annotations=KEEP), ROUTES)
    core.helm("uninstall", "--keep-history").expect(0)
    before = essence(cluster, [GATEWAY])
    transfer = Transfer(cluster, tmp_path, "svc/gateway", "kubectl", GATEWAY)
    transfer.run().expect(3)
    kubectl_apply(cluster, tmp_path, GATEWAY)
    transfer.run().expect(0)
    core.helm("rollback", "1").expect(0)
    core.helm("uninstall").expect(0)
    assert essence(cluster, [GATEWAY]) == before


@pytest.mark.parametrize("major", [3, 4])
def test_a_running_helm_test_blocks(cluster, tmp_path, major):
    spec = {
        "restartPolicy": "Never",
        "containers": [{"name": "probe", "image": "registry.example.com/probe:1"}],
    }
    probe = marked(manifest("v1", "Pod", HOME, "probe", spec=spec), annotations={"helm.sh/hook": "test"})
    core = Release(cluster, tmp_path, "core", major)
    core.upgrade(GATEWAY, ROUTES, probe)
    transfer = Transfer(cluster, tmp_path, "svc/gateway", TO_EDGE, GATEWAY)
    with ThreadPoolExecutor() as pool:
        testing = pool.submit(core.helm, "test")
        wait_for(lambda: live(cluster, probe), "the test's pod")
        (blocker,) = transfer.plan()["blockers"]
        done = {"status": {"phase": "Succeeded"}}
        cluster.api.request("PATCH", f"/api/v1/namespaces/{HOME}/pods/probe/status", done)
        testing.result().expect(0)
    assert blocker["id"] == "release-pending" and "Do not roll back" in blocker["remedy"]
    assert transfer.plan(code=0)["blockers"] == []


def test_an_upgrade_that_was_still_rendering_leaves_the_object(cluster, tmp_path):
    """Its post-renderer waits on a pipe until the transfer is verified."""
    core, control = Release(cluster, tmp_path, "core"), config_map(HOME, "control")
    core.upgrade(GATEWAY, ROUTES, control)
    before = essence(cluster, [GATEWAY])
    os.mkfifo(gate := tmp_path / "gate")
    renderer = tmp_path / "renderer"
    renderer.write_text(f'#!/bin/sh\nread -r _ < "{gate}"\nexec /bin/cat\n')
    renderer.chmod(0o700)
    transfer = Transfer(cluster, tmp_path, "svc/gateway", "kubectl", GATEWAY)
    with ThreadPoolExecutor() as pool:
        upgrading = pool.submit(core.upgrade, ROUTES, flags=("--post-renderer", renderer))
        with open(gate, "w"):
            transfer.run().expect(3)
            kubectl_apply(cluster, tmp_path, GATEWAY)
            assert "The objects still have helm.sh/resource-policy: keep" in transfer.run().expect(0).text
        upgrading.result()
    assert live(cluster, control) is None and essence(cluster, [GATEWAY]) == before
    assert "no-old-claim" in transfer.command("verify").expect(1).text


@pytest.mark.parametrize("third", ["kubectl", f"helm:{HOME}/third"])
def test_a_rollback_leaves_an_object_that_has_moved_on(cluster, tmp_path, third):
    core, staying = Release(cluster, tmp_path, "core"), config_map(HOME, "staying")
    core.upgrade(GATEWAY, ROUTES, staying)
    Release(cluster, tmp_path, "edge").upgrade(EDGE)
    before = essence(cluster, [GATEWAY])
    first = Transfer(cluster, tmp_path / "first", "svc/gateway cm/staying", TO_EDGE, GATEWAY, staying)
    first.run().expect(3)
    if third == "kubectl":
        kubectl_apply(cluster, tmp_path, GATEWAY)
    else:
        Release(cluster, tmp_path, "third").upgrade(GATEWAY, flags=["--take-ownership"])
    assert notices(first.rollback(*JSON).expect(1).json) == {"taken-over": {"gateway"}}
    assert f"have moved on to {third}" in first.rollback().expect(1).text

    first.rollback(*accept("moved-on")).expect(0)
    assert first.command("owners", "-n", HOME, *JSON).json["transfers"] == []
    core.upgrade(ROUTES)
    core.helm("uninstall").expect(0)
    assert live(cluster, staying) is None and essence(cluster, [GATEWAY]) == before


def test_a_rollback_has_flux_fetch_a_commit_that_it_had_not_polled(cluster, flux, tmp_path):
    core = Kustomization(flux, "core", GATEWAY, ROUTES)
    before = essence(cluster, [GATEWAY])
    transfer = Transfer(cluster, tmp_path, "svc/gateway", "kubectl", GATEWAY)
    transfer.run().expect(3)
    flux.repo.unreachable = True
    assert "may be at another revision" in transfer.rollback().expect(1).text
    flux.repo.unreachable = False
    flux.repo.write("core/all.yaml", ROUTES)
    assert list(notices(transfer.rollback(*JSON).expect(1).json)) == ["taken-over"]
    transfer.rollback(*accept("revision-changed")).expect(0)
    core.sync()
    assert "suspend" not in core.live["spec"] and essence(cluster, [GATEWAY]) == before


def test_a_rollback_leaves_the_guard_against_a_helm_release(cluster, flux, tmp_path):
    flux.add_helm_release(HOME, "core", commit_chart(flux, "core", GATEWAY, ROUTES, EDGE))
    before = essence(cluster, [GATEWAY])
    transfer = Transfer(cluster, tmp_path, "svc/gateway", "kubectl", GATEWAY)
    transfer.run().expect(3)
    commit_chart(flux, "core", ROUTES)
    transfer.rollback().expect(0)
    flux.sync("HelmRelease", HOME, "core")
    assert live(cluster, EDGE) is None and essence(cluster, [GATEWAY]) == before


@pytest.mark.parametrize("major", [3, 4])
def test_a_rollback_of_the_new_release_leaves_what_it_took(cluster, tmp_path, major):
    edge, control = Release(cluster, tmp_path, "edge", major), config_map(HOME, "control")
    edge.upgrade(EDGE)
    edge.upgrade(config_map(HOME, "edge", level="debug"))
    kubectl_apply(cluster, tmp_path, GATEWAY, ROUTES)
    before = essence(cluster, [GATEWAY])
    transfer = Transfer(cluster, tmp_path, "svc/gateway", TO_EDGE, GATEWAY)
    transfer.run().expect(3)
    edge.upgrade(EDGE, GATEWAY, control)
    assert f"a rollback to revisions 1, 2 of {TO_EDGE} would delete them" in transfer.run().expect(0).text
    edge.helm("rollback").expect(0)
    assert live(cluster, control) is None and essence(cluster, [GATEWAY]) == before

    # A release that has never been without the object needs no annotation, unless its chart has one.
    kubectl_apply(cluster, tmp_path, wanted := config_map(HOME, "wanted"))
    to_fresh = Transfer(cluster, tmp_path, "cm/routes cm/wanted", f"helm:{HOME}/fresh")
    to_fresh.run(*accept("no-manifests")).expect(3)
    Release(cluster, tmp_path, "fresh", major).upgrade(ROUTES, marked(wanted, annotations=KEEP))
    to_fresh.run().expect(0)
    assert [KEEP.items() <= marks(cluster, obj).items() for obj in (ROUTES, wanted)] == [False, True]


def test_the_remediation_of_a_helm_release_leaves_what_it_was_about_to_take(cluster, flux, tmp_path):
    address, control = ("HelmRelease", HOME, "edge"), config_map(HOME, "control")
    flux.add_helm_release(
        HOME, "edge", commit_chart(flux, "edge", EDGE), upgrade={"remediation": {"retries": 1}}
    )
    kubectl_apply(cluster, tmp_path, GATEWAY, control)
    before = essence(cluster, [GATEWAY])
    transfer = Transfer(cluster, tmp_path, "svc/gateway", f"flux-helmrelease:{HOME}/edge", GATEWAY)
    transfer.run().expect(3)
    commit_chart(flux, "edge", EDGE, GATEWAY, control, config_map(HOME, "Not_A_Name"))
    flux.sync(*address, check=False)
    wait_for(lambda: live(cluster, control) is None, "the remediation")
    assert essence(cluster, [GATEWAY]) == before
    transfer.run().expect(3)


@pytest.mark.parametrize("change", ["release name", "storage namespace", "chart's name"])
def test_a_helm_release_that_would_uninstall_is_not_thawed(cluster, flux, tmp_path, change):
    address = "HelmRelease", HOME, "core"
    charts = write_chart(tmp_path / "core", GATEWAY, ROUTES), write_chart(tmp_path / "lean", ROUTES)
    flux.add_helm_repository(HOME, "charts", *charts)
    flux.add_helm_release(HOME, "core", "core", source={"kind": "HelmRepository", "name": "charts"})
    before = essence(cluster, [GATEWAY]), essence(cluster, [ROUTES])
    transfer = Transfer(cluster, tmp_path, "svc/gateway", "kubectl", GATEWAY)
    assert "Keep its releaseName, its chart's name" in transfer.run().expect(3).text
    kubectl_apply(cluster, tmp_path, GATEWAY)
    lean = {"chart": {"spec": {"chart": "lean"}}}
    spec = {"release name": {"releaseName": "lean"}, "storage namespace": {"storageNamespace": SYSTEM}}
    cluster.api.patch("HelmRelease", "core", HOME, {"spec": lean | spec.get(change, {})})

    remaining = write_manifests(tmp_path / "remaining.yaml", ROUTES)
    assert f"because its {change} changes" in transfer.run("--remaining", remaining).expect(3).text
    shown = transfer.command("preview", remaining, "--as", f"flux-helmrelease:{HOME}/core").expect(2).text
    assert "deletes ConfigMap platform/routes It is uninstalled" in shown
    assert "would-uninstall" in notices(transfer.rollback(*accept("revision-changed"), *JSON).expect(1).json)
    flux.update(*address, suspend=False)
    assert essence(cluster, [GATEWAY]) == before[0] and essence(cluster, [ROUTES]) != before[1]


def test_another_manager_blocks_until_it_is_accepted(cluster, tmp_path):
    appliers = {"Terraform": "other:terraform", "homegrown": "other:homegrown"}
    objects = [config_map(HOME, name.lower()) for name in appliers]
    for name, obj in zip(appliers, objects, strict=True):
        file = write_manifests(tmp_path / "applied.yaml", obj)
        cluster.kubectl("apply", "--server-side", f"--field-manager={name}", "-f", file)
    transfer = Transfer(cluster, tmp_path, "cm/terraform cm/homegrown", TO_EDGE, *objects)
    assert notices(transfer.plan()) == {"other-manager": {"terraform", "homegrown"}}
    entries = transfer.command("preview", "moving.yaml", "--as", TO_EDGE, *JSON).expect(1).json["objects"]
    assert [entry["takenFrom"] for entry in entries] == [[owner] for owner in appliers.values()]

    transfer.run(*accept("other-manager")).expect(3)
    Release(cluster, tmp_path, "edge").upgrade(*objects)
    checks = transfer.run(*JSON).expect(0).json["verification"]["checks"]
    assert [check["name"] for check in checks if check["warning"]] == ["one-owner"]
