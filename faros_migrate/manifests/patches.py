"""Works out patches, and what a client-side apply removes."""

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


def mergeable(wanted: Any, live: Any) -> Any:
    """Leaves out the lists that already agree and that a strategic merge would garble.

    It tells items apart by one field alone, so it takes port 53/TCP and port 53/UDP for the same.
    """
    if isinstance(wanted, dict) and isinstance(live, dict):
        return {
            name: mergeable(value, live.get(name))
            for name, value in wanted.items()
            if not (_may_repeat_keys(name, value) and _contains(live.get(name), value))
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
            if _may_repeat_keys(name, wanted.get(name)) and not _contains(value, wanted[name])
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


def _contains(live: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict) and isinstance(live, dict):
        return all(_contains(live.get(name), value) for name, value in wanted.items())
    if isinstance(wanted, list) and isinstance(live, list):
        return len(live) == len(wanted) and all(map(_contains, live, wanted))
    return bool(live == wanted or not (live or wanted))
