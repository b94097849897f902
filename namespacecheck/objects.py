"""The little that is kept of a Kubernetes object: who it is and who owns it."""

from functools import lru_cache
from typing import Any

import msgspec

Json = dict[str, Any]
GroupKind = tuple[str, str]


@lru_cache(maxsize=4096)
def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


class ObjectId(msgspec.Struct, frozen=True, order=True, rename="camel", gc=False, cache_hash=True):
    """An object as every JSON document shows it. The namespace is empty at cluster scope."""

    api_version: str
    kind: str
    namespace: str
    name: str
    uid: str = ""

    @property
    def path(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    @property
    def group_kind(self) -> GroupKind:
        return group_of(self.api_version), self.kind

    def __str__(self) -> str:
        return f"{self.kind} {self.path}"

    @staticmethod
    def of(body: Json) -> "ObjectId":
        metadata = body["metadata"]
        return ObjectId(
            body["apiVersion"],
            body["kind"],
            metadata.get("namespace") or "",
            metadata["name"],
            metadata.get("uid") or "",
        )


class OwnerRef(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True, gc=False):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool | None = None
    block_owner_deletion: bool | None = None


class Manager(msgspec.Struct, gc=False):
    """An entry of managedFields, without its fields."""

    manager: str | None = None
    operation: str | None = None
    subresource: str | None = None


class Details(msgspec.Struct, rename="camel", gc=False):
    """The metadata in which tools leave their marks."""

    labels: Json | None = None
    annotations: Json | None = None
    managed_fields: list[Manager] | None = None


class Obj(msgspec.Struct, gc=False):
    id: ObjectId
    owners: tuple[OwnerRef, ...] = ()
    resource_version: str = ""
    deleting: bool = False
    last_track: OwnerRef | None = None
    """Only on a tracked object that no track owns: the track that Faros last wrote as its owner."""
    body: Json | None = None
    """The whole object, only where the reader asked for it."""
    finalizers: tuple[str, ...] = ()
    details: Details | None = None
    """Only where the reader asked for them, and there is no body."""


class _Annotations(msgspec.Struct, gc=False):
    # Raw, because it holds a whole manifest and is rarely needed.
    last_applied: msgspec.Raw = msgspec.field(
        default=msgspec.Raw(), name="faros.pusher.com/last-applied-configuration"
    )


class Metadata(msgspec.Struct, rename="camel", gc=False):
    """Decoding into this skips everything else in an object without building it."""

    name: str = ""
    namespace: str | None = None
    uid: str | None = None
    resource_version: str | None = None
    deletion_timestamp: str | None = None
    owner_references: tuple[OwnerRef, ...] | None = None
    finalizers: tuple[str, ...] | None = None
    annotations: _Annotations | None = None


class Item(msgspec.Struct, gc=False):
    metadata: Metadata
