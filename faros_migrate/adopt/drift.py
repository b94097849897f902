"""Amends a manifest until applying it changes nothing, and spells the amendment as a JSON patch."""

import base64
from collections.abc import Iterator
from typing import Any, NamedTuple

from faros_migrate.manifests import restored
from faros_migrate.manifests.fields import content, json_pointer, with_metadata
from faros_migrate.manifests.lists import item_key
from faros_migrate.tools.own_metadata import ownership_metadata_on
from namespacecheck.kube.resource import amount_of
from namespacecheck.objects import Json
from namespacecheck.secrecy.known import is_secret

ABSENT: Any = object()
_UNKNOWN: Any = object()

Pointer = tuple[str | int, ...]


def with_encoded_data(manifest: Json) -> Json:
    """A Secret as the server stores it."""
    if not (is_secret(manifest) and isinstance(texts := manifest.get("stringData"), dict)):
        return manifest
    encoded = {key: base64.b64encode(str(text or "").encode()).decode() for key, text in texts.items()}
    rest = {name: part for name, part in manifest.items() if name != "stringData"}
    return rest | {"data": (manifest.get("data") or {}) | encoded}


def marked_like(body: Json, manifest: Json, annotations: Json) -> Json:
    """With the manifest's version of the ownership metadata, and with these annotations."""
    for part, names in ownership_metadata_on(body).items():
        theirs = manifest["metadata"].get(part) or {}
        body = with_metadata(
            body, part, {name: theirs.get(name) for name in names + ownership_metadata_on(manifest)[part]}
        )
    return with_metadata(body, "annotations", annotations)


def amended(manifest: Json, live: Json, synced: Json | None, settled: Json, annotations: Json) -> Json:
    """The manifest with the live value of each field that a sync would change, or that `settled` lacks.

    `synced` is None where the server refused the manifest. `annotations` are meant to differ.
    """
    # Such as the generation of a DaemonSet's template, which a dry run counts up.
    counters = {
        name: (manifest["metadata"].get("annotations") or {}).get(name) for name in restored.ANNOTATIONS
    }

    def view(body: Json) -> Json:
        seen = content(marked_like(body, manifest, annotations | counters))
        seen["metadata"].pop("ownerReferences", None)
        return seen

    declared = view(manifest)
    wanted: Json = _towards(declared, view(live), view(synced) if synced else _UNKNOWN, view(settled))
    if wanted == declared:
        return manifest
    rest = {name: part for name, part in manifest.items() if name not in declared}
    metadata = {name: part for name, part in manifest["metadata"].items() if name not in declared["metadata"]}
    return rest | {"metadata": None} | wanted | {"metadata": metadata | wanted["metadata"]}


def _towards(declared: Any, live: Any, synced: Any, settled: Any) -> Any:
    if live == synced == settled:
        return declared
    if isinstance(live, dict) and isinstance(declared or {}, dict):
        return _towards_map(declared or {}, live, synced, settled) or (
            declared if live and not declared else {}
        )
    if isinstance(live, list) and isinstance(declared, list):
        if key := item_key(declared, live):

            def by_key(items: Any) -> Any:
                return {item.get(key): item for item in items} if isinstance(items, list) else items

            mine, others = by_key(declared), (by_key(synced), by_key(settled))
            return [
                _towards(mine[name], item, *(_part(each, name) for each in others)) if name in mine else item
                for name, item in by_key(live).items()
            ]
        if len(declared) == len(live):
            return [
                _towards(declared[at], item, _part(synced, at), _part(settled, at))
                for at, item in enumerate(live)
            ]
    # Without the server's word, what is empty is taken to leave the choice to the server.
    left_open = synced is _UNKNOWN and declared in (None, "") and live == settled
    return declared if left_open or (synced is _UNKNOWN and _same_quantity(declared, live)) else live


def _towards_map(declared: Json, live: Json, synced: Any, settled: Any) -> Json:
    wanted = {}
    for name in declared | live:
        after, before = _part(synced, name), _part(settled, name)
        if name not in live:
            if not declared[name] if after is _UNKNOWN else after is None and before is None:
                wanted[name] = declared[name]
        elif name in declared:
            wanted[name] = _towards(declared[name], live[name], after, before)
        elif before != live[name] or (after is not _UNKNOWN and after != live[name]):
            wanted[name] = _towards(None, live[name], after, before)
    return wanted


def _part(whole: Any, name: Any) -> Any:
    if isinstance(whole, list):
        return whole[name] if isinstance(name, int) and name < len(whole) else None
    return whole.get(name) if isinstance(whole, dict) else _UNKNOWN if whole is _UNKNOWN else None


def _same_quantity(one: Any, other: Any) -> bool:
    try:
        return amount_of(one) == amount_of(other)
    except (ValueError, ArithmeticError):
        return bool(one == other)


class Edit(NamedTuple):
    pointer: Pointer
    before: Any
    after: Any
    """This or `before` may be ABSENT."""
    guards: tuple[tuple[Pointer, Any], ...] = ()
    """What identifies each item of a list that the pointer passes through."""

    @property
    def names(self) -> tuple[str, ...]:
        """Of the fields on the way. The value of an environment variable goes by the variable's name."""
        names = tuple(part for part in self.pointer if isinstance(part, str))
        return (*names[:-1], str(self.guards[-1][1])) if names[-1] == "value" and self.guards else names


def edits(before: Any, after: Any, at: Pointer = (), guards: tuple[Any, ...] = ()) -> Iterator[Edit]:
    """In an order in which they can be made."""
    if before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            yield from edits(before.get(name, ABSENT), after.get(name, ABSENT), (*at, name), guards)
        return
    if isinstance(before, list) and isinstance(after, list) and (key := item_key(before, after)):
        old, new = ({item[key]: item for item in items} for items in (before, after))
        if [name for name in old if name in new] == [name for name in new if name in old]:
            for index, name in reversed(list(enumerate(old))):
                guard = (*at, index, key), name
                yield from edits(old[name], new.get(name, ABSENT), (*at, index), (*guards, guard))
            for index, name in enumerate(new):
                if name not in old:
                    yield Edit((*at, index), ABSENT, new[name], guards)
            return
    yield Edit(at, before, after, guards)


def json_patch(changes: list[Edit]) -> list[Json]:
    """It starts with tests, so that it fails on a later chart that has its lists in another order."""
    guards = dict(guard for edit in changes for guard in edit.guards)
    operations = [
        {"op": "test", "path": json_pointer(*pointer), "value": value} for pointer, value in guards.items()
    ]
    for edit in changes:
        if edit.after is ABSENT:
            operations.append({"op": "remove", "path": json_pointer(*edit.pointer)})
        else:
            # In a map, `add` replaces what is there, even null.
            operations.append({"op": "add", "path": json_pointer(*edit.pointer), "value": edit.after})
    return operations
