"""Transfers from and to Flux. FLUX_BINARIES runs its real controllers."""

import pytest
import yaml

from tests.running.owner_tools import marked, tiller_record
from tests.sandbox.api import wait_for
from tests.sandbox.manifests import config_map, deployment, manifest, service
from tests.situations.handovers import accept, essence, live, notices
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
    managers,
    marks,
    write_manifests,
)

GUARD = "kustomize.toolkit.fluxcd.io/prune"
ORDERS = ["add first", "remove first"]


@pytest.fixture
def cluster(modern_cluster, flux):
    modern_cluster.namespaces(HOME)
    return modern_cluster


class Installed(Release):
    def __init__(self, cluster, folder, name, *manifests):
        super().__init__(cluster, folder, name, major=4)
        self.owner = f"helm:{HOME}/{name}"
        self.upgrade(*manifests)

    def sync(self):
        """Nothing of Helm runs."""

    def remove(self):
        self.helm("rollback", "1").expect(0)
        self.helm("uninstall").expect(0)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("route", ["helm to flux", "flux to helm", "flux to flux"])
def test_a_service_moves_whichever_commit_comes_first(cluster, flux, tmp_path, route, order):
    def owner(tool, name, *manifests):
        return (
            Kustomization(flux, name, *manifests)
            if tool == "flux"
            else Installed(cluster, tmp_path, name, *manifests)
        )

    source, _, target = route.split()
    old, new = owner(source, "core", GATEWAY, ROUTES), owner(target, "edge", EDGE)
    before = essence(cluster, [GATEWAY, EDGE])
    transfer = Transfer(cluster, tmp_path, "svc/gateway", new.owner, GATEWAY)
    transfer.run().expect(3)

    first, second = (lambda: new.upgrade(EDGE, GATEWAY), lambda: old.upgrade(ROUTES))[
        :: 1 if order == "add first" else -1
    ]
    first()
    new.sync()
    if order == "remove first":
        assert "has not yet taken Service platform/gateway" in transfer.run().expect(3).text
    elif source == "flux":
        assert "which has the objects, and would take them back" in transfer.run().expect(3).text
        assert old.live["spec"]["suspend"]
    old.sync()
    second()
    transfer.run().expect(0)

    assert GUARD not in marks(cluster, GATEWAY) and "faros-migrate" not in str(marks(cluster, GATEWAY))
    assert managers(cluster, GATEWAY) == {"kustomize-controller" if target == "flux" else "helm"}
    if source == "flux":
        assert "suspend" not in old.live["spec"] and "faros-migrate" not in str(
            old.live["metadata"].get("annotations")
        )
    old.sync()
    old.remove()
    new.sync()
    assert live(cluster, ROUTES) is None
    assert essence(cluster, [GATEWAY, EDGE]) == before


def test_an_owner_that_takes_the_object_back_is_frozen_and_cut_again(cluster, flux, tmp_path):
    old, new = Kustomization(flux, "core", GATEWAY, ROUTES), Kustomization(flux, "edge", EDGE)
    before = essence(cluster, [GATEWAY])
    transfer = Transfer(cluster, tmp_path, "svc/gateway", new.owner, GATEWAY)
    pause = transfer.run().expect(3).err.partition("Paused: ")
    too_long = [line for line in "".join(pause[1:]).splitlines() if len(line) > 80]
    assert [line.split()[0] for line in too_long] == ["flux", "To", "To"]
    assert all(line.endswith(str(cluster.kubeconfig)) for line in too_long)

    # The commit that adds the Service passes its gate, and nobody else's would.
    def preview(owner, code):
        return transfer.command("preview", "moving.yaml", "--as", owner, "-o", "json").expect(code).json

    awaited, other = preview(new.owner, 0), preview("kubectl", 1)
    assert (awaited["objects"][0]["verdict"], awaited["transfer"]) == ("keeps", [])
    assert other["objects"][0]["cause"] == f"A transfer is moving it to {new.owner}."
    notes = old.live["metadata"]["annotations"]
    assert "@" in notes["faros-migrate/frozen-by"] and notes["faros-migrate/frozen-at"].endswith("Z")
    assert "Suspended Kustomization flux-system/core, for " in transfer.command("status").expect(3).text

    new.upgrade(EDGE, GATEWAY)
    old.sync()  # It fetches the commit, which has left the Service in its folder.
    assert f"{old.owner} took back Service platform/gateway" in transfer.run().expect(3).text
    assert old.live["spec"]["suspend"] and "gateway" not in str(old.live["status"]["inventory"])
    assert transfer.frozen() == [old.owner]

    # Somebody resumes it by hand, and then the file goes: only the guard stands in the way.
    flux.update(*old.address, suspend=False)
    assert marks(cluster, GATEWAY)["kustomize.toolkit.fluxcd.io/name"] == "core"
    old.upgrade("not: [a manifest")
    new.sync()
    assert f"{old.owner} failed to sync" in transfer.run().expect(3).text
    flux.update(*old.address, suspend=False, check=False)
    old.upgrade(GATEWAY, ROUTES)
    old.upgrade(ROUTES)
    assert essence(cluster, [GATEWAY]) == before

    new.sync()
    transfer.run().expect(0)
    assert transfer.frozen() == [] and GUARD not in marks(cluster, GATEWAY)


def test_a_rollback_thaws_and_is_refused_once_the_old_source_has_moved(cluster, flux, tmp_path):
    old = Kustomization(flux, "core", GATEWAY, ROUTES)
    before = essence(cluster, [GATEWAY]), marks(cluster, GATEWAY), old.live["spec"]
    transfer = Transfer(cluster, tmp_path, "svc/gateway", "helm:platform/edge", GATEWAY)
    transfer.run().expect(3)
    transfer.rollback().expect(0)
    flux.settle(*old.address)
    assert (essence(cluster, [GATEWAY]), marks(cluster, GATEWAY), old.live["spec"]) == before
    assert transfer.frozen() == []

    transfer.run().expect(3)
    old.upgrade(ROUTES)
    assert list(notices(transfer.rollback("-o", "json").expect(1).json)) == ["taken-over"]
    transfer.rollback(*accept("revision-changed")).expect(0)
    old.sync()
    assert old.live["spec"] == before[2] and essence(cluster, [GATEWAY]) == before[0]


def test_a_skip_or_a_recreation_blocks(cluster, flux, tmp_path):
    fixed = config_map(HOME, "fixed", level="info") | {"immutable": True}
    Kustomization(flux, "core", ROUTES, fixed)
    new = Kustomization(flux, "edge", EDGE, force=True)
    skipped = marked(ROUTES, annotations={"kustomize.toolkit.fluxcd.io/reconcile": "disabled"})
    changed = fixed | {"data": {"level": "debug"}}
    plan = Transfer(cluster, tmp_path, "cm/routes cm/fixed", new.owner, skipped, changed).plan()
    assert notices(plan) == {"would-recreate": {"fixed"}, "would-skip": {"routes"}}
    assert all(each["remedy"] and not each["acceptable"] for each in plan["blockers"])


def test_a_parent_that_would_undo_the_freeze_blocks_and_an_emptied_owner_is_harmless(cluster, flux, tmp_path):
    flux.repo.write("core/all.yaml", GATEWAY, ROUTES)
    flux.add_git_repository(SYSTEM, "core")
    spec = {
        "interval": "1h",
        "path": "core",
        "prune": True,
        "sourceRef": {"kind": "GitRepository", "name": "core"},
    }
    child = manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", SYSTEM, "core", spec=spec)
    parent = Kustomization(flux, "root", child | {"spec": spec | {"suspend": False}}, EDGE)
    flux.settle("Kustomization", SYSTEM, "core")
    before = essence(cluster, [GATEWAY, ROUTES])
    words = "flux-kustomization:flux-system/core", "flux-kustomization:flux-system/root"
    transfer = Transfer(cluster, tmp_path, *words, GATEWAY, ROUTES, namespace="")
    assert notices(transfer.plan()) == {"freeze-undone": {"core"}}

    parent.upgrade(child, EDGE)
    assert "delete it while it is suspended" in transfer.run().expect(3).text
    parent.sync()
    assert flux.get("Kustomization", SYSTEM, "core")["spec"]["suspend"]
    parent.upgrade(GATEWAY, ROUTES, EDGE)
    wait_for(lambda: not flux.get("Kustomization", SYSTEM, "core"), "the parent to prune it")
    transfer.run().expect(0)
    assert essence(cluster, [GATEWAY, ROUTES]) == before and GUARD not in marks(cluster, GATEWAY)


def test_a_helm_release_is_thawed_only_once_its_upgrade_is_previewed(cluster, flux, tmp_path):
    address = "HelmRelease", HOME, "core"
    chart = commit_chart(flux, "core", GATEWAY, ROUTES, EDGE)
    flux.add_helm_release(
        HOME, "core", chart, upgrade={"remediation": {"retries": 1, "strategy": "uninstall"}}
    )
    new = Kustomization(flux, "edge", config_map(HOME, "other"))
    before = essence(cluster, [GATEWAY])
    transfer = Transfer(cluster, tmp_path, "svc/gateway", new.owner, GATEWAY)
    assert list(notices(transfer.plan())) == ["deleting-remediation"]
    flux.update(*address, upgrade=None)
    into = transfer.command("transfer", "cm/other", "-n", HOME, "--to", "helm:platform/core", "--yes").expect(
        2
    )
    assert "Pass --to flux-helmrelease:platform/core" in into.text

    transfer.run().expect(3)
    new.upgrade(config_map(HOME, "other"), GATEWAY)
    assert "would take them back" in transfer.run().expect(3).text
    commit_chart(flux, "core", ROUTES, EDGE)
    flux.sync(*address)
    assert "pass the whole result with --remaining" in transfer.run().expect(3).text

    def with_remaining(*manifests):
        return transfer.run("--remaining", write_manifests(tmp_path / "remaining.yaml", *manifests))

    assert "--remaining still has Service platform/gateway" in with_remaining(GATEWAY, ROUTES).expect(3).text
    said = with_remaining(config_map(HOME, "routes", level="debug")).expect(3).text
    assert "it changes data.level of ConfigMap platform/routes from *** to ***, it deletes" in said
    assert "it deletes ConfigMap platform/edge" in said
    assert flux.get(*address)["spec"]["suspend"]
    with_remaining(ROUTES, EDGE).expect(0)
    assert [name for name in marks(cluster, GATEWAY) if "helm" in name] == ["helm.sh/resource-policy"]
    flux.delete(*address)
    assert live(cluster, ROUTES) is None and essence(cluster, [GATEWAY]) == before


def test_a_release_passes_to_a_helm_release_of_its_name_uncut_and_comes_back(cluster, flux, tmp_path):
    release = Installed(cluster, tmp_path, "core", GATEWAY, ROUTES)
    before, records = essence(cluster, [GATEWAY, ROUTES]), release.records()
    to = "flux-helmrelease:flux-system/core"
    assert notices(Transfer(cluster, tmp_path, "svc/gateway", to, GATEWAY).plan()) == {
        "part-of-release": {"routes"}
    }

    transfer = Transfer(cluster, tmp_path, release.owner, to, GATEWAY, ROUTES, namespace="")
    transfer.run().expect(3)
    assert release.records() == records
    place = {"releaseName": "core", "targetNamespace": HOME, "storageNamespace": HOME}
    flux.add_helm_release(SYSTEM, "core", commit_chart(flux, "core", GATEWAY, ROUTES), **place)
    transfer.run().expect(0)
    assert len(release.records()) == 2

    back = Transfer(cluster, tmp_path, to, release.owner, GATEWAY, ROUTES, namespace="")
    assert "so it must be deleted" in back.run().expect(3).text
    flux.delete("HelmRelease", SYSTEM, "core")
    back.run().expect(0)
    assert len(release.records()) == 2 and essence(cluster, [GATEWAY, ROUTES]) == before


def test_a_tiller_release_is_stamped_for_a_helm_release_that_does_not_exist_yet(cluster, flux, tmp_path):
    web, far, bare = deployment(HOME, "web"), config_map("default", "far"), service(None, "gateway")
    record = tiller_record(HOME, "orders", yaml.safe_dump_all([web, bare, far]))
    for obj in (web, GATEWAY, far, record):
        cluster.api.create(obj)
    wait_for(lambda: cluster.api.list("Pod", HOME), "its pod")
    before = essence(cluster, [web, GATEWAY])
    words = "tiller:kube-system/orders", "flux-helmrelease:flux-system/orders"
    transfer = Transfer(cluster, tmp_path, *words, web, bare, far)
    assert "targetNamespace and storageNamespace to platform" in transfer.run().expect(3).text

    spec = {"releaseName": "orders", "targetNamespace": HOME, "storageNamespace": HOME}
    install = {"disableTakeOwnership": True}
    flux.add_helm_release(
        SYSTEM, "orders", commit_chart(flux, "orders", web, bare, far), install=install, **spec
    )
    assert "Of 1 pod, none was replaced" in transfer.run("--all").expect(0).text
    assert live(cluster, record) is None and essence(cluster, [web, GATEWAY]) == before
