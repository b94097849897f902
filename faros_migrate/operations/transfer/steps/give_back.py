"""The steps of a rollback: the old owners get their records, labels and annotations back, and are resumed."""

from faros_migrate.engine.runner import Abandoned
from faros_migrate.engine.store import Run
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.manifests.patches import Edit
from faros_migrate.operations.transfer import backups
from faros_migrate.operations.transfer.arrival import read_live
from faros_migrate.operations.transfer.baseline import Baseline, differing
from faros_migrate.operations.transfer.obstacles import changed_owners, lost_backups, obstacles
from faros_migrate.operations.transfer.owners import Owners
from faros_migrate.operations.transfer.plan import Side, TransferRollbackPlan
from faros_migrate.operations.transfer.refreshing import refresh
from faros_migrate.operations.transfer.steps.base import EditingStep, converge
from faros_migrate.operations.transfer.steps.suspend import note_suspended
from faros_migrate.runs.context import Context, View
from faros_migrate.tools.holds import MOVING_TO
from faros_migrate.tools.moving import IN_TRANSFER, note_on
from namespacecheck.text import count


class GiveBack(EditingStep, tag="give-back", kw_only=True):
    def edits(self, owners: Owners, view: View) -> list[Edit]:
        plan = view.plan_as(TransferRollbackPlan)
        undone = view.store.run(plan.undoes)
        return returns(owners, plan, undone, _whole_backup(owners, undone, view))

    def run(self, context: Context) -> str:
        owners, plan = Owners.of(context), context.plan_as(TransferRollbackPlan)
        undone = context.store.run(plan.undoes)
        # A resume may come long after the plan.
        saved = _whole_backup(owners, undone, context)
        if returns(owners, plan, undone, saved) or owners.resuming(owners.move.old):
            doubts = refresh(owners, context.timeout) if context.history.run.wrote else {}
            changed = changed_owners(owners, doubts)
            for notice in obstacles(
                owners, changed, context.accepted, plan.changed, context.invocation, finished=undone.finished
            ):
                if not (notice.acceptable and notice.id in context.accepted):
                    raise Abandoned(notice.message, notice.remedy)
        context.announce()
        restored = converge(context, lambda: returns(owners, plan, undone, saved))
        return f"restored {count(restored, 'object or record', 'objects and records')}"


def saved_for(owners: Owners, plan: TransferRollbackPlan, undone: Run) -> backups.Saved:
    """Of the owners whose records are to be restored."""
    return backups.saved(owners, undone, (side for side in owners.giving if side.owner not in plan.changed))


def _whole_backup(owners: Owners, undone: Run, view: View) -> backups.Saved:
    saved = saved_for(owners, view.plan_as(TransferRollbackPlan), undone)
    if notices := lost_backups(owners, saved.lost, view.invocation, finished=undone.finished):
        raise Abandoned(*(notice.message for notice in notices), notices[0].remedy)
    return saved


def returns(owners: Owners, plan: TransferRollbackPlan, undone: Run, saved: backups.Saved) -> list[Edit]:
    edits = [
        edit
        for side in owners.giving
        if side.owner not in (*plan.changed, *plan.shared)
        for edit in owners.old[side.owner].restore(plan.move.keys_of(side), saved.records[side.owner])
    ]
    before = {
        e.object.uid: e.earlier_metadata for each in undone.load("baseline", list[Baseline]) for e in each
    }
    feared = feared_after_rollback(owners, plan)
    for moved, body in owners.live():
        meta = before.get(body["metadata"]["uid"], {})
        keeping = owners.protection_from(moved, ObjectMeta.of(body), feared)
        annotations = meta.get("annotations", {}) | keeping | dict.fromkeys((MOVING_TO, IN_TRANSFER))
        if patch := differing(body, meta | {"annotations": annotations}):
            edits.append(Edit(body, {"metadata": patch}, "restore its labels and annotations"))
    for _, body in read_live(owners.client, plan.moved_on, metadata_only=True):
        if (note := note_on(ObjectMeta.of(body))) and note.id == plan.move.transfer:
            patch = {"annotations": dict.fromkeys((MOVING_TO, IN_TRANSFER))}
            edits.append(Edit(body, {"metadata": patch}, "note that it is no longer on the move"))
    return edits


def feared_after_rollback(owners: Owners, plan: TransferRollbackPlan) -> list[Side]:
    """A HelmRelease's values may come from any commit, so nothing shows that none is on its way."""
    return [
        s for s in owners.giving if s.owner in plan.changed or owners.old[s.owner].follows == "by upgrading"
    ]


class ResumeOldOwners(EditingStep, tag="thaw-old-owners", kw_only=True):
    def edits(self, owners: Owners, view: View) -> list[Edit]:
        return owners.resuming(owners.move.old)

    def run(self, context: Context) -> str:
        resumed = converge(context, lambda: self.edits(Owners.of(context), context))
        note_suspended(context, leaving=Owners.of(context).kept_suspended)
        return f"resumed {count(resumed, 'owner')}" if resumed else "nothing is suspended"
