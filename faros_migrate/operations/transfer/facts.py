"""All that was read to plan a transfer."""

from dataclasses import dataclass, field

from faros_migrate.operations.transfer.plan import Move, Moved, Request
from faros_migrate.runs.plan import Cluster
from faros_migrate.tools.interface import Hold, Owner
from faros_migrate.tools.marks import Marks
from faros_migrate.tools.party import Edit
from faros_migrate.tools.syncs import Outcome
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import GroupKind, Json, ObjectId


@dataclass
class Subject:
    """An object that is to move."""

    moved: Moved
    live: Json
    holds: list[Hold]
    doubtful: list[Owner]
    """The owners that may hold it too, and whose records are in error."""
    made_from: ObjectId | None = None
    """What Kubernetes generated it from."""
    manifest: Json | None = None
    outcome: Outcome = field(default_factory=Outcome)
    hook: str = ""
    """The annotation for which the new owner would run it as a hook."""
    skipped: str = ""
    """Why the new owner would not manage it."""
    old_marks: list[str] = field(default_factory=list)
    """Those of an old owner that its manifest has."""

    @property
    def id(self) -> ObjectId:
        return self.moved.object

    @property
    def marks(self) -> Marks:
        return Marks.of(self.live)


@dataclass
class Standing:
    """An owner, beyond what the plan stores of it."""

    busy: str = ""
    hazards: list[str] = field(default_factory=list)
    frozen_by: dict[ObjectId, str] = field(default_factory=dict)
    """By another transfer."""
    stays_suspended: bool = False
    undone_by: dict[ObjectId, list[Owner]] = field(default_factory=dict)
    """The parents that would undo a freeze."""
    unreadable: str = ""
    """Why its records cannot be edited."""
    uninstalls: str = ""
    delete_hooks: list[str] = field(default_factory=list)
    unprotected: dict[str, list[ObjectId]] = field(default_factory=dict)
    """By the way in which it would take their guard off."""


@dataclass
class Facts:
    request: Request
    cluster: Cluster
    move: Move
    subjects: list[Subject]
    standings: dict[Owner, Standing]
    edits: dict[str, list[Edit]]
    """By the name of the step."""
    records: list[ObjectId]
    """Those of the old owners, which are backed up."""
    resources: dict[GroupKind, Resource]
    containers: dict[ObjectId, list[ObjectId]]
    """What an old owner could still delete, each with the objects that it would take along."""
    keep_annotations: dict[str, str]
    """Those with which the old owners keep an object."""
    unseen: list[str]
    unsupported: dict[Owner, list[ObjectId]]
    """The owners that cannot give objects up."""
    left_behind: list[ObjectId]
    """What an owner that gives up everything holds without applying it."""
    staying: list[ObjectId]
    """The rest of a release that passes to the new owner whole."""
    guarded: bool
    stamped: bool
