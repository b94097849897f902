"""A transfer keeps the old owner's records in Secrets of the cluster, and none on disk."""

import base64
import gzip
import json
import random
import re
import tarfile
import zlib
from contextlib import suppress

import pytest
import yaml

from tests.chaos.killing import but_for_the_record, kill_at
from tests.running.operating import real_writes
from tests.running.owner_tools import helm, helm_record, run_printed, write_chart
from tests.sandbox.api import wait_for
from tests.sandbox.manifests import secret, service
from tests.situations.handovers import accept, live, notices
from tests.situations.leaks import MARK, marker
from tests.situations.transfers import (
    EDGE,
    GATEWAY,
    HOME,
    ROUTES,
    Kustomization,
    Release,
    Transfer,
    backups,
    marks,
    record_in,
)

KEEP = "helm.sh/resource-policy"


@pytest.fixture
def cluster(modern_cluster):
    modern_cluster.namespaces(HOME)
    return modern_cluster


@pytest.fixture
def old(cluster, tmp_path):
    release = Release(cluster, tmp_path, "core")
    release.upgrade(GATEWAY, ROUTES)
    return release


@pytest.fixture
def transfer(cluster, tmp_path):
    return Transfer(cluster, tmp_path / "work", "svc/gateway", "helm:platform/edge", GATEWAY)


def decodings(data):
    """The bytes, and all that base64 and gzip hide in them, at any depth."""
    yield data
    with suppress(OSError, EOFError, zlib.error):
        yield from decodings(gzip.decompress(data))
    for text in re.findall(rb"[A-Za-z0-9+/]{12,}={0,2}", data):
        with suppress(ValueError):
            yield from decodings(base64.b64decode(text))


def has_a_secret(data):
    return any(MARK.encode() in each for each in decodings(data))


def files_with_secrets(folder):
    return [path.name for path in folder.rglob("*") if path.is_file() and has_a_secret(path.read_bytes())]


def removal(result):
    (command,) = re.findall(r"^ +(kubectl delete secret .*)", result.out, re.M)
    return command


def remove(cluster, backup):
    cluster.api.delete("Secret", backup["metadata"]["name"], backup["metadata"]["namespace"])


def put(cluster, backup, **changes):
    metadata = {key: backup["metadata"][key] for key in ("namespace", "name", "labels", "annotations")}
    cluster.api.create(backup | {"apiVersion": "v1", "kind": "Secret", "metadata": metadata} | changes)


def test_a_chart_in_whose_folder_a_transfer_ran_packs_nothing_of_the_release(cluster, tmp_path):
    old, new = Release(cluster, tmp_path, "core"), Release(cluster, tmp_path, "edge")
    login = secret(HOME, "login", password=marker("data"))
    old.upgrade(GATEWAY, login, flags=("--set", f"password={marker('values')}"))
    transfer = Transfer(cluster, write_chart(new.chart, EDGE), "svc/gateway", "helm:platform/edge", GATEWAY)
    results = [transfer.command(*transfer.words, "--dry-run", "-o", "json", "-v").expect(0)]
    results += [transfer.run("-v").expect(3), transfer.rollback("-v").expect(0), transfer.run().expect(3)]
    new.upgrade(EDGE, GATEWAY)
    results.append(transfer.run("-o", "json").expect(0))

    helm(cluster.plane, "package", new.chart, "--destination", tmp_path / "packed").expect(0)
    with tarfile.open(tmp_path / "packed/edge-1.0.0.tgz") as package:
        assert [name for name in package.getnames() if "faros-migration/runs" in name] == []
    assert (new.chart / "faros-migration/runs/0003/transfer-record.json").exists()
    assert files_with_secrets(new.chart) == []
    assert not any(has_a_secret((result.out + result.err).encode()) for result in results)
    assert [has_a_secret(json.dumps(backup).encode()) for backup in backups(cluster)] == [True, True]


def test_the_variables_of_a_kustomization_stay_off_the_disk(cluster, flux, transfer):
    old = Kustomization(flux, "core", GATEWAY, ROUTES, postBuild={"substitute": {"motto": marker("flux")}})
    inventory = old.live["status"]["inventory"]["entries"]
    transfer.run().expect(3)
    (backup,) = backups(cluster)
    assert backup["metadata"]["namespace"] == "flux-system" and has_a_secret(json.dumps(backup).encode())
    transfer.rollback().expect(0)
    assert sorted(map(str, old.live["status"]["inventory"]["entries"])) == sorted(map(str, inventory))
    assert files_with_secrets(transfer.operator.folder) == []


def test_the_values_of_an_application_stay_off_the_disk(cluster, argocd, transfer):
    argocd.repo.write("core/all.yaml", GATEWAY, ROUTES)
    argocd.add_application("argocd", "core", "core", HOME, info=[{"name": "motto", "value": marker("argo")}])
    argocd.sync("argocd", "core")
    transfer.run().expect(3)
    (backup,) = backups(cluster)
    assert backup["metadata"]["namespace"] == "argocd" and has_a_secret(json.dumps(backup).encode())
    run_printed(cluster.plane, removal(transfer.rollback().expect(0))).expect(0)
    assert backups(cluster) == [] and files_with_secrets(transfer.operator.folder) == []


def test_a_backup_is_planned_first_and_no_tool_takes_it_for_its_own(cluster, old, transfer):
    record = "Secret platform/sh.helm.release.v1.core.v1"
    plan = transfer.plan(code=0)
    assert plan["steps"][1]["changes"] == [f"{record}: copy it to a new Secret in its namespace"]
    first = plan["writes"][2]
    assert (first["verb"], first["purpose"], first["verdict"]) == ("create", f"back up {record}", "valid")
    assert backups(cluster) == []

    assert "kubectl delete" not in transfer.run().expect(3).text
    assert json.loads((transfer.operator.state / "state.json").read_text())["formatVersion"] == 3
    assert [write for write in transfer.plan(code=0)["writes"] if write["step"] == "back-up-owners"] == []
    (backup,) = backups(cluster)
    assert list(marks(cluster, backup | {"kind": "Secret"})) == [
        "faros-migrate/backup",
        "faros-migrate/backup-of",
    ]
    assert "ownerReferences" not in backup["metadata"]
    name = backup["metadata"]["name"]
    (entry,) = (
        transfer.command("owners", f"secret/{name}", "-n", HOME, "-o", "json").expect(0).json["objects"]
    )
    assert (entry["claims"], entry["standing"]) == ([], "unmanaged")
    cluster.api.create(secret(HOME, "loose", motto="hello"))
    offered = json.dumps(transfer.command("adopt", "-n", HOME, "-o", "json").expect(0).json["candidates"])
    assert "loose" in offered and name not in offered
    assert len(json.loads(old.helm("history", "-o", "json").out)) == 1
    old.helm("uninstall").expect(0)
    assert backups(cluster) == [backup]


def test_each_transfer_has_backups_of_its_own_and_a_command_that_removes_only_those(
    cluster, tmp_path, old, transfer
):
    before = old.records()
    other = Transfer(cluster, tmp_path / "other", "cm/routes", "kubectl", ROUTES)
    transfer.run().expect(3)
    first, cut = backups(cluster), old.records()
    other.run().expect(3)
    transfer.run().expect(3)
    assert len(backups(cluster)) == 2

    command = removal(other.rollback().expect(0))
    assert command.startswith("kubectl delete secret --all-namespaces -l faros-migrate/backup=")
    assert command == removal(other.command("status").expect(3)) == removal(other.command("verify").expect(0))
    run_printed(cluster.plane, command).expect(0)
    assert (backups(cluster), old.records()) == (first, cut)
    other.command("verify").expect(0)
    transfer.rollback().expect(0)
    assert old.records() == before


def test_one_command_removes_the_backups_in_several_namespaces(cluster, tmp_path, old):
    cluster.namespaces("shop")
    web = service("shop", "web")
    Release(cluster, tmp_path, "web", namespace="shop").upgrade(web)
    transfer = Transfer(cluster, tmp_path, "svc/gateway svc/web", "kubectl", GATEWAY, web, namespace="")
    transfer.run().expect(3)
    cluster.kubectl("apply", "-f", tmp_path / "moving.yaml")
    finished = transfer.run().expect(0)
    assert [backup["metadata"]["namespace"] for backup in backups(cluster)] == [HOME, "shop"]
    run_printed(cluster.plane, removal(finished)).expect(0)
    assert backups(cluster) == [] and old.records()
    transfer.command("verify").expect(0)
    assert list(notices(transfer.rollback("-o", "json").expect(1).json)) == ["taken-over"]


def test_the_largest_record_with_the_longest_name_is_backed_up(cluster, transfer):
    name, noise = "r" * 53, base64.b64encode(random.Random(1).randbytes(778_000)).decode()
    record = helm_record(HOME, name, yaml.safe_dump(GATEWAY), 1_000_000, config={"noise": noise})
    assert 0.999 * 2**20 < len(base64.b64decode(record["data"]["release"])) <= 2**20
    cluster.api.create(record)
    cluster.api.create(GATEWAY)
    transfer.run().expect(3)
    assert live(cluster, record)["data"] != record["data"]
    transfer.rollback().expect(0)
    assert live(cluster, record)["data"] == record["data"]


@pytest.mark.parametrize("fault", ["deleted", "damaged", "a later state"])
def test_a_rollback_without_its_backup_is_refused_until_that_is_back(cluster, old, transfer, fault):
    before = old.records()
    transfer.run().expect(3)
    (backup,) = backups(cluster)
    remove(cluster, backup)
    if fault != "deleted":
        (cut,) = old.records().values()
        later = gzip.compress(json.dumps(record_in(backup) | {"data": cut}).encode())
        put(
            cluster,
            backup,
            data={"record": base64.b64encode(later[: 50 if fault == "damaged" else None]).decode()},
        )
    transfer.run().expect(3)
    assert len(backups(cluster)) == (fault != "deleted")

    writes = real_writes(cluster)
    refused = transfer.rollback("-o", "json").expect(1).json
    assert notices(refused) == {"backup-lost": {backup["metadata"]["name"]}}
    assert "--accept backup-lost" in refused["blockers"][0]["remedy"] and real_writes(cluster) == writes

    remove(cluster, backup)
    put(cluster, backup)
    transfer.rollback().expect(0)
    assert old.records() == before


def test_a_rollback_that_accepts_a_lost_backup_leaves_the_guard_and_the_next_upgrade_takes_the_object(
    cluster, old, transfer
):
    uid = live(cluster, GATEWAY)["metadata"]["uid"]
    transfer.run().expect(3)
    # The backup goes while a rollback is open, just after that has taken the lock.
    kill_at(transfer.operator, ("rollback", "--yes"), 1, "after", key=but_for_the_record)
    remove(cluster, *backups(cluster))
    assert "their backup is gone or altered" in transfer.rollback().expect(1).text
    assert marks(cluster, GATEWAY)["meta.helm.sh/release-name"] == "edge"

    transfer.rollback(*accept("backup-lost")).expect(0)
    assert marks(cluster, GATEWAY)[KEEP] == "keep" and "gateway" not in old.helm("get manifest").out
    old.upgrade(GATEWAY, ROUTES)
    assert live(cluster, GATEWAY)["metadata"]["uid"] == uid and "gateway" in old.helm("get manifest").out


def test_a_backup_that_is_deleted_before_the_cut_is_made_again(cluster, old, transfer):
    before = old.records()
    kill_at(transfer.operator, (*transfer.words, "--yes"), 3, "before", key=but_for_the_record)
    remove(cluster, *backups(cluster))
    transfer.run().expect(3)
    transfer.rollback().expect(0)
    assert old.records() == before


def test_no_record_is_cut_while_its_backup_is_refused(cluster, old, transfer):
    before = old.records()
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "spec": {"hard": {"secrets": "1"}}}
    quota |= {"metadata": {"namespace": HOME, "name": "few"}}
    cluster.api.create(quota)
    status = {"status": {"hard": {"secrets": "1"}, "used": {"secrets": "1"}}}
    cluster.kubectl(
        "patch", "quota", "few", "-n", HOME, "--subresource=status", "--type=merge", "-p", json.dumps(status)
    )
    wait_for(lambda: transfer.command(*transfer.words, "--dry-run").code == 1, "the quota")
    assert "exceeded quota" in transfer.run().expect(1).text
    assert old.records() == before
    transfer.rollback().expect(0)
    assert marks(cluster, GATEWAY)["meta.helm.sh/release-name"] == "core"


def test_a_record_is_retired_only_with_its_backup_from_which_kubectl_creates_it_again(cluster, tmp_path, old):
    before = old.records()
    transfer = Transfer(cluster, tmp_path / "work", "helm:platform/core", "kubectl", GATEWAY, ROUTES)
    transfer.run().expect(3)
    cluster.kubectl("apply", "-f", tmp_path / "work/moving.yaml")
    (backup,) = backups(cluster)
    remove(cluster, backup)
    assert "add --keep-records" in transfer.run().expect(1).text and old.records()

    put(cluster, backup)
    transfer.run().expect(0)
    assert old.records() == {}
    (tmp_path / "record.json").write_text(json.dumps(record_in(backup)))
    cluster.kubectl("create", "-f", tmp_path / "record.json")
    assert old.records() == before and "gateway" in old.helm("get manifest").out
