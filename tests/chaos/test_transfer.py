"""A transfer that is killed at any write loses nothing and leaves nothing suspended, on whichever machine.

It is planned on one machine and applied on a second, and the command after a kill runs on yet another.
"""

import base64
import gzip
import json
import re

import pytest

from tests.chaos import killing
from tests.running.operating import lock_of
from tests.running.owner_tools import run_printed
from tests.sandbox.proxy import Proxy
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
    managers,
    marks,
    transfer_records,
)

# Until the pause, after it, and of a rollback from it. Each has those of the locks and of the journal.
WRITES = {"helm": (17, 12, 9), "flux": (18, 14, 12)}
STAGES = {"killed_transfer": 0, "killed_apply": 0, "killed_finish": 1, "killed_rollback": 2}


def pytest_generate_tests(metafunc):
    if "case" in metafunc.fixturenames:
        (stage,) = (stage for word, stage in STAGES.items() if word in metafunc.definition.name)
        writes = {old: counts[stage] for old, counts in WRITES.items()}
        killing.parametrize(metafunc, writes, sample=1)


def by_purpose(request):
    """An object is patched for several purposes, each with its own labels and annotations."""
    if killing.is_of_a_record(request):
        return by_progress(request)
    metadata = (request.body or {}).get("metadata", {}) if request.method == "PATCH" else {}
    names = [
        (name, value is None)
        for part in ("labels", "annotations")
        for name, value in metadata.get(part, {}).items()
    ]
    return *killing.write_key(request), "managedFields" in metadata, *sorted(names)


def by_progress(request):
    """It counts where it adds to the journal or releases the lock. Renewals go by the clock."""
    if request.body["metadata"]["annotations"]["faros-migrate/lock"] is None:
        return "record", "released"
    if not request.body["data"]:
        return None
    files = json.loads(gzip.decompress(base64.b64decode(request.body["data"]["end"])))
    return "record", len(re.findall('"event":"(writing|noted|finished)"', "".join(files.values())))


class Case(Transfer):
    """To a release: from the whole of another release, or from a Kustomization."""

    def __init__(self, request, folder, old):
        cluster = request.getfixturevalue("modern_cluster")
        cluster.namespaces(HOME)
        self.is_flux, self.id = old == "flux", ""
        if self.is_flux:
            self.old = Kustomization(request.getfixturevalue("flux"), "core", GATEWAY, ROUTES)
        else:
            self.old = Release(cluster, folder, "core")
            self.old.upgrade(GATEWAY, ROUTES)
            self.old.upgrade(GATEWAY)
        super().__init__(
            cluster,
            folder / "first",
            "svc/gateway" if self.is_flux else "helm:platform/core",
            "helm:platform/edge",
            GATEWAY,
        )
        self.new = Release(cluster, folder, "edge")
        self.service, self.held = essence(cluster, [GATEWAY]), self.holding()

    def holding(self):
        if not self.is_flux:
            return marks(self.cluster, GATEWAY), self.old.records()
        found = self.old.flux.settle(*self.old.address)
        return (
            marks(self.cluster, GATEWAY),
            found["spec"],
            found["status"]["inventory"],
            found["metadata"].get("annotations"),
        )

    def plan_and_pass_on(self):
        """Saves the plan, and moves to a machine that has only that. Returns the words that apply it."""
        self.command(*self.words, "--out", "plan.json").expect(0)
        plan = (self.operator.folder / "plan.json").read_text()
        self.id = json.loads(plan)["id"]
        self.move_on()
        (self.operator.folder / "plan.json").write_text(plan)
        return "apply", self.operator.folder / "plan.json"

    def move_on(self):
        (self.operator.folder / "moving.yaml").unlink(missing_ok=True)
        self.operator = self.elsewhere("next")

    def kill(self, words, number, moment):
        killing.kill_at(self.operator, (*words, "--yes"), number, moment, key=by_purpose)

    def commit(self):
        self.new.upgrade(EDGE, GATEWAY)
        if self.is_flux:
            self.old.upgrade(ROUTES)

    def assert_nothing_is_lost_or_frozen(self):
        assert essence(self.cluster, [GATEWAY]) == self.service
        assert lock_of(self.cluster) is None and holder(self.cluster) is None and self.frozen() == []
        assert self.command("status", "-o", "json").expect(0).json["transfers"] == []

    def remove_backups(self):
        """The printed command must find those that a killed run has left, too."""
        if command := self.command("status", *filter(None, [self.id]), "-o", "json").json["removeBackups"]:
            run_printed(self.cluster.plane, command).expect(0)
        assert backups(self.cluster) == transfer_records(self.cluster) == []

    def assert_finishes(self, *words):
        self.command(*words, "--yes").expect(0)
        assert len(backups(self.cluster)) == (1 if self.is_flux else 2)
        self.remove_backups()
        if self.is_flux:
            assert "suspend" not in self.old.live["spec"]
            self.old.remove()
        else:
            assert self.old.records() == {}
        assert "flux" not in str(marks(self.cluster, GATEWAY)) and managers(self.cluster, GATEWAY) <= {"helm"}
        self.assert_nothing_is_lost_or_frozen()

    def assert_rolls_back(self, *id):
        self.rollback(*id).expect(0)
        assert self.holding() == self.held
        self.remove_backups()
        self.assert_nothing_is_lost_or_frozen()


@pytest.mark.parametrize("old", WRITES)
def test_every_write_has_its_kill_points(request, tmp_path, old):
    transfer = Case(request, tmp_path, old)

    def count(words, code):
        with Proxy(transfer.cluster.plane) as proxy:
            transfer.operator.through(proxy).run(*words, "--yes").expect(code)
        return len({by_purpose(write) for write in proxy.writes} - {None})

    until_the_pause, back = count(transfer.words, 3), count(["rollback"], 0)
    transfer.run().expect(3)
    transfer.commit()
    assert (until_the_pause, count(transfer.words, 0), back) == WRITES[old]


def test_a_killed_transfer_rolls_back_and_then_one_resumes_where_it_began(
    request, tmp_path, case, number, moment
):
    transfer = Case(request, tmp_path, case)
    transfer.kill(transfer.words, number, moment)
    transfer.assert_rolls_back()
    transfer.kill(transfer.words, number, moment)
    transfer.run().expect(3)
    transfer.commit()
    transfer.assert_finishes(*transfer.words)


def test_a_killed_apply_is_finished_on_a_third_machine(request, tmp_path, case, number, moment):
    transfer = Case(request, tmp_path, case)
    applying = transfer.plan_and_pass_on()
    transfer.kill(applying, number, moment)
    transfer.move_on()
    has_begun = (number, moment) != (1, "before")
    transfer.command(*(("resume", transfer.id) if has_begun else applying), "--yes").expect(3)
    transfer.commit()
    transfer.assert_finishes("resume", transfer.id)


def test_a_killed_finish_is_resumed_on_another_machine(request, tmp_path, case, number, moment):
    transfer = Case(request, tmp_path, case)
    transfer.command(*transfer.plan_and_pass_on(), "--yes").expect(3)
    transfer.commit()
    transfer.move_on()
    transfer.kill(("resume", transfer.id), number, moment)
    transfer.move_on()
    transfer.assert_finishes("resume", transfer.id)


def test_a_killed_rollback_is_resumed_on_another_machine(request, tmp_path, case, number, moment):
    transfer = Case(request, tmp_path, case)
    transfer.command(*transfer.plan_and_pass_on(), "--yes").expect(3)
    transfer.move_on()
    transfer.kill(("rollback", transfer.id), number, moment)
    transfer.move_on()
    transfer.assert_rolls_back(transfer.id)
