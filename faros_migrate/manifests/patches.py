"""Works out patches, and what a client-side apply removes."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from faros_migrate.manifests.lists import ITEM_KEYS, are_records, pairs
from namespacecheck.objects import Json


class Edit(NamedTuple):
    body: Json
    """The object as it was read."""
    patch: Json | None
    """A merge patch, or None to delete the object."""
    purpose: str
    subresource: str = ""


def merge_patch(before: Any, after: Any) -> Any:
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return after
    changed = {
        name: merge_patch(before.get(name), new) for name, new in after.items() if before.get(name) != new
    }
    return dict.fromkeys(before.keys() - after.keys()) | changed


def merged(base: Json, over: Json) -> Json:
    """As Helm and Flux put values together: maps are merged, and a list is replaced."""
    both = (key for key in over if isinstance(over[key], dict) and isinstance(base.get(key), dict))
    return base | over | {key: merged(base[key], over[key]) for key in both}


def with_values_of(body: Any, other: Any, pointers: Iterable[str]) -> Any:
    """With what `other` has, or lacks, at each of these JSON pointers."""

    def taken(value: Any, theirs: Any, steps: list[str]) -> Any:
        if not steps:
            return theirs
        step, *rest = steps
        if isinstance(value, list) and isinstance(theirs, list) and step.isdecimal():
            at = int(step)
            new = taken(next(iter(value[at:]), None), next(iter(theirs[at:]), None), rest)
            return [*value[:at], *[new] * (new is not None), *value[at + 1 :]]
        mine, others = (each if isinstance(each, dict) else {} for each in (value, theirs))
        if step not in mine and step not in others:
            return value
        entries = mine | {step: taken(mine.get(step), others.get(step), rest)}
        return {name: child for name, child in entries.items() if child is not None or name != step}

    for pointer in pointers:
        body = taken(
            body, other, [each.replace("~1", "/").replace("~0", "~") for each in pointer.split("/")[1:]]
        )
    return body


def mergeable(wanted: Any, live: Any) -> Any:
    """Leaves out the lists that already agree and that a strategic merge would garble.

    It tells items apart by one field alone, so it takes port 53/TCP and port 53/UDP for the same.
    """
    if isinstance(wanted, dict) and isinstance(live, dict):
        return {
            name: mergeable(value, live.get(name))
            for name, value in wanted.items()
            if not (_may_repeat_keys(name, value) and contains(live.get(name), value))
        }
    if isinstance(wanted, list) and isinstance(live, list):
        return [mergeable(one, other) for _, one, other in pairs(wanted, live) if one is not None]
    return wanted


def with_repeated_keys(stored: Any, wanted: Any) -> Any:
    """Puts git's version in place of each such list that does not agree.

    A merge may garble the list just as Faros's did, and so hide that the new owner would change it.
    """
    if isinstance(stored, dict) and isinstance(wanted, dict):
        return {
            name: wanted[name]
            if _may_repeat_keys(name, wanted.get(name)) and not contains(value, wanted[name])
            else with_repeated_keys(value, wanted.get(name))
            for name, value in stored.items()
        }
    if isinstance(stored, list) and isinstance(wanted, list):
        return [with_repeated_keys(one, other) for _, one, other in pairs(stored, wanted)][: len(stored)]
    return stored


def _may_repeat_keys(name: str, items: Any) -> bool:
    if name not in ("ports", "env") or not items or not are_records(items):
        return False
    key = next((key for key in ITEM_KEYS if key in items[0]), "")
    return len({str(item.get(key)) for item in items}) < len(items)


def contains(live: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict) and isinstance(live, dict):
        return all(contains(live.get(name), value) for name, value in wanted.items())
    if isinstance(wanted, list) and isinstance(live, list):
        return len(live) == len(wanted) and all(map(contains, live, wanted))
    return bool(live == wanted or not (live or wanted))
