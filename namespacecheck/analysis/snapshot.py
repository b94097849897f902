"""What was seen of a cluster, and what could not be seen."""

import re
from dataclasses import dataclass, field
from typing import ClassVar

import msgspec

from namespacecheck.kube.resource import NAMESPACE, Resource
from namespacecheck.objects import GroupKind, Json, Obj, ObjectId, group_of

Address = tuple[GroupKind, str, str]
"""Where the garbage collector looks for an owner: kind, namespace and name."""

_MOVED_KINDS = {
    **{("extensions", kind): ("apps", kind) for kind in ("DaemonSet", "Deployment", "ReplicaSet")},
    **{("extensions", kind): ("networking.k8s.io", kind) for kind in ("Ingress", "NetworkPolicy")},
    ("extensions", "PodSecurityPolicy"): ("policy", "PodSecurityPolicy"),
    ("events.k8s.io", "Event"): ("", "Event"),
}
_OWNER_IN_EVENT = re.compile(r"\[([^\s\[]*)/([^\s/\[]+), namespace: .{0,600}?, uid: ([^\]\s]+)\]")


class Gap(msgspec.Struct, frozen=True, order=True):
    """A resource, an API group or a file that could not be read."""

    resource: str
    reason: str


class Skipped(msgspec.Struct, frozen=True):
    """A file among the dumps that holds no objects."""

    file: str
    reason: str


class NamespaceEvent(msgspec.Struct, frozen=True, order=True):
    """An OwnerRefInvalidNamespace event: the collector found this object's owner in another namespace."""

    object: ObjectId
    owner_uid: str
    owner_kind: GroupKind = ("", "")

    REASON: ClassVar[str] = "OwnerRefInvalidNamespace"

    @staticmethod
    def of(event: Json) -> "NamespaceEvent | None":
        """From an Event of either API group. None if it is about something else."""
        subject = event.get("involvedObject") or event.get("regarding")
        owner = _OWNER_IN_EVENT.search(str(event.get("message") or event.get("note")))
        if event.get("reason") != NamespaceEvent.REASON or not owner or not isinstance(subject, dict):
            return None
        identity = (str(subject.get(key) or "") for key in ("apiVersion", "kind", "namespace", "name", "uid"))
        return NamespaceEvent(ObjectId(*identity), owner[3], (group_of(owner[1]), owner[2]))


class Definition(msgspec.Struct, frozen=True):
    """What a CustomResourceDefinition in a dump says of its kind."""

    name: str
    served: tuple[Resource, ...]


@dataclass
class Snapshot:
    objects: list[Obj]
    covered: set[GroupKind]
    """The kinds of which every object is here, so that one that is not here does not exist."""
    gaps: list[Gap] = field(default_factory=list)
    minor: int | None = None
    """The N of the server's version 1.N. Dumps have none."""
    live: bool = False
    faros_only: bool = False
    """Whether only the Faros kinds were read, so that the workloads below them are not here."""
    served: dict[str, list[Resource]] = field(default_factory=dict)
    """The resources of each API version that the server was asked about. Others are unknown."""
    aliases: dict[GroupKind, GroupKind] = field(default_factory=_MOVED_KINDS.copy)
    """For a kind whose objects are served under two groups, the other name that they go by."""
    uncollected: set[GroupKind] = field(default_factory=set)
    """The kinds that the garbage collector does not watch."""
    lookups: dict[Address, Obj | None] = field(default_factory=dict)
    """Owners outside the covered kinds that were asked for by name, and None where there was none."""
    events: list[NamespaceEvent] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What a reader of the verdict should know about its sources."""
    gap_causes: dict[str, str] = field(default_factory=dict)
    """By a gap's resource, one of the causes in `namespacecheck.analysis.gaps`."""
    definitions: dict[GroupKind, Definition] = field(default_factory=dict)
    covered_in: set[tuple[GroupKind, str]] = field(default_factory=set)
    """Kinds that are not covered, each with a namespace in which every object of it is here."""
    manifests: set[ObjectId] = field(default_factory=set)
    """The objects of the dumps that did not come from a cluster, and so may not exist."""
    skipped: list[Skipped] = field(default_factory=list)
    layouts: list[str] = field(default_factory=list)
    """Those that the dumps have, such as "support bundle"."""

    def add_gap(self, resource: str, reason: str, cause: str) -> None:
        self.gaps.append(Gap(resource, reason))
        self.gap_causes[resource] = cause

    def covers(self, kind: GroupKind, namespace: str) -> bool:
        """Whether an object of this kind and namespace that is not here does not exist."""
        return kind in self.covered or (kind, namespace) in self.covered_in

    def has_namespace(self, name: str) -> bool:
        """Whether anything that was seen shows that it exists."""
        return self.lookups.get((NAMESPACE.group_kind, "", name)) is not None or any(
            obj.id.namespace == name or (obj.id.name == name and obj.id.group_kind == NAMESPACE.group_kind)
            for obj in self.objects
        )

    def merge_twins(self) -> None:
        """Keeps once each object that is served under two groups, and learns which kinds those are."""
        kept: dict[str | ObjectId, Obj] = {}
        for obj in self.objects:
            key = obj.id.uid or obj.id
            other = kept.setdefault(key, obj)
            if other is obj:
                continue
            if other.id.path != obj.id.path or other.id.group_kind[0] == obj.id.group_kind[0]:
                kept[obj.id] = obj  # Some aggregated APIs reuse the UID of the object that they describe.
                continue
            kept[key], twin = sorted((other, obj), key=self._preference)
            if kept[key].id.group_kind not in self.aliases:
                self.aliases.setdefault(twin.id.group_kind, kept[key].id.group_kind)
        self.objects = list(kept.values())

    def _preference(self, obj: Obj) -> tuple[bool, bool, GroupKind]:
        group, _ = kind = obj.id.group_kind
        return kind in _MOVED_KINDS, "." in group and not group.endswith(".k8s.io"), kind
