"""Draws the losses as a tree, from each bad owner down, folded where it is large."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from namespacecheck.analysis.forecast import Loss
from namespacecheck.objects import ObjectId
from namespacecheck.text import count, some

_ROOTS = 10
_CHILDREN = 8
_DEPTH = 6
_ROWS = 24
_PINNED = 30
"""So many volumes and workloads are shown wherever they are. If there are more, nothing else is."""

_VOLUME, _WORKLOAD, _OTHER = range(3)
_RANKS = {
    **dict.fromkeys(("PersistentVolume", "PersistentVolumeClaim"), _VOLUME),
    **dict.fromkeys(("VolumeSnapshot", "VolumeSnapshotContent"), _VOLUME),
    **dict.fromkeys(("StatefulSet", "Deployment", "DaemonSet", "DeploymentConfig", "CronJob"), _WORKLOAD),
    **dict.fromkeys(("Job", "ReplicaSet", "ReplicationController", "Pod"), _WORKLOAD),
}


def rank(kind: str) -> int:
    """Lower for a kind whose loss hurts more."""
    return _RANKS.get(kind, _OTHER)


class Row(NamedTuple):
    branches: str
    text: str
    loss: Loss | None = None


class Tree:
    def __init__(self, losses: dict[ObjectId, Loss], namespace: str | None, *, fold: bool = True) -> None:
        """With a namespace, only the branches that lead into it are kept."""
        self.folded = False
        """Whether `rows` left anything out."""
        self._losses = losses
        self._fold = fold
        self._roots: dict[ObjectId, list[ObjectId]] = defaultdict(list)
        self._children: dict[ObjectId, list[ObjectId]] = defaultdict(list)
        self._sizes: Counter[ObjectId] = Counter()

        # A workload's own ReplicaSets and Pods go without saying.
        valuable = [
            lost
            for lost, loss in losses.items()
            if namespace in (None, lost.namespace)
            and rank(lost.kind)
            < (_WORKLOAD if loss.cascaded and rank(loss.cause.kind) == _WORKLOAD else _OTHER)
        ]
        valuable.sort(key=lambda lost: (rank(lost.kind), not losses[lost].certain, lost))
        self._room = 0 if len(valuable) > _PINNED else _ROWS + len(valuable)
        self._ranks = {lost: rank(lost.kind) for lost in valuable[:_PINNED]}
        """Of the most valuable pinned object in each branch that has one."""
        self._raised = self._raise_deep_objects()
        for lost, loss in reversed(losses.items()):  # Effects before their causes.
            if namespace not in (None, lost.namespace) and lost not in self._sizes:
                continue
            self._sizes[lost] += 1
            parent = self._raised.get(lost, loss.cause)
            (self._children if loss.cascaded else self._roots)[parent].append(lost)
            if loss.cascaded:
                self._sizes[parent] += self._sizes[lost]
                if lost in self._ranks:
                    self._ranks[parent] = min(self._ranks[lost], self._ranks.get(parent, _OTHER))

    def _raise_deep_objects(self) -> dict[ObjectId, ObjectId]:
        """Each that must be shown but lies too deep, with its ancestor on the last level that is drawn."""
        levels: dict[ObjectId, tuple[int, ObjectId]] = {}
        raised = {}
        for lost, loss in self._losses.items():
            depth, ancestor = levels[loss.cause] if loss.cascaded else (0, lost)
            levels[lost] = depth + 1, lost if depth < _DEPTH else ancestor
            if depth > _DEPTH and (lost in self._ranks or not self._fold):
                raised[lost] = ancestor
        return raised

    def rows(self) -> Iterator[Row]:
        order = {
            owner: (min(self._ranks.get(each, _OTHER) for each in children), -self._size(children), owner)
            for owner, children in self._roots.items()
        }
        owners = sorted(order, key=order.__getitem__)
        for position, owner in enumerate(owners):
            if self._fold and order[owner][0] == _OTHER and (position >= _ROOTS or self._room <= 0):
                rest = [child for each in owners[position:] for child in self._roots[each]]
                objects = count(self._size(rest), "more object")
                under = count(len(owners) - position, "more owner")
                yield Row("", f"… {objects} under {under}: {self._fold_away(rest)}")
                return
            yield Row("", f"{owner}: {count(self._size(self._roots[owner]), 'object')}")
            yield from self._branch(self._roots[owner], "", 1)

    def _branch(self, children: list[ObjectId], indent: str, depth: int) -> Iterator[Row]:
        children = sorted(
            children,
            key=lambda each: (self._ranks.get(each, _OTHER), -self._sizes[each], rank(each.kind), each),
        )
        for position, child in enumerate(children):
            is_full = position >= _CHILDREN or depth > _DEPTH or self._room <= 0
            if self._fold and is_full and child not in self._ranks:
                rest = children[position:]
                yield Row(f"{indent}└─ ", f"… {self._size(rest):,} more: {self._fold_away(rest)}")
                return
            last = position == len(children) - 1
            self._room -= 1
            loss = self._losses[child]
            text = f"{child}, by way of {loss.cause}" if child in self._raised else str(child)
            yield Row(indent + ("└─ " if last else "├─ "), text, loss)
            if child in self._children:
                yield from self._branch(self._children[child], indent + ("   " if last else "│  "), depth + 1)

    def _fold_away(self, children: list[ObjectId]) -> str:
        self.folded = True
        kinds: Counter[str] = Counter()
        waiting = list(children)
        while waiting:
            child = waiting.pop()
            kinds[child.kind] += 1
            waiting += self._children.get(child, ())
        ordered = sorted(kinds, key=lambda kind: (rank(kind), -kinds[kind], kind))
        return some((f"{kinds[kind]:,} {kind}" for kind in ordered), 3)

    def _size(self, children: list[ObjectId]) -> int:
        return sum(self._sizes[child] for child in children)
