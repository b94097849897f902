"""What a tool must say of itself. What bears on safety has no default, so mypy lists what one lacks."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import ClassVar, Literal, NamedTuple

from faros_migrate.manifests.dialects import Dialect
from faros_migrate.manifests.managed_fields import Written
from faros_migrate.manifests.metadata import Key, ObjectMeta
from faros_migrate.manifests.patches import Edit
from faros_migrate.tools.dry_runs import DryRuns, Outcome
from faros_migrate.tools.holds import Evidence, Hold, OwnerId, Read, Unit, Unknown
from faros_migrate.tools.suspension import Refresh, State
from namespacecheck.errors import CannotTell
from namespacecheck.objects import Json, ObjectId


class Redeclared(NamedTuple):
    """What follows from a change to the object that declares an owner."""

    has_other_source: bool
    uninstalls: tuple[OwnerId, str] | None
    """The release that it then uninstalls, and why."""


class IgnoreRule(NamedTuple):
    name: str
    pointers: list[str]
    """The fields of one object that it covers."""


class Rewrites(NamedTuple):
    """When an owner writes an object again that another has changed."""

    by_itself: bool | None
    when: str
    """A whole sentence."""


class Tool(ABC):
    """Which records to read, and which owners they show. An instance knows those of one cluster."""

    name: ClassVar[str]
    """The first half of an owner's name."""
    example: ClassVar[str]
    name_pattern: ClassVar[str] = r"[^/\s]+/[^/\s]+"
    """What the second half looks like."""
    reads: ClassVar[tuple[Read, ...]]
    how_to_suspend: ClassVar[str]
    """Empty for a tool that does not keep running, and so undoes no change made by hand."""
    ownership_metadata: ClassVar[tuple[str, ...]] = ()
    """The labels and annotations that only name its owner, and that a new owner of this tool rewrites."""
    build_labels: ClassVar[tuple[str, ...]] = ()
    """Those that its command adds to whatever it builds, even for an owner of another tool."""
    if_named: ClassVar[str] = "Take that out of the manifest."
    """What to do where a new owner's manifest has the label or annotation of one of its owners."""
    absence_note: ClassVar[str] = ""
    """What a report should say of dead owners of this tool, with a place for their names."""
    manifest_annotation: ClassVar[str] = ""
    """The one in which it leaves the manifest that it last applied."""
    applier: ClassVar["type[Applier] | None"] = None
    """The class of its owners, if they can be given objects."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence

    @staticmethod
    def removal(owner: OwnerId) -> list[str]:
        """Returns the command that removes the owner, if that needs no controller and so can be rehearsed."""
        return []

    @abstractmethod
    def units(self) -> Iterable[Unit]:
        """Returns its owners that exist."""

    @abstractmethod
    def holds(self, meta: ObjectMeta, found: Sequence[Hold]) -> Iterable[Hold]:
        """Returns its holds on an object. `found` are those of the tools before it in the registry."""

    @abstractmethod
    def is_marked_to_keep(self, meta: ObjectMeta) -> bool:
        """Whether the object has this tool's keep annotation, heeded or not."""

    @abstractmethod
    def listed(self, owner: OwnerId) -> Collection[Key]:
        """Returns what an owner's record names, whether or not those objects were seen."""

    @abstractmethod
    def named_by(self, meta: ObjectMeta) -> Iterable[OwnerId]:
        """Returns its owners that exist and that the object's metadata names, whatever they list."""

    @abstractmethod
    def may_hold(self, meta: ObjectMeta) -> Iterable[OwnerId]:
        """Returns its owners whose records are in error, and might otherwise list the object."""

    @abstractmethod
    def redeclared(self, live: Json, synced: Json) -> Redeclared | None:
        """Returns None for an object that declares none of its owners."""

    def declared_by(self, body: Json) -> "Applier | None":
        """Returns the owner that an object declares, as that object has it and not the cluster."""
        return None

    def rewrites(self, hold: Hold, meta: ObjectMeta) -> Rewrites:
        """Goes by the owner's settings, which do not show whether its controller runs."""
        return Rewrites(None, "When it writes again is not known.")

    def really_holds(self, owner: OwnerId, meta: ObjectMeta) -> bool:
        """Whether more speaks for the owner than a label or annotation, which may have been copied."""
        return meta.key in self.listed(owner)

    def owner(self, owner: OwnerId) -> "Owner | None":
        """The owner need not exist. None blocks a transfer from it."""
        return None


class UnlistingTool(Tool):
    """A tool that keeps no list of its objects, so that their own metadata is all that it goes by."""

    def listed(self, owner: OwnerId) -> Collection[Key]:
        return ()

    def named_by(self, meta: ObjectMeta) -> Iterable[OwnerId]:
        return ()

    def may_hold(self, meta: ObjectMeta) -> Iterable[OwnerId]:
        return ()

    def redeclared(self, live: Json, synced: Json) -> Redeclared | None:
        return None


class Owner(ABC):
    """How an owner is suspended, lets go and is resumed. Its methods read anew, and its writes are data."""

    managers: ClassVar[tuple[str, ...]]
    """The field managers under which it writes."""
    follows: ClassVar[Literal["nothing", "by comparing", "by syncing", "by upgrading"]]
    """How its record follows its source. Only comparing goes on while it is suspended."""
    memos: ClassVar[tuple[str, ...]] = ()
    """The annotations that it keeps for itself, and that other tools may write too."""
    common_labels: tuple[str, ...] = ()
    """Those of its labels that manifests often have, and by which alone it would claim no object."""

    def __init__(self, owner: OwnerId, evidence: Evidence) -> None:
        self.id, self.evidence = owner, evidence

    @property
    def reconciles(self) -> bool:
        """Whether it takes an object back by itself while its source has it."""
        return self.follows != "nothing"

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def refresh(self, token: str) -> Refresh:
        """How to have it look at its source now, and how far it is with the request that has this token."""

    @abstractmethod
    def runs(self, other: OwnerId) -> bool:
        """Whether it holds its objects through that Helm release, so that the two are one owner."""

    @abstractmethod
    def records(self) -> list[Json]:
        """Returns the objects that `let_go` changes. They may hold Secrets."""

    @abstractmethod
    def listing(self, keys: Collection[Key]) -> set[Key] | Unknown:
        """Returns which of the objects are listed in this owner's records."""

    @abstractmethod
    def let_go(self, keys: Collection[Key]) -> list[Edit]:
        """Takes the objects out of its records."""

    @abstractmethod
    def restore(self, keys: Collection[Key], saved: Sequence[Json]) -> list[Edit]:
        """Puts them back from what `records` gave, and leaves the rest as it is now."""

    @abstractmethod
    def metadata_on(self, meta: ObjectMeta) -> dict[str, list[str]]:
        """Returns the names of the object's labels and annotations that name this owner."""

    @abstractmethod
    def keep_annotations(self, meta: ObjectMeta) -> dict[str, str]:
        """Returns the annotations with which it leaves the object when its source drops that."""

    @abstractmethod
    def wipes_keep_annotations(self, live: Json) -> str:
        """Says how a sync of its own could take those off the object, if it could."""

    @abstractmethod
    def how_to_drop(self, flags: Sequence[str]) -> list[str]:
        """Sentences, and indented commands. `flags` choose the cluster, and are spelled as for kubectl."""

    def how_to_stop(self, parent: OwnerId, usually: str) -> str:
        """Says how to keep a parent from resuming this owner. Empty if it leaves the suspension alone."""
        return usually


class RecordlessOwner(Owner):
    """One that keeps no list of its own from which objects would have to be taken."""

    def records(self) -> list[Json]:
        return []

    def listing(self, keys: Collection[Key]) -> set[Key]:
        return set()

    def let_go(self, keys: Collection[Key]) -> list[Edit]:
        return []

    def restore(self, keys: Collection[Key], saved: Sequence[Json]) -> list[Edit]:
        return []


class Applier(Owner):
    """An owner that can be given objects: what it would do with manifests, and whether it has.

    Its attributes are of the records as they were read, and a subclass sets those that apply to it.
    """

    title: ClassVar[str]
    unit: ClassVar[str]
    dialect: ClassVar[Dialect]
    longest_name: ClassVar[int]
    mixes_namespaces: ClassVar[bool] = True
    """Whether it can be given a default namespace for manifests of which some name another."""
    harmless_annotations: ClassVar[Mapping[str, str]] = {}
    """Those that only tell it to leave something alone, as its keep annotations do."""

    namespace = ""
    """Of the objects that name none."""
    forced_namespace = ""
    """Of every object, whichever it names."""
    release: OwnerId | None = None
    """The Helm release by which it applies."""
    ownership_metadata: Json = {}
    """The labels and annotations that an object needs before it will take that."""
    own_labels: dict[str, str] = {}
    """Those that it adds to what it applies."""
    common_metadata: Json = {}
    """The labels and annotations that its declaration adds to every object."""
    replaces = False
    """Whether it replaces objects whole, with the annotations that others gave them."""
    replaces_definitions = False
    """Whether it updates what it installed from a chart's crds folder."""
    uninstalls_on_failure = False
    """Whether it answers a failed upgrade so."""
    respects_ignore_rules = False
    """Whether a sync leaves the fields that its rules cover. If not, those only start no sync."""
    cannot_decrypt = ""
    """Says why it fails on an encrypted manifest, where that is known."""
    notes: Sequence[str] = ()

    def __init__(
        self, owner: OwnerId, evidence: Evidence, *, declaration: Json, is_remote: bool, unseen_steps: str
    ) -> None:
        super().__init__(owner, evidence)
        self.declaration = declaration
        """The object that declares it. Empty if there is none."""
        self.is_remote = is_remote
        """Whether it may apply to another cluster than the one that holds it."""
        self.unseen_steps = unseen_steps
        """Says what it does to manifests that a preview cannot follow, if anything."""

    @property
    def exists(self) -> bool:
        """Whether it has a record to go by."""
        return bool(self.declaration)

    @abstractmethod
    def applied(self) -> Mapping[Key, Json]:
        """Returns what its next sync may drop, each with its stored manifest, if it stores any."""

    @abstractmethod
    def preview(self, server: DryRuns, manifest: Json) -> Outcome:
        """Returns what its next syncs make of the live object. It may leave a refusal to the caller."""

    @abstractmethod
    def skips(self, meta: ObjectMeta) -> str:
        """Says why it would not manage an object that it is given, if so."""

    @abstractmethod
    def hook(self, meta: ObjectMeta) -> str:
        """Returns the annotation for which it would delete the object and create it again, if any."""

    @abstractmethod
    def dropped(self, meta: ObjectMeta) -> tuple[bool, str]:
        """Whether it deletes a live object that its record has and its manifests lack, and why."""

    @abstractmethod
    def deletes_later(self, manifest: ObjectMeta) -> bool:
        """Whether a later prune, or its removal, would delete the object once it has applied that."""

    @abstractmethod
    def has_applied(self, meta: ObjectMeta, holds: Sequence[Hold]) -> bool | Unknown:
        """Whether it has got further than listing the object. `holds` are those of every tool."""

    @abstractmethod
    def how_to_add(self, manifests: Sequence[str], namespace: str, flags: Sequence[str]) -> list[str]:
        """`manifests` are the files that were previewed, and `namespace` is that of those that name none."""

    def obstacles(self) -> Mapping[ObjectId, str]:
        """Returns the objects in its record for which it refuses to apply anything, each with the cause."""
        return {}

    def caveats(self, server: DryRuns, manifest: Json, synced: Json) -> list[str]:
        """Says where another version of the tool would not give `synced`. It may take more dry runs."""
        return []

    def ignore_rules(self, live: Json, synced: Json) -> Iterable[IgnoreRule]:
        """Returns those that it has for the object."""
        return ()

    def ignore_rule(self, identity: ObjectId, written: Sequence[Written]) -> Json | None:
        """Returns what to add to its declaration so that it leaves these fields alone, if it can."""
        return None

    def expect(self, old: Iterable[OwnerId], namespaces: Sequence[str]) -> None:
        """Tells one that does not exist yet of the objects' old owners and namespaces, likeliest first."""

    def refuse_impossible_name(self) -> None:
        if not self.exists and len(self.id.name.rpartition("/")[2]) > self.longest_name:
            raise CannotTell(
                f"{self.id} cannot be created: its name may have {self.longest_name} characters at most."
            )

    def is_as_applied(self, manifest: Json) -> bool:
        """Whether no step that a preview cannot follow is still to change the manifest."""
        return not self.unseen_steps or self.own_labels.items() <= ObjectMeta.of(manifest).labels.items()

    def is_behind(self, hold: Hold) -> bool:
        """A release and what runs it are one owner."""
        return hold.owner in (self.id, self.release) or hold.through == self.id

    def is_named_by(self, meta: ObjectMeta) -> bool:
        """Whether the object has the ownership metadata that it needs."""
        needed = self.ownership_metadata
        return bool(needed) and needed["annotations"].items() <= meta.annotations.items()

    def lists(self, holds: Iterable[Hold]) -> bool | Unknown:
        """Whether its record has the object that has these holds."""
        found = {hold.exists for hold in holds if hold.owner == self.id and hold.role == "applies"}
        if None in found and True not in found:
            return Unknown(f"Objects have the labels or annotations of {self.id}, whose record was not seen.")
        return True in found
