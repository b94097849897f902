"""Guesses which of a chart's values would carry a change. Only a render decides whether one does."""

import base64
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

from faros_migrate.adopt.drift import ABSENT, Edit
from faros_migrate.manifests.checkout import Files
from faros_migrate.manifests.patches import merged
from faros_migrate.releases import charts
from namespacecheck.objects import Json, ObjectId
from namespacecheck.secrecy.names import sign_of
from namespacecheck.secrecy.rule import Path

_GUESSES = 4


def nested(path: Path, value: Any) -> Json:
    for name in reversed(path):
        value = {name: value}
    return dict(value)


def defaults_of(chart: Files) -> Json:
    values: Json = {}
    for file, place in charts.values_files(chart):
        values = merged(values, nested(place, charts.mapping_in(chart[file])))
    return values


def guesses(values: Json, identity: ObjectId, edit: Edit) -> list[tuple[Path, Any]]:
    """The likeliest first. `values` has the chart's defaults too."""
    if edit.after is ABSENT:
        return []
    names = [part for part in edit.pointer if isinstance(part, str)]
    context = " ".join(
        [identity.kind, identity.name, *names, *(str(name) for _, name in edit.guards)]
    ).lower()

    def likeness(guess: tuple[Path, Any]) -> tuple[float, int]:
        *parents, last = (name.lower() for name in guess[0])
        score = 2 * SequenceMatcher(None, last, names[-1].lower()).ratio()
        return -score - sum(0.5 if name in context else -0.5 for name in parents), len(parents)

    if identity.kind == "Secret" and names[0] == "data":
        edit = edit._replace(before=_decoded(edit.before), after=_decoded(edit.after))
    found = [guess for path, value in _paths(values) for guess in _guesses(path, value, edit, identity)]
    return sorted(dict(found).items(), key=likeness)[:_GUESSES]


def _guesses(path: Path, value: Any, edit: Edit, identity: ObjectId) -> Iterator[tuple[Path, Any]]:
    pointer, before, after, last = edit.pointer, edit.before, edit.after, path[-1].lower()
    if isinstance(value, dict):
        # A map that the chart copies whole, such as resources or podAnnotations.
        for at, part in enumerate(pointer):
            rest = pointer[at + 1 :]
            if last.endswith(str(part).lower()) and all(isinstance(name, str) for name in rest):
                yield (*path, *map(str, rest)), after
    elif isinstance(value, list):
        if isinstance(pointer[-1], int) and before is ABSENT and str(pointer[-2]).lower() in last:
            yield path, [*value, after]
        elif isinstance(after, list) and last.endswith(str(pointer[-1]).lower()):
            yield path, after
    elif value in (None, ""):
        if last == "tag" and pointer[-1] == "image":
            yield path, str(after).rpartition(":")[2]
        elif last == str(pointer[-1]).lower() or (identity.kind == "Secret" and sign_of(*path)):
            yield path, after
    elif str(value).lower() == str(before).lower() or (isinstance(value, int) and before == f"{value:g}"):
        yield path, after
    elif isinstance(before, str) and isinstance(after, str) and before.count(str(value)) == 1:
        start, _, end = before.partition(str(value))
        if after.startswith(start) and after.endswith(end):
            yield path, after[len(start) : len(after) - len(end)]


def _paths(values: Json, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    for name, value in values.items():
        yield (*path, str(name)), value
        if isinstance(value, dict):
            yield from _paths(value, (*path, str(name)))


def _decoded(value: Any) -> Any:
    try:
        return base64.b64decode(value).decode()
    except (ValueError, TypeError):
        return value
