"""What must be known of a tool for objects to be given to it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

import msgspec

from faros_migrate.manifests.managed_fields import Written
from faros_migrate.tools import Tool as Tool
from faros_migrate.tools import interface
from faros_migrate.tools.manifests import KUSTOMIZE, Dialect
from faros_migrate.tools.marks import Claim, Key, Marks
from faros_migrate.tools.records import Records
from faros_migrate.tools.sources import Contents, Reading, Source
from faros_migrate.tools.syncs import DryRuns, Outcome
from namespacecheck.objects import GroupKind, Json, ObjectId


class Owner(msgspec.Struct, frozen=True):
    """The Helm release, Flux Kustomization or Argo CD Application that takes the objects."""

    tool: Tool
    namespace: str
    name: str

    @property
    def path(self) -> str:
        return f"{self.namespace}/{self.name}"


@dataclass(frozen=True)
class Git:
    """What a tool that reads git is told, and what it makes of a folder."""

    namespace: str
    kinds: tuple[GroupKind, ...]
    """Those of its declaration."""
    schemes: tuple[str, ...]
    """Those of the URLs that it fetches from."""
    declare: Callable[[str, str, Source], list[Json]]
    read: Callable[[Contents, str], Reading]
    if_skipped: str
    """Which files it reads, and what to do about one that it does not."""


@dataclass(frozen=True)
class Progress:
    """How far an owner has come, by its own record."""

    existing: list[str]
    """What exists under its name."""
    started: list[str]
    """The part of that which may write to objects at any time."""
    failures: list[str] = field(default_factory=list)
    """What it reports of a sync that it will try again."""
    unfinished: str = ""
    """Why its record does not stand yet."""
    complete: bool = False
    """Whether its record says that it has taken all that it ever will."""
    way_on: list[str] = field(default_factory=list)
    """What to do when starting it again would not help."""


@dataclass(frozen=True)
class Destination:
    """An owner that is to apply some manifests, as the cluster knows it. It need not exist yet."""

    target: "Target"
    owner: interface.Owner
    namespace: str = ""
    """Of the objects that name none. Empty where the owner has no default."""
    forced_namespace: str = ""
    """Of every object, whichever it names."""
    exists: bool = False
    """Whether it has a record to go by. For an owner with a release, whether that is installed."""
    declaration: Json = field(default_factory=dict)
    """The live object that declares it, if any."""
    release: interface.Owner | None = None
    """The Helm release by which it applies."""
    stamp: Json = field(default_factory=dict)
    """The labels and annotations that an object needs before the tool will take it."""
    signature: dict[str, str] = field(default_factory=dict)
    """The labels that the tool itself adds to what it applies."""
    common_metadata: Json = field(default_factory=dict)
    """The labels and annotations that its declaration adds to every object."""
    listed: Collection[Key] = ()
    """What its record names. A cluster-scoped object may have a namespace here."""
    applied: Mapping[Key, Json] = field(default_factory=dict)
    """The manifests that it has stored."""
    server_side: bool = False
    """For a release, whether it applies on the server."""
    remote: bool = False
    """Whether it may apply to another cluster than the one that holds it."""
    uninstalls: str = ""
    """Why its next sync begins by uninstalling its release."""
    notes: Sequence[str] = ()
    unseen: Sequence[str] = ()
    """What it does to manifests that a preview cannot follow, unless they already have its `signature`."""
    is_spared: Callable[[Json], bool] = lambda _: False
    """Whether those steps are sure to leave a manifest as it is."""
    guards: Mapping[str, str] = field(default_factory=dict)
    """The annotations that only tell the tool to leave something alone. To gain one is no change."""

    def is_as_applied(self, manifest: Json) -> bool:
        """Whether no step that a preview cannot follow is still to change the manifest."""
        is_built = self.signature.items() <= Marks.of(manifest).labels.items()
        return not self.unseen or is_built or self.is_spared(manifest)

    def is_behind(self, hold: interface.Hold) -> bool:
        """A release and what runs it are one owner."""
        return hold.owner in (self.owner, self.release) or hold.through == self.owner


def declaration_of(owner: interface.Owner, records: Records) -> Json:
    """Empty if there is none."""
    unit = records.units.get(owner)
    if not (unit and unit.object):
        return {}
    bodies = records.sources[owner.tool].evidence.bodies[unit.object.group_kind]
    return next(body for body in bodies if ObjectId.of(body) == unit.object)


def selector_of(identity: ObjectId) -> Json:
    """As the rules of Flux and Argo CD name an object."""
    group, kind = identity.group_kind
    parts = {"group": group, "kind": kind, "name": identity.name, "namespace": identity.namespace}
    return {name: value for name, value in parts.items() if value}


@dataclass(frozen=True)
class Target(ABC):
    """How a tool applies manifests. No method has a default: each is a place where tools differ."""

    tool: str
    """The first half of an owner's name."""
    title: str
    unit: str
    dialect: Dialect
    """How it reads a file of manifests."""

    @property
    def kustomizes(self) -> bool:
        return self.dialect is KUSTOMIZE

    @abstractmethod
    def destination(self, owner: interface.Owner, records: Records) -> Destination: ...

    @abstractmethod
    def preview(self, server: DryRuns, manifest: Json, to: Destination) -> Outcome:
        """What its next syncs make of the live object. It may leave a refusal to the caller."""

    @abstractmethod
    def caveats(self, server: DryRuns, manifest: Json, to: Destination, synced: Json) -> list[str]:
        """Where another version of the tool would not give `synced`. It may take more dry runs."""

    @abstractmethod
    def skips(self, marks: Marks) -> str:
        """Why it would not manage an object that it is given, if so."""

    @abstractmethod
    def never_marks(self, marks: Marks) -> bool:
        """Whether it manages the object without marking it, so that only its record tells."""

    @abstractmethod
    def hook(self, marks: Marks) -> str:
        """The annotation for which it would delete the object and create it again, if any."""

    @abstractmethod
    def dropped(self, marks: Marks, to: Destination) -> tuple[bool, str]:
        """Whether it deletes a live object that its record has and its manifests lack, and why."""

    @abstractmethod
    def keep_policy(self, manifest: Json, to: Destination) -> dict[str, str]:
        """The annotations that the manifest needs, so that no later prune or removal deletes the object."""

    @abstractmethod
    def ignore_rule(self, identity: ObjectId, written: Sequence[Written]) -> Json | None:
        """What to add to its declaration so that it leaves these fields alone, if it has such a rule."""


@dataclass(frozen=True)
class DeclaredTarget(Target):
    """A tool for which the files that start a new owner can be written."""

    version: str
    oldest_kubernetes: int
    longest_name: int
    avoid: tuple[str, ...]
    git: Git | None

    @abstractmethod
    def withholds(self, manifest: Json) -> bool:
        """Whether its files leave out the object's values."""

    @abstractmethod
    def stamp(self, owner: Owner) -> Json:
        """The labels and annotations that an object needs before the tool will take it."""

    @abstractmethod
    def files(self, owner: Owner, declared: list[Json], manifests: list[Json]) -> dict[str, str]:
        """What it is started from, by path."""

    @abstractmethod
    def too_large(self, files: dict[str, str]) -> str:
        """Why it could not keep its record of these files, if so."""

    @abstractmethod
    def to_supply(self, owner: Owner, source: Source, manifests: list[Json]) -> list[str]:
        """What is secret, and so is not in the files."""

    @abstractmethod
    def start_commands(
        self, owner: Owner, folder: str, flags: Sequence[str], *, again: bool
    ) -> dict[str, str]:
        """By the program that each is for. `flags` choose the cluster, and are spelled as for kubectl."""

    @abstractmethod
    def claims(self, owner: Owner, marks: Marks, records: Records) -> list[Claim]:
        """Every tool's claim: without what only our stamp suggests, and with what it `never_marks`."""

    @abstractmethod
    def has_taken(self, owner: Owner, marks: Marks, claim: Claim, records: Records) -> bool:
        """Whether this claim shows that the tool has synced the object."""

    @abstractmethod
    def progress(
        self, owner: Owner, declared: list[Json], records: Records, flags: Sequence[str]
    ) -> Progress:
        """`declared` are the live objects of its `git.kinds` under the owner's name."""
