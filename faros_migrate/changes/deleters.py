"""What would delete an object: each owner and object above it is put to the cascade."""

from collections.abc import Iterable, Iterator

from faros_migrate.changes.cascade import Forecast
from faros_migrate.changes.change_set import ChangeSet
from faros_migrate.manifests.metadata import CRD
from faros_migrate.owners.inventory import Answer, Deleter
from faros_migrate.tools.holds import Hold, OwnerId, merged
from namespacecheck.kube.resource import NAMESPACE
from namespacecheck.objects import ObjectId

_DELETES = {"deletes": True, "keeps": False, "unknown": None}


def answers_for(forecast: Forecast, objects: Iterable[ObjectId]) -> list[Answer]:
    search = _Search(forecast)
    ending = {obj.id for obj in forecast.ownership.snapshot.objects if obj.deleting}
    return [
        Answer(identity, forecast.ownership.root_of(identity), search.deleters(identity), identity in ending)
        for identity in objects
    ]


class _Search:
    def __init__(self, forecast: Forecast) -> None:
        self._forecast, self._ownership = forecast, forecast.ownership
        self._deletions: dict[ObjectId, ChangeSet] = {}
        known = (*self._ownership.objects, *self._ownership.collector.unseen)
        self._namespaces = {each.name: each for each in known if each.group_kind == NAMESPACE.group_kind}
        self._definitions = [each for each in known if each.group_kind == CRD]

    def deleters(self, identity: ObjectId) -> list[Deleter]:
        """Its own owners whatever their removal does, and all else that deletes it or may. Nearest first."""
        root = self._ownership.root_of(identity)
        found: dict[OwnerId | ObjectId, Deleter] = {
            hold.owner: self._of_an_owner(identity, root, hold)
            for hold in self._forecast.claims(root)
            if hold.exists is not False or hold.removal_deletes is not False
        }
        for above in self._above(identity):
            is_owner = isinstance(above, OwnerId)
            changes = (
                self._forecast.if_removed(above) if isinstance(above, OwnerId) else self._if_deleted(above)
            )
            fate = changes.fates.get(identity)
            if fate and above not in found and (above == root or not fate.is_safe):
                owner, obj = str(above) * is_owner, above if isinstance(above, ObjectId) else None
                is_plain = not fate.via or fate.via == above or str(fate.via) in fate.cause
                cause = fate.cause if is_plain else f"It takes {fate.via} along. {fate.cause}"
                found[above] = Deleter(_DELETES[fate.action], cause, owner, obj)
        return list(found.values())

    def _of_an_owner(self, identity: ObjectId, root: ObjectId, hold: Hold) -> Deleter:
        """`hold` is on `root`, from which Kubernetes may have made the object."""
        owner = str(hold.owner)
        if identity == root:
            return Deleter(hold.removal_deletes, hold.cause, owner, warning=hold.warning)
        follows = self._if_deleted(root).fates.get(identity)
        warning = f"Of {root}: {hold.warning}" if hold.warning and follows and not follows.is_safe else ""
        if fate := self._forecast.if_removed(hold.owner).fates.get(identity):
            return Deleter(_DELETES[fate.action], fate.cause, owner, warning=fate.warning or warning)
        if hold.removal_deletes is False:
            return Deleter(False, f"It keeps {root}.", owner, warning=warning)
        return Deleter(False, f"It does not go with {root}.", owner)

    def _above(self, identity: ObjectId) -> Iterator[OwnerId | ObjectId]:
        """What the cascade could lead down from. An owner stands for the object that declares it."""
        ownership, reached = self._ownership, [identity]
        seen: set[OwnerId | ObjectId] = {identity}
        for current in reached:
            for hold in self._holds_on(current):
                if hold.owner not in seen:
                    seen.add(hold.owner)
                    yield hold.owner
                unit = ownership.records.units.get(hold.owner)
                if unit and unit.object in ownership.objects and unit.object not in seen:
                    seen.add(unit.object)
                    reached.append(unit.object)
            for parent in self._parents(current):
                if parent not in seen:
                    seen.add(parent)
                    reached.append(parent)
                    yield parent

    def _holds_on(self, identity: ObjectId) -> list[Hold]:
        """With a release that can be uninstalled behind the back of what runs it, where that does more."""
        holds = [hold for hold in self._ownership.holds_on(identity) if hold.exists is not False]
        idle = {hold.through for hold in holds if not hold.removal_deletes}
        return [hold for hold in holds if hold.owner.name and (hold.owner in idle or hold in merged(holds))]

    def _parents(self, identity: ObjectId) -> Iterator[ObjectId]:
        yield from self._ownership.parents_of(identity)
        if identity.namespace in self._namespaces:
            yield self._namespaces[identity.namespace]
        for each in self._definitions:
            if (
                each.name.partition(".")[2] == identity.group_kind[0]
                and identity in self._if_deleted(each).fates
            ):
                yield each

    def _if_deleted(self, identity: ObjectId) -> ChangeSet:
        if identity not in self._deletions:
            self._deletions[identity] = self._forecast.if_deleted({identity: ""})
        return self._deletions[identity]
