"""The other transfers that are open. None has an object of this one's, but they may share an old owner."""

from collections.abc import Iterable
from typing import NamedTuple

from faros_migrate.engine import LOCK_NAMESPACE
from faros_migrate.engine.record import TransferRecord
from faros_migrate.manifests.metadata import key_of
from faros_migrate.operations import find_operation
from faros_migrate.operations.transfer import journal
from faros_migrate.operations.transfer.journal import Suspended
from faros_migrate.operations.transfer.plan import Move, move_of
from faros_migrate.runs.history import History
from faros_migrate.runs.transfers import closed_transfers, open_transfers
from namespacecheck.kube.client import Client
from namespacecheck.objects import ObjectId


class Neighbour(NamedTuple):
    id: str
    history: History
    move: Move
    suspended: dict[ObjectId, Suspended]
    """What has to stay suspended for it."""


class Others(NamedTuple):
    under_way: list[Neighbour]
    unreadable: list[str]
    """The ids of those whose records are damaged, so that any of them may share an old owner."""


def others_than(client: Client, own: str, namespace: str) -> Others:
    """One that has written nothing has no claim yet: it looks again before it does."""
    listed = open_transfers(client, namespace or LOCK_NAMESPACE)
    begun = (each for each in listed.records if each.id != own and each.run(1).wrote)
    return Others(list(map(_neighbour, begun)), [each for each in listed.unreadable if each != own])


def begun_after(client: Client, done: History, under_way: Iterable[Neighbour]) -> list[Neighbour]:
    """Those that stand, open or finished, as far as their records are still there."""
    began = done.run.journal.entries[0].at
    closed = (_neighbour(each) for each in closed_transfers(client, done.lock_namespace) if each.run(1).wrote)
    standing = (each for each in (*under_way, *closed) if not each.history.undoes)
    return [each for each in standing if each.history.run.journal.entries[0].at > began]


def _neighbour(record: TransferRecord) -> Neighbour:
    history = History(record.current(), find_operation)
    suspended = {each.object: each for each in journal.suspended(history)}
    return Neighbour(record.id, history, move_of(history.plan), suspended)


def objects_in(others: Iterable[Neighbour], objects: Iterable[ObjectId]) -> dict[str, list[ObjectId]]:
    """By id, those of the objects that the other transfers have."""
    keys = set(map(key_of, objects))
    shared = {each.id: [m.object for m in each.move.objects if key_of(m.object) in keys] for each in others}
    return {id: found for id, found in shared.items() if found}
