"""What a fleet's report says, at 80 columns."""

import shlex
import shutil
from functools import partial

import pytest

from faros_migrate.fleet import rows
from faros_migrate.reports.output import Output, Report
from namespacecheck.reports.fleet import Fleet, Row, words_for_one
from namespacecheck.reports.fleet_page import page
from tests.e2e.test_fleet import write_fleet
from tests.running.commands import ROOT, faros_migrate

ARN = "arn:aws:eks:eu-west-1:123456789012:cluster/prod-payments"
READY = "Ready to apply: single-namespace migration"


@pytest.fixture
def shown(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")

    def show(outcomes, *found, output_format="table"):
        Output(output_format).show(Report(Fleet.of(list(found)), partial(page, outcomes)))
        return capsys.readouterr().out

    return show


def planned(context):
    cells = {"version": "v1.17.5", "at_risk": 409, "blockers": [], "downtime_seconds": 53}
    return Row(context=context, exit_code=0, verdict=READY, next=f"faros-migrate apply {context}", **cells)


def test_a_plan_with_no_blocker_does_not_hide_that_objects_are_at_risk(shown):
    assert shown(rows.PLAN, planned("a")).startswith(
        "1 context: 1 with no blocker. Objects are at risk in 1\n"
    )


def test_a_plan_with_no_blocker_does_not_hide_an_open_run(shown):
    row = Row(context="a", exit_code=0, verdict=READY, open_run="Run 1, a migration, is interrupted.")
    assert shown(rows.PLAN, row).startswith("1 context: 1 with no blocker. A run is open in 1\n")


def test_status_says_only_what_the_state_directories_tell(shown):
    dead = Row(context="dead", exit_code=0, verdict="No run has begun")
    assert shown(rows.STATUS, dead).startswith("1 context: 1 with no open run\n")


def test_short_names_get_a_table_and_long_ones_a_paragraph_each(shown):
    assert "prod v1.17.5 Ready to apply: 409 0 53 s" in " ".join(shown(rows.PLAN, planned("prod")).split())
    report = shown(rows.PLAN, planned(ARN))
    assert f"{ARN} (Kubernetes v1.17.5)\n  {READY}.\n" in report
    assert f"  At risk: 409   Blockers: 0   Downtime: 53 s\n  Next: faros-migrate apply {ARN}\n" in report
    assert "<table" in shown(rows.PLAN, planned(ARN), output_format="html")
    assert f"- `faros-migrate apply {ARN}`" in shown(rows.PLAN, planned(ARN), output_format="markdown")


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("plan --contexts a --contexts=b --accept x -o html --context-timeout 9", "plan --accept x"),
        ("--kubeconfig k --state-dir=s owners -ojson --only orphaned --jq .", "owners --only orphaned"),
        ("owners --format yaml --contexts a -n shop -- svc/web", "owners -n shop svc/web"),
        (
            "--all-resources --target-version 1.21 -o=json --contexts a",
            "--all-resources --target-version 1.21",
        ),
    ],
)
def test_the_command_for_one_cluster_keeps_what_was_asked_of_the_fleet(given, kept):
    assert words_for_one(shlex.split(given)) == shlex.split(kept)


def test_the_row_of_a_killed_migration_says_that_faros_is_down(tmp_path):
    shutil.copytree(
        ROOT / "tests/formats/1/migration-killed/state", tmp_path / "faros-migration/contexts/prod"
    )
    fleet = write_fleet(tmp_path / "fleet", prod=({"server": "https://127.0.0.1:1"}, {}))
    report = faros_migrate("status", "--kubeconfig", fleet, "--contexts", "*", cwd=tmp_path).expect(1).out
    assert "prod: Run 1, a migration, is interrupted. Faros is DOWN." in report
