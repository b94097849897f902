"""What a tool is given to render an owner as that owner would after a merge, and what it gives back."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple, Protocol

from faros_migrate.manifests.checkout import Files
from faros_migrate.manifests.merge import Merge, SourceFiles
from faros_migrate.releases.program import ChartRepository, Destination, Renderer
from faros_migrate.tools.base import Applier
from faros_migrate.tools.holds import OwnerId
from namespacecheck.objects import GroupKind, Json


class Render(NamedTuple):
    to: Applier
    objects: list[tuple[str, Json]] | None
    """Each after the file, folder or chart that it comes from. None where the owner has nothing to do."""
    uninstalls: tuple[OwnerId, str] | None = None
    """The release that it uninstalls first, and why."""


Recipe = Callable[[], Render]
"""To make one tells `Inputs` all that it reads, and runs no program. Both raise ProgramFailed."""


class Inputs(Protocol):
    """The cluster and the repositories as the merge leaves them. It notes what one owner asks for."""

    merge: Merge
    is_asked_for: bool
    """Whether the objects are wanted even if the owner has nothing to do."""
    reads_checkout: bool
    notes: list[str]
    doubts: list[str]

    def live(self, kind: GroupKind, namespace: str, name: str) -> Json | None:
        """As it is before the merge."""

    def differs(self, kind: GroupKind, namespace: str, name: str) -> bool:
        """Whether the merge may change the object. The owner then counts as changed."""

    def find(self, kind: GroupKind, namespace: str, name: str) -> Json | None: ...

    def every(self, kind: GroupKind) -> list[Json]:
        """Their changes do not count as the owner's."""

    def changed(self, kind: GroupKind) -> list[Json]:
        """Those that the merge changes, both as they are and as they become."""

    def data(self, kind: str, namespace: str, name: str) -> dict[str, str] | None:
        """Of a ConfigMap or a Secret."""

    def reads(self, source: SourceFiles, places: Callable[[Files], Collection[str]]) -> None:
        """Says which files and folders of a source the owner can read."""

    @property
    def has_new_files(self) -> bool | None:
        """Whether the merge changes any of those. None where that is not known."""

    @property
    def has_new_ciphertext(self) -> bool | None:
        """Likewise for those that are encrypted."""

    def pull(self, repository: ChartRepository, name: str, version: str) -> Files: ...

    def renderer(self, release: Destination, chart: Path) -> Renderer: ...
