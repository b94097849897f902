"""The steps of a rollback: the old owners get their records and marks back, and are thawed."""

from faros_migrate.engine.runner import Abandoned
from faros_migrate.engine.state import Run
from faros_migrate.operations.transfer import journal
from faros_migrate.operations.transfer.obstacles import changed_owners, obstacles
from faros_migrate.operations.transfer.parties import Parties
from faros_migrate.operations.transfer.plan import Side, TransferRollbackPlan
from faros_migrate.operations.transfer.refreshing import refresh
from faros_migrate.operations.transfer.steps.base import EditingStep, converge
from faros_migrate.operations.transfer.steps.freeze import note_frozen
from faros_migrate.runs.context import Context, View
from faros_migrate.takeover.baseline import Baseline, differing
from faros_migrate.tools.marks import Marks
from faros_migrate.tools.party import MOVING_TO, Edit
from namespacecheck.text import count


class GiveBack(EditingStep, tag="give-back", kw_only=True):
    def edits(self, parties: Parties, view: View) -> list[Edit]:
        plan = view.plan_as(TransferRollbackPlan)
        return returns(parties, plan, view.invocation.open_state().run(plan.undoes))

    def run(self, context: Context) -> str:
        parties, plan = Parties.of(context), context.plan_as(TransferRollbackPlan)
        # A resume may come long after the plan.
        if self.edits(parties, context) or thaws(parties):
            finished = context.invocation.open_state().run(plan.undoes).finished
            doubts = refresh(parties, context.timeout) if context.history.run.wrote else {}
            changed = changed_owners(parties, doubts)
            for notice in obstacles(
                parties, changed, context.accepted, plan.changed, context.invocation, finished=finished
            ):
                if not (notice.acceptable and notice.id in context.accepted):
                    raise Abandoned(notice.message, notice.remedy)
        context.announce()
        restored = converge(context, lambda: self.edits(parties, context))
        return f"restored {count(restored, 'object or record', 'objects and records')}"


def returns(parties: Parties, plan: TransferRollbackPlan, undone: Run) -> list[Edit]:
    saved = journal.saved_records(undone)
    edits = [
        edit
        for side in parties.giving
        if side.owner not in plan.changed
        for edit in parties.old[side.owner].restore(plan.move.keys_of(side), saved.get(str(side.owner), []))
    ]
    before = {e.object.uid: e.stamps for each in undone.load("baseline", list[Baseline]) for e in each}
    guarded = guarded_after_rollback(parties, plan)
    for moved, body in parties.live():
        marks = before.get(body["metadata"]["uid"], {})
        guards = parties.guards_against(moved, Marks.of(body), guarded)
        annotations = marks.get("annotations", {}) | guards | {MOVING_TO: None}
        if patch := differing(body, marks | {"annotations": annotations}):
            edits.append(Edit(body, {"metadata": patch}, "restore its labels and annotations"))
    return edits


def guarded_after_rollback(parties: Parties, plan: TransferRollbackPlan) -> list[Side]:
    """A HelmRelease's values may come from any commit, so nothing shows that none is on its way."""
    return [s for s in parties.giving if s.owner in plan.changed or parties.old[s.owner].upgrades_when_thawed]


class ThawAgain(EditingStep, tag="thaw-old-owners", kw_only=True):
    def edits(self, parties: Parties, view: View) -> list[Edit]:
        return thaws(parties)

    def run(self, context: Context) -> str:
        thawed = converge(context, lambda: thaws(Parties.of(context)))
        note_frozen(context)
        return f"thawed {count(thawed, 'owner')}" if thawed else "nothing is frozen"


def thaws(parties: Parties) -> list[Edit]:
    return parties.thaws(parties.move.old)
