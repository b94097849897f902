"""The model: who holds each object of a cluster, and what ties it to others."""

import difflib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property

from faros_migrate.manifests.metadata import Key, ObjectMeta
from faros_migrate.owners.collector import Collector
from faros_migrate.owners.kubernetes_made import WHOLE_KINDS, Origin, Origins
from faros_migrate.owners.names import ObjectName
from faros_migrate.tools import generated
from faros_migrate.tools.holds import Evidence, Hold, OwnerId
from faros_migrate.tools.records import Records
from namespacecheck import faros
from namespacecheck.analysis import rules
from namespacecheck.analysis.snapshot import Gap, Snapshot
from namespacecheck.errors import CannotTell
from namespacecheck.objects import GroupKind, ObjectId
from namespacecheck.text import some

_EVENT_KINDS = {("", "Event"), ("events.k8s.io", "Event")}
_DEEPEST = 20
"""References may form a loop."""


class Ownership:
    """Made by `survey` or `ancestry`. Asking it reads nothing more, but short names."""

    def __init__(
        self,
        snapshot: Snapshot,
        evidence: Evidence | Records,
        source: str,
        short_names: Callable[[], Mapping[GroupKind, Sequence[str]]] = dict,
    ) -> None:
        """Every object needs its body or its details. Records that were decoded already learn of them."""
        self.source = source
        """The server, or the dumps."""
        self.notes = list(snapshot.notes)
        self.snapshot = snapshot
        self._short_names = short_names
        # What a server lists with no UID is not stored, as metrics are not.
        stored = [
            obj
            for obj in snapshot.objects
            if obj.id.group_kind not in _EVENT_KINDS and (obj.id.uid or not snapshot.live)
        ]
        self.objects: dict[ObjectId, ObjectMeta] = {obj.id: ObjectMeta.of_object(obj) for obj in stored}
        self.by_key: dict[Key, ObjectMeta] = {meta.key: meta for meta in self.objects.values()}
        self._origins = Origins(
            (self.objects[obj.id], obj.body)
            for obj in stored
            if obj.body and obj.id.group_kind in WHOLE_KINDS
        )
        findings = [finding for finding in rules.check(snapshot) if finding.owner]
        self.collector = Collector(snapshot, stored, findings)
        self._unseen = {identity: ObjectMeta.unseen(identity) for identity in self.collector.unseen}

        self._by_uid = {each.id.uid: each for each in self.objects.values() if each.id.uid}
        seen = evidence.evidence if isinstance(evidence, Records) else evidence
        seen.by_uid = {**seen.by_uid, **self._by_uid}
        dead = (each.owner.uid for each in findings if each.owner and each.rule in rules.OWNER_GONE)
        seen.dead_uids |= frozenset(dead)
        self.records = evidence if isinstance(evidence, Records) else Records(evidence)
        self._holds: dict[ObjectId, list[Hold]] = {}
        self._alike: dict[tuple[Hold, ...], list[Hold]] = {}
        """One list for all the objects that are held alike."""

    @property
    def gaps(self) -> list[Gap]:
        """What could not be read. With any, no answer is complete."""
        return sorted({*self.snapshot.gaps, *self.records.gaps})

    def find(self, name: ObjectName, namespaces: Collection[str] = ()) -> list[ObjectId]:
        """The objects of that name, in the namespaces or at cluster scope. With no namespaces, in any."""
        named = [
            meta
            for meta in self.objects.values()
            if meta.id.name == name.name and (not namespaces or meta.id.namespace in ("", *namespaces))
        ]
        plurals = {
            each.group_kind: each.plural for served in self.snapshot.served.values() for each in served
        }
        found = [meta for meta in named if name.fits(meta.key[:2], {plurals.get(meta.key[:2], "")})]
        if named and not found:
            short = self._short_names()
            found = [meta for meta in named if name.fits(meta.key[:2], set(short.get(meta.key[:2], ())))]
        return sorted(meta.id for meta in found)

    def named(self, name: ObjectName, namespaces: Collection[str]) -> list[ObjectId]:
        """`find`, for a name that must fit something."""
        if found := self.find(name, namespaces):
            return found
        where = f"namespace {some(namespaces)} of " if namespaces else ""
        raise CannotTell(f"No {name} was found in {where}{self.source}.", *self.not_seen())

    def the_one(self, name: ObjectName, namespaces: Collection[str]) -> ObjectId:
        # Old servers have some objects under two groups.
        *others, found = {self.objects[each].key: each for each in self.named(name, namespaces)}.values()
        if others:
            raise CannotTell(
                f"{name} fits several objects: {some([*others, found])}.",
                "Give its namespace with -n, or its API group as in deploy.apps/web.",
            )
        return found

    def not_seen(self) -> list[str]:
        return [f"Not seen: {gap.resource}: {gap.reason}" for gap in self.gaps[:3]]

    def resolve(self, owner: OwnerId, namespaces: Collection[str] = ()) -> OwnerId:
        """The owner that a user means. Raises if nothing is known of it, or if the name fits several."""
        known = {*self._holdings, *self.records.units}
        if owner in known or not owner.name:
            return owner
        meant = {
            candidate
            for candidate, holdings in self._holdings.items()
            for identity, hold in holdings[:1]
            if (candidate.tool, hold.short_name) == (owner.tool, owner.name)
            and (not namespaces or identity.namespace in ("", *namespaces))
        }
        if len(meant) == 1:
            return meant.pop()
        if meant:
            raise CannotTell(f"{owner} fits several owners: {some(sorted(meant))}. Name one of them.")
        close = difflib.get_close_matches(str(owner), sorted(map(str, self._holdings)), 3, 0.7)
        raise CannotTell(
            f"No owner {owner} was found in {self.source}.",
            *([f"Did you mean {' or '.join(close)}?"] if close else []),
            *self.not_seen(),
        )

    def objects_of(self, owner: OwnerId) -> list[ObjectId]:
        """What it holds itself, without what controllers made from those objects."""
        return sorted(identity for identity, _ in self.holdings(owner) if identity in self.objects)

    def root_of(self, identity: ObjectId) -> ObjectId:
        """The object from which Kubernetes made this one, and so on upwards, or else the object itself."""
        current = self.objects[identity]
        for _ in range(_DEEPEST):
            parent = self._parent(current)
            if parent is None or self.holds_on(current.id):
                return current.id
            current = parent
        return identity

    def parents_of(self, identity: ObjectId) -> list[ObjectId]:
        """The objects that its owner references name, and the one to which a controller ties it."""
        if not (meta := self.objects.get(identity)):
            return []
        origin = self._origins.of(meta)
        parents = [
            *(self._by_uid.get(each.uid) for each in meta.owners),
            origin and self.by_key.get(origin.parent),
        ]
        return [parent.id for parent in parents if parent]

    def holdings(self, owner: OwnerId) -> Sequence[tuple[ObjectId, Hold]]:
        """By the tool's own rules alone."""
        return self._holdings.get(owner, ())

    @cached_property
    def declared_by(self) -> dict[ObjectId, list[OwnerId]]:
        """The owners that are removed by deleting a Kustomization, an Application or such an object."""
        owners: dict[ObjectId, list[OwnerId]] = {}
        for unit in (unit for tool in self.records.tools.values() for unit in tool.units()):
            if unit.object:
                owners.setdefault(unit.object, []).append(unit.owner)
        return owners

    def made_for(self, identity: ObjectId) -> Sequence[tuple[ObjectId, Origin]]:
        meta = self.objects.get(identity)
        return self._made_for.get(meta.key, ()) if meta else ()

    @cached_property
    def _made_for(self) -> dict[Key, list[tuple[ObjectId, Origin]]]:
        made = defaultdict(list)
        for meta in self.objects.values():
            if origin := self._origins.of(meta):
                made[origin.parent].append((meta.id, origin))
        return made

    @cached_property
    def _holdings(self) -> dict[OwnerId, list[tuple[ObjectId, Hold]]]:
        holdings = defaultdict(list)
        for identity in (*self.objects, *self._unseen):
            for hold in self.holds_on(identity):
                holdings[hold.owner].append((identity, hold))
        return dict(holdings)

    def holds_on(self, identity: ObjectId) -> list[Hold]:
        """By each tool's own rules alone, and with a release beside what runs it."""
        if identity not in self._holds:
            meta = self.objects.get(identity) or self._unseen[identity]
            holds = self.records.holds(meta)
            if any(not hold.by_reference for hold in holds) and (inherited := set(self._inherited(meta))):
                holds = self.records.holds(meta, inherited)
            self._holds[identity] = self._alike.setdefault(tuple(holds), holds)
        return self._holds[identity]

    def _inherited(self, meta: ObjectMeta) -> Iterator[OwnerId]:
        sources = [self._by_uid.get(each.uid) for each in meta.owners if not faros.is_tracked(each)]
        if generated.may_be_generated_endpoints(meta):
            sources.append(self._parent(meta))
        for source in filter(None, sources):
            yield from (hold.owner for hold in self.records.holds(source))

    def _parent(self, meta: ObjectMeta) -> ObjectMeta | None:
        if reference := generated.generator(meta):
            return self._by_uid.get(reference.uid)
        origin = self._origins.of(meta)
        return self.by_key.get(origin.parent) if origin and origin.is_made else None
