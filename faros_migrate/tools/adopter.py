"""What must be known of a GitOps tool for running workloads to be declared to it."""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, Protocol

from faros_migrate.manifests.checkout import Contents
from faros_migrate.manifests.managed_fields import without_managers
from faros_migrate.tools import argocd, flux, helm, kubectl, others, target
from faros_migrate.tools.helm_program import ChartRepository, Renderer
from faros_migrate.tools.installed_release import InstalledRelease
from faros_migrate.tools.interface import Owner
from faros_migrate.tools.marks import Marks
from faros_migrate.tools.records import Records
from namespacecheck.objects import GroupKind, Json, ObjectId

_MARKS = (helm.RELEASE_NAME, helm.RELEASE_NAMESPACE, argocd.TRACKING_ID)
_MARKS_OF_FLUX = tuple(
    f"{group}/{end}" for group in (flux.HELM, flux.KUSTOMIZE) for end in ("name", "namespace")
)


class Reader(Protocol):
    def bodies(self, kind: GroupKind) -> list[Json]:
        """From every namespace. A kind that the server does not serve has none."""

    def owner_declared_by(self, body: Json) -> Owner | None: ...

    def serves(self, kind: GroupKind) -> bool: ...

    def exists(self, identity: ObjectId) -> bool: ...

    def denied(self, account: ObjectId, needs: Iterable[tuple[str, ObjectId]]) -> list[str]:
        """Of these verbs and objects, what a service account may not do. An object need have no name."""


@dataclass(frozen=True, eq=False)
class Home:
    """A folder of a git repository that the tool applies."""

    owner: Owner
    declaration: Json
    source: Json
    """What tells the tool of the repository."""
    repository: str
    reference: str
    path: str
    """Empty for the root."""
    unfit: str = ""
    """Why it would not apply a new file, or why that could not be shown. It completes "OWNER ..."."""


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
    """Or a folder of the home's repository."""
    values: Json
    timeout_minutes: int
    secret_values: Json = field(default_factory=dict)
    patches: list[Patch] = field(default_factory=list)
    tenant: str | None = None
    """Its project or service account, if not that of the home."""


class Applying(NamedTuple):
    """What the first sync writes."""

    by_the_home: list[ObjectId]
    declaration: Json | None
    """Of a release, which writes the rest."""
    objects: list[ObjectId]
    hooks: list[ObjectId]


class Declared(NamedTuple):
    owner: Owner
    objects: list[Json]
    shared: list[Json]
    """What later adoptions can use too, and so gets a file of its own."""
    secrets: list[Json]
    """What the objects need, and git must not have."""


class Adopter(ABC):
    """No method has a default: each is a place where tools differ."""

    tool: ClassVar[target.Tool]
    release_kind: ClassVar[str]
    can_patch: ClassVar[bool]
    """Whether a release's declaration can change what the chart renders."""
    can_withhold: ClassVar[bool]
    """Whether it can take values from a Secret."""
    if_forbidden: ClassVar[str]
    """The remedy."""

    @abstractmethod
    def homes(self, reader: Reader) -> Iterator[Home]: ...

    @abstractmethod
    def unseen(self, home: Home, contents: Contents) -> set[str]:
        """The files that it is told to ignore."""

    @abstractmethod
    def build(self, home: Home, contents: Contents) -> list[Json]:
        """What it would apply from such a commit, without its own marks. Raises ProgramFailed."""

    @abstractmethod
    def guard(self, home: Home, manifest: Json) -> dict[str, str]:
        """The annotations with which the home neither prunes the object nor rewrites its text."""

    @abstractmethod
    def sparing(self) -> dict[str, str]:
        """The annotations with which a sync leaves the fields that git lacks, if there are such."""

    @abstractmethod
    def destination(
        self, home: Home, release: InstalledRelease | None, records: Records
    ) -> target.Destination:
        """Who is going to apply the objects: the declaration of the release, or else the home itself."""

    @abstractmethod
    def repository_kinds(self) -> tuple[GroupKind, ...]:
        """Those that `chart_repositories` looks at."""

    @abstractmethod
    def chart_repositories(self, objects: Iterable[Json]) -> Iterator[ChartRepository]: ...

    @abstractmethod
    def cannot_continue(self, release: InstalledRelease) -> str:
        """Why it cannot take the release over, if so."""

    @abstractmethod
    def render(self, renderer: Renderer, values: Json, patches: list[Patch]) -> Rendering:
        """As its first sync would. Raises ProgramFailed."""

    @abstractmethod
    def declare(self, home: Home, plan: ReleasePlan) -> Declared: ...

    @abstractmethod
    def forbidden(self, reader: Reader, home: Home, applying: Applying) -> Iterator[str]:
        """What its projects or service accounts do not allow, in sentences."""

    @abstractmethod
    def release_declared_by(self, body: Json) -> tuple[str, str] | None:
        """The namespace and name of the release that an object would install."""

    @abstractmethod
    def first_sync(self, home: Home, release: InstalledRelease | None) -> list[str]:
        """What to expect, in sentences."""

    @abstractmethod
    def way_back(self, declared: Json | None, hooks: list[Json], flags: list[str]) -> list[str]:
        """What to do after a revert. `declared` is a release's declaration, and `hooks` are its chart's."""


def folder_of(path: str) -> str:
    return posixpath.normpath(f"/{path}".replace("//", "/")).strip("/")


def owner_marks(body: Json) -> dict[str, list[str]]:
    """The labels and annotations that only say who has the object, and that a new owner rewrites."""
    marks = Marks.of(body)
    by_helm = marks.labels.get(helm.MANAGED_BY) in ("Helm", "Tiller")
    theirs = others.marks_on(marks)
    labels = [name for name in (*_MARKS_OF_FLUX, kubectl.PART_OF) if name in marks.labels]
    return {
        "labels": labels + [helm.MANAGED_BY] * by_helm + theirs["labels"],
        "annotations": [name for name in _MARKS if name in marks.annotations] + theirs["annotations"],
    }


def without_hand_edits(body: Json) -> Json:
    """Less the fields that only kubectl has set. The time of a restart is no setting."""

    def is_by_hand(entry: Json) -> bool:
        manager: str = entry.get("manager") or ""
        return manager.startswith("kubectl") and manager != "kubectl-rollout"

    return without_managers(body, is_by_hand)


def runs_at(hook: Json, *events: str) -> bool:
    listed = Marks.of(hook).annotations.get(helm.HOOK, "").lower().replace(" ", "").split(",")
    return any(f"{when}-{event}" in listed for when in ("pre", "post") for event in events)
