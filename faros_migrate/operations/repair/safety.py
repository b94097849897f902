"""Refuses each repair that could get an object deleted: for a plan, and again before the writes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from faros_migrate.operations.repair.ordering import WAKES_THE_COLLECTOR, Edit, Refusals, in_waves
from faros_migrate.operations.repair.outlook import Outlook, by_object, mended
from faros_migrate.operations.repair.plan import Repair, Skipped
from faros_migrate.operations.repair.proposals import may_own
from namespacecheck import faros
from namespacecheck.analysis import rules
from namespacecheck.objects import Obj, OwnerRef

SECOND_CONTROLLER = "The object has another controller, and may have only one."
WORSE_OFF = "The garbage collector could delete the object for the references that it would be left with."


@dataclass
class Schedule:
    repairs: list[Repair]
    skipped: list[Skipped]
    waves: list[list[Edit]]
    """The edits of one wave may be sent in any order, once those of the waves before it have been."""
    outcome: Outlook


def schedule(now: Outlook, proposed: Iterable[Repair]) -> Schedule:
    def refuse(outcome: Outlook, repairs: list[Repair]) -> Refusals:
        return _unfit_owners(now, repairs) or _harmful(now, outcome, repairs) or _cyclic(outcome, repairs)

    return settle(now, list(_still_due(now, proposed)), refuse, partial(_instead, now))


def settle(
    now: Outlook,
    repairs: list[Repair],
    refuse: Callable[[Outlook, list[Repair]], Refusals],
    instead: Callable[[Repair, str], Repair | Skipped],
) -> Schedule:
    """A refusal changes the forecast, which may call for others. So it asks until there are no more."""
    skipped: list[Skipped] = []
    while True:
        outcome = now.after(repairs)
        if not (refusals := refuse(outcome, repairs)):
            waves, refusals = in_waves(now, outcome, repairs)
            if not refusals:
                return Schedule(repairs, skipped, waves, outcome)
        decided = [instead(each, refusals[at]) if at in refusals else each for at, each in enumerate(repairs)]
        repairs = [each for each in decided if isinstance(each, Repair)]
        skipped += [each for each in decided if isinstance(each, Skipped)]


def has_controller(references: Iterable[OwnerRef]) -> bool:
    return any(reference.controller for reference in references)


def _still_due(now: Outlook, repairs: Iterable[Repair]) -> Iterator[Repair]:
    for repair in repairs:
        child = now.index.by_uid.get(repair.object.uid)
        if child and _is_due(now, child, repair):
            yield repair if child.id == repair.object else replace(repair, object=child.id)


def _is_due(now: Outlook, child: Obj, repair: Repair) -> bool:
    if repair.before is None:
        return all(reference.uid != repair.owner.uid for reference in child.owners)
    finding = rules.judge(child, repair.before, now.index) if repair.before in child.owners else None
    return finding is not None and finding.severity == rules.ERROR


def _instead(now: Outlook, repair: Repair, reason: str) -> Repair | Skipped:
    """A bad reference that may not be mended is stripped, unless it does no harm where it is."""
    harmless = repair.rule == rules.UNRESOLVABLE_OWNER and repair.object not in now.dangers
    mendable_later = harmless and repair.owner.uid in now.index.by_uid
    if not (repair.before and repair.after) or mendable_later or reason == WAKES_THE_COLLECTOR:
        return repair.skipped(reason)
    finding = rules.judge(now.index.by_uid[repair.object.uid], repair.before, now.index)
    owner = finding.owner if finding and finding.owner else repair.owner
    return replace(repair, owner=owner, action="strip", after=None, reason=reason)


def _unfit_owners(now: Outlook, repairs: list[Repair]) -> Refusals:
    refusals = {}
    held = {
        subject: list(
            mended(now.index.by_uid[subject.uid].owners, [replace(each, after=None) for each in its])
        )
        for subject, its in by_object(repairs).items()
        if any(each.after for each in its)
    }
    for at, repair in enumerate(repairs):
        if repair.after:
            if reason := _unfit(now, repair, repair.after, held[repair.object]):
                refusals[at] = reason
            else:
                held[repair.object].append(repair.after)
    return refusals


def _unfit(now: Outlook, repair: Repair, reference: OwnerRef, others: list[OwnerRef]) -> str:
    owner = now.index.by_uid.get(reference.uid)
    if owner is None:
        return f"{repair.owner} is gone."
    if owner.deleting:
        return f"{owner.id} is being deleted."
    if not may_own(owner.id, repair.object):
        return f"{owner.id} may own only objects of its own namespace."
    if finding := rules.judge(now.index.by_uid[repair.object.uid], reference, now.index):
        return finding.message
    if owner.id == repair.object:
        return "The object would own itself."
    if faros.is_track(owner.id):
        return "Only Faros writes a reference to a track."
    if any(other.uid == reference.uid for other in others):
        return f"The object already has a reference to {owner.id}."
    return SECOND_CONTROLLER if reference.controller and has_controller(others) else ""


def _cyclic(outcome: Outlook, repairs: list[Repair]) -> Refusals:
    """One new link of each cycle, which no deletion would ever clean up. A correction adds no link."""
    refusals: Refusals = {}
    refused: set[tuple[str, str]] = set()

    def is_above(wanted: str, start: str) -> bool:
        reached, ahead = {start}, [start]
        while ahead and wanted not in reached:
            if obj := outcome.index.by_uid.get(uid := ahead.pop()):
                owners = {each.uid for each in obj.owners if (uid, each.uid) not in refused} - reached
                reached |= owners
                ahead += owners
        return wanted in reached

    for at, repair in enumerate(repairs):
        if repair.action in ("repoint", "relink") and is_above(repair.object.uid, repair.owner.uid):
            refusals[at] = f"The object is itself an owner of {repair.owner}, so the two would form a cycle."
            refused.add((repair.object.uid, repair.owner.uid))
    return refusals


def _harmful(now: Outlook, outcome: Outlook, repairs: list[Repair]) -> Refusals:
    """Only those at the top of a chain of owners, since refusing them may make the rest safe."""
    refusals = {at: reason for at, repair in enumerate(repairs) if (reason := _endangered(outcome, repair))}
    explained = {repairs[at].object for at in refusals}
    worse = outcome.worse_than(now)
    unexplained = worse - explained
    refusals |= {at: WORSE_OFF for at, repair in enumerate(repairs) if repair.object in unexplained}
    suspects = {repairs[at].object for at in refusals}

    def follows_from_another(repair: Repair) -> bool:
        above = {*outcome.causes(repair.object), *(outcome.causes(repair.owner) if repair.after else ())}
        return bool((above - {repair.object}) & suspects)

    return {at: why for at, why in refusals.items() if not follows_from_another(repairs[at])} or refusals


def _endangered(outcome: Outlook, repair: Repair) -> str:
    if repair.after is None:
        return ""
    owner = outcome.index.by_uid[repair.after.uid].id
    if loss := outcome.dangers.get(owner):
        if loss.cause in outcome.unverified_owners:
            return f"{owner} may be deleted, since its own owner could not be checked."
        return f"{owner} would still be {'deleted' if loss.certain else 'at risk'} after the repair."
    if other := outcome.misnamed.get(owner.uid):
        return f"The invalid reference of {other} stays, and puts each child of {owner} at risk."
    return ""
