"""Finds the objects that the command line names."""

from faros_migrate.manifests.metadata import key_of
from faros_migrate.operations.transfer.plan import Request
from faros_migrate.owners.names import parse_placed
from faros_migrate.owners.ownership import Ownership
from faros_migrate.owners.survey import from_cluster
from faros_migrate.tools.holds import Hold, OwnerId
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import Client
from namespacecheck.objects import ObjectId


class NothingNamed(CannotTell):
    """The owner is gone, or holds nothing."""


def of_owners(
    client: Client, owners: list[OwnerId], namespace: str
) -> tuple[Ownership, list[OwnerId], list[ObjectId], dict[ObjectId, Hold]]:
    """What the owners apply, and what else they hold. Their objects may be in any namespace."""
    for owner in (each for each in owners if not (each.name or namespace)):
        raise CannotTell(f"Name a namespace with -n: {owner} keeps no list of the objects that it holds.")
    ownership = from_cluster(client, [] if any(owner.name for owner in owners) else [namespace])
    found = [_of_owner(ownership, owner, namespace) for owner in owners]
    applied = {key_of(identity): identity for _, objects, _ in found for identity in objects}
    left = {at: hold for _, _, holds in found for at, hold in holds.items() if key_of(at) not in applied}
    return ownership, [owner for owner, _, _ in found], sorted(applied.values()), left


def _of_owner(
    ownership: Ownership, owner: OwnerId, namespace: str
) -> tuple[OwnerId, list[ObjectId], dict[ObjectId, Hold]]:
    try:
        owner = ownership.resolve(owner)
    except CannotTell as error:
        raise NothingNamed(str(error), *getattr(error, "__notes__", ())) from error
    held = [
        (identity, hold)
        for identity, hold in ownership.holdings(owner)
        if identity in ownership.objects and (owner.name or identity.namespace == namespace)
    ]
    by_key = {key_of(identity): identity for identity, hold in held if hold.role in ("applies", "controls")}
    applied = sorted(by_key.values())
    if not applied:
        raise NothingNamed(f"{owner} holds no object in {ownership.source}.")
    left = {identity: hold for identity, hold in held if hold.role in ("hook", "installed")}
    return owner, applied, left


def named_objects(client: Client, request: Request) -> tuple[Ownership, list[ObjectId]]:
    names = [parse_placed(text, request.namespace) for text in request.subjects]
    namespaces = {place for _, place in names}
    ownership = from_cluster(client, () if "" in namespaces else namespaces)
    if "" not in namespaces and not all(ownership.find(name, [place]) for name, place in names):
        ownership = from_cluster(client)  # One may be at cluster scope.
    return ownership, sorted({ownership.the_one(name, [place] * bool(place)) for name, place in names})
