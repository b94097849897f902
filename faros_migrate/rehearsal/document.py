"""The document of `rehearse`."""

from typing import Literal

import msgspec

from faros_migrate.changes.preview.verdicts import Gate
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.errors import CANNOT_TELL, CLEAN, FAILED
from namespacecheck.objects import ObjectId

By = Literal["command", "collector"]


class Outcome(msgspec.Struct, rename="camel", omit_defaults=True, gc=False):
    object: ObjectId
    by: By
    """`command` for what follows from the command, and `collector` for what needs none."""
    cause: str = ""
    via: ObjectId | None = None
    """The object with which it was deleted."""
    fields: list[str] = []
    """Those that changed. Their values are never shown."""
    held_by: list[str] = []
    """The owners that stay, and lose it."""
    fails_on: list[Gate | Literal["collector"]] = []


class Command(msgspec.Struct, rename="camel"):
    args: list[str]
    exit_code: int
    failed: bool
    """Neither a pause of faros-migrate nor the end of a shell is a failure."""


class Rehearsal(msgspec.Struct, rename="camel", kw_only=True):
    source: str
    kubernetes: str
    copied: int
    isolated: bool
    command: Command | None
    complete: bool
    gaps: list[Gap]
    notes: list[str]
    deleted: list[Outcome]
    recreated: list[Outcome]
    created: list[Outcome]
    changed: list[Outcome]

    @property
    def exit_code(self) -> int:
        outcomes = (*self.deleted, *self.recreated, *self.created, *self.changed)
        if any(each.fails_on for each in outcomes) or (self.command and self.command.failed):
            return FAILED
        return CLEAN if self.complete else CANNOT_TELL
