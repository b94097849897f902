"""Long reports fold, each fold names --all, and --all leaves nothing out."""

import re

import pytest
from msgspec.structs import replace

from faros_migrate import cli
from faros_migrate.reports import tables
from faros_migrate.runs.dry_run import Rehearsed
from faros_migrate.runs.verification import Check
from namespacecheck import cli as check_cli
from namespacecheck.pages import folding

from . import report_records as records
from .report_records import migration, notice, shown, tracked, verification

OBJECTS = [tracked("shop", f"object-{at:03}") for at in range(400)]
NAMES = [obj.name for obj in OBJECTS]
PURPOSE = "remove the reference to GitTrack gitops/a-track-with-a-long-name"
PATCHES = [Rehearsed(step="strip", verb="patch", object=o, purpose=PURPOSE, verdict="valid") for o in OBJECTS]
LONG = {
    "dry run": replace(records.dry_run(), ok=True, writes=PATCHES),
    "warnings": migration(warnings=[notice(name) for name in NAMES]),
    "objects of a blocker": migration(blockers=[replace(notice("x"), objects=OBJECTS)]),
    "rollback": replace(records.rollback(), left=NAMES),
    "verification": verification(checks=[Check(name="owned", ok=False, message="No.", objects=OBJECTS)]),
}


@pytest.mark.parametrize("record", LONG.values(), ids=LONG)
def test_a_report_of_400_objects_folds_and_all_unfolds_it(record):
    short, whole = shown(record, "table"), shown(record, "table", unfolded=True)
    assert len(short.splitlines()) < 100 and max(map(len, short.splitlines())) <= 80
    assert re.search(r"3\d\d more( are not shown\. Add| \(add) --all", short)
    assert [name for name in NAMES if name not in whole] == [] and "--all" not in whole


def test_the_changes_of_a_step_fold_where_steps_are_shown():
    plan = migration(steps=[replace(migration().steps[1], changes=NAMES)])
    assert "and 395 more (add --all)" in shown(plan, "html")
    assert NAMES[0] not in shown(plan, "table") and NAMES[-1] in shown(plan, "table", unfolded=True)


@pytest.mark.parametrize("output_format", ["table", "markdown", "html"])
def test_all_names_every_track_and_namespace_of_a_plan(output_format):
    plan = migration(ownership=records.transfers(14, 16))
    assert "--all" in shown(plan, output_format)
    whole = shown(plan, output_format, unfolded=True)
    assert "--all" not in whole and "gitops/team-9" in whole and "team-ns9" in whole


def test_a_fold_hides_no_write_that_is_unlike_the_others():
    unlike = [replace(PATCHES[-1], verb="delete"), replace(PATCHES[-2], verdict="unchecked", message="Why.")]
    page = " ".join(shown(replace(LONG["dry run"], writes=[*PATCHES, *unlike]), "table").split())
    assert "delete GitTrackObject shop/object-399" in page and "Not validated: Why." in page


def test_a_terminal_folds_the_objects_of_a_takeover_but_not_the_fields_that_it_changes():
    changes = [{"field": "data.a", "live": "1", "after": "2"}]
    objects = [{"object": {"kind": "ConfigMap", "name": name}, "changes": changes} for name in NAMES]
    for output_format, listed in (("table", 25), ("html", 400)):
        with folding.building_for(output_format, unfolded=False):
            assert len(tables.table(["Object"], [[name] for name in NAMES], "objects")[0].rows) == listed
            assert len(tables.changes_table(objects, "objects")[0].rows) == 400


def test_every_command_with_a_report_takes_all():
    commands = [check_cli.command, *cli.command.commands.values()]
    assert [each.name for each in commands if not any("--all" in param.opts for param in each.params)] == [
        "explain"
    ]


def test_each_summary_in_the_help_says_what_the_command_does():
    summaries = [command.get_short_help_str(limit=66) for command in cli.command.commands.values()]
    assert [each for each in summaries if not re.fullmatch(r"[A-Z][a-z]+s .*[^.]\.", each)] == []
