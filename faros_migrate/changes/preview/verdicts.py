"""The document of `preview`: what applying some manifests does to each object, and to who owns it."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from faros_migrate.manifests.differences import Change
from faros_migrate.owners.inventory import OwnerClaim
from faros_migrate.runs.transfers import Transfer
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.errors import CANNOT_TELL, CLEAN, FAILED
from namespacecheck.objects import Json, ObjectId

Verdict = Literal["creates", "keeps", "adopts", "takes", "generated", "deletes", "unknown"]
Gate = Literal["data-loss", "takeover", "deletion", "change"]
State = Literal["unchanged", "changed", "new", "removed", "unknown"]


class OwnerState(msgspec.Struct):
    owner: str
    state: State


class Ignored(msgspec.Struct):
    """A field that differs, and that an ignore rule keeps the owner from changing."""

    field: str
    rule: str


class Controlled(msgspec.Struct):
    """A field that the manifest sets and a controller writes."""

    field: str
    by: str


class Previewed(msgspec.Struct, rename="camel", kw_only=True, gc=False):
    object: ObjectId
    owner: str = ""
    """The one whose apply this is."""
    verdict: Verdict
    cause: str = ""
    via: ObjectId | None = None
    """The object with which it is deleted."""
    hook: bool = False
    file: str | None = None
    """None for an object that the manifests lack."""
    claims: Sequence[OwnerClaim] = ()
    """As they are now."""
    taken_from: Sequence[str] = ()
    """The owners, other than the one that applies, that write the object."""
    changes_owner: bool = False
    """Whether the object is not yet this owner's, and would be written or deleted all the same."""
    moves_to: str = ""
    """The other owner that creates it anew after it is deleted."""
    transfer: str | None = None
    """The id of the one in which it is on the move."""
    loses_data: bool = False
    """Whether it is a volume, a claim, a Namespace or a definition with objects, and is deleted."""
    fails_on: list[Gate] = []
    """The gates of --fail-on that it fails."""
    changes: list[Change] = []
    ignored: Sequence[Ignored] = ()
    encrypted: Sequence[str] = ()
    """The fields that were not compared."""
    previewed: bool = True
    """False where `changes` is empty only because no dry run succeeded."""
    failure: str = ""
    """Why the tool would fail on it."""
    caveats: tuple[str, ...] = ()
    removal_deletes: bool = False
    """Whether a later prune, or the owner's removal, would delete it."""
    keep_policy: dict[str, str] = {}
    """For what is stateful or shared, the annotations that prevent that."""
    controlled: Sequence[Controlled] = ()
    ignore_rule: Json | None = None
    """What to add to the owner's declaration so that it leaves those fields alone."""

    @property
    def is_lost(self) -> bool:
        """What may be deleted counts as what is."""
        return self.verdict in ("deletes", "unknown")

    @property
    def does_anything(self) -> bool:
        """A hook runs only because something else changes."""
        is_idle = self.verdict == "keeps" or (self.hook and self.verdict == "creates")
        return bool(self.changes or self.failure) or not is_idle


class Preview(msgspec.Struct, rename="camel", kw_only=True):
    source: str
    owner: str
    """Empty for all those of a checkout."""
    complete: bool
    gaps: list[Gap]
    notes: list[str]
    objects: list[Previewed]
    """Those of the manifests in their order, then what the owner would drop."""
    verdicts_only: bool = False
    owners: list[OwnerState] | msgspec.UnsetType = msgspec.UNSET
    """Those that a checkout feeds."""
    transfers: list[Transfer] = []
    """Those in which the objects are."""

    @property
    def exit_code(self) -> int:
        if any(each.fails_on or each.failure for each in self.objects):
            return FAILED
        return CLEAN if self.complete else CANNOT_TELL
