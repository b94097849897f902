"""What a tool must say of itself. What bears on safety has no default, so mypy lists what one lacks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import ClassVar, Literal, NamedTuple

from faros_migrate.manifests.checkout import Contents
from faros_migrate.manifests.dialects import Dialect
from faros_migrate.manifests.folders import apply_words
from faros_migrate.manifests.managed_fields import Written
from faros_migrate.manifests.metadata import Key, Marks
from faros_migrate.manifests.patches import Edit
from faros_migrate.manifests.sources import GitSource, Reading
from faros_migrate.releases.installed import InstalledRelease
from faros_migrate.releases.program import ChartRepository, Renderer
from faros_migrate.tools import To
from faros_migrate.tools.declarations import (
    AppliedFolder,
    Applying,
    Declared,
    Patch,
    ReleasePlan,
    Rendering,
    Surveyed,
)
from faros_migrate.tools.dry_runs import DryRuns, Outcome
from faros_migrate.tools.holds import Evidence, Hold, OwnerId, Read, Unit, Unknown
from faros_migrate.tools.suspension import Refresh, State
from namespacecheck.errors import CannotTell
from namespacecheck.formats.output import to_yaml
from namespacecheck.objects import GroupKind, Json, ObjectId
from namespacecheck.text import shell


class Redeclared(NamedTuple):
    """What follows from a change to the object that declares an owner."""

    has_other_source: bool
    uninstalls: tuple[OwnerId, str] | None
    """The release that it then uninstalls, and why."""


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
    absence_note: ClassVar[str] = ""
    """What a report should say of dead owners of this tool, with a place for their names."""
    applier: ClassVar["type[Applier] | None"] = None
    """The class of its owners, if they can be given objects."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence

    @abstractmethod
    def units(self) -> Iterable[Unit]:
        """Returns its owners that exist."""

    @abstractmethod
    def holds(self, marks: Marks, found: Sequence[Hold]) -> Iterable[Hold]:
        """Returns its holds on an object. `found` are those of the tools before it in the registry."""

    @abstractmethod
    def is_marked_to_keep(self, marks: Marks) -> bool:
        """Whether the object has this tool's keep annotation, heeded or not."""

    @abstractmethod
    def listed(self, owner: OwnerId) -> Collection[Key]:
        """Returns what an owner's record names, whether or not those objects were seen."""

    @abstractmethod
    def named_by(self, marks: Marks) -> Iterable[OwnerId]:
        """Returns its owners that exist and that the object's metadata names, whatever they list."""

    @abstractmethod
    def may_hold(self, marks: Marks) -> Iterable[OwnerId]:
        """Returns its owners whose records are in error, and might otherwise list the object."""

    @abstractmethod
    def redeclared(self, live: Json, synced: Json) -> Redeclared | None:
        """Returns None for an object that declares none of its owners."""

    def really_holds(self, owner: OwnerId, marks: Marks) -> bool:
        """Whether more speaks for the owner than a label or annotation, which a controller may have copied."""
        return marks.key in self.listed(owner)

    def owner(self, owner: OwnerId) -> "Owner | None":
        """The owner need not exist. None blocks a transfer from it."""
        return None


class UnlistingTool(Tool):
    """A tool that keeps no list of its objects, so that their own metadata is all that it goes by."""

    def listed(self, owner: OwnerId) -> Collection[Key]:
        return ()

    def named_by(self, marks: Marks) -> Iterable[OwnerId]:
        return ()

    def may_hold(self, marks: Marks) -> Iterable[OwnerId]:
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
    common_labels: ClassVar[tuple[str, ...]] = ()
    """Those of its labels that manifests often have for reasons of their own."""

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
    def metadata_on(self, marks: Marks) -> dict[str, list[str]]:
        """Returns the names of the object's labels and annotations that name this owner."""

    @abstractmethod
    def keep_annotations(self, marks: Marks) -> dict[str, str]:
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
        """Returns what its next sync may drop, each with the manifest that it has stored, if it stores any."""

    @abstractmethod
    def preview(self, server: DryRuns, manifest: Json) -> Outcome:
        """Returns what its next syncs make of the live object. It may leave a refusal to the caller."""

    @abstractmethod
    def skips(self, marks: Marks) -> str:
        """Says why it would not manage an object that it is given, if so."""

    @abstractmethod
    def hook(self, marks: Marks) -> str:
        """Returns the annotation for which it would delete the object and create it again, if any."""

    @abstractmethod
    def dropped(self, marks: Marks) -> tuple[bool, str]:
        """Whether it deletes a live object that its record has and its manifests lack, and why."""

    @abstractmethod
    def deletes_later(self, manifest: Marks) -> bool:
        """Whether a later prune, or its removal, would delete the object once it has applied that."""

    @abstractmethod
    def has_applied(self, marks: Marks, holds: Sequence[Hold]) -> bool | Unknown:
        """Whether it has got further than listing the object. `holds` are those of every tool."""

    @abstractmethod
    def how_to_add(self, manifests: Sequence[str], namespace: str, flags: Sequence[str]) -> list[str]:
        """`manifests` are the files that were previewed, and `namespace` is that of those that name none."""

    def caveats(self, server: DryRuns, manifest: Json, synced: Json) -> list[str]:
        """Says where another version of the tool would not give `synced`. It may take more dry runs."""
        return []

    def ignore_rule(self, identity: ObjectId, written: Sequence[Written]) -> Json | None:
        """Returns what to add to its declaration so that it leaves these fields alone, if it has such rules."""
        return None

    def expect(self, old: Iterable[OwnerId], namespaces: Sequence[str]) -> None:
        """Tells one that does not exist yet of the objects' old owners and namespaces, the likeliest first."""

    def refuse_impossible_name(self) -> None:
        if not self.exists and len(self.id.name.rpartition("/")[2]) > self.longest_name:
            raise CannotTell(
                f"{self.id} cannot be created: its name may have {self.longest_name} characters at most."
            )

    def is_as_applied(self, manifest: Json) -> bool:
        """Whether no step that a preview cannot follow is still to change the manifest."""
        return not self.unseen_steps or self.own_labels.items() <= Marks.of(manifest).labels.items()

    def is_behind(self, hold: Hold) -> bool:
        """A release and what runs it are one owner."""
        return hold.owner in (self.id, self.release) or hold.through == self.id

    def is_named_by(self, marks: Marks) -> bool:
        """Whether the object has the ownership metadata that it needs."""
        needed = self.ownership_metadata
        return bool(needed) and needed["annotations"].items() <= marks.annotations.items()

    def lists(self, holds: Iterable[Hold]) -> bool | Unknown:
        """Whether its record has the object that has these holds."""
        found = {hold.exists for hold in holds if hold.owner == self.id and hold.role == "applies"}
        if None in found and True not in found:
            return Unknown(f"Objects have the labels or annotations of {self.id}, whose record was not seen.")
        return True in found


class Declarer(ABC):
    """How a new owner is started from files, as after a hand-over."""

    to: ClassVar[To]
    tool: ClassVar[type[Tool]]
    applier: ClassVar[type[Applier]]
    version: ClassVar[str]
    oldest_kubernetes: ClassVar[int]
    avoid: ClassVar[tuple[str, ...]]

    def owner_id(self, namespace: str, name: str) -> OwnerId:
        return OwnerId(self.tool.name, f"{namespace}/{name}")

    @abstractmethod
    def files(self, name: str, declaration: list[Json], manifests: list[Json]) -> dict[str, str]:
        """Returns what it is started from, by path."""

    @abstractmethod
    def too_large(self, files: dict[str, str]) -> str:
        """Says why it could not keep its record of these files, if so."""

    @abstractmethod
    def to_supply(self, namespace: str, name: str, source: GitSource, manifests: list[Json]) -> list[str]:
        """Says what is secret, and so is not in the files."""

    @abstractmethod
    def start_commands(self, owner: Applier, folder: str, flags: Sequence[str]) -> dict[str, str]:
        """By the program that each is for. `flags` choose the cluster, and are spelled as for kubectl."""


class GitOps(Declarer):
    """Which folders of a repository a tool applies, and how to declare something to it."""

    namespace: ClassVar[str]
    file: ClassVar[str]
    kinds: ClassVar[tuple[GroupKind, ...]]
    """Those of a folder's declaration."""
    schemes: ClassVar[tuple[str, ...]]
    """Those of the URLs that it fetches from."""
    chart_repository_kinds: ClassVar[tuple[GroupKind, ...]]
    can_patch: ClassVar[bool]
    """Whether a release's declaration can change what the chart renders."""
    can_withhold: ClassVar[bool]
    """Whether it can take values from a Secret."""
    leaving_fields: ClassVar[dict[str, str]]
    """The annotations with which a sync leaves the fields that git lacks, if there are such."""
    if_skipped: ClassVar[str]
    """Says which files it reads, and what to do about one that it does not."""
    if_forbidden: ClassVar[str]

    def files(self, name: str, declaration: list[Json], manifests: list[Json]) -> dict[str, str]:
        return {self.file: to_yaml(*declaration)}

    def too_large(self, files: dict[str, str]) -> str:
        return ""

    def to_supply(self, namespace: str, name: str, source: GitSource, manifests: list[Json]) -> list[str]:
        sentences = filter(None, (self.secret_for(namespace, name, source), source.credentials_from))
        return [f"{'. '.join(sentences)}."] if source.credentials else []

    def start_commands(self, owner: Applier, folder: str, flags: Sequence[str]) -> dict[str, str]:
        return {"kubectl": shell("kubectl", *apply_words(f"{folder}/{self.file}"), *flags)}

    @abstractmethod
    def declare_folder(self, namespace: str, name: str, source: GitSource) -> list[Json]: ...

    @abstractmethod
    def secret_for(self, namespace: str, name: str, source: GitSource) -> str:
        """Describes the Secret in which it expects the repository's credentials."""

    @abstractmethod
    def read(self, contents: Contents, folder: str) -> Reading:
        """Returns what `declare_folder` would have it apply, as far as that can be told without its program."""

    @abstractmethod
    def folders(self, cluster: Surveyed) -> Iterator[AppliedFolder]: ...

    @abstractmethod
    def ignored(self, folder: AppliedFolder, contents: Contents) -> set[str]:
        """Returns the files that it is told to ignore."""

    @abstractmethod
    def build(self, folder: AppliedFolder, contents: Contents) -> list[Json]:
        """Returns what it would apply from such a commit, without its own labels. Raises ProgramFailed."""

    @abstractmethod
    def leaving_text(self, folder: AppliedFolder, manifest: Json) -> dict[str, str]:
        """Returns the annotations without which it would rewrite the text of the manifest."""

    @abstractmethod
    def chart_repositories(self, objects: Iterable[Json]) -> Iterator[ChartRepository]: ...

    @abstractmethod
    def cannot_continue(self, release: InstalledRelease) -> str:
        """Says why it cannot take the release over, if so."""

    @abstractmethod
    def release_applier(
        self, folder: AppliedFolder, release: InstalledRelease, applier: Callable[[OwnerId], Applier]
    ) -> Applier:
        """Returns the owner that `declare_release` is going to declare."""

    @abstractmethod
    def render(self, renderer: Renderer, values: Json, patches: list[Patch]) -> Rendering:
        """Renders as its first sync would. Raises ProgramFailed."""

    @abstractmethod
    def declare_release(self, folder: AppliedFolder, plan: ReleasePlan) -> Declared: ...

    @abstractmethod
    def release_declared_by(self, body: Json) -> tuple[str, str] | None:
        """Returns the namespace and name of the release that an object would install."""

    @abstractmethod
    def forbidden(self, cluster: Surveyed, folder: AppliedFolder, applying: Applying) -> Iterator[str]:
        """Says what its projects or service accounts do not allow."""

    @abstractmethod
    def first_sync(self, folder: AppliedFolder, release: InstalledRelease | None) -> list[str]:
        """Says what to expect."""

    @abstractmethod
    def way_back(self, declared: Json | None, hooks: list[Json], flags: list[str]) -> list[str]:
        """Says what to do after a revert. `declared` declares a release, and `hooks` are its chart's."""
