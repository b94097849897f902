"""Blockers and warnings. Their ids are Literal types, so that mypy finds one that is mistyped."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar, get_args

from faros_migrate.runs.plan import Notice, Plan
from namespacecheck.objects import ObjectId

BlockerId = TypeVar("BlockerId", bound=str)
WarningId = TypeVar("WarningId", bound=str)

Absolute = Literal["missing-permission"]
OnlyWarning = Literal["not-checked"]
Later = Literal["changed-specs", "changed-uids", "stranded-objects"]
"""Each operation's ids include these."""
STRANDED: Later = "stranded-objects"


@dataclass
class Objection:
    """What a preflight check has against a plan."""

    notice: Notice
    blocks: bool


class Notices(Generic[BlockerId, WarningId]):
    """The ids of one operation. Each argument is a Literal type."""

    def __init__(self, *, acceptable: object, absolute: object, only_warning: object, later: object) -> None:
        self.acceptable: frozenset[str] = frozenset(get_args(acceptable))
        """Blockers that `--accept` passes."""
        self.absolute: frozenset[str] = frozenset(get_args(absolute))
        """Blockers that it does not, since the run could not succeed."""
        self.only_warning: frozenset[str] = frozenset(get_args(only_warning))
        self.later: frozenset[str] = frozenset(get_args(later))
        """Accepted in the course of a run, and not at preflight."""

    def blocker(self, id: BlockerId, message: str, objects: Iterable[ObjectId], remedy: str) -> Objection:
        objection = self.warning(id, message, objects, remedy)
        objection.notice.acceptable = id in self.acceptable | self.later
        return Objection(objection.notice, blocks=True)

    def warning(
        self, id: BlockerId | WarningId, message: str, objects: Iterable[ObjectId], remedy: str
    ) -> Objection:
        return Objection(Notice(id=id, message=message, objects=sorted(objects), remedy=remedy), blocks=False)


def add_objections(plan: Plan, objections: Iterable[Objection]) -> None:
    for objection in objections:
        (plan.blockers if objection.blocks else plan.warnings).append(objection.notice)
