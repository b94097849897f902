"""A step of a plan: its stored fields, the writes that it would send, how it runs, and what it needs."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import msgspec

from faros_migrate.engine.writes import Write
from faros_migrate.runs.permissions import Permission
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import Json

if TYPE_CHECKING:
    from faros_migrate.runs.context import Context, View
    from faros_migrate.runs.plan import Plan


class Step(msgspec.Struct, tag_field="name", rename="camel", kw_only=True):
    """A subclass gives its stored name as `tag`, which no other step may have."""

    summary: str
    changes: list[str] = []
    """One line for each kind of write. Empty for a step that only looks."""
    undo: str = ""

    @abstractmethod
    def writes(self, view: "View") -> list[Write]:
        """The requests that it would send now."""

    @abstractmethod
    def run(self, context: "Context") -> str:
        """Looks, does what is missing, confirms it, and returns one line on that."""

    @abstractmethod
    def permissions(self, plan: "Plan", minor: int) -> Iterable[Permission]:
        """For the step and for its rollback: a run must not start if it could not be undone."""

    @property
    def name(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def needs_lock(self) -> bool:
        return True

    def optional_writes(self, view: "View") -> list[Write]:
        """Requests that it sends too, but goes on without if they are refused."""
        return []

    def defines(self, resource: Resource) -> bool:
        """Whether it installs this kind, so that a dry run cannot yet write one."""
        return False


class LookingStep(Step, tag="looking", kw_only=True):
    """One that writes nothing to the cluster."""

    def writes(self, view: "View") -> list[Write]:
        return []

    def permissions(self, plan: "Plan", minor: int) -> Iterable[Permission]:
        return ()


def read_step(stored: Json) -> Step:
    """An operation has imported each step that it plans, so none has to be registered."""
    for kind in step_classes():
        if kind.__struct_config__.tag == stored.get("name"):
            return msgspec.convert(stored, kind)
    raise msgspec.ValidationError(f"it has the unknown step {stored.get('name')!r}")


def step_classes(base: type[Step] = Step) -> Iterator[type[Step]]:
    for kind in base.__subclasses__():
        yield kind
        yield from step_classes(kind)
