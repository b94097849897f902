"""What a rehearsal reports is what the same command then does to the cluster that it copied."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from faros_migrate.owners.names import plural_of
from faros_migrate.rehearsal.copying import EVENTS
from faros_migrate.rehearsal.plane.binaries import exactly
from faros_migrate.rehearsal.plane.keys import storage_key
from namespacecheck.kube.client import connect
from namespacecheck.kube.discovery import discover
from tests.running.commands import CAPTURES
from tests.running.owner_tools import helm, marked, uid_of, write_chart, write_dump
from tests.sandbox.api import wait_for
from tests.sandbox.binaries import KUBERNETES_VERSIONS
from tests.sandbox.crds import crd
from tests.sandbox.manifests import config_map, deployment, manifest, namespace, service
from tests.situations import losses
from tests.situations.owner_cases import CASES, make_default_accounts
from tests.situations.random_releases import FEATURES, VERSION, Release
from tests.situations.rehearsals import (
    at_rest,
    contents,
    difference,
    gaps_in,
    label,
    on_the_source,
    only_reading,
    rehearse,
    told,
)

HELM_CASES = {"helm-keep-inside-deleted-namespace": ("h3", "yard"), "helm-keep-inside-list": ("h4", "crate")}
HELM_CASES |= {"helm-unknown-policy": ("h5", "pier"), "helm-hook-and-crds-dir": ("h8", "mill")}


def restore(plane, *files):
    """With their UIDs, and while no controller runs."""
    plane.stop_controllers()
    objects = [obj for file in files for obj in json.loads(file.read_text())["items"]]
    named = {obj["metadata"]["name"] for obj in objects if obj["kind"] == "Namespace"}
    for name in {obj["metadata"].get("namespace") for obj in objects} - named - {None}:
        plane.api.ensure(namespace(name))
    plane.restore(objects, collector=False)


@pytest.mark.parametrize("capture", ["single-namespace", "multi-namespace", "cluster-scoped-only"])
@pytest.mark.parametrize("state", ["before", "after"])
def test_the_collector_deletes_from_a_capture_what_it_deleted_from_the_copy(
    plane_of, tmp_path, capture, state
):
    plane, folder = plane_of("1.21.2", collector=False), CAPTURES / capture / state
    restore(plane, *folder.glob("*.json"))
    before = contents(plane)
    with only_reading(plane):
        result = rehearse(plane, tmp_path, "-o", "json")
    plane.start_controllers()
    really = difference(before, at_rest(plane))["deleted"]

    assert bool(really) == (state == "before" and capture != "cluster-scoped-only")
    report = result.expect(1 if really else 0).json
    assert told(report) == {"deleted": really, "recreated": [], "created": [], "changed": []}
    assert told(report, "collector") == told(report) and report["command"] is None
    assert report["kubernetes"] == "1.21.2"
    if really:
        dumped = (
            rehearse(None, tmp_path, "--from", folder, "--kubernetes", "1.34", "-o", "json").expect(1).json
        )
        assert (told(dumped), dumped["kubernetes"]) == (told(report), "1.34.3")


def test_an_upgrade_from_an_old_cluster_loses_its_cross_namespace_objects(plane_of, tmp_path):
    plane = plane_of("1.15.4", collector=False)
    restore(plane, *(CAPTURES / "single-namespace" / "before").glob("*.json"))
    upgraded = rehearse(plane, tmp_path, "--kubernetes", "1.34").expect(1)
    assert "On Kubernetes 1.34.3, the collector deletes 8 objects" in upgraded.text
    assert (
        "The collector takes its owner, GitTrack shop, for missing. └─ Deployment shop/web" in upgraded.text
    )

    # There the outcome is a matter of chance, so it is never called clean.
    own = rehearse(plane, tmp_path, "-o", "json")
    assert own.json["kubernetes"] == "1.15.4"
    assert own.code == 1 or "Another start may cost" in gaps_in(own.expect(2).json)["garbage collector"]
    assert (
        "may be unable to read" in rehearse(plane_of("1.21.2"), tmp_path, "--kubernetes=1.17").expect(2).text
    )


def test_the_cases_of_if_removed_go_as_in_the_cluster(plane_of, tmp_path):
    plane = plane_of(VERSION, collector=False)
    restore(plane, *(CASES / f"{case}.json" for case in HELM_CASES))
    plane.start_controllers()
    before = at_rest(plane)
    script = " && ".join(f"helm uninstall {name} -n {place}" for place, name in HELM_CASES.values())
    report = rehearse(plane, tmp_path, "-o", "json", "--", "sh", "-c", script).expect(1).json
    assert on_the_source(plane, tmp_path, "sh", "-c", script).returncode == 0
    assert told(report) == told(report, "command") == difference(before, at_rest(plane))
    assert "ConfigMap h5/ledger" in before.keys() - told(report)["deleted"]


@pytest.mark.parametrize("major", [3, 4])
def test_uninstalls_delete_from_the_cluster_what_they_deleted_from_the_copy(
    plane_of, tmp_path, request, major
):
    plane, draw = plane_of(VERSION), random.Random(major)
    make_default_accounts(request, plane, collector=True)
    halves = [set(FEATURES) - {"failed"}, set(draw.sample(FEATURES, 4)) | {"failed"}]
    releases = [
        Release(plane, tmp_path, f"r{number}", major, each, draw) for number, each in enumerate(halves)
    ]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(Release.build, releases))
    before = at_rest(plane)
    script = " && ".join(f"helm uninstall {each.name} -n {each.name}" for each in releases)
    with only_reading(plane):
        report = rehearse(plane, tmp_path, "-o", "json", "--", "sh", "-c", script, major=major).expect(1).json
    assert contents(plane) == before

    assert on_the_source(plane, tmp_path, "sh", "-c", script, major=major).returncode == 0
    assert told(report) == told(report, "command") == difference(before, at_rest(plane))
    assert len(report["deleted"]) > 15 and report["complete"]
    assert all(
        each["object"]["uid"] == before[label(each["object"])]["metadata"]["uid"]
        for each in report["deleted"]
    )


def test_a_volume_goes_with_its_claim_but_its_files_stay(modern_cluster, tmp_path):
    cluster, plane = modern_cluster, modern_cluster.plane
    cluster.namespaces("pay")
    volumes = [
        losses.volume(tmp_path, name, policy) for name, policy in (("data", "Delete"), ("logs", "Retain"))
    ]
    claims = [losses.claim("pay", name, name) for name in ("data", "logs")]
    ledger = tmp_path / "tmp" / "data" / "ledger"
    ledger.parent.mkdir(parents=True)
    ledger.write_text("42")
    with losses.deleting_controllers(plane):
        for obj in volumes:
            cluster.api.create(obj)
        chart = write_chart(
            tmp_path / "core", *claims, service("pay", "api"), *losses.account_and_token("pay", "api")[:1]
        )
        helm(plane, "install", "core", chart, "-n", "pay").expect(0)
        cluster.api.create(losses.account_and_token("pay", "api")[1])
        losses.await_bound(cluster, *claims)
        before, command = at_rest(plane), ("helm", "uninstall", "core", "-n", "pay")

        report = rehearse(plane, tmp_path, "-o", "json", "--", *command).expect(1).json
        assert ledger.read_text() == "42"
        allowing = (
            "--allow-deletion",
            "pvc/data",
            "--allow-deletion",
            "pvc/logs",
            "--allow-deletion",
            "secret/api-key",
        )
        page = rehearse(plane, tmp_path, *allowing, "--", *command).expect(0)
        assert on_the_source(plane, tmp_path, *command).returncode == 0
        wait_for(lambda: not ledger.exists(), "the real controller to erase the folder")
        assert told(report) == difference(before, at_rest(plane))
    lost = {label(each["object"]): each for each in report["deleted"]}
    assert lost["PersistentVolume data"]["failsOn"] == ["data-loss"] and "PersistentVolume logs" not in lost
    assert label(lost["PersistentVolume data"]["via"]) == "PersistentVolumeClaim pay/data"
    assert {"Secret pay/api-key", "Endpoints pay/api"} < lost.keys()
    assert "That includes 3 volumes or claims" in page.text


@pytest.mark.parametrize("version", ["1.17.5", "1.34.3"])
def test_an_upgrade_that_waits_ends_and_shows_each_kind_of_outcome(plane_of, tmp_path, version):
    plane, web = plane_of(version), deployment("shop", "web", replicas=2)
    plane.api.create(namespace("shop"))
    hook = marked(config_map("shop", "seed"), None, {"helm.sh/hook": "pre-install,pre-upgrade"})
    old = [config_map("shop", "dropped"), config_map("shop", "rates", rate="1"), hook]
    helm(plane, "install", "shop", write_chart(tmp_path / "shop", *old), "-n", "shop").expect(0)
    gateway = service("shop", "web")
    gateway["spec"]["type"] = "LoadBalancer"
    data = losses.claim("shop", "data")
    data["spec"] = {name: value for name, value in data["spec"].items() if name != "storageClassName"}
    write_chart(
        tmp_path / "shop", config_map("shop", "rates", rate="hunter2-planted"), hook, web, gateway, data
    )

    upgrade = ("helm", "upgrade", "shop", "./shop", "-n", "shop", "--wait", "--timeout=90s")
    result = rehearse(
        plane, tmp_path, "-o", "json", "--", *upgrade, "--set", "db.password=hunter2-planted"
    ).expect(0)
    found = told(result.json, "command")
    assert (found["deleted"], found["recreated"]) == (["ConfigMap shop/dropped"], ["ConfigMap shop/seed"])
    assert sum(each.startswith("Pod shop/web-") for each in found["created"]) == 2
    fields = {label(each["object"]): each["fields"] for each in result.json["changed"]}
    assert fields["ConfigMap shop/rates"] == ["data.rate"]
    assert "hunter2" not in result.text and result.json["command"]["args"][:3] == ["helm", "upgrade", "shop"]


def test_a_change_shows_only_its_own_fields_though_the_server_stores_another_version(plane_of, tmp_path):
    plane = plane_of("1.17.5")
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"scaleTargetRef": target, "maxReplicas": 3, "targetCPUUtilizationPercentage": 70}
    plane.api.create(manifest("autoscaling/v1", "HorizontalPodAutoscaler", "default", "web", spec=spec))
    plane.api.create(service("default", "web"))
    script = """kubectl patch hpa web -p '{"spec":{"maxReplicas":5}}' && kubectl label svc web tier=front"""
    report = rehearse(plane, tmp_path, "--kubernetes=1.34", "-o=json", "sh", "-c", script).expect(0).json
    assert [each["fields"] for each in report["changed"]] == [["spec.maxReplicas"], ["metadata.labels.tier"]]


def test_the_exit_code_follows_the_rules_of_preview(plane_of, tmp_path):
    plane = plane_of(VERSION)
    for name in ("one", "two"):
        chart = write_chart(tmp_path / name, config_map("default", name), config_map("default", f"{name}-b"))
        helm(plane, "install", name, chart).expect(0)
    helm(plane, "upgrade", "two", chart).expect(0)
    owner = plane.api.create(config_map("default", "anchor"))
    plane.api.create(config_map("default", "loose"))
    write_chart(tmp_path / "three", config_map("default", "two"))
    dead = {
        "metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "x", "uid": "0"}]}
    }
    script = f"""set -e
        helm uninstall one
        kubectl delete secret sh.helm.release.v1.two.v1
        kubectl delete cm anchor two-b
        helm install three ./three --take-ownership
        kubectl patch cm loose -p '{json.dumps(dead)}'"""
    report = rehearse(plane, tmp_path, "-o", "json", "--", "sh", "-c", script).expect(1).json
    failing = {
        label(e["object"]): e["failsOn"] for e in report["deleted"] + report["changed"] if "failsOn" in e
    }
    assert failing == {
        "ConfigMap default/two-b": ["takeover"],
        "ConfigMap default/two": ["takeover"],
        "ConfigMap default/loose": ["collector"],
    }
    assert label(owner) in told(report, "command")["deleted"]

    strict = rehearse(plane, tmp_path, "--fail-on", "deletion", "--", "kubectl", "delete", "cm", "anchor")
    assert "The command deletes 1 object" in strict.expect(1).text
    failed = rehearse(plane, tmp_path, "-o", "json", "--", "sh", "-c", "echo said; exit 7").expect(1)
    assert failed.json["command"]["exitCode"] == 7 and "said" in failed.err


@pytest.mark.parametrize("version", KUBERNETES_VERSIONS)
def test_each_built_in_kind_is_stored_where_the_copy_puts_it(plane_of, version):
    plane = plane_of(version, collector=False)
    found = discover(connect(str(plane.kubeconfig), qps=0))
    kinds = {each.plural: each for each in found.listable if each.group_kind in found.collectable - EVENTS}
    # An empty one of these would keep the server's own loops from working.
    for plural in ("apiservices", "customresourcedefinitions", "namespaces", "servicecidrs", "ipaddresses"):
        kinds.pop(plural, None)
    kinds.pop("prioritylevelconfigurations", None)
    plane.stop_controllers()
    for kind in kinds.values():
        assert plural_of(kind.kind) == kind.plural
        place = "default" if kind.namespaced else ""
        key, body = storage_key(kind, place, "probe"), manifest(kind.api_version, kind.kind, place, "probe")
        plane.etcd.write([(key, json.dumps(body).encode())])
        served = plane.api.request_unless_missing("GET", kind.path(place, "probe"))
        plane.etcd.write([(key, None)])
        assert served, kind


def test_a_deletion_that_was_held_up_is_the_commands_that_lets_it_go(modern_cluster, tmp_path):
    cluster, plane = modern_cluster, modern_cluster.plane
    cluster.namespaces("ending")
    data, pod = (
        losses.claim("default", "data", "data"),
        deployment("default", "user")["spec"]["template"]["spec"],
    )
    pod |= {"nodeName": "one", "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
    stuck = marked(config_map("ending", "stuck"), finalizers=["example.com/keep"])
    with losses.deleting_controllers(plane):
        for obj in (
            losses.volume(tmp_path, "data"),
            data,
            manifest("v1", "Pod", "default", "user", spec=pod),
            stuck,
        ):
            cluster.api.create(obj)
        losses.await_bound(cluster, data)
        cluster.api.delete("PersistentVolumeClaim", "data", "default")
        cluster.api.delete("Namespace", "ending")
        wait_for(
            lambda: "deletionTimestamp" in cluster.api.get("ConfigMap", "stuck", "ending")["metadata"],
            "a pass",
        )
        script = """kubectl delete pod user --force
            kubectl patch cm stuck -n ending --type=merge -p '{"metadata":{"finalizers":null}}'"""
        before = contents(plane)
        report = rehearse(plane, tmp_path, "-o", "json", "sh", "-c", script).expect(1).json
        assert on_the_source(plane, tmp_path, "sh", "-c", script).returncode == 0
        assert told(report) == told(report, "command") == difference(before, at_rest(plane))
    failing = {label(each["object"]): each["failsOn"] for each in report["deleted"] if "failsOn" in each}
    with_data = ("Namespace ending", "PersistentVolume data", "PersistentVolumeClaim default/data")
    assert failing == {name: ["data-loss"] for name in with_data}


def test_an_owner_that_an_object_gets_on_the_way_is_the_cause_of_its_deletion(plane_of, tmp_path):
    plane = plane_of(VERSION)
    plane.api.create(losses.stateful_set("default", "kv", 2, whenScaled="Delete"))
    plane.api.create(config_map("default", "kube-root-ca.crt", **{"ca.crt": plane.ca_file.read_text()}))
    at_rest(plane)
    script = "kubectl scale sts kv --replicas=1 && kubectl delete cm kube-root-ca.crt"
    allowed = ("--allow-deletion", "pvc/data-kv-1", "-o", "json")
    report = rehearse(plane, tmp_path, *allowed, "sh", "-c", script).expect(0).json
    lost = {label(each["object"]): each for each in report["deleted"]}
    assert label(lost["PersistentVolumeClaim default/data-kv-1"]["via"]) == "Pod default/kv-1"
    assert told(report)["recreated"] == ["ConfigMap default/kube-root-ca.crt"]


def test_the_collector_follows_a_kind_that_the_command_defines(plane_of, tmp_path):
    plane = plane_of(VERSION)
    plane.api.create(config_map("default", "fuel"))
    (tmp_path / "crd.json").write_text(json.dumps(crd("Kiln", VERSION, "example.org/v1")))
    (tmp_path / "kiln.json").write_text(json.dumps(manifest("example.org/v1", "Kiln", "default", "east")))
    owner = {"apiVersion": "example.org/v1", "kind": "Kiln", "name": "east", "uid": "'$uid'"}
    script = f"""set -e
        kubectl create -f crd.json
        until uid=$(kubectl create -f kiln.json -o jsonpath={{.metadata.uid}}); do sleep 1; done
        kubectl patch cm fuel -p '{json.dumps({"metadata": {"ownerReferences": [owner]}})}'
        kubectl delete kiln east"""
    report = rehearse(plane, tmp_path, "--fail-on=data-loss", "-o=json", "sh", "-c", script).expect(0).json
    assert [(label(each["object"]), each["cause"]) for each in report["deleted"]] == [
        ("ConfigMap default/fuel", "Its owner was deleted.")
    ]


def test_what_controllers_do_at_a_slow_start_is_not_blamed_on_the_command(plane_of, tmp_path):
    plane, folder = plane_of("1.34.3"), tmp_path / "bin"
    folder.mkdir()
    for program in (exactly(plane.version).etcd, plane.bin / "kube-apiserver"):
        (folder / program.name).symlink_to(program)
    slow = folder / "kube-controller-manager"
    slow.write_text(f'#!/bin/sh\nexec {plane.bin / slow.name} "$@" --controller-start-interval=200ms\n')
    slow.chmod(0o700)
    flags = "--binaries", folder, "--collector", "after", "-o", "json"
    waiting = plane.bin / "kubectl", "wait", "--for=create", "serviceaccount/default"
    report = rehearse(plane, tmp_path, *flags, *waiting).expect(0).json
    assert not any(told(report, "command").values())


def test_an_owner_that_the_command_deletes_was_there_when_the_collector_missed_it(tmp_path):
    owner = config_map("default", "owner")
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid_of(owner)}
    dump = write_dump(tmp_path, owner, marked(config_map("pay", "child"), ownerReferences=[reference]))
    flags = "--from", dump, "--kubernetes", "1.34", "-o", "json"
    report = rehearse(None, tmp_path, *flags, "kubectl", "delete", "configmap", "owner").expect(1).json
    assert [each["cause"] for each in report["deleted"] if each["by"] == "collector"] == [
        "The collector takes its owner, ConfigMap owner, for missing."
    ]
