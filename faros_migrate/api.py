"""The Python API of `faros-migrate owners`. Only these names are kept stable. docs/owners.md has examples."""

import os
from collections.abc import Iterable
from functools import partial

from faros_migrate.changes.cascade import Forecast
from faros_migrate.changes.deleters import answers_for
from faros_migrate.changes.removal import Outcome, Removal, foresee
from faros_migrate.owners import bodies, lookup, survey
from faros_migrate.owners.contests import Contest, contests_among
from faros_migrate.owners.inventory import (
    Answer,
    Entry,
    Inventory,
    Only,
    OwnerClaim,
    Selection,
    take_inventory,
)
from faros_migrate.owners.names import parse_placed
from faros_migrate.owners.ownership import Ownership
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import Client, connect
from namespacecheck.objects import ObjectId

__all__ = [
    "Answer",
    "CannotTell",
    "Contest",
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
    names = [parse_placed(text, "") for text in selection.objects]
    if owner is not None:
        lookup.refuse_misspelt_owner(owner)
    source, within = _opened(source), selection.namespaces
    ownership = _survey(source, within)
    missed = any(
        place not in ("", *within) or not ownership.find(name, [place] if place else within)
        for name, place in names
    )
    if missed and within and isinstance(source, Client):
        ownership = _survey(source)  # As for kubectl, a namespace does not rule out cluster scope.
    forecast = Forecast(ownership)
    inventory = take_inventory(ownership, selection, forecast.claims)
    if selection.objects:
        shown = {entry.object for entry in inventory.objects}
        asked = (each for each in selection.named_in(ownership) if ownership.root_of(each) in shown)
        inventory.answers = answers_for(forecast, asked)
    inventory.contests = contests_among(
        ownership,
        [entry.object for entry in inventory.objects if entry.conflict],
        partial(bodies.from_cluster, ownership)
        if isinstance(source, Client)
        else partial(bodies.from_dumps, ownership, source),
    )
    return inventory


def if_removed(source: _Source, owner: str, *, namespaces: Iterable[str] = ()) -> Removal:
    """What removing an owner or an object deletes, anywhere. `namespaces` only tell namesakes apart."""
    lookup.refuse_misspelt_owner(owner)
    ownership = _survey(_opened(source))
    return foresee(ownership, lookup.removable_named(ownership, owner, _words(namespaces)))


def _opened(source: _Source) -> Client | list[str]:
    if isinstance(source, Client):
        return source
    return [os.fspath(path) for path in ([source] if isinstance(source, str | os.PathLike) else source)]


def _survey(source: Client | list[str], namespaces: tuple[str, ...] = ()) -> Ownership:
    return (
        survey.from_cluster(source, namespaces) if isinstance(source, Client) else survey.from_dumps(source)
    )


def _words(words: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, [words] if isinstance(words, str) else words)))
