"""One patch an object, in an order that leaves no object worse off wherever the run stops."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from faros_migrate.operations.repair.outlook import MISLEADING, Outlook, by_object, mended
from faros_migrate.operations.repair.plan import Repair
from namespacecheck.analysis import rules
from namespacecheck.objects import Obj, ObjectId, OwnerRef

Refusals = dict[int, str]
"""The reasons, by the positions of the repairs."""
NO_SAFE_ORDER = "Every order of the writes would endanger an object for a while."
WAKES_THE_COLLECTOR = (
    "The reference has blockOwnerDeletion, so removing it makes the garbage collector examine the owner, "
    "which it could delete for an invalid reference of its own."
)


class Edit(NamedTuple):
    """All the repairs of one object."""

    child: Obj
    repairs: list[Repair]
    references: tuple[OwnerRef, ...]
    """Afterwards."""

    @property
    def owners(self) -> list[ObjectId]:
        """Those to which a reference is written."""
        return [repair.owner for repair in self.repairs if repair.after]


def in_waves(start: Outlook, outcome: Outlook, repairs: list[Repair]) -> tuple[list[list[Edit]], Refusals]:
    """Owners come before their children. Also gives the repairs that no order makes safe."""
    waiting = []
    for subject, its in by_object(repairs).items():
        child = start.index.by_uid[subject.uid]
        waiting.append(Edit(child, its, mended(child.owners, its)))
    waves: list[list[Edit]] = []
    now = start
    while waiting:
        fragile = _fragile(now)
        quiet = [edit for edit in waiting if not any(_waking(edit, fragile))]
        if not (wave := _next_wave(start, now, outcome, quiet)):
            stuck = {id(each): WAKES_THE_COLLECTOR for edit in waiting for each in _waking(edit, fragile)}
            stuck = stuck or {id(each): NO_SAFE_ORDER for edit in waiting for each in edit.repairs}
            return waves, {at: stuck[id(each)] for at, each in enumerate(repairs) if id(each) in stuck}
        waves.append(sorted(wave, key=lambda edit: edit.owners))
        sent = {edit.child.id for edit in wave}
        if waiting := [edit for edit in waiting if edit.child.id not in sent]:
            now = now.after(repair for edit in wave for repair in edit.repairs)
    return waves, {}


def _next_wave(start: Outlook, now: Outlook, outcome: Outlook, edits: list[Edit]) -> list[Edit]:
    improving = {owner.uid: now.dangers[owner] for owner in now.worse_than(outcome)}
    misnamed = now.misnamed.keys() - outcome.misnamed.keys()

    def waits(edit: Edit) -> bool:
        owners = {reference.uid for reference in edit.references}
        # A misleading reference is in doubt already, so changing only those exposes nothing.
        exposed = edit.child.id not in now.dangers and any(r.rule not in MISLEADING for r in edit.repairs)
        return any(uid in improving or (exposed and uid in misnamed) for uid in owners)

    def has_nothing_to_lose(edit: Edit) -> bool:
        loss = now.dangers.get(edit.child.id)
        doomed = any(improving[each.uid].certain for each in edit.references if each.uid in improving)
        return loss is not None and (loss.certain or not doomed)

    # The last two are for objects that own each other.
    harmless = (edit for edit in edits if not now.after(edit.repairs).worse_than(start))
    return (
        [edit for edit in edits if not waits(edit)]
        or list(filter(has_nothing_to_lose, edits))
        or list(islice(harmless, 1))
    )


def _fragile(now: Outlook) -> set[str]:
    """The UIDs of the objects that a collector before 1.20 keeps only until it next examines them."""
    unsafe = {*MISLEADING, rules.UNVERIFIED_OWNER}
    return set() if now.strict else {each.object.uid for each in now.findings if each.rule in unsafe}


def _waking(edit: Edit, fragile: set[str]) -> Iterator[Repair]:
    """The collector examines an owner whenever a reference that blocks its deletion is removed."""
    for repair in edit.repairs:
        old = repair.before
        if not (old and old.block_owner_deletion and old.uid in fragile) or old.uid == edit.child.id.uid:
            continue
        if not any(each.uid == old.uid and each.block_owner_deletion for each in edit.references):
            yield repair
