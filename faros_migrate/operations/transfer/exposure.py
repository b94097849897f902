"""What the old owners could still delete that would take objects that move along."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from faros_migrate.changes.cascade import Forecast
from faros_migrate.changes.change_set import Fate
from faros_migrate.manifests.metadata import Key, ObjectMeta, key_of
from faros_migrate.operations.transfer.owners import Owners
from faros_migrate.owners import ancestry
from faros_migrate.owners.kubernetes_made import CLAIM, STATEFUL_SET, VOLUME, deletes_claims
from faros_migrate.owners.ownership import Ownership
from faros_migrate.tools.holds import OwnerId
from faros_migrate.tools.moving import note_on
from namespacecheck.objects import Json, ObjectId


@dataclass
class Exposure:
    containers: dict[ObjectId, list[ObjectId]] = field(default_factory=dict)
    """What an old owner can delete, each with the moving objects that would or might go with it."""
    hooks: set[ObjectId] = field(default_factory=set)
    returning: dict[ObjectId, str] = field(default_factory=dict)
    """Those that an old owner has given up in a transfer that is still open, with its id."""
    kept: dict[Key, Json] = field(default_factory=dict)
    """All else that they depend on."""
    unseen: list[str] = field(default_factory=list)


def exposure(owners: Owners, live: Iterable[Json]) -> Exposure:
    bodies, declared = list(live), owners.new.declaration
    # An owner that has dropped an object and left its labels is an old owner too.
    former = {owner for body in bodies for owner in owners.records.named_by(ObjectMeta.of(body))}
    former -= {owners.new.id, owners.new.release, *owners.old}
    if not (feared := [*(side.owner for side in owners.giving), *sorted(former)]):
        return Exposure()
    moving = {ObjectId.of(body) for body in bodies}
    volumes = {ObjectId.of(body): volume for body in bodies if (volume := _volume_of(body, owners))}
    bodies += [*volumes.values(), *[declared] * bool(declared)]
    ownership = ancestry.around(owners.records, bodies)
    returning = _may_return(ownership, owners, feared, moving)
    also = {
        at: Fate("deletes", f"A rollback of transfer {id} gives it back.") for at, id in returning.items()
    }
    changes = Forecast(ownership).at_worst(feared, moving, also | dict(_claims_at_risk(ownership, owners)))
    # A claim outlives its volume, but its data does not.
    causes = {claim: lost for claim, body in volumes.items() if (lost := ObjectId.of(body)) in changes.losses}
    causes |= {identity: identity for identity in moving & changes.losses.keys()}
    # The new owner has yet to hold them, but its removal will delete them then.
    new = owners.records.units.get(owners.new.id)
    if new and new.object and new.cascades and new.object in changes.losses:
        causes = dict.fromkeys(moving, new.object) | causes
    found = Exposure(returning=returning, unseen=sorted({gap.reason for gap in ownership.snapshot.gaps}))
    for identity, lost in sorted(causes.items()):
        *_, first = changes.chain(lost)
        found.containers.setdefault(first, []).append(identity)
    found.hooks = {at for at in found.containers if any(h.role == "hook" for h in ownership.holds_on(at))}
    staying = (
        obj for obj in ownership.snapshot.objects if obj.id not in moving and obj.id not in changes.losses
    )
    found.kept = {key_of(obj.id): obj.body for obj in staying if obj.body}
    return found


def _may_return(
    ownership: Ownership, owners: Owners, feared: list[OwnerId], moving: set[ObjectId]
) -> dict[ObjectId, str]:
    """By the records, and by the annotations too, since a record that is lost can be put back."""
    notes = {at: note for at, meta in ownership.objects.items() if (note := note_on(meta))}
    found = {at: note.id for at, note in notes.items() if {*note.old} & {*map(str, feared)}}
    for each in owners.neighbours:
        given = (key_of(moved.object) for moved in each.move.objects if {*moved.owners} & {*feared})
        found |= {ownership.by_key[key].id: each.id for key in given if key in ownership.by_key}
    return {at: id for at, id in found.items() if at not in moving}


def _volume_of(body: Json, owners: Owners) -> Json | None:
    name = ObjectId.of(body).group_kind == CLAIM and body["spec"].get("volumeName")
    return owners.records.evidence.reader.get(VOLUME, "", name) if name else None


def _claims_at_risk(ownership: Ownership, owners: Owners) -> Iterator[tuple[ObjectId, Fate]]:
    """An old owner can scale its StatefulSet down, or go back to a revision with another retention policy."""
    for obj in (each for each in ownership.snapshot.objects if each.id.group_kind == STATEFUL_SET):
        holding = {hold.owner for hold in ownership.holds_on(obj.id)}
        for side in (each for each in owners.giving if key_of(obj.id) not in owners.move.keys_of(each)):
            stored = owners.revisions_of(side.owner).stored({key_of(obj.id)})
            specs = [
                each.get("spec") or {} for each in (*stored, *[obj.body or {}] * (side.owner in holding))
            ]
            if any(deletes_claims(spec, when) for spec in specs for when in ("whenScaled", "whenDeleted")):
                for claim, _ in ownership.made_for(obj.id):
                    yield claim, Fate("deletes", "A retention policy of its StatefulSet is Delete.", obj.id)
