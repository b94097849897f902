"""What the three formats need to draw a Tree."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from namespacecheck.pages.page import Node, Page, Tree


class Line(NamedTuple):
    branches: str
    """What stands before the node's first line."""
    margin: str
    """What stands before its further lines."""
    depth: int
    node: Node
    siblings: list[Node]


def lines(tree: Tree) -> Iterator[Line]:
    """The nodes that are not folded away."""
    for node in tree.nodes:
        yield from _lines(node, tree.nodes, "", "", 0)


def _lines(node: Node, siblings: list[Node], branches: str, margin: str, depth: int) -> Iterator[Line]:
    children = [] if node.folded else node.children
    yield Line(branches, margin + ("│  " if children else "   "), depth, node, siblings)
    for child in children:
        first, further = ("└─ ", "   ") if child is children[-1] else ("├─ ", "│  ")
        yield from _lines(child, children, margin + first, margin + further, depth + 1)


def walk(nodes: list[Node]) -> Iterator[Node | None]:
    """Every node, folded away or not, and None after the last child of each."""
    for node in nodes:
        yield node
        if node.children:
            yield from walk(node.children)
            yield None


class Filters:
    """The menus that filter a page's trees. They work by CSS alone, so that a report needs no script."""

    def __init__(self, page: Page) -> None:
        self._classes: dict[tuple[str, str], str] = {}
        self._of_node: dict[int, str] = {}
        for block in (block for section in page.sections for block in section.blocks):
            for node in block.nodes if isinstance(block, Tree) else ():
                self._classify(node)
        menus = defaultdict(list)
        for (facet, value), name in sorted(self._classes.items()):
            menus[facet].append((name, value))
        self.menus = {facet: options for facet, options in menus.items() if len(options) > 1}

    def classes(self, node: Node) -> str:
        """A node shows while it, or one below it, has each value that is chosen."""
        return self._of_node.get(id(node), "")

    def _classify(self, node: Node) -> set[str]:
        names = {self._classes.setdefault(facet, f"f{len(self._classes)}") for facet in node.facets}
        for child in node.children:
            names |= self._classify(child)
        if names:
            self._of_node[id(node)] = sys.intern(" ".join(["filtered", *sorted(names)]))
        return names
