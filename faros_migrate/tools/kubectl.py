"""`kubectl apply`. Argo CD and Flux v1 write its annotation too."""

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import msgspec

from faros_migrate.manifests.folders import paths_for_kubectl
from faros_migrate.tools.interface import Hold, Owner, Source
from faros_migrate.tools.marks import Marks
from namespacecheck.formats.nesting import within_depth

if TYPE_CHECKING:
    from faros_migrate.tools.party import Party, Reader

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
PART_OF = "applyset.kubernetes.io/part-of"


class _Name(msgspec.Struct):
    name: str = ""


class _Applied(msgspec.Struct):
    kind: str = ""
    metadata: _Name = msgspec.field(default_factory=_Name)


class Kubectl(Source):
    tool = example = "kubectl"
    name_pattern = ""
    _HOLD = Hold(Owner(tool), True, False, "kubectl keeps no record, so there is nothing to remove.")

    def holds(self, marks: Marks, found: Sequence[Hold]) -> Iterator[Hold]:
        if any(hold.role not in ("shares", "installed", "patches") for hold in found):
            return
        if has_applied(marks):
            yield self._HOLD

    def really_holds(self, owner: Owner, marks: Marks) -> bool:
        return has_applied(marks)

    def has_taken(self, owner: Owner, marks: Marks, holds: Sequence[Hold]) -> bool:
        """Even while another tool holds it too."""
        return any(self.holds(marks, ()))

    def party(self, owner: Owner, reader: "Reader") -> "Party":
        from faros_migrate.tools.kubectl_party import KubectlParty

        return KubectlParty(owner, reader)


class ApplySets(Source):
    """`kubectl apply --prune --applyset` deletes by a label alone, whoever has applied the object since."""

    tool, example = "applyset", "applyset:applyset-ID-v1"
    name_pattern = r"\S+"

    def holds(self, marks: Marks, found: Sequence[Hold]) -> Iterator[Hold]:
        if name := marks.labels.get(PART_OF):
            cause = "It has the ApplySet's label, so an apply with --prune that lacks it deletes it."
            yield Hold(Owner(self.tool, name), True, True, cause, through=Owner(Kubectl.tool))

    def party(self, owner: Owner, reader: "Reader") -> "Party":
        from faros_migrate.tools.kubectl_party import ApplySetParty

        return ApplySetParty(owner, reader)


def apply_words(path: str) -> list[str]:
    """For a folder, add --recursive."""
    paths = paths_for_kubectl(path) if os.path.isdir(path) else [path]
    return ["apply", *(word for each in paths for word in ("-f", _as_csv(each)))]


def _as_csv(path: str) -> str:
    """kubectl reads the value of -f as a line of CSV."""
    return '"' + path.replace('"', '""') + '"' if "," in path or '"' in path else path


def last_applied(marks: Marks) -> Marks | None:
    """The marks that the manifest had, where the annotation says."""
    try:
        return Marks.of(within_depth(msgspec.json.decode(marks.annotations[LAST_APPLIED])))
    except (msgspec.MsgspecError, KeyError, TypeError, AttributeError, RecursionError):
        return None


def has_applied(marks: Marks) -> bool:
    """Not where the annotation was copied from another object."""
    if "kubectl" in marks.appliers:
        return True
    if LAST_APPLIED not in marks.annotations:
        return False
    try:
        applied = msgspec.json.decode(marks.annotations[LAST_APPLIED], type=_Applied)
    except (msgspec.DecodeError, RecursionError):
        return False
    return applied.kind in ("", marks.id.kind) and applied.metadata.name in ("", marks.id.name)
