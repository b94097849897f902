"""The tables of a plan or a preview that changes the owner of objects."""

import json
from collections.abc import Iterable
from difflib import SequenceMatcher
from typing import Any

from namespacecheck.objects import Json
from namespacecheck.pages.folding import first, for_terminal, left_out
from namespacecheck.pages.page import Block, Figure, Paragraph, Table
from namespacecheck.pages.wording import name_of
from namespacecheck.text import MASK, count

_ROWS = 500
_ROWS_IN_TERMINAL = 25


def changes_figure(objects: list[Json], owner: str, *, is_complete: bool) -> Figure:
    if changes := sum(len(given["changes"]) for given in objects):
        return Figure("Would change", count(changes, "field"), f"At the first syncs of {owner}.", "bad")
    if not is_complete:
        return Figure("Would change", "Not known", "Not everything could be previewed.", "warn")
    return Figure("Would change", "No field", "At the new owner's first sync, by a dry run.", "good")


def changes_table(objects: list[Json], key: str) -> list[Block]:
    rows: list[list[str | int]] = [
        [
            name_of(given["object"]),
            change["field"],
            *map(as_text, differing_lines(change["live"], change["after"])),
        ]
        for given in objects
        for change in given["changes"]
    ]
    # The operator is asked to accept these, so a terminal shows as many as a file does.
    blocks = _table(["Object", "Field", "Now", "Afterwards"], rows, key, _ROWS)
    return [*blocks, *if_hidden(change for given in objects for change in given["changes"])]


def if_hidden(changes: Iterable[Json]) -> list[Block]:
    hidden = any(MASK in change.values() for change in changes)
    return [Paragraph(f"{MASK} is a hidden value. --show-values shows those that are no secret.")] * hidden


def differing_lines(one: Any, other: Any) -> tuple[Any, Any]:
    """Of two files' texts, only the lines that the other lacks at that place."""
    if not (isinstance(one, str) and isinstance(other, str)) or one == other:
        return one, other
    ones, others = one.splitlines(keepends=True), other.splitlines(keepends=True)
    edits = [each[1:] for each in SequenceMatcher(None, ones, others).get_opcodes() if each[0] != "equal"]
    before, after = "…" * (edits[0][0] > 0), "…" * (edits[-1][1] < len(ones))
    return (
        before + "…".join("".join(ones[start:end]) for start, end, _, _ in edits) + after,
        before + "…".join("".join(others[start:end]) for _, _, start, end in edits) + after,
    )


def table(headings: list[str], rows: list[list[str | int]], key: str) -> list[Block]:
    """`key` is where the JSON has all the rows."""
    return _table(headings, rows, key, _ROWS_IN_TERMINAL if for_terminal() else _ROWS)


def _table(headings: list[str], rows: list[list[str | int]], key: str, limit: int) -> list[Block]:
    shown = first(rows, limit)
    return [Table(headings, shown), *left_out(len(rows), len(shown), key)] if rows else []


def as_text(value: Any) -> str:
    if value is None:
        return "(absent)"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
