"""An open transfer lives in the cluster: any machine sees it, and one at a time works on it."""

import json
import random
import re
import signal
import threading

import pytest

from tests.chaos.killing import is_of_a_record
from tests.running import commands
from tests.running.operating import lock_of, real_writes
from tests.running.owner_tools import run_printed
from tests.sandbox.api import wait_for
from tests.sandbox.manifests import config_map
from tests.sandbox.proxy import DROP, Proxy
from tests.situations.handovers import essence
from tests.situations.transfers import (
    EDGE,
    GATEWAY,
    HOME,
    ROUTES,
    Kustomization,
    Release,
    Transfer,
    backups,
    holder,
    marks,
    transfer_records,
)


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


def test_another_machine_sees_a_transfer_and_finishes_it(cluster, tmp_path, old, transfer):
    before, other = essence(cluster, [GATEWAY]), transfer.elsewhere("b")
    assert other.run("status", "-o", "json").expect(0).json["transfers"] == []
    assert "No transfer is open" in other.run("resume", "--yes").expect(0).text
    id = transfer.command(*transfer.words, "--yes", "-o", "json", env={"USER": "ada"}).expect(3).json["id"]

    writes = real_writes(cluster)
    (listed,) = other.run("status", "-o", "json").expect(3).json["transfers"]
    assert (listed["id"], listed["state"], listed["overdue"]) == (id, "paused", False)
    assert (listed["from"], listed["to"]) == (["helm:platform/core"], "helm:platform/edge")
    assert [each["name"] for each in listed["objects"]] == ["gateway"] and listed["by"].startswith("ada@")
    assert listed["due"][10:] == listed["since"][10:] and listed["due"] > listed["since"]
    assert "Add to helm:platform/edge" in other.run("status", id).expect(3).text
    assert "one-owner" in other.run("verify", id).expect(1).text
    other.run("resume", id, "--dry-run").expect(0)
    assert real_writes(cluster) == writes and not other.state.exists()

    inventory = other.run("owners", "-n", HOME, "-o", "json").expect(0).json
    assert {e["object"]["name"]: e["transfer"] for e in inventory["objects"] if e["transfer"]} == {
        "gateway": id
    }
    assert inventory["transfers"] == [listed]
    for only, names in (("unmanaged", ["gateway"]), ("orphaned", [])):
        entries = other.run("owners", "-n", HOME, "--only", only, "-o", "json").expect(0).json["objects"]
        assert [each["object"]["name"] for each in entries if each["object"]["kind"] == "Service"] == names
    assert id in other.run("owners", "--owner", "helm:platform/core").expect(0).text
    moving = transfer.operator.folder / "moving.yaml"
    preview = other.run("preview", moving, "--as", "kubectl", "-o", "json").expect(1).json
    assert (preview["objects"][0]["transfer"], preview["transfer"]) == (id, [])
    assert id in other.run("preview", moving, "--as", "helm:platform/edge").expect(0).text

    # The same command resumes there too, though its manifests are gone.
    moving.unlink()
    assert other.run(*transfer.words, "--yes", "-o", "json").expect(3).json["id"] == id
    Release(cluster, tmp_path, "edge").upgrade(EDGE, GATEWAY)
    third = transfer.elsewhere("c")
    done = third.run("resume", "--yes", "-o", "json").expect(0).json
    assert json.loads((third.state / "runs/0001/transfer-record.json").read_text())["plan"] == id
    assert "faros-migrate" not in str(marks(cluster, GATEWAY))
    assert transfer.command("status", "-o", "json").expect(0).json["state"] == "done"
    assert "Done: the transfer is finished" in other.run("resume", id, "--yes").expect(0).text
    transfer.elsewhere("d").run("verify", id).expect(0)

    # The machine that began it still has a copy from the pause, which must not pass for an open transfer.
    run_printed(cluster.plane, done["removeBackups"]).expect(0)
    assert transfer_records(cluster) == backups(cluster) == []
    assert transfer.command("status", "-o", "json").expect(0).json["state"] == "ended"
    assert "finished or rolled back on another machine" in transfer.rollback().expect(2).text
    transfer.command("verify").expect(0)
    transfer.command("repair", "--yes").expect(0)
    old.helm("uninstall").expect(0)
    assert essence(cluster, [GATEWAY]) == before


def test_another_machine_rolls_back_and_then_nothing_resumes(cluster, old, transfer):
    before = old.records(), marks(cluster, GATEWAY)
    id, other = transfer.begin("--lock-namespace", HOME), transfer.elsewhere("b")
    assert [each["metadata"]["namespace"] for each in transfer_records(cluster)] == [HOME]
    assert "name its id" in other.run("rollback", "--yes").expect(2).text
    # Anybody who can create a Secret could have put a record there.
    assert f"faros-migrate resume {id}" in other.run("resume", "--yes").expect(2).text
    other.run("rollback", id, "--yes").expect(0)
    assert (old.records(), marks(cluster, GATEWAY)) == before
    assert "was rolled back" in transfer.command("resume", id, "--yes").expect(1).text
    assert "There is nothing to undo" in transfer.rollback().expect(0).text

    # Begun again, it has the same id, and is no business of the machine that rolled the first one back.
    assert transfer.begin() == id
    assert "There is nothing to undo" in other.run("rollback", "--yes").expect(0).text
    assert transfer.command("status", "-o", "json").expect(3).json["state"] == "paused"


def test_a_transfer_is_overdue_after_its_time_and_stays_as_it_is(cluster, old, transfer):
    id, other = transfer.begin("--within", "0.1s"), transfer.elsewhere("b")
    for words, code in (("status",), 3), (("owners", "svc/gateway", "-n", HOME), 0):
        assert "1 transfer is overdue" in other.run(*words).expect(code).out.splitlines()[0]
        assert other.run(*words, "-o", "json").json["transfers"][0]["overdue"]
    other.run("resume", id, "--within", "2d", "--yes").expect(3)
    assert "overdue" not in other.run("status").expect(3).text.lower()


def test_with_no_cluster_status_answers_from_its_copy_and_says_so(cluster, flux, transfer):
    old = Kustomization(flux, "core", GATEWAY, ROUTES)
    id = transfer.begin()
    with Proxy(cluster.plane) as proxy:
        proxy.before = lambda _: DROP
        status = transfer.operator.through(proxy).run("status", "-o", "json").expect(3).json
    assert (status["id"], status["state"], status["transfers"]) == (id, "paused", None)
    assert [each["owner"] for each in status["suspended"]] == [old.owner] and "Cannot reach" in status[
        "unseen"
    ]
    assert "Could not look" in commands.faros_migrate("status", cwd=transfer.operator.folder).expect(3).text


def test_of_two_resumes_one_runs_and_the_other_says_who_holds_the_lock(cluster, tmp_path, old, transfer):
    id = transfer.begin()
    Release(cluster, tmp_path, "edge").upgrade(EDGE, GATEWAY)
    # Both have seen the lock free before either takes it, and the winner is kept until the other has ended.
    both_have_looked, one_has_ended, arrived = threading.Barrier(2, timeout=60), threading.Event(), []

    def before(request):
        if request.is_write and is_of_a_record(request) and len(arrived) < 2:
            arrived.append(request)
            both_have_looked.wait()
        elif request.is_write and not is_of_a_record(request):
            one_has_ended.wait(60)

    with Proxy(cluster.plane) as proxy:
        proxy.before = before
        running = {
            name: transfer.elsewhere(name).through(proxy).start("resume", id, "--yes", env={"USER": name})
            for name in ("ada", "bob")
        }
        (loser,) = wait_for(
            lambda: [name for name in running if running[name].poll() is not None], "a refusal"
        )
        (winner,) = running.keys() - {loser}
        late = transfer.elsewhere("late").run("rollback", id, "--yes")
        assert transfer.command("status", "-o", "json").expect(1).json["state"] == "running"
        one_has_ended.set()
        results = {name: commands.finish(process) for name, process in running.items()}
    assert "Verified" in results[winner].expect(0).text
    for refused in (results[loser], late):
        assert f"{winner}@" in refused.expect(1).text and f"holds the lock of transfer {id}" in refused.text
    assert lock_of(cluster) is None and holder(cluster) is None


def test_a_pipeline_waits_for_the_merge_and_lets_other_runs_pass(cluster, flux, tmp_path):
    old, new = Kustomization(flux, "core", GATEWAY, ROUTES), Kustomization(flux, "edge", EDGE)
    before = essence(cluster, [GATEWAY])
    transfer = Transfer(cluster, tmp_path / "work", "svc/gateway", new.owner, GATEWAY)
    id, runner = transfer.begin(), transfer.elsewhere("ci")
    assert (
        "Nothing has changed in 1 s"
        in runner.run("resume", id, "--wait", "--timeout", "1s", "--yes").expect(3).text
    )

    waiting = runner.start("resume", id, "--wait", "--yes", env={"USER": "ci"})
    wait_for(lambda: holder(cluster), "its lock")
    assert "ci@" in transfer.run().expect(1).text
    loose = cluster.api.create(config_map(HOME, "loose"))
    Transfer(
        cluster, tmp_path / "other", "cm/loose", "kubectl", config_map(HOME, loose["metadata"]["name"])
    ).begin()
    new.upgrade(EDGE, GATEWAY)
    old.upgrade(ROUTES)
    assert "Verified" in commands.finish(waiting).expect(0).text
    assert "suspend" not in old.live["spec"] and essence(cluster, [GATEWAY]) == before


@pytest.mark.parametrize("moment", [b"] preflight:", b"] wait:"])
def test_a_holder_that_wakes_up_after_its_lock_has_lapsed_writes_nothing(cluster, old, transfer, moment):
    before = old.records(), marks(cluster, GATEWAY)
    id = transfer.begin()
    sleeper = transfer.elsewhere("b").start("resume", id, "--wait", "--yes", "--all")
    next(line for line in sleeper.stderr if moment in line)
    sleeper.send_signal(signal.SIGSTOP)
    try:
        assert "does not renew its lock" in transfer.rollback().expect(0).text
    finally:
        sleeper.send_signal(signal.SIGCONT)
    assert re.search("Somebody (has taken the|broke our) lock", commands.finish(sleeper).expect(1).text)
    assert (old.records(), marks(cluster, GATEWAY)) == before
    assert transfer.command("status", "-o", "json").expect(0).json["operation"] == "rollback"


def test_lost_answers_to_the_writes_of_a_record_cost_nothing(cluster, old, transfer):
    chance = random.Random(1)
    with Proxy(cluster.plane) as proxy:
        proxy.after = lambda request, reply: (
            DROP
            if request.is_write and is_of_a_record(request) and reply.status < 300 and chance.random() < 0.4
            else None
        )
        transfer.operator.through(proxy).run(*transfer.words, "--yes").expect(3)
    assert holder(cluster) is None
    transfer.elsewhere("b").run("rollback", transfer.begin(), "--yes").expect(0)


def test_a_record_that_outgrows_its_secret_is_read_back_whole(cluster, tmp_path):
    chance = random.Random(1)
    many = [config_map(HOME, f"{chance.getrandbits(960):0240x}") for _ in range(150)]
    old = Release(cluster, tmp_path, "core")
    old.upgrade(*many)
    before = old.records()
    transfer = Transfer(cluster, tmp_path / "work", "helm:platform/core", "kubectl", *many)
    id, other = transfer.begin(), transfer.elsewhere("b")
    head, part, *_ = sorted(transfer_records(cluster), key=lambda each: each["metadata"]["name"])
    assert len(other.run("status", "-o", "json").expect(3).json["transfers"][0]["objects"]) == len(many)

    name = part["metadata"]["name"]
    cluster.api.delete("Secret", name, "kube-system")
    assert (
        f"Secret kube-system/{name} is gone or altered" in other.run("rollback", id, "--yes").expect(2).text
    )
    cluster.api.create(
        part
        | {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {k: part["metadata"][k] for k in ("name", "namespace", "labels")},
        }
    )
    done = other.run("rollback", id, "--yes", "-o", "json").expect(0).json
    assert old.records() == before and len(str(head)) < 2**17
    run_printed(cluster.plane, done["removeBackups"]).expect(0)
    assert transfer_records(cluster) == []
