"""Reads a few objects whole, of which a survey has only the metadata. One that cannot be read is left out."""

import os
from collections.abc import Sequence
from contextlib import suppress

from faros_migrate.owners.ownership import Ownership
from namespacecheck.dumps import read_dumps
from namespacecheck.kube.errors import ApiError
from namespacecheck.objects import Json, ObjectId, group_of
from namespacecheck.pages.wording import grouped

_BY_NAME = 5
"""Of more objects of one kind in one namespace, a list is cheaper."""


def from_cluster(ownership: Ownership, objects: Sequence[ObjectId]) -> dict[ObjectId, Json]:
    """By lists alone, which is the only right that a survey needs."""
    reader, wanted = ownership.records.evidence.reader, set(objects)

    def listed(at: tuple[ObjectId, str]) -> list[Json]:
        like, name = at
        with suppress(ApiError):
            return reader.client.bodies(
                reader.by_version[like.api_version, like.kind],
                lambda body: ObjectId.of(body) in wanted,
                namespace=like.namespace,
                query={"fieldSelector": f"metadata.name={name}"} if name else {},
                patient=False,
            )
        return []

    lists = [
        at
        for alike in grouped(objects, lambda each: (each.api_version, each.kind, each.namespace)).values()
        for at in ([(alike[0], "")] if len(alike) > _BY_NAME else [(each, each.name) for each in alike])
    ]
    return {ObjectId.of(body): body for found in reader.client.each(listed, lists) for body in found}


def from_dumps(
    ownership: Ownership, paths: Sequence[str], objects: Sequence[ObjectId]
) -> dict[ObjectId, Json]:
    """Standard input and pipes cannot be read twice."""
    wanted = set(objects)
    found = {obj.id: obj.body for obj in ownership.snapshot.objects if obj.body and obj.id in wanted}
    kinds = {each.group_kind for each in wanted - found.keys()}
    if kinds and all(os.path.isfile(path) or os.path.isdir(path) for path in paths) and "-" not in paths:
        again = read_dumps(paths, lambda api_version, kind: (group_of(api_version), kind) in kinds)
        found |= {obj.id: obj.body for obj in again.objects if obj.body and obj.id in wanted}
    return found
