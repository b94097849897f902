"""Follows a deletion to its end, through the garbage collector, Kubernetes' controllers and each tool."""

from collections.abc import Collection, Mapping

from msgspec.structs import replace

from faros_migrate.changes.change_set import ACTIONS, ChangeSet, Fate
from faros_migrate.manifests.metadata import CRD
from faros_migrate.owners.ownership import Ownership
from faros_migrate.tools.holds import Hold, OwnerId, merged
from namespacecheck.kube.resource import NAMESPACE
from namespacecheck.objects import ObjectId

_REMOVAL_DELETES = {action: deletes for deletes, action in ACTIONS.items()}


class Forecast:
    def __init__(self, ownership: Ownership) -> None:
        self.ownership = ownership
        self._removals: dict[OwnerId, ChangeSet] = {}

    def if_deleted(self, causes: Mapping[ObjectId, str]) -> ChangeSet:
        """`causes` say why each of those objects is deleted."""
        walk = _Walk(self.ownership)
        walk.deleted |= {identity: Fate("deletes", cause) for identity, cause in causes.items()}
        return walk.finished()

    def if_removed(self, owner: OwnerId) -> ChangeSet:
        if owner not in self._removals:
            walk = _Walk(self.ownership)
            walk.remove(owner, None)
            unit = self.ownership.records.units.get(owner)
            if unit and unit.object in self.ownership.objects:
                walk.deleted[unit.object] = Fate("deletes", "It is the owner.")
            self._removals[owner] = walk.finished()
        return self._removals[owner]

    def at_worst(
        self, owners: Collection[OwnerId], given_up: Collection[ObjectId], also: Mapping[ObjectId, Fate]
    ) -> ChangeSet:
        """All that the owners can delete by a removal, an upgrade or a prune, once they give some up.

        `also` is what they can have a controller delete.
        """
        walk = _Walk(self.ownership)
        walk.deleted |= also
        walk.changes.removed.update(owners)
        for owner in owners:
            for identity, hold in self.ownership.holdings(owner):
                if identity not in given_up and hold.exists is not False and not hold.by_reference:
                    action = "deletes" if hold.warning else ACTIONS[hold.removal_deletes]
                    walk.note(identity, Fate(action, hold.warning or hold.cause), certain=True)
        return walk.finished()

    def claims(self, identity: ObjectId) -> list[Hold]:
        """One for each owner, with its removal followed all the way. Two that contend are a conflict."""
        return [self._followed(identity, hold) for hold in merged(self.ownership.holds_on(identity))]

    def _followed(self, identity: ObjectId, hold: Hold) -> Hold:
        doubted = hold.by_reference and self.ownership.collector.is_irregular(identity)
        # An owner that was not seen may still hold the object's Namespace or CRD.
        settled = not hold.exists and (hold.exists is False or hold.removal_deletes is not False)
        if settled or not hold.owner.name or (hold.removal_deletes and not doubted):
            return hold
        fate = self.if_removed(hold.owner).fates.get(identity)
        if not fate or fate.action == ACTIONS[hold.removal_deletes]:
            return hold
        return replace(hold, removal_deletes=_REMOVAL_DELETES[fate.action], cause=fate.cause, warning="")


class _Walk:
    def __init__(self, ownership: Ownership) -> None:
        self._ownership = ownership
        self.changes = ChangeSet()
        self.deleted: dict[ObjectId, Fate] = {}
        """What a tool or a controller deletes, as against the collector."""
        self._doubtful: dict[ObjectId, Fate] = {}
        self._kept: dict[ObjectId, Fate] = {}

    def finished(self) -> ChangeSet:
        self._spread(self.deleted, certain=True)
        if self._doubtful:
            self._spread(self._doubtful, certain=False)
        for identity, fate in self._kept.items():
            self.changes.fates.setdefault(identity, fate)
        return self.changes

    def remove(self, owner: OwnerId, via: ObjectId | None, *, certain: bool = True) -> None:
        """Applies one tool's own rules."""
        self.changes.removed.add(owner)
        for identity, hold in self._ownership.holdings(owner):
            if hold.through and hold.removal_deletes:
                self.changes.removed.add(hold.through)
            if hold.by_reference and hold.exists:
                self._kept.setdefault(identity, self._outlives(identity, via))
            else:
                fate = Fate(ACTIONS[hold.removal_deletes], hold.cause, via, hold.warning)
                self.note(identity, fate, certain=certain)

    def note(self, identity: ObjectId, fate: Fate, *, certain: bool) -> None:
        if fate.is_safe:
            self._kept[identity] = fate
        elif fate.action == "deletes" and certain:
            if identity not in self.changes.fates:
                self.deleted.setdefault(identity, fate)
        elif certain or identity not in self.changes.fates:
            self._doubtful.setdefault(identity, fate._replace(action="unknown"))

    def _spread(self, causes: dict[ObjectId, Fate], *, certain: bool) -> None:
        """Goes on until the collector's losses give no tool or controller anything more to delete."""
        fates, followed = self.changes.fates, -1
        while followed < len(causes):
            followed = len(causes)
            for identity, fate in causes.items():
                fates.setdefault(identity, fate)
            roots = [*self.deleted, *(() if certain else self._doubtful)]
            for lost, loss in self._ownership.collector.follow(list(dict.fromkeys(roots))).items():
                fate = fates.get(lost) or Fate("unknown", goes_with(lost, loss.cause), loss.cause)
                if certain and not loss.certain:
                    self._doubtful.setdefault(lost, fate)
                    continue
                fates[lost] = fate._replace(action="deletes") if certain else fate
                self._consequences(lost, certain)

    def _consequences(self, lost: ObjectId, certain: bool) -> None:
        for owner in self._ownership.declared_by.get(lost, ()):
            if owner not in self.changes.removed:
                self.remove(owner, lost, certain=certain)
        for identity, origin in self._ownership.made_for(lost):
            self.note(identity, Fate(ACTIONS[origin.goes_with_it], origin.cause, lost), certain=certain)

    def _outlives(self, identity: ObjectId, via: ObjectId | None) -> Fate:
        """Holds only if the collector turns out to leave the object."""
        if len(self._ownership.objects[identity].owners) > 1:
            return Fate("keeps", "Another owner reference keeps it.", via)
        return Fate("keeps", "The garbage collector does not act on its owner reference.", via)


def goes_with(lost: ObjectId, cause: ObjectId) -> str:
    if cause.group_kind == NAMESPACE.group_kind and cause.name == lost.namespace:
        return f"It is in {cause}."
    if cause.group_kind == CRD and cause.name.partition(".")[2] == lost.group_kind[0]:
        return f"It goes with {cause}."
    return f"Its owner is {cause}."
