"""Which run a command is about: that of the transfer that it names, or the latest in the state directory."""

from typing import NamedTuple

import msgspec

from faros_migrate.engine import record_secrets
from faros_migrate.engine.record import TransferRecord
from faros_migrate.engine.record_secrets import RecordDamaged
from faros_migrate.engine.state import StateDirectory
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.runs.history import Histories, History
from faros_migrate.runs.invocation import Invocation
from faros_migrate.runs.operation import Operations
from faros_migrate.runs.transfers import Moving, outline_of
from faros_migrate.tools.moving import transfer_named_by
from faros_migrate.tools.reader import Reader
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import Client
from namespacecheck.kube.discovery import discover
from namespacecheck.objects import Json, ObjectId

RECORD_LOST = "record-lost"


class NoRecord(CannotTell):
    """Neither the cluster nor the state directory has a record of the transfer that can be read."""

    def __init__(self, transfer: str, head: Json | None, damage: str, *advice: str) -> None:
        super().__init__(damage or f"The cluster has no record of transfer {transfer}.", *advice)
        self.transfer, self.head, self.damage = transfer, head, damage


class Found(NamedTuple):
    record: TransferRecord
    """The cluster's, or else the state directory's copy."""
    loss: str = ""
    """Says that the cluster's record is damaged, or is gone though the transfer is open."""
    has_ended: bool = False
    """Whether the copy shows it open, though the cluster no longer knows of it."""

    @property
    def ending(self) -> str:
        return (
            f"The cluster has no record of transfer {self.record.id}, and nothing there names it, so it was "
            "finished or rolled back on another machine."
        )


def latest_here(state: StateDirectory, operations: Operations) -> History | None:
    """Without a look at the cluster."""
    original = state.latest_copy()
    return Histories(TransferRecord.copied(state, original) if original else state, operations).latest()


def copy_of(state: StateDirectory, transfer: str | None) -> TransferRecord | None:
    named = [each for each in state.copies() if each.transfer == transfer]
    original = next(reversed(named), None) if transfer else state.latest_copy()
    return TransferRecord.copied(state, original) if original else None


def find(
    client: Client,
    invocation: Invocation,
    state: StateDirectory,
    operations: Operations,
    transfer: str | None,
) -> Found | None:
    """Returns None where one of the state directory's own runs is meant."""
    copy = copy_of(state, transfer)
    if not (id := transfer or (copy and copy.id)):
        return None
    namespace = invocation.lock_namespace or (
        History(copy.current(), operations).lock_namespace if copy else ""
    )
    head, damage = record_secrets.head_named(client, id, namespace), ""
    try:
        if head:
            record = TransferRecord.read(client, head)
            record.state = state
            if transfer or not copy or record.key == copy.key:
                return Found(record)
            return Found(copy, has_ended=not copy.current().finished)  # It has been begun again since.
    except RecordDamaged as error:
        damage = str(error)
    if copy:
        copy.head = head
        if damage or copy.current().finished:
            return Found(copy, damage)
        if _is_named_in_cluster(client, copy):
            return Found(copy, f"The record of transfer {id} was deleted, though the transfer is open.")
        return Found(copy, has_ended=True)
    own = next(Histories(state, operations).in_effect(), None)
    if own and (own.undone() or own).plan.id == id:  # Format 2 kept a transfer in the state directory.
        return None
    raise NoRecord(
        id,
        head,
        damage,
        f"`{invocation.suggest('status')}` lists the transfers that are open.",
        f"If this one should be, `{invocation.suggest('resume', id)}` says how to go on.",
    )


def _is_named_in_cluster(client: Client, copy: TransferRecord) -> bool:
    """By an object that is on the move, or by an owner that is suspended."""
    noted = [each for run in copy.earlier() for frozen in run.journal.values("frozen") for each in frozen]
    suspended = {msgspec.convert(each["object"], ObjectId) for each in noted}
    served = Reader(client, discover(client).served).preferred if suspended else {}
    owners = [Moving(at, served[at.group_kind]) for at in suspended if at.group_kind in served]

    def names_it(each: Moving) -> bool:
        body = client.get(each.resource, each.object.namespace, each.object.name, metadata_only=True)
        return bool(body) and copy.id in transfer_named_by(ObjectMeta.of(body or {}))

    return any(client.each(names_it, [*owners, *outline_of(copy).move.objects]))
