"""`kubectl apply`, with or without an ApplySet. It keeps no record, and nothing of it runs."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence

from faros_migrate.manifests import dialects
from faros_migrate.manifests.folders import apply_words
from faros_migrate.manifests.metadata import Key, ObjectMeta
from faros_migrate.manifests.sources import KUSTOMIZATION_FILES
from faros_migrate.tools.base import Applier, RecordlessOwner, Rewrites, UnlistingTool
from faros_migrate.tools.dry_runs import DryRuns, Outcome, unknown_fields
from faros_migrate.tools.holds import BY_HAND, Evidence, Hold, OwnerId, Unit
from faros_migrate.tools.last_applied import (
    LAST_APPLIED,
    applied_by_the_client,
    last_applied,
    was_applied_as_by_kubectl,
)
from faros_migrate.tools.suspension import ABSENT, NO_SOURCE, Refresh, State
from namespacecheck.objects import Json
from namespacecheck.text import shell

_PART_OF = "applyset.kubernetes.io/part-of"


class ByHand(RecordlessOwner, Applier):
    title, unit, dialect, longest_name = "kubectl", "", dialects.KUBECTL, 0
    managers = ("kubectl", "kubectl-client-side-apply", "kubectl-create", "kubectl-last-applied")
    follows, mixes_namespaces, exists = "nothing", False, True
    memos = (LAST_APPLIED,)  # `kubectl apply --prune` deletes only what has it.

    def __init__(self, owner: OwnerId, evidence: Evidence) -> None:
        super().__init__(owner, evidence, declaration={}, is_remote=False, unseen_steps="")

    def state(self) -> State:
        return ABSENT

    def refresh(self, token: str) -> Refresh:
        return NO_SOURCE

    def runs(self, other: OwnerId) -> bool:
        return other == BY_HAND != self.id

    def metadata_on(self, meta: ObjectMeta) -> dict[str, list[str]]:
        return {"labels": [_PART_OF]} if self.id.name and meta.labels.get(_PART_OF) == self.id.name else {}

    def keep_annotations(self, meta: ObjectMeta) -> dict[str, str]:
        return {}

    def wipes_keep_annotations(self, live: Json) -> str:
        return ""

    def how_to_drop(self, flags: Sequence[str]) -> list[str]:
        if self.id == BY_HAND:
            return ["Take them out of the files that you apply."]
        return ["Take them out of its files before you next apply those, which would label them again."]

    def applied(self) -> Mapping[Key, Json]:
        return {}

    def preview(self, server: DryRuns, manifest: Json) -> Outcome:
        synced = applied_by_the_client(server, manifest)
        return Outcome(synced, unknown_fields(manifest, synced))

    def skips(self, meta: ObjectMeta) -> str:
        return ""

    def hook(self, meta: ObjectMeta) -> str:
        return ""

    def dropped(self, meta: ObjectMeta) -> tuple[bool, str]:
        return False, "kubectl keeps no record of what it applied."

    def deletes_later(self, manifest: ObjectMeta) -> bool:
        return False

    def has_applied(self, meta: ObjectMeta, holds: Sequence[Hold]) -> bool:
        """One that Argo CD wrote has its tracking label or annotation, which the object has lost."""
        last = None if "kubectl" in meta.appliers else last_applied(meta)
        present = {*meta.labels, *meta.annotations}
        return was_applied_as_by_kubectl(meta) and (not last or {*last.labels, *last.annotations} <= present)

    def how_to_add(self, manifests: Sequence[str], namespace: str, flags: Sequence[str]) -> list[str]:
        flags = [*(["--namespace", namespace] if namespace else []), *flags]
        return ["Apply them:", *(f"  {shell('kubectl', *_apply_words(p), *flags)}" for p in manifests)]


class _Kubectl(UnlistingTool):
    reads, how_to_suspend = (), ""

    def units(self) -> Iterable[Unit]:
        return ()

    def is_marked_to_keep(self, meta: ObjectMeta) -> bool:
        return False

    def rewrites(self, hold: Hold, meta: ObjectMeta) -> Rewrites:
        return Rewrites(False, "It writes again only at a `kubectl apply`.")

    def owner(self, owner: OwnerId) -> ByHand:
        return ByHand(owner, self.evidence)


class Kubectl(_Kubectl):
    name = example = BY_HAND.tool
    name_pattern, applier = "", ByHand
    _HOLD = Hold(BY_HAND, True, False, "kubectl keeps no record, so there is nothing to remove.")

    def holds(self, meta: ObjectMeta, found: Sequence[Hold]) -> Iterator[Hold]:
        is_free = all(hold.role in ("shares", "installed", "patches") for hold in found)
        if is_free and was_applied_as_by_kubectl(meta):
            yield self._HOLD

    def really_holds(self, owner: OwnerId, meta: ObjectMeta) -> bool:
        return was_applied_as_by_kubectl(meta)


class ApplySets(_Kubectl):
    """`kubectl apply --prune --applyset` deletes by a label alone, whoever has applied the object since."""

    name, example, name_pattern = "applyset", "applyset:applyset-ID-v1", r"\S+"
    ownership_metadata = (_PART_OF,)

    def holds(self, meta: ObjectMeta, found: Sequence[Hold]) -> Iterator[Hold]:
        if name := meta.labels.get(_PART_OF):
            cause = "It has the ApplySet's label, so an apply with --prune that lacks it deletes it."
            yield Hold(OwnerId(self.name, name), True, True, cause, through=BY_HAND)


def _apply_words(path: str) -> list[str]:
    """They read a folder as the preview did."""
    if any(os.path.isfile(os.path.join(path, name)) for name in KUSTOMIZATION_FILES):
        return ["apply", "-k", path]
    return [*apply_words(path), *["--recursive"] * os.path.isdir(path)]


TOOLS = (Kubectl, ApplySets)
