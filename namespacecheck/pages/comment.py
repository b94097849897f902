"""Shortens a page until it fits into a comment on a pull request."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any

from namespacecheck.pages.page import Node, Page

LONGEST = 65_000
"""Bytes. GitHub takes 65,536 characters."""
_STEPS = (200, 100, 50, 25, 12, 6, 3)
_CHARACTERS_AN_ITEM = 40


def fitted(page: Page, draw: Callable[[Page], bytes]) -> bytes:
    """The gravest comes first in each list, so each loses its end."""
    drawn = draw(page)
    for most in _STEPS:
        if len(drawn) < LONGEST:
            break
        drawn = draw(
            replace(_cut(page, most), lead=f"{_cut(page.lead, most)} This is shortened: the JSON has all.")
        )
    return drawn


def _cut(value: Any, most: int) -> Any:
    if isinstance(value, str):
        longest = most * _CHARACTERS_AN_ITEM
        return value if len(value) <= longest else f"{value[:longest]}…"
    if isinstance(value, list):
        if len(value) > most and isinstance(value[0], Node | str):
            rest = f"… {len(value) - most:,} more"
            return [*_cut(value[:most], most), Node(rest) if isinstance(value[0], Node) else rest]
        return [_cut(item, most) for item in value]
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{each.name: _cut(getattr(value, each.name), most) for each in fields(value)})
    return value
