"""What the old owners could still delete that would take objects that move along."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from faros_migrate.changes.cascade import Forecast
from faros_migrate.operations.transfer.parties import Parties
from faros_migrate.owners import ancestry
from faros_migrate.tools.marks import Key, key_of
from namespacecheck.objects import Json, ObjectId


@dataclass
class Exposure:
    containers: dict[ObjectId, list[ObjectId]] = field(default_factory=dict)
    """What an old owner can delete, each with the moving objects that would or might go with it."""
    kept: set[Key] = field(default_factory=set)
    """All else that they depend on."""
    unseen: list[str] = field(default_factory=list)


def exposure(parties: Parties, live: Iterable[Json]) -> Exposure:
    if not parties.giving:
        return Exposure()
    bodies, reader, declared = list(live), parties.reader, parties.destination.declaration
    moving = {ObjectId.of(body) for body in bodies}
    ownership = ancestry.around(
        reader.client, reader.served, parties.records, bodies + [declared] * bool(declared)
    )
    changes = Forecast(ownership).at_worst([side.owner for side in parties.giving], moving)
    causes = {identity: identity for identity in moving & changes.losses.keys()}
    # The new owner has yet to hold them, but its removal will delete them then.
    new = parties.records.units.get(parties.new.owner)
    if new and new.object and new.cascades and new.object in changes.losses:
        causes = dict.fromkeys(moving, new.object) | causes
    found = Exposure(unseen=sorted({gap.reason for gap in ownership.snapshot.gaps}))
    for identity, lost in sorted(causes.items()):
        *_, first = changes.chain(lost)
        found.containers.setdefault(first, []).append(identity)
    found.kept = {key_of(each) for each in ownership.objects.keys() - moving - changes.losses.keys()}
    return found
