"""A plan: its steps, and what every operation shows to those who approve it."""

from collections.abc import Iterable
from typing import TypeVar

import msgspec

from faros_migrate.engine.journal import now
from faros_migrate.runs.formats import current
from faros_migrate.runs.step import Step, read_step
from namespacecheck.objects import Json, ObjectId
from namespacecheck.version import __version__

S = TypeVar("S")
P = TypeVar("P", bound="Plan")


class Record(msgspec.Struct, rename="camel", kw_only=True):
    pass


class Cluster(Record, kw_only=True):
    uid: str
    """Of the kube-system Namespace."""
    server: str
    context: str
    version: str


class Notice(Record, kw_only=True):
    """A blocker or a warning."""

    id: str
    message: str
    objects: list[ObjectId] = []
    remedy: str = ""
    acceptable: bool = False
    """Whether `--accept ID` passes it."""


class Pin(Record, kw_only=True):
    """An object that the plan was made from, and a digest of its spec."""

    object: ObjectId
    digest: str


class Plan(Record, tag_field="operation", kw_only=True):
    id: str = ""
    """A digest of what was decided and from what, equal for plans that would do the same."""
    created_at: str = ""
    tool_version: str = ""
    cluster: Cluster | None = None
    """None for a plan from dumps."""
    reason: str
    steps: list[Step] = []
    blockers: list[Notice] = []
    warnings: list[Notice] = []
    pins: list[Pin] = []

    @property
    def operation(self) -> str:
        return str(self.__struct_config__.tag)

    def step(self, kind: type[S]) -> S | None:
        return next((step for step in self.steps if isinstance(step, kind)), None)

    def as_stored(self) -> "Plan":
        """Without what only this command line has asked to see."""
        return self

    def has_blocker(self, id: str) -> bool:
        return any(notice.id == id for notice in self.blockers)

    def open_blockers(self, accepted: Iterable[str]) -> list[Notice]:
        passed = set(accepted)
        return [notice for notice in self.blockers if not (notice.acceptable and notice.id in passed)]


class RollbackPlan(Plan, tag="rollback", kw_only=True):
    undoes: int
    """The number of the run."""
    left: list[str] = []
    """What stays as it is, and why."""
    retry_with: list[str] | None = None
    """The flags to add to the command, where running it again can get past its blockers."""
    instead: list[str] | msgspec.UnsetType = msgspec.UNSET
    """The words of the command that undoes a finished run, where a rollback comes too late."""


def stamped(plan: P) -> P:
    plan.created_at, plan.tool_version = now(), __version__
    return plan


def read_plan(stored: Json, kind: type[P]) -> P:
    """Raises msgspec.ValidationError."""
    stored = current(stored)
    plan = msgspec.convert(stored | {"steps": []}, kind)
    plan.steps = [read_step(step) for step in msgspec.convert(stored.get("steps", []), list[Json])]
    return plan
