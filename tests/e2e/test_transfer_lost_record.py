"""A transfer whose record is damaged or deleted says so, and has a way out that loses nothing."""

import re
import shlex

import pytest

from tests.chaos.killing import but_for_the_record, kill_at
from tests.running.operating import real_writes
from tests.running.owner_tools import run_printed
from tests.situations.handovers import accept, essence, notices
from tests.situations.transfers import (
    EDGE,
    GATEWAY,
    HOME,
    ROUTES,
    Kustomization,
    Transfer,
    marks,
    transfer_records,
)


class Lost(Transfer):
    def __init__(self, cluster, flux, folder):
        cluster.namespaces(HOME)
        self.old, self.new = Kustomization(flux, "core", GATEWAY, ROUTES), Kustomization(flux, "edge", EDGE)
        self.old.sync()  # The two share a repository.
        self.before = essence(cluster, [GATEWAY]), self.old.live["spec"]
        super().__init__(cluster, folder / "work", "svc/gateway", self.new.owner, GATEWAY)

    def lose(self, fault):
        """Returns the id."""
        (head,) = transfer_records(self.cluster)
        name, cut = head["metadata"]["name"], head["data"]["end"][:400]
        if fault == "deleted":
            self.cluster.api.delete("Secret", name, "kube-system")
        else:
            self.cluster.api.patch("Secret", name, "kube-system", {"data": {"end": cut}})
        return head["metadata"]["labels"]["faros-migrate/transfer"]

    def merge(self):
        self.new.upgrade(EDGE, GATEWAY)
        self.old.upgrade(ROUTES)

    def assert_ends_with(self, name):
        self.old.sync()
        assert (essence(self.cluster, [GATEWAY]), self.old.live["spec"]) == self.before
        assert marks(self.cluster, GATEWAY)["kustomize.toolkit.fluxcd.io/name"] == name
        assert "faros-migrate" not in str(marks(self.cluster, GATEWAY))
        assert self.elsewhere("last").run("status", "-o", "json").expect(0).json["transfers"] == []


@pytest.fixture
def lost(modern_cluster, flux, tmp_path):
    return Lost(modern_cluster, flux, tmp_path)


def way_out(result):
    return re.findall(r"^  ((?:kubectl|faros-migrate) .*)", result.err, re.M)


@pytest.mark.parametrize(("fault", "end"), [("deleted", "rollback"), ("damaged", "resume")])
def test_a_machine_that_has_a_copy_puts_the_record_back(lost, fault, end):
    lost.begin()
    id, writes = lost.lose(fault), real_writes(lost.cluster)
    status = lost.command("status", "-o", "json").expect(1).json
    assert status["state"] == "lost" and fault in status["message"]
    assert [(each["id"], each["state"]) for each in status["transfers"]] == [(id, "lost")]
    assert fault in lost.run().expect(2).text
    if end == "resume":
        lost.merge()
    (command,) = way_out(lost.command(end, "--yes").expect(2))
    assert real_writes(lost.cluster) == writes
    lost.command(*shlex.split(command)[1:]).expect(0)
    lost.assert_ends_with("edge" if end == "resume" else "core")


@pytest.mark.parametrize(("fault", "end"), [("deleted", "resume"), ("damaged", "rollback")])
def test_with_no_copy_the_objects_say_where_they_were_going(lost, fault, end):
    lost.begin()
    id, other = lost.lose(fault), lost.elsewhere("b")
    inventory = other.run("owners", "svc/gateway", "-n", HOME, "-o", "json").expect(0).json
    assert [(each["id"], each["state"], each["to"]) for each in inventory["transfers"]] == [
        (id, "lost", lost.new.owner)
    ]
    assert notices(other.run(*lost.words, "--yes", "-o", "json").expect(1).json) == {
        "record-lost": {"gateway"}
    }
    assert f"resume {id}" in other.run("rollback", id, "--yes").expect(2).text

    *by_kubectl, again = way_out(other.run("resume", "--yes").expect(2))
    for command in by_kubectl:
        run_printed(lost.cluster.plane, command).expect(0)
    successor = other.run(*shlex.split(again)[1:], "--yes", "-o", "json").expect(3).json
    assert successor["suspended"]
    # The copy of the first must not come back beside it.
    said = lost.command("resume", id, "--yes", *accept("record-lost")).expect(2).text
    assert f"{successor['id']} has its objects now" in said
    if end == "resume":
        lost.merge()
    other.run(end, "--yes").expect(0)
    lost.assert_ends_with("edge" if end == "resume" else "core")


def test_an_owner_that_was_only_suspended_is_resumed_by_the_next_transfer(lost):
    kill_at(lost.operator, (*lost.words, "--yes"), 3, "after", key=but_for_the_record)
    assert lost.old.live["spec"]["suspend"]
    id, other = lost.lose("deleted"), lost.elsewhere("b")
    assert lost.command("status", "-o", "json").expect(1).json["state"] == "lost"
    assert "run its `transfer` command again" in other.run("resume", id, "--yes").expect(2).text
    assert notices(other.run(*lost.words, "--yes", "-o", "json").expect(1).json) == {
        "already-frozen": {"core"}
    }
    other.run(*lost.words, "--yes", *accept("already-frozen")).expect(3)
    lost.merge()
    other.run("resume", "--yes").expect(0)
    lost.assert_ends_with("edge")
