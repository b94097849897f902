"""What a run's documents and journal mean to every operation. The engine only stores them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import msgspec

from faros_migrate.engine import LOCK_NAMESPACE
from faros_migrate.engine.record import TransferRecord
from faros_migrate.engine.store import Run, Store
from faros_migrate.runs.operation import Operation, Operations, Procedure
from faros_migrate.runs.plan import Plan, RollbackPlan, read_plan
from namespacecheck.objects import Json, ObjectId

P = TypeVar("P", bound=Plan)
T = TypeVar("T")


class _Facts(msgspec.Struct, rename="camel"):
    """What any run notes in a journal entry."""

    accepted: list[str] = []
    stranded: list[str] = []
    waiting: list[ObjectId] = []
    lines: list[str] = []
    lock_namespace: str = ""
    shown: dict[str, list[str]] = {}
    excused: dict[str, list[str]] = {}


@dataclass
class History:
    run: Run
    operations: Operations

    def __post_init__(self) -> None:
        self.facts(_Facts)

    def facts(self, shape: type[T]) -> list[T]:
        """What each entry of the journal notes, oldest first."""
        found = []
        for number, entry in enumerate(self.run.journal.entries, start=1):
            try:
                found.append(msgspec.convert(entry.data, shape))
            except msgspec.ValidationError as error:
                raise self.run.journal.damaged(f"line {number}: {error}") from error
        return found

    @property
    def record(self) -> TransferRecord | None:
        """None for a run that the state directory keeps."""
        return self.run.store if isinstance(self.run.store, TransferRecord) else None

    @property
    def title(self) -> str:
        """What sentences call it."""
        if not self.record:
            return f"run {self.run.number} ({self.plan.operation})"
        return f"{'the rollback of ' * bool(self.undoes)}transfer {self.record.id}"

    def words(self, command: str) -> list[str]:
        """For `status`, `verify` or `rollback`."""
        return [command, self.record.id] if self.record else [command]

    @cached_property
    def _stored_plan(self) -> Json:
        stored: Json = self.run.load("plan", Json)[-1]
        return stored

    @cached_property
    def operation(self) -> Operation:
        """The one that ran or, in a rollback, the one that is undone."""
        name, undoes = self._stored_plan.get("operation"), self._stored_plan.get("undoes")
        if isinstance(undoes, int) and 0 < undoes < self.run.number:
            return History(self.run.store.run(undoes), self.operations).operation
        if operation := self.operations(str(name)):
            return operation
        raise self.run.shelf.damaged("plan.json", f"it is for the unknown operation {name!r}")

    @property
    def procedure(self) -> Procedure:
        return self.operation.rollback if "undoes" in self._stored_plan else self.operation

    @cached_property
    def plan(self) -> Plan:
        """With its amendments."""
        try:
            return read_plan(self._stored_plan, self.procedure.plan_type)
        except msgspec.ValidationError as error:
            raise self.run.shelf.damaged("plan.json", str(error)) from error

    def plan_as(self, kind: type[P]) -> P:
        if not isinstance(self.plan, kind):
            raise self.run.shelf.damaged("plan.json", f"it is not a {kind.__name__}")
        return self.plan

    def amend(self, plan: Plan) -> None:
        self.run.save("plan", plan)
        self.plan = plan

    @property
    def accepted(self) -> set[str]:
        """An id that was accepted once holds for the rest of the run."""
        return {name for names in self.run.journal.values("accepted") for name in names}

    @property
    def stranded(self) -> set[str]:
        """The UIDs of the objects that the operator has gone on without."""
        return {uid for uids in self.run.journal.values("stranded") for uid in uids}

    @property
    def waiting(self) -> list[ObjectId]:
        """The objects that were without an owner when the run last showed any."""
        return next((facts.waiting for facts in reversed(self.facts(_Facts)) if facts.waiting), [])

    @property
    def shown(self) -> dict[str, list[str]]:
        """By the name of the check, the UIDs of the objects on which the last verification failed."""
        return dict([{}, *self.run.journal.values("shown")][-1])

    @property
    def excused(self) -> dict[str, set[str]]:
        """By the name of the check, the UIDs of the objects that an acceptance covers."""
        covered: dict[str, set[str]] = {}
        for noted in self.run.journal.values("excused"):
            for check, uids in noted.items():
                covered.setdefault(check, set()).update(uids)
        return covered

    @property
    def lock_namespace(self) -> str:
        return str([LOCK_NAMESPACE, *self.run.journal.values("lockNamespace")][-1])

    @property
    def abandoned(self) -> bool:
        return self.run.abandoned

    @property
    def given_up(self) -> bool:
        """Whether it is a rollback that has left its run standing."""
        return self.abandoned and self.undoes is not None

    @property
    def undoes(self) -> int | None:
        return self.plan.undoes if isinstance(self.plan, RollbackPlan) else None

    def undone(self) -> "History | None":
        """The run that this one rolls back."""
        return History(self.run.store.run(self.undoes), self.operations) if self.undoes else None

    def left_open(self) -> "History | None":
        """The unfinished run that this rollback, by being given up, has left to go on with."""
        undone = self.undone() if self.given_up else None
        return undone if undone and not undone.run.finished else None


@dataclass
class Histories:
    """The runs of one store."""

    store: Store
    operations: Operations

    def __iter__(self) -> Iterator[History]:
        """Newest first."""
        return (History(run, self.operations) for run in self.store.earlier())

    def latest(self) -> History | None:
        return next(iter(self), None)

    def in_effect(self) -> Iterator[History]:
        """Without the rollbacks that were given up."""
        return (history for history in self if not history.given_up)

    def standing(self) -> list[History]:
        """The operations that changed the cluster and were not rolled back."""
        runs = list(self.in_effect())
        undone = {history.undoes for history in runs}
        return [
            history
            for history in runs
            if history.run.wrote and history.run.number not in undone
            if not (history.abandoned or history.undoes)
        ]
