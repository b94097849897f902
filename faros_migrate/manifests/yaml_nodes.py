"""Where each value of a YAML text stands, by the parser's marks."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import yaml

from namespacecheck.formats.libyaml import CSafeLoader

_COMMENT = re.compile(r"#.*")
_PROPERTIES = re.compile(r"(?:[&!]\S*\s+(?:#.*\s+)*)*")
"""An anchor or a tag, which the parser counts as part of the value."""


@dataclass
class Node:
    kind: Literal["scalar", "alias", "mapping", "sequence"]
    start: int
    end: int
    """Of its last character that is not blank."""
    text: str = ""
    style: str = ""
    """A scalar's quote, or the sign that opens a block scalar."""
    flow: bool = False
    """Whether it is a collection in brackets."""
    children: list["Node"] = field(default_factory=list)
    """Of a mapping, its keys and values in turn."""

    @property
    def entries(self) -> list[tuple["Node", "Node"]]:
        """The first and last node of each entry: a key and its value, or one item twice."""
        if self.kind == "mapping":
            return list(zip(self.children[::2], self.children[1::2], strict=True))
        return [(item, item) for item in self.children]

    def scalars(self) -> Iterator["Node"]:
        return (scalar for scalar, _ in _scalars(self))


@dataclass
class Document:
    start: int
    """Of its `---`, or else of its first value."""
    root: Node


def parse(text: str) -> list[Document]:
    """The text must be valid YAML."""
    documents: list[Document] = []
    stack: list[Node] = []
    opening: Any = None
    events: Iterator[Any] = yaml.parse(text, Loader=CSafeLoader)
    for event in events:
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, yaml.DocumentStartEvent):
            opening = event
            continue
        if isinstance(event, yaml.CollectionStartEvent):
            kind: Any = "mapping" if isinstance(event, yaml.MappingStartEvent) else "sequence"
            stack.append(Node(kind, _after_properties(text, start), end, flow=bool(event.flow_style)))
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            node = stack.pop()
            node.end = end if node.flow else node.children[-1].end
        elif isinstance(event, yaml.ScalarEvent):
            end = start + len(text[start:end].rstrip())
            node = Node(
                "scalar", min(_after_properties(text, start), end), end, event.value, event.style or ""
            )
        elif isinstance(event, yaml.AliasEvent):
            node = Node("alias", start, end)
        else:
            continue
        if stack:
            stack[-1].children.append(node)
        else:
            documents.append(Document(opening.start_mark.index, node))
    return documents


def masked(text: str, documents: list[Document], shown: Callable[[str], str]) -> str:
    """The text without its comments, and with each value, but no key, as `shown` gives it."""
    parts, position = [], 0
    for scalar, is_key in (each for document in documents for each in _scalars(document.root)):
        written = text[scalar.start : scalar.end]
        if not is_key and written and (value := shown(scalar.text)) != scalar.text:
            written = " ".join(value.split()) + "\n" * written.count("\n")
        parts += [_COMMENT.sub("", text[position : scalar.start]), written]
        position = scalar.end
    return "".join([*parts, _COMMENT.sub("", text[position:])])


def _scalars(node: Node, *, is_key: bool = False) -> Iterator[tuple[Node, bool]]:
    if node.kind == "scalar":
        yield node, is_key
    for at, child in enumerate(node.children):
        yield from _scalars(child, is_key=node.kind == "mapping" and at % 2 == 0)


def _after_properties(text: str, start: int) -> int:
    found = _PROPERTIES.match(text, start)
    return found.end() if found else start
