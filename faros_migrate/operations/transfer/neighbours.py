"""The other transfers that are open. None has an object of this one's, but they may share an old owner."""

from collections.abc import Iterable
from typing import NamedTuple

from faros_migrate.engine import LOCK_NAMESPACE
from faros_migrate.manifests.metadata import key_of
from faros_migrate.operations import find_operation
from faros_migrate.operations.transfer import journal
from faros_migrate.operations.transfer.journal import Suspended
from faros_migrate.operations.transfer.plan import Move, move_of
from faros_migrate.runs.history import History
from faros_migrate.runs.transfers import open_transfers
from namespacecheck.kube.client import Client
from namespacecheck.objects import ObjectId


class Neighbour(NamedTuple):
    id: str
    history: History
    move: Move
    suspended: dict[ObjectId, Suspended]
    """What has to stay suspended for it."""


def under_way(client: Client, namespace: str = "") -> list[Neighbour]:
    """One that has written nothing has no claim yet: it looks again before it does."""
    found = []
    for record in open_transfers(client, namespace or LOCK_NAMESPACE).records:
        if record.run(1).wrote:
            history = History(record.current(), find_operation)
            suspended = {each.object: each for each in journal.suspended(history)}
            found.append(Neighbour(record.id, history, move_of(history.plan), suspended))
    return found


def objects_in(others: Iterable[Neighbour], objects: Iterable[ObjectId]) -> dict[str, list[ObjectId]]:
    """By id, those of the objects that the other transfers have."""
    keys = set(map(key_of, objects))
    shared = {each.id: [m.object for m in each.move.objects if key_of(m.object) in keys] for each in others}
    return {id: found for id, found in shared.items() if found}
