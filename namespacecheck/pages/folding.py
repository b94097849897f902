"""Keeps the long parts of a page short, unless --all was given. Each fold names that flag.

A page is built from its document alone, many calls deep, so how far it folds is set around the building.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from namespacecheck.pages.page import Block, Bullets, Page, Paragraph

T = TypeVar("T")

HINT = "(add --all)"
_format = ContextVar("format", default="table")
_unfolded = ContextVar("unfolded", default=False)


@contextmanager
def building_for(output_format: str, *, unfolded: bool) -> Iterator[None]:
    format_before, unfolded_before = _format.set(output_format), _unfolded.set(unfolded)
    try:
        yield
    finally:
        _format.reset(format_before)
        _unfolded.reset(unfolded_before)


def shows_all() -> bool:
    return _unfolded.get()


def for_terminal() -> bool:
    return _format.get() == "table"


def in_short() -> bool:
    """Whether a page has only the answer, and what needs a decision. Files are for the record."""
    return for_terminal() and not shows_all()


def without_details(page: Page) -> Page:
    if in_short():
        page.left_out = [section.title for section in page.sections if section.is_detail]
        page.sections = [section for section in page.sections if not section.is_detail]
    return page


def can_be_opened() -> bool:
    """Whether the reader can open a fold of a tree with a click."""
    return _format.get() == "html"


def first(items: list[T], limit: int | None) -> list[T]:
    return items if shows_all() else items[:limit]


def folded(lines: Sequence[str], limit: int) -> list[str]:
    """At most `limit` lines, the last of which counts what is left out."""
    if shows_all() or len(lines) <= limit:
        return list(lines)
    return [*lines[: limit - 1], f"and {len(lines) - limit + 1:,} more {HINT}"]


def bullets(lines: list[str], limit: int, key: str) -> list[Block]:
    shown = first(lines, limit)
    return [Bullets(shown), *left_out(len(lines), len(shown), key)] if lines else []


def left_out(total: int, shown: int, key: str) -> list[Block]:
    """`key` is where the JSON has them all."""
    if total <= shown:
        return []
    more = f"{total - shown:,} more {'is' if total - shown == 1 else 'are'} not shown"
    return [Paragraph(f"{more}. Add --all, or see .{key} in the JSON.", quiet=True)]
