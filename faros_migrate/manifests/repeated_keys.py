"""The patch that Helm and kubectl send for a list in which the merge key repeats, as with 53/TCP and 53/UDP.

They pair the items of one key by position, and the server then takes them all for one. So to drop one of the
two removes both. The patch has to be theirs for a dry run to show that.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from faros_migrate.manifests.patches import merged
from namespacecheck.objects import Json


class NoPatch(Exception):
    """The client cannot work a patch out. The text is safe to show."""


def repeats(key: str, *lists: list[Json]) -> bool:
    return any(len({str(item.get(key)) for item in items}) < len(items) for items in lists)


def patch_of(name: str, key: str, applied: list[Json], wanted: list[Json], live: list[Json]) -> Json:
    """Returns the entries for the list of that name, in the patch of the map that holds it."""
    order = [item.get(key) for item in wanted]
    emptied, dropped, changed = [], [], []
    for before, after in _paired(applied, wanted, key):
        if before and not after:
            dropped.append({key: before.get(key), "$patch": "delete"})
        elif before and after and (removals := _removals(before, after)):
            emptied.append(removals | {key: after.get(key)})
    for now, after in _paired(live, wanted, key):
        if after and (news := _news(now or {}, after)):
            changed.append(news | {key: after.get(key)})
    changed.sort(key=lambda item: order.index(item[key]))
    ahead = iter(order)
    if live and not all(item[key] in ahead for item in changed):
        raise NoPatch(
            f"Its {name} repeats a {key} with other items in between, so no patch can put it in order."
        )
    items = changed if live else wanted
    if deletions := [*sorted(emptied, key=lambda item: order.index(item[key])), *dropped]:
        items = _joined(deletions, items, key)
        items.sort(key=lambda item: len(order) if "$patch" in item else order.index(item[key]))
    is_ordered = bool(deletions or (live and (items or order != [item.get(key) for item in live])))
    ordering = {f"$setElementOrder/{name}": [{key: each} for each in order]} if is_ordered and order else {}
    return ({name: items} if items else {}) | ordering


def _paired(ones: list[Json], others: list[Json], key: str) -> Iterator[tuple[Json | None, Json | None]]:
    """Their sort turns the items of one key around."""
    groups: dict[str, tuple[list[Json], list[Json]]] = defaultdict(lambda: ([], []))
    for side, items in enumerate((ones, others)):
        for item in reversed(items):
            groups[str(item.get(key))][side].append(item)
    for name in sorted(groups):
        yield from zip_longest(*groups[name])


def _removals(before: Any, after: Any) -> Json:
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return {}
    deeper = {name: _removals(before.get(name), value) for name, value in after.items()}
    return dict.fromkeys(before.keys() - after.keys()) | {name: each for name, each in deeper.items() if each}


def _news(now: Json, after: Json) -> Json:
    news = {name: value for name, value in after.items() if name not in now or now[name] != value}
    maps = [name for name in news if isinstance(now.get(name), dict) and isinstance(news[name], dict)]
    news |= {name: _news(now[name], news[name]) for name in maps}
    return {name: value for name, value in news.items() if value or name not in maps}


def _joined(deletions: list[Json], changes: list[Json], key: str) -> list[Json]:
    """Each change goes into the first item of its key, even where that item deletes the key."""
    items = list(deletions)
    for change in changes:
        at = next((at for at, item in enumerate(items) if item[key] == change.get(key)), len(items))
        items[at : at + 1] = [merged(items[at], change) if at < len(items) else change]
    return items
