"""The outcome of a verification."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from faros_migrate.engine.journal import Moment
from faros_migrate.runs.plan import Cluster, Record
from namespacecheck.errors import CANNOT_TELL, CLEAN, FAILED
from namespacecheck.objects import ObjectId


class Check(Record, kw_only=True):
    name: str
    ok: bool
    message: str
    objects: list[ObjectId] = []
    warning: bool = False
    """It would fail, but the operator accepted its cause."""
    notable: bool = False
    """It has passed, but its message says something that the operator must know."""


class Uids(Record, kw_only=True):
    before: int
    kept: int


class Verification(Record, kw_only=True):
    ok: bool
    complete: bool
    """False when something could not be seen. Then `ok` is false too."""
    checks: list[Check]
    cluster: Cluster
    checked_at: str
    tool_version: str
    objects: int = 0
    """How many were checked."""
    tracked_objects: int = 0
    operation: str | None = None
    """This and the rest come from the state directory, if there is one."""
    plan_id: str | None = None
    path: str | None = None
    uids: Uids | None = None
    timeline: list[Moment] = []
    downtime_seconds: float | None = None
    """From the start of the scale-down to the end of the adoption."""
    adopted_at: str | None = None
    caught_up_seconds: float | None = None
    """From that same start until the controller was seen to have worked through its backlog."""
    remove_backups: str | None = None
    to_commit: str | None = None
    """These two are as in a status."""

    @property
    def exit_code(self) -> int:
        has_failed = any(check.name != "complete" and not check.ok for check in self.checks)
        return FAILED if has_failed else CLEAN if self.complete else CANNOT_TELL


@dataclass
class Examined:
    """What an operation finds when it holds the cluster against its checks."""

    checks: list[Check]
    objects: int
    uids: Uids | None = None
    unseen: list[str] = field(default_factory=list)
    """Why a part of the cluster could not be seen."""
    unverified: list[ObjectId] = field(default_factory=list)
    """The objects whose owners could not be looked up."""
    tracked_objects: int = 0


def judge(
    name: str,
    offenders: Iterable[ObjectId],
    passed: str,
    failed: str,
    *,
    excused: bool = False,
    notable: bool = False,
) -> Check:
    objects = sorted(set(offenders))
    return Check(
        name=name,
        ok=not objects or excused,
        message=failed if objects else passed,
        objects=objects,
        warning=bool(objects) and excused,
        notable=notable and not objects,
    )
