"""The one change of text that brings a YAML value nearer to another, in the style of what is around it."""

import json
import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from faros_migrate.manifests.yaml_nodes import Node
from namespacecheck.formats import yaml_scalars

_PLAIN = re.compile(r"(?:--?|\.{0,2}/)?\w(?:[\w./=@+-]|:(?=[\w/]))*", re.A)
_JSON = re.compile(r'\s*\{\s*"')
_INDENTED_LIST = re.compile(r"^( *)[\w.-]+:[ \t]*\r?\n\1( +)- ", re.M)


class Splice(NamedTuple):
    start: int
    end: int
    text: str
    """With line feeds, whatever the file ends its lines with."""


def canonical(value: Any) -> str:
    """Python takes 1 for true, and JSON does not."""
    return json.dumps(value, sort_keys=True)


@dataclass
class Splicer:
    text: str

    def towards(self, node: Node, value: Any, wanted: Any, parent: Node | None = None) -> Splice:
        """For the first difference between `value`, which `node` holds, and `wanted`."""
        if node.children and type(value) is type(wanted) and (wanted or node.flow):
            if node.kind == "mapping":
                return self._in_mapping(node, value, wanted, parent)
            return self._in_sequence(node, value, wanted)
        return self._replace(node, wanted, parent)

    def block(self, value: Any) -> list[str]:
        """The lines of a value that starts in the first column."""
        if not _is_filled(value):
            return [_inline(value)]
        if isinstance(value, list):
            items = map(self.block, value)
            return [f"{'  ' if at else '- '}{line}" for item in items for at, line in enumerate(item)]
        lines = []
        for key, child in value.items():
            lines += f"{_inline(key)}:{self._after_colon(child, 0)}".split("\n")
        return lines

    def line_start(self, index: int) -> int:
        return self.text.rfind("\n", 0, index) + 1

    def line_end(self, index: int) -> int:
        return index + len(self.text[index:].partition("\n")[0].removesuffix("\r"))

    def next_line(self, index: int) -> int:
        return self.text.find("\n", index) + 1 or len(self.text)

    def _in_mapping(self, node: Node, value: Any, wanted: Any, parent: Node | None) -> Splice:
        written = [key.text for key, _ in node.entries]
        for at, key in enumerate(wanted):
            if key in value and canonical(value[key]) == canonical(wanted[key]):
                continue
            if key in written:
                return self.towards(node.entries[written.index(key)][1], value[key], wanted[key], node)
            # A key that `<<` brings in is overridden only from below it.
            above = [*list(wanted)[:at], "<<"]
            place = max((written.index(name) + 1 for name in above if name in written), default=0)
            return self._insert(node, place, {key: wanted[key]})
        gone = next(key for key in value if key not in wanted)
        return (
            self._remove(node, written.index(gone))
            if gone in written
            else self._replace(node, wanted, parent)
        )

    def _in_sequence(self, node: Node, value: Any, wanted: Any) -> Splice:
        matcher = SequenceMatcher(None, [*map(canonical, value)], [*map(canonical, wanted)], autojunk=False)
        _, start, end, first, last = next(code for code in matcher.get_opcodes() if code[0] != "equal")
        if first == last:
            return self._remove(node, start)
        if start == end:
            return self._insert(node, start, [wanted[first]])
        return self.towards(node.children[start], value[start], wanted[first], node)

    def _replace(self, node: Node, wanted: Any, parent: Node | None) -> Splice:
        is_block = bool(node.children) and not node.flow
        if parent is None or parent.flow or not (is_block or _is_filled(wanted)):
            space = " " if node.start == node.end else ""
            return Splice(node.start, node.end, space + _inline(wanted, node.style or self._style_of(parent)))
        at = next(at for at, (_, last) in enumerate(parent.entries) if last is node)
        start = self._entry_start(parent, at)
        column, end = start - self.line_start(start), self.line_end(node.end)
        if parent.kind == "sequence":
            entry = ("\n" + " " * column).join(self.block([wanted]))
        else:
            key = parent.entries[at][0]
            entry = f"{self.text[start : key.end]}:{self._after_colon(wanted, column)}"
        first, separator, rest = entry.partition("\n")
        comments = "".join(f" {comment}" for comment in self._comments(parent, start, end))
        return Splice(start, end, first + comments + separator + rest)

    def _insert(self, node: Node, at: int, entry: Any) -> Splice:
        """`entry` is a collection of one."""
        entries, style = node.entries, self._style_of(node)
        start = self._entry_start(node, max(at - 1, 0))
        margin = self.text[self.line_start(start) : start]
        if node.flow:
            text = _inline(entry, style)[1:-1]
            comma = ", " if margin.strip() else f",\n{margin}"
            end = entries[at - 1][1].end
            return Splice(end, end, comma + text) if at else Splice(start, start, text + comma)
        newline = "\n" + " " * len(margin)
        is_word = isinstance(entry, list) and isinstance(entry[0], str)
        text = f"- {_inline(entry[0], style)}" if is_word else newline.join(self.block(entry))
        if not at:
            return Splice(start, start, text + newline)
        end = self.line_end(entries[at - 1][1].end)
        return Splice(end, end, newline + text)

    def _remove(self, node: Node, at: int) -> Splice:
        entries = node.entries
        start, end = self._entry_start(node, at), entries[at][1].end
        if node.flow:
            if at + 1 < len(entries):
                end = entries[at + 1][0].start
            else:
                start, end = (entries[at - 1][1].end, end) if at else (node.start + 1, node.end - 1)
            margin = re.sub(r"\S", " ", self.text[self.line_start(end) : end])
            return Splice(
                start, end, "".join(f" {each}\n{margin}" for each in self._comments(node, start, end))
            )
        margin, end = self.text[self.line_start(start) : start], self.line_end(end)
        if comments := self._comments(node, start, end):
            return Splice(start, end, ("\n" + " " * len(margin)).join(comments))
        if margin.strip():  # The line also holds the dash of a list.
            following = self.text[end:]
            return Splice(start, end + len(following) - len(following.lstrip()), "")
        if end == len(self.text):
            return Splice(len(self.text[:start].rstrip()), end, "")
        return Splice(self.line_start(start), self.next_line(end), "")

    def _entry_start(self, node: Node, at: int) -> int:
        first = node.entries[at][0]
        if node.flow or node.kind == "mapping":
            return first.start
        if not at:
            return node.start
        after = node.children[at - 1].end
        return after + re.sub(r"#.*", lambda found: " " * len(found[0]), self.text[after : first.end]).index(
            "-"
        )

    def _comments(self, node: Node, start: int, end: int) -> list[str]:
        between, position = [], start
        for scalar in node.scalars():
            if start <= scalar.start < end:
                between.append(self.text[position : scalar.start])
                position = scalar.end
        return re.findall(r"#[^\r\n]*", "".join([*between, self.text[position:end]]))

    def _style_of(self, node: Node | None) -> str:
        """The quote that a new item of a collection gets."""
        if _JSON.match(self.text):
            return '"'
        first = next(node.scalars(), None) if node and (node.flow or node.kind == "sequence") else None
        return first.style if first else ""

    def _after_colon(self, value: Any, column: int) -> str:
        if not _is_filled(value):
            return f" {_inline(value)}"
        indented = _INDENTED_LIST.search(self.text)
        step = 2 if isinstance(value, dict) else len(indented[2]) if indented else 0
        return "".join(f"\n{' ' * (column + step)}{line}" for line in self.block(value))


def _is_filled(value: Any) -> bool:
    return isinstance(value, dict | list) and bool(value)


def _inline(value: Any, style: str = "") -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_inline(k, style)}: {_inline(v, style)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(_inline(item, style) for item in value) + "]"
    if not isinstance(value, str) or not value.isprintable():
        return json.dumps(value)
    if style == "'":
        return "'" + value.replace("'", "''") + "'"
    # Text that starts with a digit is a date or a time to some readers.
    is_plain = _PLAIN.fullmatch(value) and not value[0].isdigit() and yaml_scalars.resolve(value) == value
    return value if is_plain and style != '"' else json.dumps(value, ensure_ascii=False)
