"""Which run a command is about: that of the transfer that it names, or the latest in the state directory."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from faros_migrate.engine import LOCK_NAMESPACE, record_secrets
from faros_migrate.engine.record import TransferRecord
from faros_migrate.engine.record_secrets import RecordDamaged
from faros_migrate.engine.state import StateDirectory
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.runs.history import Histories, History
from faros_migrate.runs.invocation import Invocation
from faros_migrate.runs.operation import Operations
from faros_migrate.runs.transfers import Located, open_transfers, outline_of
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
        self.transfer, self.head = transfer, head


class Found(NamedTuple):
    record: TransferRecord
    """The cluster's, or else the state directory's copy."""
    loss: str = ""
    """Says that the cluster's record is damaged, or is gone though the transfer is open."""
    ending: str = ""
    """Says why the transfer is no longer open, though the copy shows it so."""


def latest_here(state: StateDirectory, operations: Operations) -> History | None:
    """Without a look at the cluster."""
    return Histories(copy_of(state, None) or state, operations).latest()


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
        History(copy.current(), operations).lock_namespace if copy else LOCK_NAMESPACE
    )
    head, damage = record_secrets.head_named(client, id, namespace), ""
    try:
        if head:
            record = TransferRecord.read(client, head)
            record.state = state
            if transfer or not copy or record.key == copy.key:
                return Found(record)
            return Found(
                copy, ending=f"Transfer {id} has been begun again since." * (not copy.current().finished)
            )
    except RecordDamaged as error:
        damage = str(error)
    if copy:
        copy.head = head
        return Found(copy, damage) if copy.current().finished else _open_copy(client, copy, damage, namespace)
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


def _open_copy(client: Client, copy: TransferRecord, damage: str, namespace: str) -> Found:
    """Tells a record that is lost from one that was removed after its transfer had ended elsewhere."""
    objects = outline_of(copy).move.objects
    uids = {each.object.uid for each in objects}
    for other in open_transfers(client, namespace).transfers:
        if any(each.uid in uids for each in other.objects):
            return Found(
                copy, ending=f"Transfer {copy.id} has no record any more, and {other.id} has its objects now."
            )

    def names_it(body: Json | None) -> bool:
        return bool(body) and copy.id in transfer_named_by(ObjectMeta.of(body or {}))

    def read(each: Located) -> Json | None:
        return client.get(each.resource, each.object.namespace, each.object.name, metadata_only=True)

    noted = (
        each["object"] for run in copy.earlier() for frozen in run.journal.values("frozen") for each in frozen
    )
    if damage or any(map(names_it, [*read_owners(client, noted).values(), *client.each(read, objects)])):
        return Found(
            copy, damage or f"The record of transfer {copy.id} was deleted, though the transfer is open."
        )
    how = (
        "was finished or rolled back on another machine"
        if copy.run(1).wrote
        else "has changed nothing from here"
    )
    return Found(
        copy, ending=f"Transfer {copy.id} {how}: the cluster has no record of it, and nothing there names it."
    )


def read_owners(client: Client, noted: Iterable[Json]) -> dict[ObjectId, Json | None]:
    """The objects that a journal names as suspended."""
    named = {msgspec.convert(each, ObjectId) for each in noted}
    reader = Reader(client, discover(client).served if named else [])
    return {at: reader.get(at.group_kind, at.namespace, at.name) for at in named}
