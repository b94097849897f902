"""What a tool must say of itself for new owners to be declared to it, by `handoff` and `adopt`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, Protocol

from faros_migrate.manifests.checkout import Contents
from faros_migrate.manifests.folders import apply_words
from faros_migrate.manifests.merge import Followed
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.manifests.sources import GitSource, Reading
from faros_migrate.releases.installed import InstalledRelease
from faros_migrate.releases.program import ChartRepository, Renderer
from faros_migrate.tools import To
from faros_migrate.tools.base import Applier, Tool
from faros_migrate.tools.holds import OwnerId
from faros_migrate.tools.rendering import Inputs, Recipe
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.formats.output import to_yaml
from namespacecheck.objects import GroupKind, Json, ObjectId
from namespacecheck.text import shell


class Surveyed(Protocol):
    def bodies(self, kind: GroupKind) -> list[Json]:
        """From every namespace. A kind that the server does not serve has none."""

    def get(self, identity: ObjectId) -> Json | None: ...

    def owner_declared_by(self, body: Json) -> OwnerId | None: ...

    def serves(self, kind: GroupKind) -> bool: ...

    def exists(self, identity: ObjectId) -> bool: ...

    def denied(self, account: ObjectId, needs: Iterable[tuple[str, ObjectId]]) -> list[str]:
        """Of these verbs and objects, what a service account may not do. An object need have no name."""


@dataclass(frozen=True, eq=False)
class AppliedFolder:
    """A folder of a git repository that the tool applies."""

    owner: OwnerId
    declaration: Json
    source: Json
    """What tells the tool of the repository."""
    repository: str
    reference: str
    path: str
    """In the repository. Empty for the root."""
    unfit: str = ""
    """Why it would not apply a new file, or why that could not be shown. It completes "OWNER ..."."""
    copies: Sequence[Json] = ()
    """The steps by which it gets some of the repository's files under other paths, if it does."""


class Predecessor(NamedTuple):
    """What an earlier version of the tool has of a release."""

    chart_repositories: list[ChartRepository]
    running: list[ObjectId]
    """Its controllers that have not been stopped."""
    afterwards: str
    """Says how to remove its declaration without a loss."""


class Patch(NamedTuple):
    rendered: Json
    operations: list[Json]
    """A JSON patch."""


class Rendering(NamedTuple):
    objects: list[Json]
    """An object has a namespace only if the chart gives it one."""
    hooks: list[Json]
    """Those that the first sync runs."""


@dataclass
class ReleasePlan:
    """What a release's declaration must say."""

    release: InstalledRelease
    chart: ChartRepository | str
    """Or a folder of the same repository."""
    values: Json
    timeout_minutes: int
    secret_values: Json = field(default_factory=dict)
    patches: list[Patch] = field(default_factory=list)
    tenant: str | None = None
    """Its project or service account, if not that of the folder's owner."""


class Applying(NamedTuple):
    """What the first sync writes."""

    from_the_folder: list[ObjectId]
    declaration: Json | None
    """Of a release, which writes the rest."""
    objects: list[ObjectId]
    hooks: list[ObjectId]


class Declared(NamedTuple):
    owner: OwnerId
    objects: list[Json]
    shared: list[Json]
    """What later adoptions can use too, and so gets a file of its own."""
    secrets: list[Json]
    """What the objects need, and git must not have."""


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
    rendered_kinds: ClassVar[tuple[GroupKind, ...]]
    """Those that declare an owner for which it has a `recipe`."""
    schemes: ClassVar[tuple[str, ...]]
    """Those of the URLs that it fetches from."""
    chart_repository_kinds: ClassVar[tuple[GroupKind, ...]]
    can_patch: ClassVar[bool]
    """Whether a release's declaration can change what the chart renders."""
    can_withhold: ClassVar[bool]
    """Whether it can take values from a Secret."""
    can_decrypt: ClassVar[bool]
    """Whether it can be given Secrets that SOPS has encrypted."""
    succeeds: ClassVar[tuple[str, ...]]
    """The tools that are earlier versions of it, and whose releases it can go on with."""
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
        """Returns what `declare_folder` would have it apply, as far as is known without its program."""

    @abstractmethod
    def folders(self, cluster: Surveyed) -> Iterator[AppliedFolder]: ...

    @abstractmethod
    def followed(self, inputs: Inputs) -> Iterator[Followed]: ...

    @abstractmethod
    def recipe(self, to: Applier, inputs: Inputs) -> Recipe:
        """Returns how to render what that owner applies after a merge."""

    @abstractmethod
    def unrendered(self, inputs: Inputs) -> Iterable[Gap]:
        """Returns what else of it the merge may reach, and no recipe covers."""

    @abstractmethod
    def ignored(self, folder: AppliedFolder, contents: Contents) -> set[str]:
        """Returns the files that it is told to ignore."""

    @abstractmethod
    def build(self, folder: AppliedFolder, contents: Contents) -> list[Json]:
        """Returns what it would apply from such a commit, without its own labels. Raises ProgramFailed."""

    @abstractmethod
    def is_part_of_it(self, meta: ObjectMeta, folder: AppliedFolder) -> bool:
        """Whether the object is of the tool's own installation, or is what it reads the folder with."""

    @abstractmethod
    def decryption_keys(self, cluster: Surveyed, folder: AppliedFolder) -> dict[str, str] | None:
        """Returns the private keys with which it decrypts the folder, by file. None if it does not."""

    @abstractmethod
    def subfolder(
        self, folder: AppliedFolder, name: str, path: str, after: Sequence[str] | None
    ) -> AppliedFolder | None:
        """Returns a new owner for a part of the folder, if the tool has a use for one.

        `after` names the new owners that it waits for. It is None where nothing has to be put in order.
        """

    @abstractmethod
    def in_order(self, manifest: Json, after: Sequence[ObjectId], depth: int) -> Json | None:
        """Has the tool apply it after those releases, which have `depth` steps among them.

        None where only a `subfolder` can be made to wait.
        """

    @abstractmethod
    def predecessor(self, cluster: Surveyed, owner: OwnerId) -> Predecessor:
        """`owner` is of a tool that it `succeeds`."""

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
