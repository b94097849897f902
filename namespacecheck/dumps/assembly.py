"""Makes one snapshot of the contents of many files."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from namespacecheck import faros
from namespacecheck.analysis import gaps
from namespacecheck.analysis.losses import shortfalls
from namespacecheck.analysis.snapshot import Address, Snapshot
from namespacecheck.dumps import layouts, notes
from namespacecheck.dumps.contents import Contents
from namespacecheck.dumps.evidence import Reports
from namespacecheck.dumps.files import label
from namespacecheck.dumps.layouts import Place
from namespacecheck.errors import CannotTell
from namespacecheck.objects import GroupKind, Obj, ObjectId
from namespacecheck.text import count

_WITHOUT_UIDS = {"metrics.k8s.io", "packages.operators.coreos.com"}
"""The groups whose live objects are computed, and not stored."""


class Source(NamedTuple):
    path: str
    place: Place | None
    root: str | None
    """The folder of the bundle, must-gather or backup that it is a part of."""


@dataclass
class Assembly:
    snapshot: Snapshot
    reports: Reports
    _seen: dict[Address, tuple[Obj, Source]] = field(default_factory=dict)
    _changed: set[ObjectId] = field(default_factory=set)
    _kinds_of: dict[str, set[GroupKind]] = field(default_factory=lambda: defaultdict(set))
    """By a layout's name for a resource."""
    _managed_fields: dict[str, bool] = field(default_factory=dict)
    _has_custom_resources: bool = False

    def add(self, source: Source, contents: Contents) -> None:
        snapshot, place = self.snapshot, source.place
        for obj in contents.objects:
            self._remember(obj, source)
        snapshot.definitions |= contents.definitions
        snapshot.events += contents.events
        live = {(obj.id.api_version, obj.id.kind): obj.id for obj in contents.objects if obj.id.uid}
        kinds = contents.listed | {each.group_kind for each in live.values()}
        if live:
            name = f"the {place.layout}" if place else label(source.path)
            self._managed_fields[name] = self._managed_fields.get(name) or contents.has_managed_fields
        if not place:
            # Beside a tool's own files, a lone object is one that some script picked out.
            if not source.root or contents.pages:
                snapshot.covered |= kinds
            return
        self._kinds_of[place.resource] |= kinds
        self._has_custom_resources |= place.layout == layouts.BUNDLE and not place.kind
        if place.covers == layouts.EVERYWHERE:
            snapshot.covered |= kinds
        elif place.covers:
            snapshot.covered_in |= {(kind, place.covers) for kind in kinds}
        else:
            snapshot.covered |= contents.listed

    def add_gap(self, source: Source, reason: str) -> None:
        """An owner that is not in the dumps may be in this file."""
        self.snapshot.add_gap(label(source.path), f"It cannot be read: {reason}.", gaps.UNREADABLE_FILE)
        place = source.place
        if place and place.layout == layouts.MUST_GATHER:
            return  # Each of its lists vouches only for itself.
        if place and place.resource:
            self.reports.failed.add(place.resource)
        else:
            self.reports.partial = True

    def finish(self) -> None:
        snapshot = self.snapshot
        snapshot.objects = [obj for obj, _ in self._seen.values()]
        snapshot.manifests = {obj.id for obj in snapshot.objects if _is_manifest(obj.id)}
        self.reports.conclude()
        if self._has_custom_resources:
            # A bundle has no file for a custom kind of which it found no objects.
            snapshot.covered |= snapshot.definitions.keys()
        present = snapshot.covered | {kind for (kind, _, _), (obj, _) in self._seen.items() if obj.id.uid}
        snapshot.faros_only = all(group == faros.GROUP for group, _ in present)
        snapshot.merge_twins()
        snapshot.notes += notes.on_manifests(snapshot.manifests) + notes.on_managed_fields(
            self._managed_fields
        )
        if self._changed:
            snapshot.notes.append(notes.on_changes(self._changed))
        if not self.reports.partial:
            _add_missing_faros_kinds(snapshot, present)
        self._uncover()

    def _uncover(self) -> None:
        snapshot, failed = self.snapshot, self.reports.failed
        snapshot.covered -= {kind for resource in failed for kind in self._kinds_of[resource]}
        snapshot.covered -= {kind for kind, each in snapshot.definitions.items() if each.name in failed}
        if self.reports.partial:
            snapshot.covered.clear()
            snapshot.covered_in.clear()

    def _remember(self, obj: Obj, source: Source) -> None:
        address = obj.id.group_kind, obj.id.namespace, obj.id.name
        other, other_source = self._seen.setdefault(address, (obj, source))
        if other is obj:
            return
        both_real = obj.id.uid and other.id.uid
        if both_real and (obj.id.uid != other.id.uid or set(obj.owners) != set(other.owners)):
            # Collecting takes minutes, and a must-gather saves each pod twice.
            if not _collected_together(source, other_source):
                raise CannotTell(
                    f"{obj.id} has {'other owners' if obj.id.uid == other.id.uid else 'another UID'} "
                    f"in {label(source.path)} than in {label(other_source.path)}.",
                    "These dumps are of different times or clusters. Check each set by itself.",
                )
            self._changed.add(obj.id)
        if _age(obj) > _age(other):
            self._seen[address] = obj, source


def _collected_together(*sources: Source) -> bool:
    if all(each.place and each.place.layout == layouts.MUST_GATHER for each in sources):
        # It has a folder for each image that it ran.
        return len({PurePosixPath(each.root or "").parent for each in sources}) == 1
    return all(each.root and each.root == sources[0].root for each in sources)


def _age(obj: Obj) -> tuple[bool, int, str]:
    return bool(obj.id.uid), len(obj.resource_version), obj.resource_version


def _is_manifest(obj: ObjectId) -> bool:
    return not obj.uid and obj.kind != "ComponentStatus" and obj.group_kind[0] not in _WITHOUT_UIDS


def _add_missing_faros_kinds(snapshot: Snapshot, present: set[GroupKind]) -> None:
    """kubectl's List does not say which kinds were asked for, but the tracks count their objects."""
    absent = [resource for resource in faros.TRACKED if resource.group_kind not in present]
    if not absent or not any(faros.is_track(obj.id) for obj in snapshot.objects):
        return
    if lack := sum(shortfalls(snapshot).values()):
        reason = f"The dumps hold none, and lack {count(lack, 'object')} that the tracks have applied."
    elif len(absent) == len(faros.TRACKED):
        reason = "The dumps hold tracks, but no tracked objects."
    else:
        snapshot.notes.append(f"The dumps hold no {absent[0].kind}s.")
        return
    for resource in absent:
        if str(resource) not in snapshot.gap_causes:
            snapshot.add_gap(str(resource), reason, gaps.NOT_DUMPED)
