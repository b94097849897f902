"""The document of `owners --if-removed`: what goes with an owner or an object, and why."""

from collections.abc import Iterator

import msgspec

from faros_migrate.changes.cascade import Forecast
from faros_migrate.changes.change_set import Action, ChangeSet, Fate
from faros_migrate.manifests.metadata import CRD
from faros_migrate.owners.inventory import as_claim, unseen_owners
from faros_migrate.owners.kubernetes_made import CLAIM, VOLUME
from faros_migrate.owners.ownership import Ownership
from faros_migrate.tools import generated
from faros_migrate.tools.holds import OwnerId, merged
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.errors import CANNOT_TELL, CLEAN, FAILED
from namespacecheck.kube.resource import NAMESPACE
from namespacecheck.objects import ObjectId
from namespacecheck.text import some


class Outcome(msgspec.Struct, rename="camel", omit_defaults=True, gc=False):
    object: ObjectId
    cause: str
    via: ObjectId | None = None
    """The object whose deletion decides it. Absent where the owner itself does."""
    marked_to_keep: bool = False
    held_by: list[str] = []
    """The owners that stay, and would lose it."""
    warning: str = ""

    @property
    def is_unwanted(self) -> bool:
        return self.marked_to_keep or bool(self.held_by)


class Removal(msgspec.Struct, rename="camel"):
    source: str
    owner: str
    """Empty where it is an object that is deleted."""
    complete: bool
    gaps: list[Gap]
    notes: list[str]
    deleted: list[Outcome]
    """Volumes first, here and below."""
    kept: list[Outcome]
    unknown: list[Outcome]
    object: ObjectId | None = None

    @property
    def exit_code(self) -> int:
        if any(outcome.is_unwanted for outcome in self.deleted):
            return FAILED
        return CLEAN if self.complete and not self.unknown else CANNOT_TELL


def foresee(ownership: Ownership, removed: OwnerId | ObjectId) -> Removal:
    forecast = Forecast(ownership)
    if isinstance(removed, OwnerId):
        changes = forecast.if_removed(removed)
    else:
        changes = forecast.if_deleted({removed: "It is the object that is deleted."})
    outcomes: dict[Action, list[Outcome]] = {"deletes": [], "keeps": [], "unknown": []}
    for identity, fate in changes.fates.items():
        outcomes[fate.action].append(_outcome(ownership, removed, changes, identity, fate))
    outcomes["unknown"] += [*_listed_but_unseen(ownership, changes), *_unseen_volumes(ownership, changes)]
    for listed in outcomes.values():
        listed.sort(key=lambda outcome: (outcome.object.group_kind not in (CLAIM, VOLUME), outcome.object))
    gaps = [*ownership.gaps, *_unseen_records(ownership, changes)]
    notes = [
        *_comebacks(ownership, removed, changes),
        *_undumped_contents(ownership, changes),
        *ownership.notes,
    ]
    return Removal(
        ownership.source,
        str(removed) if isinstance(removed, OwnerId) else "",
        not gaps,
        gaps,
        notes,
        outcomes["deletes"],
        outcomes["keeps"],
        outcomes["unknown"],
        removed if isinstance(removed, ObjectId) else None,
    )


def _outcome(
    ownership: Ownership, removed: OwnerId | ObjectId, changes: ChangeSet, identity: ObjectId, fate: Fate
) -> Outcome:
    meta = ownership.objects.get(identity)
    if fate.is_safe or not meta or removed in ownership.declared_by.get(identity, ()):
        return Outcome(identity, fate.cause, fate.via, warning=fate.warning)
    others = [
        str(hold.owner)
        for hold in merged(ownership.holds_on(identity))
        if hold.exists is not False and changes.removed.isdisjoint((hold.owner, hold.through))
        if identity != removed  # Its own owners are named in a note, and are no surprise.
    ]
    return Outcome(identity, fate.cause, fate.via, ownership.records.is_marked_to_keep(meta), others)


def _unseen_records(ownership: Ownership, changes: ChangeSet) -> Iterator[Gap]:
    holds = {hold for owner in changes.removed for _, hold in ownership.holdings(owner)}
    for owner in unseen_owners(ownership, map(as_claim, holds)):
        yield Gap(owner, "Its record was not seen, so it may hold more than the objects that name it.")


def _listed_but_unseen(ownership: Ownership, changes: ChangeSet) -> Iterator[Outcome]:
    """What a record names may be missing from dumps, or be of a kind that could not be listed."""
    snapshot = ownership.snapshot
    if snapshot.live and not snapshot.gaps:
        return
    # A record may not say whether a kind has namespaces, and then lists the object both ways.
    seen = {*ownership.by_key, *((*each.group_kind, each.namespace, each.name) for each in changes.fates)}
    for owner in sorted(changes.removed):
        listed = set(ownership.records.tools[owner.tool].listed(owner))
        twins = {(group, kind, "", name) for group, kind, namespace, name in listed if namespace}
        for group, kind, namespace, name in sorted(listed - twins - seen):
            covered = snapshot.live and (group, kind) in snapshot.covered
            if not covered and (group, kind, "", name) not in seen:
                identity = ObjectId(f"{group}/" if group else "v1", kind, namespace, name)
                yield Outcome(identity, f"The record of {owner} has it, but the object was not seen.")


def _unseen_volumes(ownership: Ownership, changes: ChangeSet) -> Iterator[Outcome]:
    """Dumps may hold a claim without its volume. In a cluster that is a gap."""
    for obj in ownership.snapshot.objects:
        fate = changes.fates.get(obj.id) if obj.id.group_kind == CLAIM else None
        name = ((obj.body or {}).get("spec") or {}).get("volumeName") if fate else None
        if fate and not fate.is_safe and name and (*VOLUME, "", name) not in ownership.by_key:
            cause = "It is not in the dumps. With the reclaim policy Delete, its data goes with its claim."
            yield Outcome(ObjectId("v1", VOLUME[1], "", name), cause, obj.id)


def _undumped_contents(ownership: Ownership, changes: ChangeSet) -> Iterator[str]:
    """A Namespace or a CRD takes what the dumps lack too."""
    if ownership.snapshot.live:
        return
    lost = sorted(changes.losses)
    kinds = {identity.group_kind for identity in ownership.objects}
    if CLAIM not in kinds and (spaces := [each for each in lost if each.group_kind == NAMESPACE.group_kind]):
        yield f"The dumps hold no PersistentVolumeClaims. Any in {some(spaces, 3)} would go too."
    dumped = ownership.collector.definitions_with_objects
    if definitions := [each for each in lost if each.group_kind == CRD and each.name not in dumped]:
        yield f"The dumps hold no objects of {some(definitions, 3)}. Any in the cluster would go too."


def _comebacks(ownership: Ownership, removed: OwnerId | ObjectId, changes: ChangeSet) -> Iterator[str]:
    """Whatever declares it may bring it back, but not the data that was lost."""
    above, declared = set[OwnerId](), None
    if isinstance(removed, OwnerId):
        held = (hold for identity, _ in ownership.holdings(removed) for hold in ownership.holds_on(identity))
        above = {hold.owner for hold in held if hold.through == removed}
        declared = unit.object if (unit := ownership.records.units.get(removed)) else None
    identity = removed if isinstance(removed, ObjectId) else declared
    if identity and identity in ownership.objects:
        above |= {hold.owner for hold in merged(ownership.holds_on(identity)) if hold.contends}
        if maker := generated.generator(ownership.objects[identity]):
            yield f"Kubernetes made {identity} from {maker.kind} {maker.name}, and may create it again."
    for parent in sorted(above - changes.removed):
        if ownership.records.tools[parent.tool].how_to_suspend:
            yield f"{parent} holds {removed}, and may create it again."
        elif identity == removed:
            yield f"{parent} holds {removed}, and may create it again when it next applies."
