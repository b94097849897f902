"""The Python API of `faros-migrate owners`. Only these names are kept stable. docs/owners.md has examples."""

import os
from collections.abc import Iterable

from faros_migrate.changes.cascade import Forecast
from faros_migrate.changes.removal import Outcome, Removal, foresee
from faros_migrate.owners import survey
from faros_migrate.owners.inventory import Entry, Inventory, Only, OwnerClaim, Selection, take_inventory
from faros_migrate.owners.names import parse_object
from faros_migrate.owners.ownership import Ownership
from faros_migrate.tools.registry import parse_owner
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import Client, connect
from namespacecheck.objects import ObjectId

__all__ = [
    "CannotTell",
    "Entry",
    "Gap",
    "Inventory",
    "ObjectId",
    "Outcome",
    "OwnerClaim",
    "Removal",
    "connect",
    "if_removed",
    "owners",
]

_Path = str | os.PathLike[str]
_Source = Client | _Path | Iterable[_Path]


def owners(
    source: _Source,
    objects: Iterable[str] = (),
    *,
    namespaces: Iterable[str] = (),
    owner: str | None = None,
    only: Only | None = None,
) -> Inventory:
    """Who holds each object. `source` is a client from `connect`, or the paths of dumps."""
    selection = Selection(namespaces=_words(namespaces), objects=_words(objects), owner=owner, only=only)
    # A misspelt argument should not wait for a survey.
    names = [parse_object(text) for text in selection.objects]
    if owner is not None:
        parse_owner(owner)
    ownership = _survey(source, selection.namespaces)
    missed = not all(ownership.find(name, selection.namespaces) for name in names)
    if missed and selection.namespaces and isinstance(source, Client):
        ownership = _survey(source)  # As for kubectl, a namespace does not rule out cluster scope.
    return take_inventory(ownership, selection, Forecast(ownership).claims)


def if_removed(source: _Source, owner: str, *, namespaces: Iterable[str] = ()) -> Removal:
    """What removing an owner deletes, in every namespace. `namespaces` only tell namesakes apart."""
    parsed = parse_owner(owner)
    ownership = _survey(source)
    return foresee(ownership, ownership.resolve(parsed, _words(namespaces)))


def _survey(source: _Source, namespaces: tuple[str, ...] = ()) -> Ownership:
    if isinstance(source, Client):
        return survey.from_cluster(source, namespaces)
    paths = [source] if isinstance(source, str | os.PathLike) else source
    return survey.from_dumps([os.fspath(path) for path in paths])


def _words(words: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, [words] if isinstance(words, str) else words)))
