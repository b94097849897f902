"""The plans of a transfer and of its rollback."""

from typing import TypeVar

import msgspec
from msgspec.structs import replace

from faros_migrate.manifests.differences import Change, without_values
from faros_migrate.manifests.metadata import Key, key_of
from faros_migrate.runs.plan import Plan, Record, RollbackPlan
from faros_migrate.runs.plan_id import plan_id
from faros_migrate.tools.holds import OwnerId
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import ObjectId
from namespacecheck.text import redact


class Request(Record, kw_only=True):
    """What the operator asked for. Paths are absolute, or name a pipe."""

    subjects: list[str]
    """Objects, or owners."""
    to: str
    namespace: str = ""
    manifests: list[str] = []
    chart: list[str] = []
    """The flags that name it, as they may be shown. The invocation has them whole."""
    checkout: str = ""
    remaining: list[str] = []
    keep_records: bool = False
    show_values: bool = False
    within: float | None = None
    """In seconds."""
    stopped: list[str] = []
    """The owners that cannot let go, and whose controllers an adoption has found stopped."""


class Given(Record, kw_only=True):
    """An object that changes its owner."""

    object: ObjectId
    resource: Resource
    changes: list[Change] = []
    """What the preview showed."""

    @property
    def is_wanted(self) -> bool:
        """Whether the new owner is to manage it."""
        return True


G = TypeVar("G", bound=Given)


def without_shown_values(objects: list[G]) -> list[G]:
    return [replace(each, changes=without_values(each.changes)) for each in objects]


class Moved(Given, kw_only=True):
    owners: list[OwnerId]
    """The old ones. A Helm release is here beside the HelmRelease that runs it."""
    previewed: bool = False
    kept_labels: list[str] = msgspec.field(default=[], name="keptMarks")
    """Those that an old owner goes by, and that stay because the new manifests have them too."""
    annotations_afterwards: dict[str, str | None] = msgspec.field(default={}, name="afterGuard")
    """What its keep annotations go back to."""
    taken: bool = False
    """Whether the new owner has it already."""
    others: list[str] = []
    """The owners that had signs on it and take no part. `TOOL:` stands for any of that tool."""
    may_scale: bool = False
    """Whether its replicas can change without changing what the preview showed."""


class Side(Record, kw_only=True):
    """An owner, as the plan found it."""

    owner: OwnerId
    revision: str
    unseen: bool = False
    """Only the objects speak of it, so nothing can show that it has let go."""
    absent: list[Key] = []
    """What its record has and the cluster lacks, and the new owner will create."""
    spared: list[Key] = []
    """What the objects depend on, and it keeps, but would not after a rollback to a retained revision."""
    retire: bool = False


class Move(Record, kw_only=True):
    objects: list[Moved]
    old: list[Side] = msgspec.field(name="from")
    new: Side = msgspec.field(name="to")
    assumed_namespace: str = ""
    """Where -n put manifests that name none, for a new owner that has no namespace of its own."""
    transfer: str = ""
    """The id that the objects are annotated with. Empty in format 2, which had no record in the cluster."""

    def identify(self) -> str:
        # Not by the values of the changes: an autoscaler may move them at any time.
        outcomes = [(m.object, m.owners, m.previewed, [c.field for c in m.changes]) for m in self.objects]
        return plan_id(outcomes, [(side.owner, side.retire) for side in self.old], self.new.owner)

    def objects_of(self, owner: OwnerId) -> list[Moved]:
        return [moved for moved in self.objects if owner in moved.owners]

    def keys_of(self, side: Side) -> set[Key]:
        return {key_of(moved.object) for moved in self.objects_of(side.owner)} | set(side.absent)


class TransferPlan(Plan, tag="transfer", kw_only=True):
    request: Request
    move: Move

    def as_stored(self) -> Plan:
        objects = without_shown_values(self.move.objects) if self.request.show_values else self.move.objects
        blockers, warnings = (
            [replace(each, message=redact(each.message)) for each in notices]
            for notices in (self.blockers, self.warnings)
        )
        return replace(self, move=replace(self.move, objects=objects), blockers=blockers, warnings=warnings)


class TransferRollbackPlan(RollbackPlan, tag="rollback", kw_only=True):
    move: Move
    changed: list[OwnerId] = []
    """The old owners at another revision or with no backup. Their records and keep annotations stay."""
    moved_on: list[Moved] = []
    """They stay with the third owner that has them by now."""
    shared: list[OwnerId] = []
    """The Applications that another transfer needs, whose history was cut for all their objects at once."""


def move_of(plan: Plan) -> Move:
    if not isinstance(plan, TransferPlan | TransferRollbackPlan):
        raise TypeError(f"A plan to {plan.operation} moves no objects.")
    return plan.move
