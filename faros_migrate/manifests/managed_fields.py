"""Who wrote each field, and what a server-side apply removes once it has taken those of other managers."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from faros_migrate.manifests.fields import child_path, json_pointer
from faros_migrate.manifests.lists import pairs
from namespacecheck.objects import Json


class Written(NamedTuple):
    """A field, and a manager that holds it."""

    field: str
    """As a change names it."""
    pointer: str
    """As JSON Patch names it."""
    manager: str

    def wrote(self, field: str) -> bool:
        """An atomic map or list is held whole."""
        return field == self.field or field.startswith((f"{self.field}.", f"{self.field}["))


def writers_of(body: Json) -> list[Written]:
    def walk(value: Any, held: Json, field: str, pointer: str) -> Iterator[tuple[str, str]]:
        if not held:
            yield field, pointer
        elif isinstance(value, dict):
            for name in (name for name in value if f"f:{name}" in held):
                below = pointer + json_pointer(name)
                yield from walk(value[name], held[f"f:{name}"], child_path(field, name), below)
        elif isinstance(value, list):
            items = _items(held)
            for at, (label, item, _) in enumerate(pairs(value, [])):
                if node := _node_of(item, items):
                    yield from walk(item, node, f"{field}[{label}]", f"{pointer}/{at}")

    return [
        Written(field, pointer, entry.get("manager") or "")
        for entry in body["metadata"].get("managedFields") or []
        if entry.get("fieldsV1")
        for field, pointer in walk(body, entry["fieldsV1"], "", "")
    ]


def without_managers(body: Json, is_taken: Callable[[Json], bool]) -> Json:
    """Less each field that only the chosen entries of the object's managedFields hold."""
    taken, kept = fields_of(body, is_taken), fields_of(body, lambda entry: not is_taken(entry))
    # No manager holds an object's name, so one that alone has set an annotation would take that along.
    pruned: Json = _pruned(body, taken, {"f:metadata": {}} | kept)
    return pruned


def held_by(body: Json, is_chosen: Callable[[Json], bool]) -> Json:
    """Only the fields that the chosen entries of the object's managedFields hold."""

    def part(value: Any, held: Json) -> Any:
        if held.keys() == {"."}:
            return value
        if isinstance(value, dict):
            return {
                name: part(child, held[f"f:{name}"]) for name, child in value.items() if f"f:{name}" in held
            }
        items = _items(held)
        return [part(item, node) for item in value if (node := _node_of(item, items))] if items else None

    found: Json = part(body, fields_of(body, is_chosen))
    return found


def fields_of(body: Json, is_chosen: Callable[[Json], bool]) -> Json:
    entries = body["metadata"].get("managedFields") or []
    return _union(entry.get("fieldsV1") or {} for entry in entries if is_chosen(entry))


def _pruned(value: Any, taken: Json, kept: Json) -> Any:
    """A field goes whole unless someone holds it or a part of it. An item stays only if it is held itself."""
    if taken and isinstance(value, dict):
        return {
            name: _pruned(child, taken.get(f"f:{name}", {}), kept.get(f"f:{name}", {}))
            for name, child in value.items()
            if f"f:{name}" in kept or f"f:{name}" not in taken
        }
    if taken and isinstance(value, list):
        in_taken, in_kept = _items(taken), _items(kept)
        nodes = ((item, _node_of(item, in_taken), _node_of(item, in_kept)) for item in value)
        return [
            _pruned(item, mine, theirs) for item, mine, theirs in nodes if "." in theirs or "." not in mine
        ]
    return value


def _items(fields: Json) -> list[tuple[Any, Json]]:
    """Each item of a list, by its key fields or its value."""
    return [(json.loads(name[2:]), node) for name, node in fields.items() if name.startswith(("k:", "v:"))]


def _node_of(item: Any, items: list[tuple[Any, Json]]) -> Json:
    for identity, node in items:
        keyed = isinstance(identity, dict) and isinstance(item, dict)
        if identity.items() <= item.items() if keyed else identity == item:
            return node
    return {}


def _union(sets: Iterable[Json]) -> Json:
    """In the result "." marks every field that is held itself, which managedFields leaves out of a leaf."""
    union: Json = {}

    def add(into: Json, fields: Json) -> None:
        for name, node in fields.items():
            child = into.setdefault(name, {})
            if name != ".":
                add(child, node or {".": {}})

    for fields in sets:
        add(union, fields)
    return union
