"""One owner in a transfer: how it is frozen, made to release objects, and thawed. Writes are data."""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

import msgspec

from faros_migrate.tools.interface import Owner
from faros_migrate.tools.marks import Key, Marks
from faros_migrate.tools.records import Records
from faros_migrate.tools.target import Destination
from faros_migrate.tools.unknown import Unknown
from namespacecheck.errors import Problem
from namespacecheck.objects import GroupKind, Json, ObjectId

FROZEN_BY, FROZEN_AT, FROZEN_FROM = (f"faros-migrate/frozen-{word}" for word in ("by", "at", "from"))
MOVING_TO = "faros-migrate/moving-to"
"""Names the new owner on an object that it has yet to take, where that owner has no stamp of its own."""


def short_digest(*inputs: object) -> str:
    """For a revision, of what decides the owner's objects besides its source."""
    return hashlib.sha256(msgspec.json.encode(inputs, order="sorted")).hexdigest()[:8]


class Reader(Protocol):
    """A kind that the server does not serve has no objects."""

    def get(self, kind: GroupKind, namespace: str, name: str) -> Json | None: ...

    def labelled(self, kind: GroupKind, namespace: str, selector: str) -> list[Json]: ...


class Edit(NamedTuple):
    body: Json
    """The object as it was read."""
    patch: Json | None
    """A merge patch, or None to delete the object."""
    purpose: str
    subresource: str = ""


class Switch(NamedTuple):
    """The field of an object that stops an owner from acting."""

    body: Json
    path: tuple[str, ...]
    off: Any
    is_off: bool
    purpose: str

    @property
    def value(self) -> Any:
        value: Any = self.body
        for name in self.path:
            value = (value or {}).get(name)
        return value

    @property
    def frozen_by(self) -> str:
        return Marks.of(self.body).annotations.get(FROZEN_BY, "")

    @property
    def noted_value(self) -> str:
        return msgspec.json.encode(self.value).decode()

    def freeze(self, by: str, at: str) -> list[Edit]:
        """One that somebody else has turned off is not ours to turn on again, and gets no annotations."""
        if self.is_off:
            return []
        notes = {} if self.frozen_by else {FROZEN_BY: by, FROZEN_AT: at, FROZEN_FROM: self.noted_value}
        return [self._set(self.off, notes, self.purpose)]

    def thaw(self, noted: str) -> list[Edit]:
        """`noted` is the earlier value from the journal, since a parent may strip the annotations."""
        if not (self.frozen_by or (noted and self.is_off)):
            return []
        was = self.value
        if self.is_off:
            try:
                was = msgspec.json.decode(Marks.of(self.body).annotations.get(FROZEN_FROM, noted or "null"))
            except msgspec.DecodeError as error:
                raise Problem(
                    f"{ObjectId.of(self.body)} cannot be thawed: its annotation {FROZEN_FROM} is not JSON.",
                    f"Set that to what {'.'.join(self.path)} should be.",
                ) from error
        return [self._set(was, dict.fromkeys((FROZEN_BY, FROZEN_AT, FROZEN_FROM)), "thaw it")]

    def _set(self, value: Any, annotations: Json, purpose: str) -> Edit:
        for name in reversed(self.path):
            value = {name: value}
        return Edit(self.body, value | {"metadata": {"annotations": annotations}}, purpose)


class Party:
    """Each method reads the cluster anew. The defaults are those of a tool that keeps no record."""

    managers: ClassVar[tuple[str, ...]] = ()
    """The field managers under which it writes."""
    memos: ClassVar[tuple[str, ...]] = ()
    """The annotations that it keeps for itself, and that other tools may write too."""
    common_marks: ClassVar[tuple[str, ...]] = ()
    """Those of its marks that manifests often have for reasons of their own."""
    reconciles: ClassVar[bool] = False
    """Whether it takes an object back by itself while its source has it."""
    upgrades_when_thawed: ClassVar[bool] = False
    lists_its_source: ClassVar[bool] = False
    """Whether its `listing` follows its source even while it is frozen. Otherwise only a sync shows that."""
    mixes_namespaces: ClassVar[bool] = True
    """Whether it can be given a default namespace for manifests of which some name another."""

    def __init__(self, owner: Owner, reader: Reader) -> None:
        self.owner, self.reader = owner, reader

    def revision(self) -> str:
        """Changes whenever what it would apply may have. Empty if the owner does not exist."""
        return ""

    def runs(self, release: Owner) -> bool:
        """Whether it holds its objects through that Helm release, so that the two are one owner."""
        return False

    def hazards(self) -> list[str]:
        """Its settings by which a failed sync deletes its objects."""
        return []

    def uninstalls(self) -> str:
        """Why its next sync begins by deleting all that it holds."""
        return ""

    def delete_hooks(self) -> list[str]:
        """The hooks that deleting it runs, even once it holds nothing."""
        return []

    # Looking at its source

    def refresh(self, token: str) -> list[Edit]:
        """Asks it to look now, and not at its next poll."""
        return []

    def is_refreshing(self, token: str) -> bool:
        return False

    def doubt(self) -> Unknown | None:
        """Why its status does not show what its source has."""
        return None

    # Freezing

    def switches(self) -> list[Switch]:
        return []

    def freeze(self, by: str, at: str) -> list[Edit]:
        return [edit for switch in self.switches() for edit in switch.freeze(by, at)]

    def thaw(self, noted: Mapping[ObjectId, str]) -> list[Edit]:
        return [edit for each in self.switches() for edit in each.thaw(noted.get(ObjectId.of(each.body), ""))]

    def busy(self) -> str:
        """What it is in the middle of. A freeze does not stop that."""
        return ""

    def failure(self) -> str | None:
        """Why its sync of the present spec failed. Empty if it succeeded, and None until it has ended."""
        return ""

    # Releasing

    def records(self) -> list[Json]:
        """What `release` and `retire` change. They may hold Secrets."""
        return []

    def listing(self, keys: Collection[Key]) -> set[Key] | Unknown:
        """Returns which of the objects are listed in this owner's records."""
        return set()

    def stored(self, keys: Collection[Key]) -> list[Json]:
        """The manifests of those objects in all its records."""
        return []

    def release(self, keys: Collection[Key]) -> list[Edit]:
        """Takes the objects out of its records."""
        return []

    def spare(self, keys: Collection[Key]) -> list[Edit]:
        """Has its earlier revisions keep these objects, as its last one does."""
        return []

    def restore(self, keys: Collection[Key], saved: Sequence[Json]) -> list[Edit]:
        """Puts them back from what `records` gave, and leaves the rest as it is now."""
        return []

    def retire(self) -> list[Edit]:
        """Deletes its records, and nothing that they list. To be sent in this order."""
        return []

    def marks(self, marks: Marks) -> dict[str, list[str]]:
        """The names of the object's labels and annotations that name this owner."""
        return {}

    def guard(self, marks: Marks) -> dict[str, str]:
        """The annotations with which it would not delete the object even if it took it back."""
        return {}

    def wipes_guard(self, live: Json) -> str:
        """How a sync of its own could take the guard off the object."""
        return ""

    def replaces(self) -> bool:
        """Whether it replaces objects whole, with the annotations that others gave them."""
        return False

    def can_take_back(self) -> bool:
        """Whether it can list the objects again after it has let go, so that the guard must stay."""
        return False

    def how_to_drop(self, flags: Sequence[str]) -> list[str]:
        """Sentences, and indented commands. `flags` choose the cluster, and are spelled as for kubectl."""
        return []

    # Taking

    def expected(
        self, to: Destination, old: Iterable[Owner], namespaces: Sequence[str], records: Records
    ) -> Destination:
        """For an owner that does not exist yet: `to`, with what the objects and their old owners suggest.

        `namespaces` are those of the objects, with the likeliest to be the owner's first.
        """
        return to

    def how_to_add(self, manifests: Sequence[str], namespace: str, flags: Sequence[str]) -> list[str]:
        """`manifests` are the files that were previewed, and `namespace` is that of those that name none."""
        return []
