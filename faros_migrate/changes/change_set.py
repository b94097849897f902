"""One outcome for each object that a deletion reaches."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from faros_migrate.tools.holds import OwnerId
from namespacecheck.objects import ObjectId

Action = Literal["deletes", "keeps", "unknown"]
ACTIONS: dict[bool | None, Action] = {True: "deletes", False: "keeps", None: "unknown"}
"""By `Hold.removal_deletes`."""


class Fate(NamedTuple):
    action: Action
    cause: str
    via: ObjectId | None = None
    """The object whose deletion decides it, or None where the owner itself does."""
    warning: str = ""

    @property
    def is_safe(self) -> bool:
        """What is unknown is not."""
        return self.action == "keeps"


@dataclass
class ChangeSet:
    fates: dict[ObjectId, Fate] = field(default_factory=dict)
    """Of everything that goes or may go, and of what the removed owners hold and leave."""
    removed: set[OwnerId] = field(default_factory=set)
    """The owners that go."""

    @cached_property
    def losses(self) -> dict[ObjectId, Fate]:
        """What goes or may go, once the set is finished."""
        return {identity: fate for identity, fate in self.fates.items() if not fate.is_safe}

    def chain(self, identity: ObjectId) -> Iterator[ObjectId]:
        """The object, then the one whose deletion decides its fate, and so on to the first cause."""
        seen, current = set(), identity if identity in self.fates else None
        while current and current not in seen:
            yield current
            seen.add(current)
            current = self.fates[current].via if current in self.fates else None
