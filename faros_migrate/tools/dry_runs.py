"""What the previews of all tools share: the dry runs that they may ask for, and the outcome."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

from faros_migrate.manifests import fields, patches
from faros_migrate.manifests.managed_fields import without_managers
from faros_migrate.manifests.metadata import is_custom
from faros_migrate.manifests.repeated_keys import NoPatch
from faros_migrate.manifests.restored import with_restored
from faros_migrate.manifests.three_way import as_merge_patch, as_strategic_patch
from namespacecheck.objects import Json


@dataclass(frozen=True)
class Outcome:
    """What a tool's first syncs make of one object."""

    synced: Json | None = None
    """The object afterwards, without the tool's own metadata. None if a sync fails, or is not known."""
    faults: list[str] = field(default_factory=list)
    """What the tool fails on in the manifest itself, such as "the unknown field spec.replcas"."""
    refusal: str = ""
    """Why the API server refuses a sync."""
    recreates: bool = False
    """Whether the tool answers that refusal by deleting the object and creating it again."""
    unknown: str = ""
    """Why the outcome cannot be told."""
    remedy: str = "If the object was changed by hand, make it and its manifest agree."
    caveats: list[str] = field(default_factory=list)
    """What else the operator should know, such as where another version of the tool does otherwise."""
    encrypted: list[str] = field(default_factory=list)
    """The fields that were taken to keep their live values."""


class Refused(Exception):
    """The server would refuse this write from anyone. The text is safe to show."""

    def __init__(self, message: str, *, invalid: bool = False) -> None:
        super().__init__(message)
        self.invalid = invalid
        """Whether a tool that may use force takes it for an immutable field."""


class Unsupported(Exception):
    """The server does not take this type of patch for this object."""


class DryRuns(Protocol):
    """Each starts from `live`, returns what the server would store, and may raise either exception."""

    @property
    def live(self) -> Json: ...

    @property
    def minor(self) -> int: ...

    def patch(self, patch: Json, style: str) -> Json: ...

    def apply(self, manifest: Json, manager: str) -> Json:
        """On the server, with force."""


def strategically_merged(server: DryRuns, manifest: Json) -> Json:
    reply = server.patch(patches.mergeable(manifest, server.live), "strategic-merge")
    merged: Json = patches.with_repeated_keys(reply, manifest)
    return merged


def three_way(server: DryRuns, applied: Json, manifest: Json) -> Json:
    """A merge patch replaces lists whole, and so invents differences. Custom resources take no other."""
    before = fields.content(applied)
    if not is_custom(manifest):
        try:
            with suppress(Unsupported):
                return server.patch(as_strategic_patch(before, manifest, server.live), "strategic-merge")
        except NoPatch as error:
            raise Refused(str(error)) from error
    return server.patch(as_merge_patch(before, manifest), "merge")


def after_removals(server: DryRuns, synced: Json, pruned: Json) -> Json:
    """The server validates what is left of `synced` and fills in the defaults: only real losses remain."""
    left = with_restored(pruned, server.live, server.minor)
    if left == fields.content(synced):
        return synced
    patch = patches.merge_patch(fields.content(server.live), left)
    return server.patch(patch, "merge")


def after_taking_over(server: DryRuns, synced: Json, managers: Collection[str]) -> Json:
    """Of a server-side apply that first makes its own what these managers wrote from the client."""
    pruned = without_managers(
        synced, lambda entry: entry.get("manager") in managers and entry.get("operation") == "Update"
    )
    return after_removals(server, synced, pruned)


def unknown_fields(manifest: Json, synced: Json) -> list[str]:
    return [f"the unknown field {path}" for path in fields.unknown_fields(manifest, synced)]
