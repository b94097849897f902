"""Backs up the old owners' records, and saves what the objects are like."""

from faros_migrate.engine.writes import Write
from faros_migrate.operations.transfer import backups
from faros_migrate.operations.transfer.parties import Parties
from faros_migrate.operations.transfer.plan import Moved
from faros_migrate.operations.transfer.steps.base import EditingStep
from faros_migrate.runs.context import Context, View
from faros_migrate.takeover.baseline import Baseline, baseline_of, saved_baseline
from faros_migrate.takeover.new_owner import read_live
from faros_migrate.takeover.pods import pods_of
from faros_migrate.tools.marks import Marks
from faros_migrate.tools.party import Edit
from namespacecheck.objects import Json
from namespacecheck.text import count


class BackUpOwners(EditingStep, tag="back-up-owners", kw_only=True):
    def edits(self, parties: Parties, view: View) -> list[Edit]:
        return []

    def writes(self, view: View) -> list[Write]:
        return backups.missing(Parties.of(view), view.resumed.run if view.resumed else None)

    def run(self, context: Context) -> str:
        parties, client = Parties.of(context), context.client
        if not saved_baseline(context.history):
            live = read_live(client, parties.move.objects)
            context.history.run.save("baseline", client.each(lambda pair: _baseline(parties, *pair), live))
        # Some transfers pause before any write. A resume must still go by this baseline.
        context.announce()
        records = backups.back_up(context)
        return f"{count(len(parties.move.objects), 'object')} and {count(records, 'record')}"


def _baseline(parties: Parties, moved: Moved, body: Json) -> Baseline:
    marks = Marks.of(body)
    guards = {"annotations": parties.guards(moved, marks, parties.giving)}
    baseline = baseline_of(body, parties.old_marks(moved, marks, parties.giving), guards, parties.stamp)
    baseline.pods = pods_of(parties.reader.client, body)
    return baseline
