"""What a tool must say about itself: which objects its owners hold, and what removing one of them deletes."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple, TypeVar

import msgspec

from faros_migrate.tools.marks import Claim, Key, Marks
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.objects import GroupKind, Json, ObjectId, OwnerRef

if TYPE_CHECKING:
    from faros_migrate.tools.party import Party, Reader

T = TypeVar("T")

Role = Literal["applies", "hook", "controls", "shares", "installed", "record", "patches"]
"""How an owner holds an object:

applies    the owner writes the object from its manifests
hook       the owner makes it anew at certain steps
controls   by an owner reference that names the object's controller
shares     by any other owner reference
installed  the owner lists it but does not write it, as with what a chart's crds folder once installed
record     the tool keeps its own books in it
patches    the owner writes some of its fields, beside the one that holds it
"""


class Owner(msgspec.Struct, frozen=True, order=True, gc=False, cache_hash=True):
    """A release, Kustomization, Application or other unit of a tool. As text it is `TOOL:NAME`."""

    tool: str
    name: str = ""

    def __str__(self) -> str:
        return f"{self.tool}:{self.name}" if self.name else self.tool


class Hold(msgspec.Struct, frozen=True, gc=False):
    """One owner's claim on one object."""

    owner: Owner
    exists: bool | None
    """Whether the owner does. None where that could not be seen."""
    removal_deletes: bool | None
    """None where the deciding record was not seen."""
    cause: str
    """Why the removal deletes or keeps the object, as a sentence."""
    role: Role = "applies"
    warning: str = ""
    """How the owner could still delete an object that its removal keeps."""
    through: Owner | None = None
    """The Helm release, or kubectl, by which the owner holds the object. The two are one owner."""
    short_name: str = ""
    """What a claim calls the owner, where that leaves out a namespace that the owner's name has."""

    @property
    def contends(self) -> bool:
        """Whether the owner writes the object, so that two such holds are a conflict."""
        return self.exists is not False and self.role in ("applies", "hook", "controls")

    @property
    def is_unrecorded(self) -> bool:
        """Whether the owner has no record where one would be, but may keep it elsewhere, as Helm can."""
        return self.exists is False and self.removal_deletes is None

    @property
    def is_unseen(self) -> bool:
        """Whether only a mark speaks of the owner, which may yet delete the object from out of sight."""
        return self.exists is None or self.is_unrecorded

    @property
    def by_reference(self) -> bool:
        """Whether it is the garbage collector, and not the tool, that would delete the object."""
        return self.role in ("controls", "shares") and not self.through

    @property
    def claim(self) -> Claim:
        """As a plan stores it."""
        return Claim(self.owner.tool, self.short_name or self.owner.name, self.removal_deletes)


class Unit(NamedTuple):
    """An owner that exists."""

    owner: Owner
    object: ObjectId | None = None
    """The object whose deletion removes the owner. A Helm release has none."""
    state: str = ""
    """Empty while it works. Otherwise `suspended`, or a release's status such as `failed`."""
    cascades: bool = True
    """Whether deleting `object` deletes what the owner holds."""

    @property
    def stuck(self) -> bool:
        return self.state not in ("", SUSPENDED)


SUSPENDED = "suspended"


class Read(NamedTuple):
    """A list of whole objects, among which a tool's records are."""

    kind: GroupKind
    labels: str = ""
    fields: str = ""
    only_with: GroupKind | None = None
    """A kind without which the tool is not installed, and the list is not worth a request."""
    reveals_claims: bool = True
    """False where the list only adds to what is known of claims that show without it."""


@dataclass
class Evidence:
    """What was read of a cluster or of dumps."""

    bodies: dict[GroupKind, list[Json]] = field(default_factory=dict)
    """At least what the reads gave. From dumps, every object of those kinds."""
    complete: frozenset[Read] = frozenset()
    """The reads that succeeded for every namespace."""
    from_dumps: bool = False
    """From dumps of which every file could be read."""
    by_uid: Mapping[str, Marks] = field(default_factory=dict)
    dead_uids: frozenset[str] = frozenset()
    """Those that owner references name, and that no object has."""
    gaps: list[Gap] = field(default_factory=list)

    def absence(self, reads: Iterable[Read], *, has_neighbours: bool) -> Literal[False] | None:
        """`exists` for an owner that the reads did not give.

        Dumps show that it is gone only if they have the records of others from where its own would be. So
        does a cluster only if it serves their kind: without it, the tool may run in another cluster.
        """
        gone = has_neighbours if self.from_dumps else self.complete.issuperset(reads)
        return False if gone else None

    def decoded(self, kind: GroupKind, shape: type[T]) -> Iterator[tuple[ObjectId, T]]:
        """The objects of a kind. One that does not fit the shape becomes a gap."""
        for body in self.bodies.get(kind, ()):
            try:
                yield ObjectId.of(body), msgspec.convert(_without_nulls(body), shape)
            except msgspec.ValidationError as error:
                self.gaps.append(Gap(str(ObjectId.of(body)), f"It is malformed: {error}."))

    def exists(self, reference: OwnerRef) -> bool | None:
        return True if reference.uid in self.by_uid else False if reference.uid in self.dead_uids else None


def _without_nulls(body: Json) -> Json:
    return {
        name: _without_nulls(value) if isinstance(value, dict) else value
        for name, value in body.items()
        if value is not None
    }


class Source(ABC):
    """A tool, as the holder of objects. An instance knows that tool's records in one cluster."""

    tool: ClassVar[str]
    """The first half of an owner's name."""
    example: ClassVar[str]
    """An owner of this tool, for messages."""
    name_pattern: ClassVar[str] = r"[^/\s]+/[^/\s]+"
    """What the second half looks like."""
    reads: ClassVar[tuple[Read, ...]] = ()
    pause_advice: ClassVar[str] = ""
    """How to stop it from undoing a change made by hand. Empty for a tool that does not keep running."""
    absence_note: ClassVar[str] = ""
    """What a report should say of dead owners of this tool, with a place for their names."""

    def __init__(self, evidence: Evidence, earlier: Sequence["Source"]) -> None:
        """`earlier` are the sources that come before this one in the registry."""
        self.evidence = evidence

    @abstractmethod
    def holds(self, marks: Marks, found: Sequence[Hold]) -> Iterable[Hold]:
        """This tool's holds on an object. `found` are those of the earlier sources."""

    def units(self) -> Iterable[Unit]:
        return ()

    def listed(self, owner: Owner) -> Collection[Key]:
        """What an owner's record names, whether or not those objects were seen."""
        return ()

    def really_holds(self, owner: Owner, marks: Marks) -> bool:
        """Whether more speaks for the owner than a mark, which a controller may have copied."""
        return marks.key in self.listed(owner)

    def named_by(self, marks: Marks) -> Iterable[Owner]:
        """This tool's owners that exist and that the object's marks name, whether or not they list it."""
        return ()

    def may_hold(self, marks: Marks) -> Iterable[Owner]:
        """This tool's owners whose records are in error, and might otherwise list the object."""
        return ()

    def runners(self, release: Owner) -> Sequence[Owner]:
        """This tool's owners that hold their objects through that release."""
        return ()

    def has_applied(self, name: str, marks: Marks) -> bool:
        """Whether the owner of that name, which holds the object, has got further than listing it."""
        return True

    def has_taken(self, owner: Owner, marks: Marks, holds: Sequence[Hold]) -> bool:
        """Whether the owner has applied the object. `holds` are those of every tool."""
        listed = any(hold.owner == owner and hold.exists and hold.role == "applies" for hold in holds)
        return listed and self.has_applied(owner.name, marks)

    def party(self, owner: Owner, reader: "Reader") -> "Party | None":
        """The owner in a transfer, if it can be in one. Parties are imported late: no survey needs them."""
        return None

    def asks_to_keep(self, marks: Marks) -> bool:
        """Whether the object has this tool's mark against deletion, heeded or not."""
        return False


def by_mark(owner: Owner, exists: Literal[False] | None, noun: str) -> Hold:
    """The hold of an owner that an object's mark names, and whose record is not there."""
    if exists is False:
        return Hold(owner, False, False, f"Its mark names {noun} that no longer exists.")
    return Hold(owner, None, None, f"Its mark names {noun} that was not seen.")
