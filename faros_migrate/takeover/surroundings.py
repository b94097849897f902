"""Reads what a preview needs beside its dry runs."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from faros_migrate.takeover.new_owner import read_tools
from faros_migrate.tools.marks import Key, key_of
from faros_migrate.tools.records import Records
from namespacecheck.kube.client import Client
from namespacecheck.kube.discovery import Discovery
from namespacecheck.kube.errors import ApiError
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import GroupKind, Json, ObjectId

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
        found, records = read_tools(client)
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
