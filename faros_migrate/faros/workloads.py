"""Finds the workloads of tracked objects without reading a manifest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import msgspec

from namespacecheck import faros
from namespacecheck.analysis.snapshot import Gap, Snapshot
from namespacecheck.cluster.live import reducer
from namespacecheck.kube.client import Client
from namespacecheck.kube.discovery import discover
from namespacecheck.kube.errors import ApiError, NotFound
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import Obj, ObjectId


@dataclass
class Workloads:
    objects: list[ObjectId] = field(default_factory=list)
    resources: list[Resource] = field(default_factory=list)
    unseen: list[Gap] = field(default_factory=list)


def resources_for(client: Client, tracked: Sequence[Obj]) -> tuple[list[Resource], list[Gap]]:
    """A tracked object's name begins with its workload's kind."""
    kinds = {obj.id.name.partition("-")[0] for obj in tracked}
    if not kinds:
        return [], []
    found = discover(client)
    listable, aliases = {resource.group_kind for resource in found.listable}, Snapshot([], set()).aliases
    resources = [
        resource
        for resource in found.listable
        if resource.kind.lower() in kinds and aliases.get(resource.group_kind) not in listable
    ]
    # A group that is down matters only if it could hold a kind that was found nowhere else.
    placed = kinds <= {resource.kind.lower() for resource in resources}
    return resources, [] if placed else [Gap(version, str(error)) for version, error in found.failed.items()]


def workloads_of(client: Client, tracked: Sequence[Obj]) -> Workloads:
    resources, gaps = resources_for(client, tracked)
    uids = {obj.id.uid for obj in tracked}
    names = {(obj.id.namespace, obj.id.name) for obj in tracked}

    def belongs(obj: Obj) -> bool:
        if obj.owners:
            return any(ref.uid in uids for ref in obj.owners)
        return (obj.id.namespace, faros.tracked_name(obj.id)) in names

    found = list_where(client, resources, belongs)
    found.unseen += gaps
    return found


def list_where(client: Client, resources: Sequence[Resource], wanted: Callable[[Obj], bool]) -> Workloads:
    """Leaves out objects that are being deleted."""

    def read(resource: Resource) -> list[ObjectId] | Gap:
        reduce = reducer(resource)

        def convert(raw: msgspec.Raw) -> ObjectId | None:
            obj = reduce(raw)
            return obj.id if not obj.deleting and wanted(obj) else None

        try:
            return client.scan(resource, convert).items
        except NotFound:
            return []
        except ApiError as error:
            return Gap(str(resource), str(error))

    found = Workloads()
    for resource, answer in zip(resources, client.each(read, resources), strict=True):
        if isinstance(answer, Gap):
            found.unseen.append(answer)
        elif answer:
            found.objects += answer
            found.resources.append(resource)
    return found
