"""What a GitOps tool is told, and answers, when running workloads are declared to it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from faros_migrate.releases.installed import InstalledRelease
from faros_migrate.releases.program import ChartRepository
from faros_migrate.tools.holds import OwnerId
from namespacecheck.objects import GroupKind, Json, ObjectId


class Surveyed(Protocol):
    def bodies(self, kind: GroupKind) -> list[Json]:
        """From every namespace. A kind that the server does not serve has none."""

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
