"""Reads only what some objects can be deleted with: enough to tell what deletes them, at any depth."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from faros_migrate.manifests.metadata import CRD, ObjectMeta, is_custom, key_of
from faros_migrate.owners.kubernetes_made import CLAIM, STATEFUL_SET, WHOLE_KINDS, Origins
from faros_migrate.owners.ownership import Ownership
from faros_migrate.tools.records import Records
from namespacecheck import faros
from namespacecheck.analysis.snapshot import Gap, Snapshot
from namespacecheck.kube.errors import ApiError
from namespacecheck.kube.resource import NAMESPACE, Resource
from namespacecheck.objects import Details, GroupKind, Json, Obj, ObjectId, OwnerRef, group_of


class _Parent(NamedTuple):
    kind: GroupKind
    namespace: str
    name: str
    """Empty for any of its kind in the namespace."""
    uid: str = ""
    """Where an owner reference names it."""


def around(records: Records, bodies: Iterable[Json], *, keep_bodies: bool = True) -> Ownership:
    """The objects and their ancestors. An ancestor that cannot be read is a gap of the snapshot."""
    ancestry, client = _Ancestry(records), records.evidence.reader.client
    found: dict[str, Obj] = {}
    asked: set[_Parent] = set()
    while True:
        new, parents = dict[str, Obj](), set[_Parent]()
        for body in (each for each in bodies if ObjectId.of(each).uid not in found):
            new[ObjectId.of(body).uid] = faros.reduce_whole(body) if keep_bodies else ancestry.reduced(body)
            parents.update(each for each in ancestry.parents(body) if each not in asked)
        if not new:
            break
        found |= new
        asked |= parents
        known = {key_of(obj.id) for obj in found.values()}
        lacking = [
            each
            for each in sorted(parents)
            if (each.uid not in found if each.uid else (*each.kind, each.namespace, each.name) not in known)
        ]
        bodies = [body for answer in client.each(ancestry.read, lacking) for body in answer]
    ancestry.snapshot.objects = list(found.values())
    return Ownership(ancestry.snapshot, records, client.server)


class _Ancestry:
    def __init__(self, records: Records) -> None:
        reader = records.evidence.reader
        self._client, self._records, self._resources = reader.client, records, reader.preferred
        self.snapshot = Snapshot([], set(), minor=reader.client.minor, live=True)
        for resource in reader.served:
            self.snapshot.served.setdefault(resource.api_version, []).append(resource)
        self._references: dict[tuple[OwnerRef, ...], tuple[OwnerRef, ...]] = {}

    def reduced(self, body: Json) -> Obj:
        """To what a survey keeps of it. Siblings share their references."""
        obj = faros.reduce_whole(body)
        obj.owners = self._references.setdefault(obj.owners, obj.owners)
        if obj.id.group_kind not in WHOLE_KINDS:
            obj.body, obj.details = None, msgspec.convert(body["metadata"], Details)
        return obj

    def parents(self, body: Json) -> Iterator[_Parent]:
        meta = ObjectMeta.of(body)
        kind, namespace = meta.key[:2], meta.id.namespace
        if namespace:
            yield _Parent(NAMESPACE.group_kind, "", namespace)
        if is_custom(body) and kind in self._resources:
            yield _Parent(CRD, "", str(self._resources[kind]))
        for each in meta.owners:
            yield _Parent((group_of(each.api_version), each.kind), namespace, each.name, each.uid)
        if origin := Origins([(meta, body)] * (kind in WHOLE_KINDS)).of(meta):
            yield _Parent(origin.parent[:2], *origin.parent[2:])
        if kind == CLAIM:
            yield _Parent(STATEFUL_SET, namespace, "")
        for hold in self._records.holds(meta):
            unit = None if hold.by_reference else self._records.units.get(hold.owner)
            if unit and unit.object:
                yield _Parent(unit.object.group_kind, unit.object.namespace, unit.object.name)

    def read(self, parent: _Parent) -> list[Json]:
        if not (resource := self._resources.get(parent.kind)):
            return []
        try:
            return self._read(resource, parent)
        except ApiError as error:
            # These two are known to exist, and the records say who holds them.
            if parent.kind not in (NAMESPACE.group_kind, CRD):
                self.snapshot.gaps.append(Gap(str(resource), str(error)))
            return []

    def _read(self, resource: Resource, parent: _Parent) -> list[Json]:
        client, namespace = self._client, parent.namespace * resource.namespaced
        if not parent.name:
            return client.bodies(resource, namespace=namespace, patient=False)
        brief = parent.kind not in WHOLE_KINDS
        body = None
        if namespace or not resource.namespaced:
            body = client.get(resource, namespace, parent.name, metadata_only=brief, patient=False)
        if not parent.uid or (body and ObjectId.of(body).uid == parent.uid):
            return [body] if body else []
        # Before Kubernetes 1.20 a reference may lead to another namespace.
        query = {"fieldSelector": f"metadata.name={parent.name}"}
        namesakes = client.bodies(resource, query=query, metadata_only=brief, patient=False)
        self.snapshot.lookups[parent.kind, namespace, parent.name] = (
            body and faros.reduce_whole(body)
        ) or None
        return [each for each in namesakes if ObjectId.of(each).uid == parent.uid]
