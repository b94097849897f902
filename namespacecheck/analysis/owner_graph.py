"""Follows deletions along owner references, as the garbage collector does."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from namespacecheck import faros
from namespacecheck.analysis import rules
from namespacecheck.analysis.rules import Finding
from namespacecheck.analysis.snapshot import Snapshot
from namespacecheck.objects import GroupKind, Obj, ObjectId

ORPHAN, FOREGROUND = "orphan", "foregroundDeletion"
_REMOVED_AT_ONCE = {ORPHAN, FOREGROUND, "customresourcecleanup.apiextensions.k8s.io"}
"""The finalizers that stand for a part of the cascade itself. Any other waits for some controller."""
_ALWAYS_SERVED = {"v1", "apps/v1", faros.API_VERSION}
_NAMESPACE = ("", "Namespace")
_CRD = ("apiextensions.k8s.io", "CustomResourceDefinition")


class Loss(NamedTuple):
    certain: bool
    cause: ObjectId
    """The object itself, where its deletion was asked for."""
    cascaded: bool
    """Whether the cause is another lost object, and not the owner in a bad reference."""
    finalizers: tuple[str, ...] = ()
    """The object is marked for deletion, which cannot be undone, but stays until these are removed."""


class _Cut(NamedTuple):
    child: ObjectId
    owner: ObjectId
    cascaded: bool


class OwnerGraph:
    """An object is lost when the last of its references is cut. What is certain is cut before what is not."""

    def __init__(self, snapshot: Snapshot, findings: Sequence[Finding], uncollected: set[GroupKind]) -> None:
        self._snapshot = snapshot
        self.losses: dict[ObjectId, Loss] = {}
        self.children: dict[str, list[ObjectId]] = defaultdict(list)
        """By the owner's UID, those whose reference holds them until that owner goes."""
        self.orphaned: dict[str, list[ObjectId]] = {}
        """By a lost owner's UID, those whose reference to it the collector removes."""
        self.unsure_kinds: set[GroupKind] = set()
        """Those that this collector may not watch."""
        self._unsure = _named_at_unseen_versions(snapshot)
        self._holds: dict[ObjectId, int] = {}
        self._unverified: dict[ObjectId, int] = defaultdict(int)
        self._last_cut: dict[ObjectId, _Cut] = {}
        self._doomed: deque[_Cut] = deque()
        self._spared: list[_Cut] = []
        """Without an owner, but only at risk, since the collector may pass them over."""
        self._delayed: list[_Cut] = []
        """References to an owner that is certainly deleted, but may not take this child with it."""
        self._finalizers = {obj.id: obj.finalizers for obj in snapshot.objects if obj.finalizers}
        self._foreground: dict[ObjectId, bool] = {}
        """Those that an owner's foreground deletion reaches, and whether it is sure to."""
        self._uids = {obj.id.uid for obj in snapshot.objects}

        faulty: dict[ObjectId, list[str]] = defaultdict(list)
        for finding in findings:
            if finding.owner:
                faulty[finding.object].append(finding.owner.uid)
            if finding.rule == rules.UNVERIFIED_OWNER:
                self._unverified[finding.object] += 1
        for obj in snapshot.objects:
            if obj.owners and not (uncollected and obj.id.group_kind in uncollected):
                self._add(obj, faulty.get(obj.id, ()))

    def _add(self, obj: Obj, faulty: Iterable[str]) -> None:
        # A reference that blocks collection is never cut, so it holds the object for good.
        self._holds[obj.id] = len(obj.owners)
        valid = [reference.uid for reference in obj.owners]
        for uid in faulty:
            valid.remove(uid)
        for uid in valid:
            self.children[uid].append(obj.id)

    def is_absent(self, owner: ObjectId) -> bool:
        return owner.uid not in self._uids and owner.group_kind in self._snapshot.covered

    def delete(self, objects: Iterable[ObjectId], *, in_background: bool = False) -> None:
        """The next `cut` follows these too. A request for background deletion overrides their own policy."""
        for each in objects:
            self._doomed.append(_Cut(each, each, cascaded=False))
            if in_background and each in self._finalizers:
                self._finalizers[each] = _waited_for(self._finalizers[each])

    def doubt_unverified_owners(self) -> None:
        """An owner that was not seen cannot be counted on to keep an object whose other owners fail."""
        for child, number in self._unverified.items():
            if child in self._holds:
                self._holds[child] -= number
                if not self._holds[child] and child in self._last_cut:
                    self._doomed.append(self._last_cut[child])

    def cut(self, references: Iterable[tuple[ObjectId, ObjectId]], *, certain: bool) -> None:
        """Cuts each reference from a child to an owner, and follows the cascade."""
        if not certain:
            self._doomed += self._spared
            for delayed in self._delayed:
                self._cut(delayed, certain=False)
        for child, owner in references:
            self._cut(_Cut(child, owner, cascaded=False), certain=certain)
        while True:
            if not certain:
                self._release_orphans()
            if not self._doomed:
                return
            lost, cause, cascaded = self._doomed.popleft()
            if lost in self.losses:
                continue
            finalizers = self._finalizers.get(lost, ())
            self.losses[lost] = Loss(certain, cause, cascaded, finalizers and _waited_for(finalizers))
            if lost.uid in self.children:
                self._cascade(lost, finalizers, certain=certain)
            if not lost.namespace and lost.group_kind in (_NAMESPACE, _CRD):
                contents = self._contents.get((lost.group_kind, lost.name), ())
                self._doomed += [_Cut(each, lost, cascaded=True) for each in contents]

    def _cascade(self, owner: ObjectId, finalizers: tuple[str, ...], *, certain: bool) -> None:
        children = self.children.pop(owner.uid)
        inherited = self._foreground.get(owner)
        if inherited is not None and self._by_id[owner].deleting:
            inherited = None  # The collector does not delete an object a second time.
        foreground = True if FOREGROUND in finalizers else inherited
        if ORPHAN in finalizers and foreground is None:
            self.orphaned[owner.uid] = children
            return
        for child in children:
            # An owner that waits for this child holds it no longer. One that does not wait may be gone, or
            # be an ordinary owner again, before the collector comes to the child.
            awaited = bool(foreground) and self._blocks(child, owner)
            if foreground is not None:
                self._foreground[child] = awaited and len(self._by_id[child].owners) == 1
            cut = _Cut(child, owner, cascaded=True)
            may_stay = (ORPHAN in finalizers and not foreground) or self.losses[owner].finalizers
            if certain and may_stay and not awaited:
                self._delayed.append(cut)
            else:
                self._cut(cut, certain=certain)

    def _blocks(self, child: ObjectId, owner: ObjectId) -> bool:
        return any(each.uid == owner.uid and each.block_owner_deletion for each in self._by_id[child].owners)

    def _release_orphans(self) -> None:
        """An orphan stays, unless another of its references fails after this one was removed."""
        while self.orphaned:
            for child in self.orphaned.popitem()[1]:
                if child in self._holds:
                    self._holds[child] -= 1
                    if not self._holds[child] and child in self._last_cut:
                        self._doomed.append(self._last_cut[child])

    def _cut(self, cut: _Cut, *, certain: bool) -> None:
        child = cut.child
        if child not in self._holds:
            return
        self._holds[child] -= 1
        if self._holds[child]:
            self._last_cut[child] = cut
        elif certain and (child in self._unsure or child.group_kind in self.unsure_kinds):
            self._spared.append(cut)
        else:
            self._doomed.append(cut)

    @cached_property
    def _by_id(self) -> dict[ObjectId, Obj]:
        return {obj.id: obj for obj in self._snapshot.objects}

    @cached_property
    def _contents(self) -> dict[tuple[GroupKind, str], list[ObjectId]]:
        """What goes with each Namespace and each CustomResourceDefinition, whoever owns it."""
        served = [resource for resources in self._snapshot.served.values() for resource in resources]
        names = {resource.group_kind: str(resource) for resource in (*faros.BY_KIND.values(), *served)}
        names |= {kind: definition.name for kind, definition in self._snapshot.definitions.items()}
        contents = defaultdict(list)
        for obj in self._snapshot.objects:
            group, kind = obj.id.group_kind
            contents[_NAMESPACE, obj.id.namespace].append(obj.id)
            # Dumps may have no plurals, and most are regular.
            contents[_CRD, names.get((group, kind)) or f"{kind.lower()}s.{group}"].append(obj.id)
        return contents


def _waited_for(finalizers: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(each for each in finalizers if each not in _REMOVED_AT_ONCE)


def _named_at_unseen_versions(snapshot: Snapshot) -> set[ObjectId]:
    """Those that a version that is not served may keep. Dumps show only some of the versions."""
    if snapshot.live:
        return set()
    seen = {obj.id.api_version for obj in snapshot.objects} | snapshot.served.keys() | _ALWAYS_SERVED
    seen |= {each.api_version for definition in snapshot.definitions.values() for each in definition.served}
    return {obj.id for obj in snapshot.objects for each in obj.owners if each.api_version not in seen}
