"""Which repairs can be taken back. Most cannot, since they removed what would get an object deleted."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from faros_migrate.operations.repair.ordering import Refusals
from faros_migrate.operations.repair.outlook import MISLEADING, Outlook, by_object, mended
from faros_migrate.operations.repair.plan import Repair
from faros_migrate.operations.repair.safety import (
    SECOND_CONTROLLER,
    WORSE_OFF,
    Schedule,
    has_controller,
    settle,
)
from namespacecheck import faros
from namespacecheck.analysis import rules

_ENDANGERS = "Writing the old reference would get an object deleted, or put one at risk."


def inverse(repair: Repair) -> Repair:
    action = "restore" if repair.before else "unlink"
    return replace(repair, action=action, before=repair.after, after=repair.before, reason="")


def schedule_undoing(now: Outlook, inverses: Iterable[Repair]) -> Schedule:
    def refuse(outcome: Outlook, repairs: list[Repair]) -> Refusals:
        return _unwritable(now, repairs) or _harmful(now, outcome, repairs)

    return settle(now, list(_still_due(now, inverses)), refuse, Repair.skipped)


def _still_due(now: Outlook, inverses: Iterable[Repair]) -> Iterator[Repair]:
    for repair in inverses:
        child = now.index.by_uid.get(repair.object.uid)
        if child and repair.after not in child.owners:
            written = repair.before if repair.before in child.owners else None
            if written or repair.after:
                yield replace(repair, object=child.id, before=written)


def _unwritable(now: Outlook, repairs: list[Repair]) -> Refusals:
    refusals, changes = {}, by_object(repairs)
    for at, repair in enumerate(repairs):
        if (reference := repair.after) is None:
            continue
        child, owner = now.index.by_uid[repair.object.uid], now.index.by_uid.get(reference.uid)
        finding = rules.judge(child, reference, now.index)
        rule = finding.rule if finding else None
        others = [each for each in mended(child.owners, changes[child.id]) if each != reference]
        if faros.is_track(reference):
            refusals[at] = "Only Faros writes a reference to a track."
        # Before 1.20 a misleading one also endangers the children that its owner has yet to get.
        elif (owner and owner.deleting) or (rule in MISLEADING and not now.strict):
            refusals[at] = _ENDANGERS
        elif reference.controller and has_controller(others):
            refusals[at] = SECOND_CONTROLLER
        elif rule == rules.UNRESOLVABLE_OWNER and reference.block_owner_deletion and not repair.before:
            refusals[at] = "A server may refuse blockOwnerDeletion for a kind that it does not serve."
    return refusals


def _harmful(now: Outlook, outcome: Outlook, repairs: list[Repair]) -> Refusals:
    worse = outcome.worse_than(now)
    causes = {outcome.dangers[lost].cause.uid for lost in worse if not outcome.dangers[lost].cascaded}
    written = {
        at: _ENDANGERS
        for at, repair in enumerate(repairs)
        if repair.after and (repair.object in outcome.dangers or repair.after.uid in causes)
    }
    removed = {at: WORSE_OFF for at, repair in enumerate(repairs) if repair.object in worse}
    return written or removed or dict.fromkeys(range(len(repairs)) if worse else (), _ENDANGERS)
