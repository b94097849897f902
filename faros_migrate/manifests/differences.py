"""Compares two states of an object field by field, for people to read."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from faros_migrate.manifests.disclosure import Disclosure
from faros_migrate.manifests.fields import child_path, content
from faros_migrate.manifests.lists import are_records, item_key, pairs
from namespacecheck.objects import Json
from namespacecheck.secrecy.rule import Path, name_of
from namespacecheck.text import MASK

_ORDER = " (order)"


class Change(msgspec.Struct):
    """A field that a tool would set or remove. None stands for absent."""

    field: str
    live: Any
    after: Any


class _Side(NamedTuple):
    value: Any
    names: Path
    """Those that lead to it."""
    is_of_a_secret: bool = False
    """A chart's values and a policy may hold a whole Secret too."""

    def child(self, key: str) -> "_Side":
        entries = self.value or {}
        is_data = entries.get("kind") == "Secret" and key in ("data", "stringData")
        return _Side(entries.get(key), (*self.names, name_of(key, entries)), self.is_of_a_secret or is_data)


def changes(before: Json, after: Json, disclosure: Disclosure | None = None) -> list[Change]:
    """Ready to be shown and stored."""
    disclosure = disclosure or Disclosure()

    def shown(field: str, side: _Side, beside: _Side) -> Any:
        if side.value is None or field.endswith(_ORDER):
            return side.value
        value = MASK if side.is_of_a_secret else disclosure.shown(side.value, field, side.names)
        # Two masks would say nothing of a difference that nobody sees in the files either.
        return f"{MASK} and a newline" if value == MASK and side.value == f"{beside.value}\n" else value

    live, synced = (_Side(_compared(body), (), body["kind"] == "Secret") for body in (before, after))
    return [
        Change(field, shown(field, one, other), shown(field, other, one))
        for field, one, other in _differences(live, synced, "")
    ]


def without_values(found: list[Change]) -> list[Change]:
    return [Change(c.field, *(None if value is None else MASK for value in (c.live, c.after))) for c in found]


def _compared(body: Json) -> Json:
    """An owner reference is one value, and neither its place in the list nor a finalizer's means anything."""
    compared = content(body)
    metadata = compared["metadata"]
    metadata["finalizers"] = sorted(metadata.get("finalizers", []))
    owners = metadata.get("ownerReferences", [])
    metadata["ownerReferences"] = sorted(f"{owner['kind']} {owner['name']}" for owner in owners)
    return compared


def _differences(one: _Side, other: _Side, path: str) -> Iterator[tuple[str, _Side, _Side]]:
    """Down to single values, so that each can be judged by its own name."""
    before, after = one.value, other.value
    if before == after:
        return
    if isinstance(before or {}, dict) and isinstance(after or {}, dict) and (before or after):
        for key in (before or {}) | (after or {}):
            yield from _differences(one.child(key), other.child(key), child_path(path, key))
    elif are_records(before or []) and are_records(after or []) and (before or after):
        paired = list(pairs(before or [], after or []))
        for label, old, new in paired:
            yield from _differences(one._replace(value=old), other._replace(value=new), f"{path}[{label}]")
        common = [(label, new) for label, old, new in paired if old is not None and new is not None]
        moved = sorted(common, key=lambda pair: after.index(pair[1]))
        if item_key(before or [], after or []) and moved != common:
            was, becomes = (_Side([label for label, _ in each], ()) for each in (common, moved))
            yield path + _ORDER, was, becomes
    elif before not in (None, {}, []) or after not in (None, {}, []):
        yield path, one, other
