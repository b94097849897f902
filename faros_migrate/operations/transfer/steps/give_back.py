"""The steps of a rollback: the old owners get their records and marks back, and are thawed."""

from faros_migrate.engine.runner import Abandoned
from faros_migrate.engine.state import Run
from faros_migrate.operations.transfer import backups
from faros_migrate.operations.transfer.obstacles import changed_owners, lost_backups, obstacles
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
        undone = view.invocation.open_state().run(plan.undoes)
        return returns(parties, plan, undone, _whole_backup(parties, undone, view))

    def run(self, context: Context) -> str:
        parties, plan = Parties.of(context), context.plan_as(TransferRollbackPlan)
        undone = context.invocation.open_state().run(plan.undoes)
        # A resume may come long after the plan.
        saved = _whole_backup(parties, undone, context)
        if returns(parties, plan, undone, saved) or thaws(parties):
            doubts = refresh(parties, context.timeout) if context.history.run.wrote else {}
            changed = changed_owners(parties, doubts)
            for notice in obstacles(
                parties, changed, context.accepted, plan.changed, context.invocation, finished=undone.finished
            ):
                if not (notice.acceptable and notice.id in context.accepted):
                    raise Abandoned(notice.message, notice.remedy)
        context.announce()
        restored = converge(context, lambda: returns(parties, plan, undone, saved))
        return f"restored {count(restored, 'object or record', 'objects and records')}"


def saved_for(parties: Parties, plan: TransferRollbackPlan, undone: Run) -> backups.Saved:
    """Of the owners whose records are to be restored."""
    return backups.saved(parties, undone, (side for side in parties.giving if side.owner not in plan.changed))


def _whole_backup(parties: Parties, undone: Run, view: View) -> backups.Saved:
    saved = saved_for(parties, view.plan_as(TransferRollbackPlan), undone)
    if notices := lost_backups(parties, saved.lost, view.invocation, finished=undone.finished):
        raise Abandoned(*(notice.message for notice in notices), notices[0].remedy)
    return saved


def returns(parties: Parties, plan: TransferRollbackPlan, undone: Run, saved: backups.Saved) -> list[Edit]:
    edits = [
        edit
        for side in parties.giving
        if side.owner not in plan.changed
        for edit in parties.old[side.owner].restore(plan.move.keys_of(side), saved.records[side.owner])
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
