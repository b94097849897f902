"""Faros as it is installed in a cluster: its tracks, tracked objects and controllers."""

from dataclasses import dataclass, field
from functools import cached_property

from faros_migrate.faros import tracks
from faros_migrate.faros.controllers import Controller
from faros_migrate.runs.plan import Cluster, Pin
from faros_migrate.runs.plan_id import digest
from faros_migrate.tools.records import Records
from namespacecheck import faros
from namespacecheck.analysis.snapshot import Snapshot
from namespacecheck.cluster.live import no_faros
from namespacecheck.kube.client import Client
from namespacecheck.objects import Obj


@dataclass
class Installation:
    snapshot: Snapshot
    controllers: list[Controller] = field(default_factory=list)
    unnamed: list[Controller] = field(default_factory=list)
    """Other Faros controllers than those that --faros names."""
    cluster: Cluster | None = None
    crd_installed: bool = False
    dumped_records: Records = field(default_factory=Records)
    """Those of other tools. From a cluster, it is the probe that has them."""

    def __post_init__(self) -> None:
        self.controllers = sorted(self.controllers, key=lambda controller: controller.id)

    @cached_property
    def tracks(self) -> list[Obj]:
        return sorted(
            (obj for obj in self.snapshot.objects if faros.is_track(obj.id)), key=lambda obj: obj.id
        )

    @cached_property
    def git_tracks(self) -> list[Obj]:
        return [track for track in self.tracks if track.id.namespace]

    @cached_property
    def cluster_tracks(self) -> list[Obj]:
        return [track for track in self.tracks if not track.id.namespace]

    @cached_property
    def tracked(self) -> list[Obj]:
        return [obj for obj in self.snapshot.objects if faros.is_tracked(obj.id)]

    def refuse_if_empty(self, client: Client) -> None:
        """With nothing to look at, a plan would be noise and every check would pass."""
        if not (self.controllers or self.unnamed or self.tracks or self.tracked):
            raise no_faros(client, "has only its CRDs")

    def pins(self) -> list[Pin]:
        return [
            *(Pin(object=t.id, digest=digest(tracks.spec_key(tracks.spec_of(t)))) for t in self.tracks),
            *(Pin(object=c.id, digest=digest(c.body["spec"])) for c in self.controllers),
        ]
