"""Reads what a preview needs beside its dry runs, and no more: never the whole cluster."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from faros_migrate.owners.names import plural_of
from faros_migrate.owners.survey import read_records
from faros_migrate.tools.interface import Hold
from faros_migrate.tools.marks import CRD, Key, Marks, key_of
from faros_migrate.tools.records import DECLARATIONS, Records, merged
from namespacecheck.kube.client import Client
from namespacecheck.kube.discovery import Discovery, discover
from namespacecheck.kube.errors import ApiError
from namespacecheck.kube.resource import NAMESPACE, Resource
from namespacecheck.objects import GroupKind, Json, ObjectId, OwnerRef, group_of
from namespacecheck.snapshot import Gap

_WORTH_A_LIST = 20
"""Objects of one kind in one namespace. For fewer, a list may bring far more than is needed."""


@dataclass
class Surroundings:
    client: Client
    discovery: Discovery
    records: Records
    resources: dict[GroupKind, Resource]
    """Each kind at its preferred version."""

    @staticmethod
    def read(client: Client) -> "Surroundings":
        found = discover(client)
        records = read_records(client, found.served)
        groups = {group for group, _ in DECLARATIONS}
        records.gaps += [Gap(at, why) for at, why in found.failed.items() if group_of(at) in groups]
        return Surroundings(
            client, found, records, {each.group_kind: each for each in reversed(found.served)}
        )

    def listed(self, objects: Iterable[tuple[Resource, ObjectId]]) -> dict[Key, Json]:
        """The objects that share their kind and namespace with many others. The rest are left to a get."""
        names: dict[tuple[Resource, str], set[str]] = {}
        for resource, identity in objects:
            names.setdefault((resource, identity.namespace), set()).add(identity.name)

        def bodies(place: tuple[Resource, str]) -> list[Json]:
            def is_wanted(body: Json) -> bool:
                return body["metadata"]["name"] in names[place]

            with suppress(ApiError):
                return self.client.bodies(place[0], is_wanted, namespace=place[1], patient=False)
            return []

        crowded = [place for place in names if len(names[place]) >= _WORTH_A_LIST]
        return {
            key_of(ObjectId.of(body)): body for each in self.client.each(bodies, crowded) for body in each
        }

    def look_up_parents(self, objects: Iterable[Marks]) -> None:
        """Tells the records which owner references lead somewhere. One that cannot be read stays unknown."""
        references = {ref.uid: (ref, marks.id.namespace) for marks in objects for ref in marks.owners}
        found: dict[str, Marks] = {}
        dead: set[str] = set()

        def look(pair: tuple[OwnerRef, str]) -> None:
            reference, namespace = pair
            if resource := self.resources.get((group_of(reference.api_version), reference.kind)):
                with suppress(ApiError):
                    body = self.client.get(
                        resource, namespace, reference.name, metadata_only=True, patient=False
                    )
                    if body and body["metadata"].get("uid") == reference.uid:
                        found[reference.uid] = Marks.of(body)
                    elif body or not resource.namespaced:
                        # An owner that is missing from this namespace may be in another.
                        dead.add(reference.uid)

        self.client.each(look, references.values())
        for source in self.records.sources.values():
            source.evidence.by_uid, source.evidence.dead_uids = found, frozenset(dead)

    def holds(self, marks: Marks) -> list[Hold]:
        """One for each owner. None says that it keeps an object whose Namespace or definition it holds."""
        parents = (self._parent(reference) for reference in marks.owners)
        inherited = {hold.owner for parent in parents if parent for hold in self.records.holds(parent)}
        return [
            replace(hold, removal_deletes=None, cause="Its owner also holds its Namespace or its definition.")
            if hold.removal_deletes is False and self._holds_a_container(hold, marks)
            else hold
            for hold in merged(self.records.holds(marks, inherited))
        ]

    def containers_of(self, identity: ObjectId) -> list[Key]:
        """The Namespace and the CustomResourceDefinition with which the object would go."""
        resource = self.resources.get(identity.group_kind)
        name = str(resource) if resource else f"{plural_of(identity.kind)}.{identity.group_kind[0]}"
        return [(*NAMESPACE.group_kind, "", identity.namespace), (*CRD, "", name)]

    def _parent(self, reference: OwnerRef) -> Marks | None:
        return next(iter(self.records.sources.values())).evidence.by_uid.get(reference.uid)

    def _holds_a_container(self, hold: Hold, marks: Marks) -> bool:
        owner = hold.through or hold.owner
        listed = self.records.sources[owner.tool].listed(owner)
        return any(key in listed for key in self.containers_of(marks.id))
