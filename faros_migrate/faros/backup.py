"""What a run saves before it changes anything."""

import msgspec

from faros_migrate.runs.plan import Record
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import Json, ObjectId, OwnerRef


class Owned(msgspec.Struct, gc=False):
    object: ObjectId
    owners: tuple[OwnerRef, ...]


class Backup(Record):
    tracks: list[Json] = []
    controllers: list[Json] = []
    tracked: list[Owned] = []
    """Only their references change, so their manifests, which may be Secrets, are not kept."""
    workloads: list[ObjectId] = []
    resources: list[Resource] = []
    """Where those workloads are listed."""
    unseen: list[Gap] = []

    @staticmethod
    def merged(parts: "list[Backup]") -> "Backup":
        """A later part holds what Faros made between the first and its scale-down."""
        return Backup(
            tracks=[track for part in parts for track in part.tracks],
            controllers=[controller for part in parts for controller in part.controllers],
            tracked=[owned for part in parts for owned in part.tracked],
            workloads=[workload for part in parts for workload in part.workloads],
            resources=sorted({resource for part in parts for resource in part.resources}),
            unseen=sorted({gap for part in parts for gap in part.unseen}),
        )
