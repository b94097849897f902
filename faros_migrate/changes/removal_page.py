"""What `owners --if-removed` shows: the volumes that go, then every loss under its cause."""

from collections import Counter

from faros_migrate.owners.inventory_page import VOLUMES, WORKLOADS, facets, folded_after, gaps, tree
from namespacecheck.objects import Json
from namespacecheck.pages import folding
from namespacecheck.pages.page import Node, Page, Section, Tone
from namespacecheck.pages.wording import grouped, name_of
from namespacecheck.text import count, some

_FEW = 10
_DEEPEST = 12
"""A chain of references may be far longer than a page is wide."""


def page(removal: Json) -> Page:
    deleted = removal["deleted"]
    volumes = [_node(each, "bad") for each in deleted if each["object"]["kind"] in VOLUMES]
    unwanted = [_node(each, "bad") for each in deleted if _objection(each)]
    unknown = [_node(each, "warn") for each in removal["unknown"]]
    kept = [_node(each, "warn" if "warning" in each else "plain") for each in removal["kept"]]
    losses = loss_tree(deleted)
    return Page(
        f"If {removal['owner']} were removed",
        *_verdict(removal, len(volumes), len(unwanted)),
        " ".join(removal["notes"]),
        [("Read from", removal["source"])],
        [],
        [
            Section("Volumes that are deleted", tree(volumes)),
            Section("Deleted, though marked to be kept or held by another", tree(unwanted, _FEW)),
            Section("Not seen", gaps(removal)),
            Section("Deleted", tree(losses and [Node(removal["owner"], children=losses)])),
            Section("May be deleted", tree(unknown, _FEW)),
            Section("Kept", tree(kept, _FEW)),
        ],
    )


def loss_tree(deleted: list[Json]) -> list[Node]:
    return _Losses(deleted, folding.shows_all()).below(None, 0)[0]


def _verdict(removal: Json, volumes: int, unwanted: int) -> tuple[str, Tone]:
    unknown = len(removal["unknown"])
    if not removal["deleted"] and unknown:
        return f"Cannot tell: removing {removal['owner']} may delete {count(unknown, 'object')}", "warn"
    if not removal["deleted"] and not removal["complete"]:
        return f"Cannot tell what removing {removal['owner']} deletes", "warn"
    objects = count(len(removal["deleted"]), "object") if removal["deleted"] else "nothing"
    verdict = f"Removing {removal['owner']} deletes {objects}"
    if volumes:
        verdict += f", {volumes:,} of them storage"
    if unknown:
        verdict += f", and may delete {unknown:,} more"
    if not removal["complete"]:
        verdict += ", as far as could be seen"
    if unwanted:
        return f"{verdict}. {unwanted:,} should stay", "bad"
    return verdict, "warn" if volumes or unknown or not removal["complete"] else "good"


def _objection(outcome: Json) -> str:
    words = ["It is marked to be kept."] if outcome.get("markedToKeep") else []
    words += [f"It is held by {some(outcome['heldBy'])}."] if outcome.get("heldBy") else []
    return " ".join(words)


def _node(outcome: Json, tone: Tone) -> Node:
    remark = " ".join(filter(None, (outcome["cause"], _objection(outcome), outcome.get("warning"))))
    return Node(name_of(outcome["object"]), remark, tone, facets=facets(outcome["object"]))


def _key(obj: Json | None) -> tuple[str, ...] | None:
    return tuple(obj.values()) if obj else None


class _Losses:
    """Draws each loss under its cause. What matters most comes first, and is never folded away."""

    _VOLUME, _UNWANTED, _WORKLOAD, _OTHER = range(4)

    def __init__(self, deleted: list[Json], unfolded: bool) -> None:
        lost = {_key(each["object"]) for each in deleted}
        # A cause that was not seen itself, such as a Namespace that dumps lack, is not in the list.
        self._effects = grouped(deleted, lambda each: key if (key := _key(each.get("via"))) in lost else None)
        self._unfolded = unfolded

    def below(self, cause: Json | None, depth: int) -> tuple[list[Node], int]:
        """The nodes of what a loss takes with it, and the rank of the most important of them all."""
        effects = self._effects.pop(_key(cause), [])
        if depth == _DEEPEST:
            for each in effects:
                effects += self._effects.pop(_key(each["object"]), [])
        ranked = sorted((self._ranked(each, depth) for each in effects), key=lambda pair: pair[0])
        nodes = [node for _, node in ranked]
        shown = max(sum(rank != self._OTHER for rank, _ in ranked), _FEW // 2 if depth else _FEW)
        if not self._unfolded and len(nodes) > shown + 1:
            kinds = Counter(node.text.partition(" ")[0] for node in nodes[shown:])
            nodes = folded_after(shown, nodes, "object")
            nodes[-1].remark = some((f"{number:,} {kind}" for kind, number in kinds.most_common()), 3)
        return nodes, ranked[0][0] if ranked else self._OTHER

    def _ranked(self, outcome: Json, depth: int) -> tuple[int, Node]:
        kind = outcome["object"]["kind"]
        rank = self._WORKLOAD if kind in WORKLOADS else self._OTHER
        rank = self._VOLUME if kind in VOLUMES else self._UNWANTED if _objection(outcome) else rank
        node = _node(outcome, "bad" if rank < self._WORKLOAD else "plain")
        if 0 < depth < _DEEPEST:
            node.remark = node.remark.replace(name_of(outcome["via"]), f"that {outcome['via']['kind']}")
        node.children, below = self.below(outcome["object"], depth + 1)
        return min(rank, below), node
