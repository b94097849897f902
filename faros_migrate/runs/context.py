"""What every step is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from faros_migrate.engine import writes
from faros_migrate.engine.progress import Progress
from faros_migrate.engine.store import Store
from faros_migrate.engine.waiting import wait_until_none
from faros_migrate.runs.history import History
from faros_migrate.runs.invocation import Invocation
from faros_migrate.runs.plan import Plan
from faros_migrate.runs.verification import Verification
from namespacecheck.errors import Problem
from namespacecheck.kube.client import Client

P = TypeVar("P", bound=Plan)
T = TypeVar("T")


@dataclass
class View:
    """Enough to tell which writes a step would make. A dry run has no more than this."""

    client: Client
    plan: Plan
    accepted: set[str]
    invocation: Invocation
    store: Store
    resumed: History | None = field(default=None, kw_only=True)
    """The open run that a dry run would go on with."""

    def plan_as(self, kind: type[P]) -> P:
        """For a step that only one operation has."""
        if not isinstance(self.plan, kind):
            raise Problem(f"A plan to {self.plan.operation} cannot have this step.")
        return self.plan


@dataclass
class Context(View):
    history: History
    progress: Progress
    timeout: float
    lock_namespace: str
    survey: object = None
    """What a preflight read moments ago, so that the first steps need not read it again."""
    writes_tried: bool = False
    """Whether the server has just taken the plan's writes as a dry run."""
    verification: Verification | None = None
    step: str = ""
    _announced: set[str] = field(default_factory=set)
    _passed_on: dict[type, Any] = field(default_factory=dict)

    def pass_on(self, found: object) -> None:
        """Spares a later step of this attempt a read. After a kill it is gone."""
        self._passed_on[type(found)] = found

    def take(self, kind: type[T]) -> T | None:
        """What an earlier step passed on, once."""
        found: T | None = self._passed_on.pop(kind, None)
        return found

    def announce(self) -> None:
        """Journals that this step is about to write. Raises if the run has passed to another process."""
        if self.step in self._announced:
            self.history.run.shelf.confirm()
        else:
            self.history.run.journal.append("writing", self.step)
            self._announced.add(self.step)

    def forget(self) -> None:
        """Before another attempt, which must look anew."""
        self._passed_on.clear()

    def note(self, **facts: object) -> None:
        self.history.run.journal.append("noted", self.step, "", **facts)

    def wait(self, outstanding: Callable[[], list[str]], goal: str, *advice: str) -> None:
        """Shows what it waits for. `goal` completes "waiting for ..."."""
        wait_until_none(outstanding, self.timeout, goal, *advice, progress=self.progress)

    def converge(
        self, look: Callable[[], list[writes.Write]], sent: Callable[[], None] = lambda: None
    ) -> int:
        return writes.converge(self.client, look, self.announce, sent)
