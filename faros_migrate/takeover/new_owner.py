"""Objects on their way to a new owner, as they are now, and what that owner has made of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from faros_migrate.manifests.differences import Change
from faros_migrate.owners.survey import read_records
from faros_migrate.tools.records import DECLARATIONS, Records
from faros_migrate.tools.target import Progress
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.kube.client import Client
from namespacecheck.kube.discovery import Discovery, discover
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import Json, ObjectId, group_of


class Given(Protocol):
    """An object as a plan has it."""

    object: ObjectId
    resource: Resource
    changes: list[Change]
    """What the preview showed."""


G = TypeVar("G", bound=Given)


def read_tools(client: Client) -> tuple[Discovery, Records]:
    """What the server serves, and the records that tools keep there."""
    found = discover(client)
    records = read_records(client, found.served)
    groups = {group for group, _ in DECLARATIONS}
    records.gaps += [
        Gap(version, why) for version, why in found.failed.items() if group_of(version) in groups
    ]
    return found, records


def read_live(client: Client, objects: Sequence[G], *, metadata_only: bool = False) -> list[tuple[G, Json]]:
    """Those that exist, under whatever UID."""

    def get(given: G) -> Json | None:
        return client.get(
            given.resource, given.object.namespace, given.object.name, metadata_only=metadata_only
        )

    return [(given, body) for given, body in zip(objects, client.each(get, objects), strict=True) if body]


@dataclass
class Takeover(ABC, Generic[G]):
    live: list[tuple[G, Json]]
    records: Records
    declared: list[Json]
    """The objects under the new owner's name."""

    @property
    @abstractmethod
    def title(self) -> str:
        """What sentences call the new owner."""

    @abstractmethod
    def progress(self, cluster_flags: Sequence[str] = ()) -> Progress: ...

    @abstractmethod
    def is_expected(self, given: G, body: Json) -> bool:
        """Whether the new owner will ever take the object."""

    @abstractmethod
    def is_adopted(self, given: G, body: Json) -> bool: ...
