"""What an approver reads is true of the cluster, and of what the commands will do."""

import pytest
from msgspec.structs import replace

from faros_migrate.engine.journal import Moment
from faros_migrate.faros.cut import Cut
from faros_migrate.faros.plan import KeyCopy
from faros_migrate.faros.steps.create_tracks import CreateTracks
from faros_migrate.faros.steps.scale_down import ScaleDown
from faros_migrate.faros.steps.start_faros import StartFaros
from faros_migrate.operations.migrate.plan import Options
from faros_migrate.operations.migrate.steps.remove_additions import RemoveAdditions
from namespacecheck.analysis.forecast import Forecast
from namespacecheck.objects import ObjectId
from namespacecheck.pages.wording import duration

from . import report_records as records
from .report_records import migration, shown, tracked, verification

INVALID = [finding.object for finding in migration().findings]
VALID = [tracked("gitops", "settings")]


def prose(result):
    return " ".join(shown(result, "table", unfolded=True).split())


@pytest.mark.parametrize(
    ("version", "path", "stopped"),
    [
        ("v1.19.16", "single-namespace", False),
        ("v1.20.0", "single-namespace", True),
        ("v1.27.3-eks-a5565ad", "multi-namespace", True),
        ("v1.27.3", "cluster-scoped-only", False),
    ],
)
def test_the_way_back_promises_no_old_faros_where_a_rollback_leaves_it_stopped(version, path, stopped):
    out = prose(migration(cluster=replace(records.cluster("prod"), version=version), path=path))
    assert ("Leaves a Faros from before 0.7 stopped" in out) == stopped
    assert ("Restores the old Faros" in out) != stopped


def test_the_way_back_from_dumps_names_the_version_that_limits_it():
    assert "From Kubernetes 1.20 the old Faros is left stopped." in prose(migration(cluster=None))


@pytest.mark.parametrize(
    ("forecast", "words"),
    [
        (Forecast([], INVALID), "about 8 in all. What changes"),
        (Forecast([], INVALID + VALID), "in all. The 5 include 1 whose own reference is valid."),
        (Forecast(INVALID[:1], []), "in all. 3 more are wrongly owned, but not at risk."),
        (Forecast([], INVALID + VALID), "can delete 5 objects, including 1 whose own reference is valid."),
        (Forecast(INVALID, VALID), "can delete 1 more object whose own reference is valid."),
    ],
)
def test_the_objects_at_risk_add_up_with_the_invalid_references(forecast, words):
    assert words in prose(migration(collector=forecast))


def test_a_copied_deploy_key_is_among_the_changes_at_the_top():
    key = KeyCopy(source_namespace="shop", namespace="billing", name="deploy-key", key="id")
    plan = migration(steps=[CreateTracks(summary="Create", manifests=[], keys=[key])])
    assert "- 1 deploy key copied" in prose(plan).split("Faros is down for")[0]


def test_the_picture_explains_its_terms():
    assert "A track is a folder in git" in prose(migration())


def test_stopping_an_unknown_faros_is_not_said_to_change_nothing():
    stop = ScaleDown(summary="Stop", cut=Cut(), until_gone=[])
    assert "| Not known, since" in shown(migration(controllers=[], steps=[stop]), "markdown")
    assert "Not known" not in prose(migration(steps=[stop]))


def test_the_estimate_leaves_out_the_pause():
    proposed = [{"kind": "GitTrack", "metadata": {"namespace": "shop", "name": "web"}, "spec": {}}]
    assert "not counting the pause" in prose(migration(git_tracks=proposed))
    assert "pause" not in prose(migration(git_tracks=proposed, options=Options(create_gittracks=True)))


@pytest.mark.parametrize(
    ("outcome", "words"),
    [
        (
            "paused",
            "down for 40 s. Until the pause, in which Faros ran. Every object was adopted after 48 h.",
        ),
        ("failed", "down for 48 h."),
    ],
)
def test_a_pause_is_not_downtime(outcome, words):
    timeline = [
        Moment("scale-down", "2026-03-02T09:00:00Z", "2026-03-02T09:00:10Z", "done"),
        Moment("await-adoption", "2026-03-02T09:00:30Z", "2026-03-02T09:00:40Z", outcome),
        Moment("await-adoption", "2026-03-04T08:59:59Z", "2026-03-04T09:00:00Z", "done"),
    ]
    assert words in prose(verification(timeline=timeline, downtime_seconds=48 * 3600))


def test_a_verification_with_no_backup_is_no_evidence_that_nothing_was_lost():
    caveat = "does not show that nothing was lost"
    assert caveat in prose(verification(uids=None))
    assert caveat not in prose(verification())


def rollback_with(step):
    return replace(records.rollback(), controllers=[replace(records.controller(), held=True)], steps=[step])


@pytest.mark.parametrize(
    ("gate", "words"),
    [("", "faros - image"), ("a-gate", "faros (stays at zero replicas without --accept a-gate) - image")],
)
def test_a_rollback_says_whether_the_old_faros_starts(gate, words):
    assert words in prose(rollback_with(StartFaros(summary="Start", controllers=[], gate=gate)))


def test_a_rollback_says_which_controller_it_deletes():
    added = ObjectId("apps/v1", "StatefulSet", "faros-system", "faros")
    step = RemoveAdditions(summary="Delete", objects=[added], made_by="plan")
    assert "faros-system/faros (to be deleted)" in prose(rollback_with(step))


def test_an_instant_has_one_spelling():
    assert duration(0.004) == duration(0) == "0 s"
