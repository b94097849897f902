"""Warns of objects and owners that are terminating. No repair stops a deletion that has begun."""

from collections.abc import Iterator

from msgspec.structs import replace

from faros_migrate.operations.repair.notices import warning
from faros_migrate.operations.repair.outlook import Outlook
from faros_migrate.operations.repair.plan import RepairPlan
from faros_migrate.operations.repair.proposals import restored
from faros_migrate.runs.notices import Objection
from namespacecheck.analysis import rules
from namespacecheck.analysis.snapshot import Snapshot
from namespacecheck.objects import Obj, ObjectId
from namespacecheck.text import count, some

_NAMED = 3


def warnings_of_terminating(
    plan: RepairPlan, now: Outlook, outcome: Outlook, backup: Snapshot | None
) -> Iterator[Objection]:
    """A cluster always has some pods that are ending. Those matter only if a reference of theirs is wrong."""
    ending = {obj.id.uid: obj for obj in now.snapshot.objects if obj.deleting}
    if not ending:
        return
    owned = (restored(now.index, saved) for saved in (backup.objects if backup else ()) if saved.owners)
    unlinked = {obj.id for obj in owned if obj and obj.deleting and not obj.owners}
    if wrong := [
        obj
        for obj in ending.values()
        if plan.request.covers(obj.id) and (obj.id in unlinked or _has_bad_reference(plan, now, obj))
    ]:
        message = f"{_are_terminating(wrong)} No change to an owner reference stops that."
        remedy = "To keep what such an object holds, save it before its finalizers are removed."
        yield warning("terminating", message, {obj.id for obj in wrong}, remedy)

    mended = {each.object: each.owner.uid for each in plan.repairs if each.owner.uid in ending}
    if spared := {child for child in mended if child not in outcome.dangers}:
        owners = [ending[uid] for uid in sorted({mended[child] for child in spared})]
        message = (
            f"{_are_terminating(owners)} With that reference stripped, "
            f"{count(len(spared), 'object')} will outlive that owner."
        )
        yield warning("terminating", message, spared, "Delete by hand what should go too.")

    following = {
        lost for lost, loss in outcome.under_way.items() if loss.cascaded and plan.request.covers(lost)
    }
    if following := {lost for lost in following if lost.uid not in ending}:
        first_causes = {_first_cause(outcome, lost).uid for lost in following}
        owners = [ending[uid] for uid in sorted(first_causes & ending.keys())]
        message = f"{_are_terminating(owners)} {count(len(following), 'object')} may follow, repaired or not."
        yield warning("terminating", message, following, "`namespacecheck --all-resources` says how.")


def _has_bad_reference(plan: RepairPlan, now: Outlook, obj: Obj) -> bool:
    """The rules excuse a terminating object whose owner is gone. Of those, one that is held up is news."""
    judged = replace(obj, deleting=not obj.finalizers)
    findings = (rules.judge(judged, reference, now.index) for reference in obj.owners)
    return any(
        each and each.severity == rules.ERROR and plan.request.covers(obj.id, each.rule) for each in findings
    )


def _first_cause(outcome: Outlook, lost: ObjectId) -> ObjectId:
    while (loss := outcome.under_way[lost]).cascaded:
        lost = loss.cause
    return lost


def _are_terminating(objects: list[Obj]) -> str:
    finalizers = sorted({name for obj in objects for name in obj.finalizers})
    waiting = f", held up by {some(finalizers, _NAMED)}" if finalizers else ""
    names = some(sorted(obj.id for obj in objects), _NAMED)
    return f"{names} {'is' if len(objects) == 1 else 'are'} terminating{waiting}."
