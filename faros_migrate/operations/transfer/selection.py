"""Finds the objects that the command line names."""

from faros_migrate.manifests.metadata import key_of
from faros_migrate.operations.transfer.plan import Request
from faros_migrate.owners.names import parse_placed
from faros_migrate.owners.ownership import Ownership
from faros_migrate.owners.survey import from_cluster
from faros_migrate.tools.holds import OwnerId
from faros_migrate.tools.registry import TOOLS, parse_owner
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import Client
from namespacecheck.objects import ObjectId
from namespacecheck.text import some

_BARE = {tool for tool, source in TOOLS.items() if not source.name_pattern}
"""The owners that are written without a name."""


class NothingNamed(CannotTell):
    """The owner is gone, or holds nothing."""


def named_owner(request: Request) -> OwnerId | None:
    """An object's name may have a colon too, but only after the slash."""
    owners = [text for text in request.subjects if ":" in text.partition("/")[0] or text in _BARE]
    if not owners:
        return None
    if len(request.subjects) > 1:
        raise CannotTell(f"{owners[0]} is an owner. Name either some objects, or one owner.")
    return parse_owner(owners[0])


def objects_of(
    client: Client, owner: OwnerId, namespace: str
) -> tuple[Ownership, OwnerId, list[ObjectId], list[ObjectId]]:
    """What the owner applies, and what else it holds. Its objects may be in any namespace."""
    if not (owner.name or namespace):
        raise CannotTell(f"Name a namespace with -n: {owner} keeps no list of the objects that it holds.")
    ownership = from_cluster(client, [] if owner.name else [namespace])
    try:
        owner = ownership.resolve(owner)
    except CannotTell as error:
        raise NothingNamed(str(error), *getattr(error, "__notes__", ())) from error
    held = [
        (identity, hold.role)
        for identity, hold in ownership.holdings(owner)
        if identity in ownership.objects and (owner.name or identity.namespace == namespace)
    ]
    by_key = {key_of(identity): identity for identity, role in held if role in ("applies", "controls")}
    applied = sorted(by_key.values())
    if not applied:
        raise NothingNamed(f"{owner} holds no object in {ownership.source}.")
    return (
        ownership,
        owner,
        applied,
        sorted(identity for identity, role in held if role in ("hook", "installed")),
    )


def named_objects(client: Client, request: Request) -> tuple[Ownership, list[ObjectId]]:
    names = [parse_placed(text, request.namespace) for text in request.subjects]
    namespaces = {place for _, place in names}
    ownership = from_cluster(client, () if "" in namespaces else namespaces)
    if "" not in namespaces and not all(ownership.find(name, [place]) for name, place in names):
        ownership = from_cluster(client)  # One may be at cluster scope.
    found: set[ObjectId] = set()
    for name, place in names:
        places = [place] * bool(place)
        # Old servers have some objects under two groups.
        fitting = {ownership.objects[each].key: each for each in ownership.find(name, places)}
        if not fitting:
            where = f"namespace {place} of " * bool(places)
            raise CannotTell(
                f"There is no {name} in {where}{ownership.source}.",
                *(f"Not seen: {gap.resource}: {gap.reason}" for gap in ownership.gaps[:3]),
            )
        if len(fitting) > 1:
            raise CannotTell(
                f"{name} fits several objects: {some(fitting.values())}.",
                "Give its namespace with -n, or its API group as in deploy.apps/web.",
            )
        found.update(fitting.values())
    return ownership, sorted(found)
