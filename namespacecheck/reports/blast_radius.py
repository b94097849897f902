"""Draws the losses as a tree, from each bad owner down, folded where it is large."""

from collections import Counter, defaultdict

from namespacecheck.analysis.forecast import Loss
from namespacecheck.objects import ObjectId
from namespacecheck.pages import folding
from namespacecheck.pages.page import Node
from namespacecheck.pages.wording import counted_by_kind
from namespacecheck.text import count, some

FEW = 6
"""Up to so many objects are all named. Of more, only those whose loss hurts most are."""
_ROOTS = 5
_DEPTH = 6
_PINNED = 30
"""So many volumes, workloads, Namespaces and definitions are shown wherever they are."""

_VOLUME, _CONTAINER, _WORKLOAD, _OTHER = range(4)
_RANKS = {
    **dict.fromkeys(("PersistentVolume", "PersistentVolumeClaim"), _VOLUME),
    **dict.fromkeys(("VolumeSnapshot", "VolumeSnapshotContent"), _VOLUME),
    **dict.fromkeys(("Namespace", "CustomResourceDefinition"), _CONTAINER),
    **dict.fromkeys(("StatefulSet", "Deployment", "DaemonSet", "DeploymentConfig", "CronJob"), _WORKLOAD),
    **dict.fromkeys(("Job", "ReplicaSet", "ReplicationController", "Pod"), _WORKLOAD),
}


def rank(kind: str) -> int:
    """Lower for a kind whose loss hurts more."""
    return _RANKS.get(kind, _OTHER)


def holding(loss: Loss) -> str:
    """Ends a sentence."""
    if not loss.finalizers:
        return ""
    noun = "finalizer" if len(loss.finalizers) == 1 else "finalizers"
    return f", but waits for {noun} {some(loss.finalizers, 3)}"


class BlastRadius:
    def __init__(self, losses: dict[ObjectId, Loss], namespace: str | None, *, fold: bool = True) -> None:
        """With a namespace, only the branches that lead into it are kept."""
        self.folded = False
        """Whether `nodes` left anything out."""
        self._losses = losses
        self._fold = fold and sum(namespace in (None, lost.namespace) for lost in losses) > FEW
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

    def nodes(self) -> list[Node]:
        order = {
            owner: (min(self._ranks.get(each, _OTHER) for each in children), -self._size(children), owner)
            for owner, children in self._roots.items()
        }
        owners = sorted(order, key=order.__getitem__)
        nodes: list[Node] = []
        for position, owner in enumerate(owners):
            children, is_plain = self._roots[owner], self._fold and order[owner][0] == _OTHER
            if is_plain and position >= _ROOTS:
                rest = [child for each in owners[position:] for child in self._roots[each]]
                objects = count(self._size(rest), "more object")
                under = count(len(owners) - position, "more owner")
                return [*nodes, self._fold_away(f"… {objects} under {under}", rest)]
            if is_plain:
                nodes.append(self._fold_away(str(owner), children))
            else:
                objects = count(self._size(children), "object")
                nodes.append(Node(f"{owner}: {objects}", children=self._branch(children)))
        return nodes

    def _branch(self, children: list[ObjectId]) -> list[Node]:
        children = sorted(
            children,
            key=lambda each: (self._ranks.get(each, _OTHER), -self._sizes[each], rank(each.kind), each),
        )
        nodes: list[Node] = []
        for position, child in enumerate(children):
            if self._fold and child not in self._ranks:
                rest = children[position:]
                return [*nodes, self._fold_away(f"… {self._size(rest):,} more", rest)]
            nodes.append(self._node(child))
            nodes[-1].children = self._branch(self._children.get(child, []))
        return nodes

    def _node(self, lost: ObjectId) -> Node:
        loss = self._losses[lost]
        name = f"{lost}, by way of {loss.cause}" if lost in self._raised else str(lost)
        fate = "deleted" if loss.certain else "at risk"
        return Node(f"{name} ({fate}{holding(loss)})", tone="bad" if loss.certain else "warn")

    def _fold_away(self, lead: str, children: list[ObjectId]) -> Node:
        self.folded = True
        below = list(children)
        for each in below:
            below += self._children.get(each, ())
        kinds = Counter(each.kind for each in below)
        ordered = sorted(kinds.items(), key=lambda each: (rank(each[0]), -each[1], each[0]))
        hidden = list(map(self._node, below)) if folding.can_be_opened() else []
        return Node(f"{lead}: {counted_by_kind(ordered)}", children=hidden, folded=True)

    def _size(self, children: list[ObjectId]) -> int:
        return sum(self._sizes[child] for child in children)
