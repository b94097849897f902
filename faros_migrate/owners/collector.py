"""Asks namespacecheck's model of the garbage collector what goes with some objects."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import msgspec

from faros_migrate.manifests.metadata import CRD
from faros_migrate.owners.names import plural_of
from namespacecheck.analysis.forecast import STRICT_MINOR, trace_removal
from namespacecheck.analysis.owner_graph import FOREGROUND, ORPHAN, Loss
from namespacecheck.analysis.rules import Finding
from namespacecheck.analysis.snapshot import Definition, Snapshot
from namespacecheck.kube.resource import NAMESPACE, Resource
from namespacecheck.objects import GroupKind, Obj, ObjectId


class Collector:
    """Each question is put with only the objects that it can reach, since there may be one an owner."""

    def __init__(self, snapshot: Snapshot, objects: Sequence[Obj], findings: Sequence[Finding]) -> None:
        self._objects = {obj.id: obj for obj in objects}
        self._by_uid = {obj.id.uid: obj.id for obj in objects}
        self._findings: dict[ObjectId, list[Finding]] = defaultdict(list)
        for finding in findings:
            self._findings[finding.object].append(finding)
        self._children: dict[str, list[ObjectId]] = defaultdict(list)
        self._contents: dict[tuple[GroupKind, str], list[ObjectId]] = defaultdict(list)
        by_kind = defaultdict(list)
        for obj in objects:
            for reference in obj.owners:
                self._children[reference.uid].append(obj.id)
            if obj.id.namespace:
                self._contents[NAMESPACE.group_kind, obj.id.namespace].append(obj.id)
            by_kind[obj.id.group_kind].append(obj.id)
        definitions = _definitions(snapshot, by_kind)
        self._contents |= {(CRD, each.name): by_kind[kind] for kind, each in definitions.items()}
        self.definitions_with_objects = {each.name for each in definitions.values()}
        self._snapshot = replace(snapshot, definitions=definitions)

        self.unseen: list[ObjectId] = []
        """The Namespaces and CustomResourceDefinitions of objects that were seen, where they were not."""
        there = {(obj.id.group_kind, obj.id.name) for obj in objects if not obj.id.namespace}
        for kind, name in sorted(self._contents.keys() - there):
            if not (snapshot.live and kind in snapshot.covered):
                self.unseen.append(ObjectId(f"{kind[0]}/v1".lstrip("/"), kind[1], "", name))
        self._objects |= {identity: Obj(identity) for identity in self.unseen}

    def is_irregular(self, identity: ObjectId) -> bool:
        """Whether one of its owner references is not plainly valid."""
        return identity in self._findings

    def follow(self, removed: Collection[ObjectId]) -> dict[ObjectId, Loss]:
        """What goes if these are deleted, with each cause before its effects."""
        reached = dict.fromkeys(removed)
        waiting = list(removed)
        while waiting:
            current = waiting.pop()
            contents = () if current.namespace else self._contents.get((current.group_kind, current.name), ())
            for below in (*self._children.get(current.uid, ()), *contents):
                if below not in reached:
                    reached[below] = None
                    waiting.append(below)
        findings = [finding for each in reached for finding in self._findings.get(each, ())]
        objects = [_released(self._objects[each]) for each in reached]
        owners = {self._by_uid.get(reference.uid) for obj in objects for reference in obj.owners}
        objects += [Obj(owner) for owner in owners if owner and owner not in reached]
        snapshot = replace(self._snapshot, objects=objects)
        losses = trace_removal(snapshot, findings, removed, snapshot.minor)
        if snapshot.minor is None and findings:
            # Dumps have no version, and an older collector heeds references that a newer one does not.
            older = trace_removal(snapshot, findings, removed, STRICT_MINOR - 1)
            losses |= {lost: loss for lost, loss in older.items() if lost not in losses}
        return losses


def _released(obj: Obj) -> Obj:
    """A finalizer only delays a loss, and whoever asks what a removal deletes must hear of that too."""
    policies = tuple(name for name in obj.finalizers if name in (ORPHAN, FOREGROUND))
    return msgspec.structs.replace(obj, finalizers=policies, deleting=False)


def _definitions(snapshot: Snapshot, kinds: Collection[GroupKind]) -> dict[GroupKind, Definition]:
    """For each kind that may be a custom one."""
    served: dict[GroupKind, Resource] = {
        resource.group_kind: resource for resources in snapshot.served.values() for resource in resources
    }
    return {
        (group, kind): snapshot.definitions.get((group, kind))
        or Definition(str(served.get((group, kind)) or f"{plural_of(kind)}.{group}"), ())
        for group, kind in kinds
        if "." in group
    }
