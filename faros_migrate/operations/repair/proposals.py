"""What each invalid or lost reference calls for. Whether that is safe is for safety.py."""

from collections.abc import Iterator

from msgspec.structs import replace

from faros_migrate.operations.repair.outlook import Outlook
from faros_migrate.operations.repair.plan import Action, Repair, Request, Skipped
from namespacecheck import faros
from namespacecheck.analysis import rules
from namespacecheck.analysis.owner_index import OwnerIndex
from namespacecheck.analysis.rules import Finding
from namespacecheck.analysis.snapshot import Snapshot
from namespacecheck.objects import Obj, ObjectId, OwnerRef, group_of

OF_FAROS = "Faros writes the references of its tracks and tracked objects."


def is_of_faros(subject: ObjectId) -> bool:
    return faros.is_track(subject) or faros.is_tracked(subject)


def may_own(owner: ObjectId, child: ObjectId) -> bool:
    return owner.namespace in ("", child.namespace)


def propose(now: Outlook, request: Request, backup: Snapshot | None) -> list[Repair | Skipped]:
    relinks = list(_from_backup(now, request, backup)) if backup else []
    replaced = {(each.object, each.before) for each in relinks if isinstance(each, Repair)}
    faulty = {finding.object for finding in now.findings}
    mends = [
        _mend(now, request, child, reference, finding)
        for child in now.snapshot.objects
        if child.id in faulty
        for reference in dict.fromkeys(child.owners)
        if (finding := rules.judge(child, reference, now.index)) and (child.id, reference) not in replaced
        if request.covers(child.id, None if finding.rule == rules.UNVERIFIED_OWNER else finding.rule)
    ]
    return sorted([*mends, *relinks], key=lambda each: each.object)


def namesake(index: OwnerIndex, child: Obj, reference: OwnerRef) -> Obj | None:
    """The object that has the reference's kind and name, where the child may have an owner."""
    found = index.by_address.get(index.kind_named_by(reference).address(child, reference))
    return found if found and found.id.uid else None


def _mend(
    now: Outlook, request: Request, child: Obj, reference: OwnerRef, finding: Finding
) -> Repair | Skipped:
    assert finding.owner
    strip = Repair(object=child.id, owner=finding.owner, rule=finding.rule, action="strip", before=reference)

    def pointed_at(owner: Obj, action: Action) -> Repair:
        return replace(strip, owner=owner.id, action=action, after=_reference_to(owner, reference, now.index))

    if is_of_faros(child.id):
        return strip.skipped(OF_FAROS)
    if finding.rule == rules.UNVERIFIED_OWNER:
        return strip.skipped(finding.message)
    if owner := now.index.by_uid.get(reference.uid):
        return pointed_at(owner, "correct") if may_own(owner.id, child.id) else strip
    if finding.rule == rules.UNRESOLVABLE_OWNER and _may_be_unseen(now.snapshot, reference):
        return strip.skipped(f"Its owner may exist at another version: not every {reference.kind} was seen.")
    if request.repoint and (owner := namesake(now.index, child, reference)):
        return pointed_at(owner, "repoint")
    return strip


def _may_be_unseen(snapshot: Snapshot, reference: OwnerRef) -> bool:
    unread = {gap.resource for gap in snapshot.gaps}
    return any(name.startswith(f"{group_of(reference.api_version)}/") for name in unread) or any(
        resource.kind.lower() == reference.kind.lower() and str(resource) in unread
        for resources in (snapshot.served.values() if unread else ())
        for resource in resources
    )


def _reference_to(owner: Obj, like: OwnerRef, index: OwnerIndex) -> OwnerRef:
    """Changes no more of `like` than it must."""
    kind = index.kind_named_by(like)
    if not (kind.served and kind.group_kind == index.kind_of(owner)):
        like = replace(like, api_version=owner.id.api_version, kind=owner.id.kind)
    return replace(like, name=owner.id.name, uid=owner.id.uid)


def restored(index: OwnerIndex, saved: Obj) -> Obj | None:
    """The live object that has the kind, namespace and name of one in a backup."""
    return index.by_address.get((index.kind_of(saved), saved.id.namespace, saved.id.name))


def _from_backup(now: Outlook, request: Request, backup: Snapshot) -> Iterator[Repair | Skipped]:
    saved_by_uid = {obj.id.uid: obj for obj in backup.objects if obj.id.uid}
    for saved in backup.objects:
        child = restored(now.index, saved) if saved.owners else None
        if child and request.covers(child.id) and not child.deleting:
            for reference in dict.fromkeys(saved.owners):
                yield from _relink(now.index, child, reference, saved_by_uid.get(reference.uid))


def _relink(
    index: OwnerIndex, child: Obj, reference: OwnerRef, saved_owner: Obj | None
) -> Iterator[Repair | Skipped]:
    """An owner is known by its UID in the backup, so that a reference that was dead then stays dead."""
    owner = index.by_uid.get(reference.uid) or (saved_owner and restored(index, saved_owner))
    held = {each.uid: each for each in child.owners}
    if owner and owner.id.uid in held:
        return
    # Some ways of restoring keep the reference, with the UID that its owner no longer has.
    stale = held.get(reference.uid)
    finding = stale and rules.judge(child, stale, index)
    if owner is None:
        named = ObjectId(reference.api_version, reference.kind, child.id.namespace, reference.name)
        reason = "Its owner has not been restored." if saved_owner else "Its owner is not in the backup."
        recreated = namesake(index, child, reference)
        if not (stale or (recreated and recreated.id.uid in held)):
            named = saved_owner.id if saved_owner else named
            yield Skipped(object=child.id, owner=named, rule=None, reason=reason)
    elif not stale or (finding and finding.severity == rules.ERROR):
        relink = Repair(
            object=child.id,
            owner=owner.id,
            rule=finding.rule if finding else None,
            action="relink",
            before=stale,
            after=_reference_to(owner, reference, index),
        )
        if not is_of_faros(child.id):
            yield relink
        elif not stale:
            yield relink.skipped(OF_FAROS)
