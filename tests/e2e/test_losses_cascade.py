"""What goes with a deleted object. Every command foresees it, and the real controllers then delete it."""

import pytest

from tests.running.commands import ROOT, faros_migrate
from tests.running.owner_tools import helm, marked
from tests.sandbox import crds
from tests.sandbox.api import identity, wait_for
from tests.sandbox.manifests import config_map, deployment, manifest, namespace, service
from tests.situations.handovers import accept, essence, live, notices
from tests.situations.losses import (
    KEEP,
    account_and_token,
    await_bound,
    await_gone,
    claim,
    deleting_controllers,
    refer,
    stateful_set,
    volume,
)
from tests.situations.previews import by_name, preview, verdicts
from tests.situations.transfers import (
    EDGE,
    HOME,
    ROUTES,
    SYSTEM,
    Kustomization,
    Release,
    Transfer,
    commit_chart,
)

JSON = "-o", "json"
CORE = f"helm:{HOME}/core"


@pytest.fixture
def cluster(modern_cluster):
    modern_cluster.namespaces(HOME)
    with deleting_controllers(modern_cluster.plane):
        yield modern_cluster


def named(*objects):
    return {f"{kind}/{name}" for kind, _, name in map(identity, objects)}


def removal(cluster, owner):
    words = "owners", "--if-removed", owner, "--kubeconfig", cluster.kubeconfig, *JSON
    return {f"{e['object']['kind']}/{e['object']['name']}" for e in faros_migrate(*words).json["deleted"]}


def test_a_transfer_is_blocked_by_all_that_would_take_an_object_along_at_any_depth(cluster, tmp_path):
    disk, data = volume(tmp_path, "disk"), claim(HOME, "data", "disk")
    account, token = account_and_token(HOME, "robot")
    top, middle, child = (config_map(HOME, name) for name in ("top", "middle", "child"))
    outside = manifest("v1", "Service", HOME, "outside", spec={"ports": [{"port": 80}]})
    addresses = manifest("v1", "Endpoints", HOME, "outside")
    moving = disk, token, child, addresses
    core, edge = Release(cluster, tmp_path, "core"), Release(cluster, tmp_path, "edge")
    core.upgrade(*moving, data, account, top, outside)
    cluster.api.create(middle)
    refer(cluster, middle, top)
    refer(cluster, child, middle)
    await_bound(cluster, data)
    wait_for(lambda: live(cluster, token).get("data"), "the token")

    subjects = "pv/disk secret/robot-key cm/child ep/outside"
    transfer = Transfer(cluster, tmp_path, subjects, f"helm:{HOME}/edge", *moving)
    assert notices(transfer.plan()) == {"container-stays": {"data", "robot", "top", "outside"}}

    # Whoever goes ahead all the same is told again, and loses them.
    transfer.run(*accept("container-stays")).expect(3)
    edge.upgrade(*moving)
    checks = transfer.run(*JSON).expect(0).json["verification"]["checks"]
    assert [check["name"] for check in checks if check["warning"]] == ["containers"]
    assert removal(cluster, CORE) >= named(*moving)
    core.helm("uninstall").expect(0)
    await_gone(cluster, *moving)


def test_a_container_that_is_kept_stays_kept_through_a_rollback(cluster, tmp_path):
    account, token = account_and_token(HOME, "robot")
    core, edge = Release(cluster, tmp_path, "core"), Release(cluster, tmp_path, "edge")
    core.upgrade(account, token, ROUTES)
    core.upgrade(marked(account, annotations=KEEP), token, ROUTES)
    wait_for(lambda: live(cluster, token).get("data"), "the token")
    before = essence(cluster, [token])
    transfer = Transfer(cluster, tmp_path, "secret/robot-key", f"helm:{HOME}/edge", token)
    transfer.run().expect(3)
    edge.upgrade(token)
    transfer.run().expect(0)

    core.helm("rollback", "1").expect(0)
    core.helm("uninstall").expect(0)
    assert live(cluster, ROUTES) is None and live(cluster, account)
    assert essence(cluster, [token]) == before


def test_a_claim_does_not_leave_its_volume_or_a_stateful_set_that_could_delete_it(cluster, tmp_path):
    disk, data, second = volume(tmp_path, "disk"), claim(HOME, "data", "disk"), claim(HOME, "data-db-1")
    core = Release(cluster, tmp_path, "core")
    core.upgrade(disk, data, second, stateful_set(HOME, "db", 1, whenScaled="Delete"))
    core.upgrade(disk, data, second, stateful_set(HOME, "db", 2, whenScaled="Retain"))
    await_bound(cluster, data)
    wait_for(lambda: len(cluster.api.list("Pod", HOME)) == 2, "the pods")
    transfer = Transfer(cluster, tmp_path, "pvc/data pvc/data-db-1", "kubectl", data, second)
    assert notices(transfer.plan()) == {"container-stays": {"disk", "db"}}
    core.helm("rollback", "1").expect(0)
    await_gone(cluster, second)


def test_a_verification_fails_once_an_object_has_come_to_depend_on_its_old_owner(cluster, tmp_path):
    core = Release(cluster, tmp_path, "core")
    core.upgrade(ROUTES, EDGE)
    transfer = Transfer(cluster, tmp_path, "cm/edge", f"helm:{HOME}/edge", EDGE)
    transfer.run().expect(3)
    Release(cluster, tmp_path, "edge").upgrade(EDGE)
    cluster.api.create(middle := config_map(HOME, "middle"))
    refer(cluster, middle, ROUTES)
    refer(cluster, EDGE, middle)
    assert "Verification failed: containers" in transfer.run().expect(1).text
    core.helm("uninstall").expect(0)
    await_gone(cluster, EDGE)


def test_an_old_owner_that_declares_the_new_one_blocks(cluster, flux, tmp_path):
    flux.repo.write("edge/all.yaml", EDGE)
    flux.add_git_repository(SYSTEM, "edge")
    source = {"kind": "GitRepository", "name": "edge"}
    spec = {"interval": "1h", "path": "edge", "prune": True, "sourceRef": source}
    child = manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", SYSTEM, "edge", spec=spec)
    root = Kustomization(flux, "root", child, ROUTES)
    flux.settle("Kustomization", SYSTEM, "edge")
    transfer = Transfer(cluster, tmp_path, "cm/routes", f"flux-kustomization:{SYSTEM}/edge", ROUTES)
    assert notices(transfer.plan()) == {"container-stays": {"edge"}}
    root.remove()
    await_gone(cluster, EDGE)


def test_a_preview_lists_all_that_an_upgrade_then_deletes_and_fails_on_the_data(cluster, tmp_path):
    disk, data = volume(tmp_path, "disk"), claim(HOME, "data", "disk")
    spare, spared = volume(tmp_path, "spare", "Retain"), claim(HOME, "spared", "spare")
    account, token = account_and_token(HOME, "robot")
    parent, theirs, gateway = config_map(HOME, "parent"), config_map(HOME, "theirs"), service(HOME, "gateway")
    db, logs = stateful_set(HOME, "db", whenDeleted="Delete"), stateful_set(HOME, "logs")
    queue = stateful_set(HOME, "queue", 2, whenScaled="Delete")
    core = Release(cluster, tmp_path, "core")
    core.upgrade(ROUTES, data, spared, account, parent, gateway, db, logs, queue)
    Release(cluster, tmp_path, "edge").upgrade(theirs)
    for obj in (disk, spare, token):
        cluster.api.create(obj)
    refer(cluster, theirs, parent)
    await_bound(cluster, data, spared)
    wait_for(lambda: len(cluster.api.list("Pod", HOME)) == 4, "the pods")
    wait_for(lambda: cluster.api.get("Endpoints", "gateway", HOME), "the Endpoints")
    kinds = (
        "ConfigMap",
        "Secret",
        "ServiceAccount",
        "Service",
        "Endpoints",
        "StatefulSet",
        "ControllerRevision",
    )

    def present():
        found = [obj for kind in (*kinds, "PersistentVolumeClaim") for obj in cluster.api.list(kind, HOME)]
        return named(*found, *cluster.api.list("PersistentVolume"))

    before, left = present(), [ROUTES, stateful_set(HOME, "queue", 1, whenScaled="Delete")]
    entries = by_name(preview(cluster.plane, left, CORE, *JSON), 1)
    foreseen = {name for name, verdict in verdicts(entries).items() if verdict == "deletes"}
    assert {entry["owner"] for entry in entries.values()} == {CORE}
    assert {name: entry["failsOn"] for name, entry in entries.items() if entry["failsOn"]} == {
        "PersistentVolumeClaim/data": ["data-loss"],
        "PersistentVolumeClaim/spared": ["data-loss"],
        "PersistentVolumeClaim/data-db-0": ["data-loss"],
        "PersistentVolumeClaim/data-queue-1": ["data-loss"],
        "PersistentVolume/disk": ["data-loss"],
        "ConfigMap/theirs": ["takeover"],
    } | {"Secret/robot-key": ["takeover"]}
    assert {"Pod/db-0", "Pod/logs-0", "Endpoints/gateway"} <= foreseen

    core.upgrade(*left)
    lost = {name for name in foreseen if not name.startswith("Pod/")}
    wait_for(lambda: not lost & present(), "the deletions", timeout=90)
    assert before - present() == lost


def test_a_volume_goes_with_its_claim_under_the_policy_that_the_same_upgrade_gives_it(cluster, tmp_path):
    data, core = claim(HOME, "data", "disk"), Release(cluster, tmp_path, "core")
    core.upgrade(volume(tmp_path, "disk", "Retain"), data)
    await_bound(cluster, data)
    disk = volume(tmp_path, "disk")
    assert set(verdicts(by_name(preview(cluster.plane, [disk], CORE, *JSON), 1)).values()) == {"deletes"}
    core.upgrade(disk)
    await_gone(cluster, disk)

    data, kept = claim(HOME, "data", "old"), volume(tmp_path, "old", "Retain")
    core.upgrade(kept, data)
    await_bound(cluster, data)
    core.upgrade(kept)
    wait_for(lambda: live(cluster, kept)["status"]["phase"] == "Released", "its release")
    assert verdicts(by_name(preview(cluster.plane, [volume(tmp_path, "old")], CORE, *JSON), 1)) == {
        "PersistentVolume/old": "deletes"
    }
    core.upgrade(volume(tmp_path, "old"))
    await_gone(cluster, kept)


def test_a_parent_that_renames_a_helm_release_deletes_its_claim(cluster, flux, tmp_path):
    data = claim(HOME, "data")
    spec = flux.add_helm_release(HOME, "db", commit_chart(flux, "db", data), install={"disableWait": True})[
        "spec"
    ]
    child = manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", HOME, "db", spec=spec)
    root, before = Kustomization(flux, "root", child), essence(cluster, [data])

    def changed(**fields):
        return [child | {"spec": spec | fields}]

    preview(cluster.plane, changed(timeout="7m"), root.owner).expect(0)
    elsewhere = {"spec": spec["chart"]["spec"] | {"chart": "charts/other"}}
    assert (
        "is given another source"
        in preview(cluster.plane, changed(chart=elsewhere), root.owner).expect(2).text
    )
    entries = by_name(preview(cluster.plane, changed(releaseName="other"), root.owner, *JSON), 1)
    assert entries["PersistentVolumeClaim/data"]["failsOn"][0] == "data-loss"
    root.upgrade(*changed(releaseName="other"))
    wait_for(lambda: essence(cluster, [data]) != before, "the uninstall")


def test_the_gates_and_the_allowed_deletions_decide_the_exit_code(cluster, tmp_path):
    disk, data, tenant = volume(tmp_path, "disk"), claim(HOME, "data", "disk"), namespace("tenant")
    used, unused = (crds.crd(kind, cluster.plane.version, "db.example.com/v1") for kind in ("Shard", "Slot"))
    whole = [ROUTES, EDGE, data, tenant, used, unused]
    Release(cluster, tmp_path, "core").upgrade(*whole)
    wait_for(lambda: "shards" in cluster.kubectl("api-resources", "-o", "name"), "the Shard kind")
    for obj in (disk, claim("tenant", "files"), manifest("db.example.com/v1", "Shard", HOME, "one")):
        cluster.api.create(obj)
    await_bound(cluster, data)

    def without(dropped, flags="", *added):
        manifests = [obj for obj in whole if obj is not dropped] + list(added)
        return preview(cluster.plane, manifests, CORE, *flags.split())

    without(None, "--fail-on change").expect(0)
    without(None, "--fail-on change", config_map(HOME, "new")).expect(1)
    without(EDGE).expect(0)
    without(EDGE, "--fail-on deletion").expect(1)
    without(EDGE, "--fail-on deletion --allow-deletion cm/edge").expect(0)
    without(unused).expect(0)
    without(used, "--fail-on data-loss").expect(1)

    said = without(data).expect(1).text
    assert "Applying would delete 2 objects with data" in said
    assert "add: --allow-deletion persistentvolumeclaim/platform/data" in said
    without(data, "--allow-deletion persistentvolumeclaim/platform/data").expect(0)
    without(data, "--allow-deletion pvc/other/data --allow-deletion pv/disk").expect(1)
    without(data, "--fail-on takeover").expect(0)
    without(tenant, "--allow-deletion ns/tenant").expect(1)
    without(tenant, "--allow-deletion ns/tenant --allow-deletion pvc/files").expect(0)
    assert "is not an object" in without(data, "--allow-deletion data").expect(2).text


@pytest.mark.parametrize("major", [3, 4])
def test_an_object_that_becomes_a_hook_is_deleted_as_is_a_claim_that_is_one(cluster, tmp_path, major):
    case = ROOT / "tests/cases/charts/preview_becomes_hook"

    def run(*words):
        return helm(cluster.plane, *words, "-n", HOME, major=major).expect(0).out

    run("install", "core", case / "old")
    entries = by_name(preview(cluster.plane, run("template", "core", case / "new"), CORE, *JSON), 0)
    assert verdicts(entries, "keeps") == {"ConfigMap/settings": "deletes", "ConfigMap/seed": "deletes"}
    run("upgrade", "core", case / "new")
    assert [obj["metadata"]["name"] for obj in cluster.api.list("ConfigMap", HOME)] == ["stays"]

    once = marked(claim(HOME, "once"), annotations={"helm.sh/hook": "pre-install"})
    always = marked(claim(HOME, "always"), annotations={"helm.sh/hook": "pre-install,pre-upgrade"})
    edge = Release(cluster, tmp_path, "edge", major)
    edge.upgrade(EDGE, once, always)
    before = essence(cluster, [once]), essence(cluster, [always])
    entries = by_name(preview(cluster.plane, [EDGE, once, always], f"helm:{HOME}/edge", *JSON), 1)
    assert verdicts(entries, "keeps", "creates") == {"PersistentVolumeClaim/always": "deletes"}
    edge.upgrade(EDGE, once, always)
    assert essence(cluster, [once]) == before[0] and essence(cluster, [always]) != before[1]


def test_a_new_object_that_the_server_refuses_fails_whatever_the_gates(cluster, tmp_path):
    def unselected(place):
        workload = deployment(place, "web")
        workload["spec"]["selector"] = {"matchLabels": {"app": "other"}}
        return workload

    quota = manifest("v1", "ResourceQuota", "full", "none", spec={"hard": {"configmaps": "0"}})
    cluster.namespaces("full")
    cluster.api.create(quota)
    usage = {"status": {"hard": {"configmaps": "0"}, "used": {"configmaps": "0"}}}
    cluster.api.request("PATCH", "/api/v1/namespaces/full/resourcequotas/none/status", usage)
    good = [namespace("fresh"), deployment("fresh", "web"), deployment(HOME, "web")]
    for number, (manifests, cause) in enumerate(
        [
            ([unselected(HOME)], "does not match template"),
            ([namespace("later"), unselected("later")], "does not match template"),
            ([config_map("full", "more")], "exceeded quota"),
            ([config_map("nowhere", "lost")], "namespace"),
        ]
    ):
        release = Release(cluster, tmp_path, f"try-{number}")
        shown = preview(cluster.plane, manifests, f"helm:{HOME}/{release.name}", "--fail-on", "deletion")
        assert cause in shown.expect(1).text
        assert cause in release.upgrade(*manifests, code=1).text

    entries = preview(cluster.plane, good, CORE, *JSON).expect(0).json["objects"]
    assert all(entry["previewed"] for entry in entries) and live(cluster, good[0]) is None
    Release(cluster, tmp_path, "core").upgrade(*good)
