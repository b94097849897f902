"""What was read of the tools' records, and what it says of who holds an object."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, NoReturn, TypeVar

import msgspec

from faros_migrate.manifests.metadata import Key, ObjectMeta
from faros_migrate.releases.history import History
from faros_migrate.releases.metadata import release_named_by
from faros_migrate.tools.reader import Reader
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.objects import GroupKind, Json, ObjectId, OwnerRef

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


class OwnerId(msgspec.Struct, frozen=True, order=True, gc=False, cache_hash=True):
    """A release, Kustomization, Application or other unit of a tool. As text it is `TOOL:NAME`."""

    tool: str
    name: str = ""

    def __str__(self) -> str:
        return sys.intern(f"{self.tool}:{self.name}") if self.name else self.tool


BY_HAND = OwnerId("kubectl")
OPERATOR, OTHER = "operator", "other"
MOVING_TO = "faros-migrate/moving-to"
"""Names the new owner on an object that it has yet to take, where that owner needs no metadata of its own."""


@dataclass(frozen=True)
class Unknown:
    """The answer to a question about what could not be seen."""

    reason: str
    """A whole sentence."""

    def __bool__(self) -> NoReturn:
        """Taken for yes or for no, it would pass some check."""
        raise TypeError(f"An unknown was taken for an answer: {self.reason}")


class Hold(msgspec.Struct, frozen=True, gc=False):
    """How one owner holds one object."""

    owner: OwnerId
    exists: bool | None
    """Whether the owner does. None where that could not be seen."""
    removal_deletes: bool | None
    """None where the deciding record was not seen."""
    cause: str
    """Why the removal deletes or keeps the object, as a sentence."""
    role: Role = "applies"
    warning: str = ""
    """How the owner could still delete an object that its removal keeps."""
    through: OwnerId | None = None
    """The Helm release, or kubectl, by which the owner holds the object. The two are one owner."""
    short_name: str = ""
    """What a report calls the owner, where that leaves out a namespace that the owner's name has."""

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
        """Whether only the object speaks of the owner, which may yet delete the object from out of sight."""
        return self.exists is None or self.is_unrecorded

    @property
    def by_reference(self) -> bool:
        """Whether it is the garbage collector, and not the tool, that would delete the object."""
        return self.role in ("controls", "shares") and not self.through

    @property
    def name(self) -> str:
        return self.short_name or self.owner.name

    @property
    def is_by_hand(self) -> bool:
        """Whether nothing stands behind it that could take the object back or delete it."""
        return self.owner == BY_HAND

    @property
    def is_generating(self) -> bool:
        """Whether a controller makes the object from another one."""
        return self.contends and self.owner.tool == OPERATOR

    @property
    def is_of_other_manager(self) -> bool:
        return self.owner.tool == OTHER


class Unit(NamedTuple):
    """An owner that exists."""

    owner: OwnerId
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
class Release:
    """A release of Helm or Tiller, which other tools may run."""

    id: OwnerId
    history: History
    namespace: str
    is_readable: bool = True
    is_applied_on_the_server: bool = False
    labels: dict[str, str] = field(default_factory=dict)
    """Those of one object in its manifest, where whatever installed the release may have signed it."""
    chart_annotations: Mapping[str, str] = field(default_factory=dict)
    holds: dict[Key, Hold] = field(default_factory=dict)
    """Each object twice, with a namespace and without."""


@dataclass
class Evidence:
    """What was read of a cluster or of dumps."""

    bodies: dict[GroupKind, list[Json]] = field(default_factory=dict)
    """At least what the reads gave. From dumps, every object of those kinds."""
    complete: frozenset[Read] = frozenset()
    """The reads that succeeded for every namespace."""
    from_dumps: bool = False
    """From dumps of which every file could be read."""
    by_uid: Mapping[str, ObjectMeta] = field(default_factory=dict)
    dead_uids: frozenset[str] = frozenset()
    """Those that owner references name, and that no object has."""
    gaps: list[Gap] = field(default_factory=list)
    cluster: Reader | None = None
    """None for dumps."""
    releases: dict[OwnerId, Release] = field(default_factory=dict)
    """The tools that store releases enter them here, for the later ones in the registry."""
    runners: dict[OwnerId, list[OwnerId]] = field(default_factory=dict)
    """By release, the owners that run it and can be given objects in its place."""

    @property
    def reader(self) -> Reader:
        assert self.cluster, "Dumps cannot be read anew."
        return self.cluster

    @property
    def installed_releases(self) -> list[Release]:
        return [release for release in self.releases.values() if release.history.is_installed]

    def body_of(self, identity: ObjectId) -> Json:
        return next(body for body in self.bodies[identity.group_kind] if ObjectId.of(body) == identity)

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
                yield ObjectId.of(body), msgspec.convert(without_nulls(body), shape)
            except msgspec.ValidationError as error:
                self.gaps.append(Gap(str(ObjectId.of(body)), f"It is malformed: {error}."))

    def exists(self, reference: OwnerRef) -> bool | None:
        return True if reference.uid in self.by_uid else False if reference.uid in self.dead_uids else None


def without_nulls(body: Json) -> Json:
    return {
        name: without_nulls(value) if isinstance(value, dict) else value
        for name, value in body.items()
        if value is not None
    }


def by_metadata(owner: OwnerId, exists: Literal[False] | None, noun: str) -> Hold:
    """The hold of an owner that an object's metadata names, and whose record is not there."""
    if exists is False:
        return Hold(owner, False, False, f"Its metadata names {noun} that no longer exists.")
    return Hold(owner, None, None, f"Its metadata names {noun} that was not seen.")


def named_release(meta: ObjectMeta) -> OwnerId | None:
    """Returns the Helm release that the object's ownership metadata names."""
    return OwnerId("helm", name) if (name := release_named_by(meta)) else None


def merged(holds: Iterable[Hold]) -> list[Hold]:
    """One for each owner: a release gives way to what runs it, and a dead owner to a live one."""
    holds = list(holds)
    if len(holds) < 2:
        return holds
    run = {hold.through for hold in holds}
    taken = any(hold.contends for hold in holds)
    return [
        hold
        for hold in holds
        if hold.owner not in run and not (taken and hold.exists is False and not hold.by_reference)
    ]


def by_reference(owner: OwnerId, exists: bool | None, meta: ObjectMeta, role: Role) -> Hold:
    if len(meta.owners) > 1:
        return Hold(owner, exists, False, "Another owner reference keeps it.", role)
    if exists is False:
        cause = "Its only owner reference names a UID that no longer exists, so the collector deletes it."
        return Hold(owner, False, True, cause, role)
    return Hold(owner, exists, True, "Its only owner reference leads to this owner.", role)
