"""All that was read to plan a transfer."""

from dataclasses import dataclass, field

from faros_migrate.changes.trial import Trial
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.manifests.patches import Edit
from faros_migrate.operations.transfer.plan import Move, Moved, Request, TransferPlan
from faros_migrate.runs.plan import Cluster, Pin
from faros_migrate.tools.holds import Hold, OwnerId
from faros_migrate.tools.suspension import State
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import GroupKind, Json, ObjectId


@dataclass
class Subject:
    """An object that is to move."""

    moved: Moved
    live: Json
    holds: list[Hold]
    doubtful: list[OwnerId]
    """The owners that may hold it too, and whose records are in error."""
    made_from: ObjectId | None = None
    """What Kubernetes generated it from."""
    trial: Trial | None = None
    """Set once it has been previewed."""
    old_metadata: dict[OwnerId, list[str]] = field(default_factory=dict)
    """The labels and annotations of each old owner that its manifest has."""

    @property
    def id(self) -> ObjectId:
        return self.moved.object

    @property
    def manifest(self) -> Json | None:
        return self.trial.manifest if self.trial else None

    @property
    def meta(self) -> ObjectMeta:
        return ObjectMeta.of(self.live)


@dataclass
class Standing:
    """An owner, beyond what the plan stores of it."""

    state: State
    """Without what is no obstacle on its side of the transfer."""
    stays_suspended: bool = False
    undone_by: dict[ObjectId, dict[OwnerId, str]] = field(default_factory=dict)
    """For each switch, the parents that would turn it on again, and how to stop each."""
    suspended_by: dict[ObjectId, str] = field(default_factory=dict)
    """For each switch, the transfer that has turned it off and is in this one's way."""
    unreadable: str = ""
    """Why its records cannot be edited."""
    unprotected: dict[str, list[ObjectId]] = field(default_factory=dict)
    """By the way in which it would take their keep annotation off."""


@dataclass
class Facts:
    request: Request
    cluster: Cluster
    move: Move
    subjects: list[Subject]
    standings: dict[OwnerId, Standing]
    edits: dict[str, list[Edit]]
    """By the name of the step."""
    records: list[ObjectId]
    """Those of the old owners, which are backed up."""
    resources: dict[GroupKind, Resource]
    containers: dict[ObjectId, list[ObjectId]]
    """What an old owner could still delete, each with the objects that it would take along."""
    hooks: set[ObjectId]
    """Those among them that no annotation keeps."""
    keep_annotations: dict[str, str]
    """Those with which the old owners keep an object."""
    unseen: list[str]
    unsupported: dict[OwnerId, list[ObjectId]]
    """The owners that cannot give objects up."""
    left_behind: dict[ObjectId, Hold]
    """What an owner that gives up everything holds without applying it."""
    staying: list[ObjectId]
    """The rest of a release that passes to the new owner whole."""
    is_protected: bool
    needs_ownership_metadata: bool
    pins: list[Pin]
    returning: dict[ObjectId, str]
    """The containers that another open transfer has taken from an old owner, with its id."""
    approved: TransferPlan | None
    """Its previews stand in for the manifests."""
    in_transfer: dict[str, list[ObjectId]]
    """By id, the objects that other transfers have."""
    unrecorded: dict[str, list[ObjectId]]
    """By id, the objects that name a transfer of which there is no record."""
