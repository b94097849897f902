"""What `owners --if-removed` shows: the volumes that go, what should stay, then the other losses."""

from collections import Counter

from faros_migrate.owners.inventory_page import VOLUMES, WORKLOADS, facets, folded_after, gaps, tree
from namespacecheck.objects import Json
from namespacecheck.pages import folding
from namespacecheck.pages.page import Block, Node, Page, Section, Tone
from namespacecheck.pages.wording import counted_by_kind, grouped, name_of
from namespacecheck.text import count, some

_FEW = 10
_NAMED = 5
_DEEPEST = 12
"""A chain of references may be far longer than a page is wide."""


def page(removal: Json) -> Page:
    """A short report has each loss once. The tree of their causes is the detail."""
    deleted, subject = removal["deleted"], removal["owner"] or name_of(removal["object"])
    volumes = [each for each in deleted if each["object"]["kind"] in VOLUMES]
    unwanted = [each for each in deleted if _objection(each)]
    others = [each for each in deleted if each["object"]["kind"] not in VOLUMES]
    rest = [each for each in others if not _objection(each) and each["object"] != removal["object"]]
    losses = loss_tree(deleted)
    act = f"{'removing' if removal['owner'] else 'deleting'} {subject}"
    return Page(
        f"If {subject} were {'removed' if removal['owner'] else 'deleted'}",
        *_verdict(removal, act, len(volumes), len(unwanted)),
        " ".join(removal["notes"]),
        [("Read from", removal["source"])],
        [],
        [
            Section("Volumes that are deleted", tree([_node(each, "bad") for each in volumes])),
            Section("Deleted, though it should stay", _chief(list(filter(_objection, others)), "bad")),
            Section("Not seen", gaps(removal)),
            Section(
                "Also deleted" if volumes or unwanted else "Deleted",
                _chief(rest, "plain") * folding.in_short(),
            ),
            Section(
                "Each loss under its cause",
                tree([Node(subject, children=losses)] if losses and removal["owner"] else losses),
                is_detail=True,
            ),
            Section("May be deleted", _chief(removal["unknown"], "warn")),
            Section(
                "Kept, but still at risk",
                _chief([each for each in removal["kept"] if "warning" in each], "warn"),
            ),
            Section("Kept", _chief([each for each in removal["kept"] if "warning" not in each], "plain")),
        ],
    )


def _chief(outcomes: list[Json], tone: Tone) -> list[Block]:
    """Names every volume and workload, and a few of the others. The rest are counted by kind."""
    chief = (*VOLUMES, *WORKLOADS)

    def rank(outcome: Json) -> tuple[bool, bool, bool]:
        is_lesser = outcome["object"]["kind"] not in chief
        return is_lesser, "markedToKeep" not in outcome, is_lesser and "via" in outcome

    ordered = sorted(outcomes, key=rank)
    shown = max(_NAMED, sum(each["object"]["kind"] in chief for each in ordered))
    return tree(_counted_after(shown, [_node(each, tone) for each in ordered]))


def _counted_after(shown: int, nodes: list[Node]) -> list[Node]:
    fewer = folded_after(shown, nodes, "object")
    if len(fewer) < len(nodes):
        kinds = Counter(node.text.partition(" ")[0] for node in nodes[shown:]).most_common()
        fewer[-1].remark = counted_by_kind(kinds)
    return fewer


def loss_tree(deleted: list[Json]) -> list[Node]:
    return _Losses(deleted).below(None, 0)[0]


def _verdict(removal: Json, act: str, volumes: int, unwanted: int) -> tuple[str, Tone]:
    unknown = len(removal["unknown"])
    if not removal["deleted"] and unknown:
        return f"Cannot tell: {act} may delete {count(unknown, 'object')}", "warn"
    if not removal["deleted"] and not removal["complete"]:
        return f"Cannot tell what {act} deletes", "warn"
    objects = count(len(removal["deleted"]), "object") if removal["deleted"] else "nothing"
    if [each["object"] for each in removal["deleted"]] == [removal["object"]]:
        objects, volumes = "nothing else", 0
    verdict = f"{act[0].upper()}{act[1:]} deletes {objects}"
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
    words = ["It has a keep annotation."] if outcome.get("markedToKeep") else []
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

    def __init__(self, deleted: list[Json]) -> None:
        lost = {_key(each["object"]) for each in deleted}
        # A cause that was not seen itself, such as a Namespace that dumps lack, is not in the list.
        self._effects = grouped(deleted, lambda each: key if (key := _key(each.get("via"))) in lost else None)

    def below(self, cause: Json | None, depth: int) -> tuple[list[Node], int]:
        """The nodes of what a loss takes with it, and the rank of the most important of them all."""
        effects = self._effects.pop(_key(cause), [])
        if depth == _DEEPEST:
            for each in effects:
                effects += self._effects.pop(_key(each["object"]), [])
        ranked = sorted((self._ranked(each, depth) for each in effects), key=lambda pair: pair[0])
        nodes = [node for _, node in ranked]
        shown = max(sum(rank != self._OTHER for rank, _ in ranked), _FEW // 2 if depth else _FEW)
        return _counted_after(shown, nodes), ranked[0][0] if ranked else self._OTHER

    def _ranked(self, outcome: Json, depth: int) -> tuple[int, Node]:
        kind = outcome["object"]["kind"]
        rank = self._WORKLOAD if kind in WORKLOADS else self._OTHER
        rank = self._VOLUME if kind in VOLUMES else self._UNWANTED if _objection(outcome) else rank
        node = _node(outcome, "bad" if rank < self._WORKLOAD else "plain")
        if 0 < depth < _DEEPEST:
            node.remark = node.remark.replace(name_of(outcome["via"]), f"that {outcome['via']['kind']}")
        node.children, below = self.below(outcome["object"], depth + 1)
        return min(rank, below), node
