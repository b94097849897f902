"""The transfers that are open in a cluster, as far as any command needs to know them."""

from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

import msgspec

from faros_migrate.engine import record_secrets
from faros_migrate.engine.journal import timestamp
from faros_migrate.engine.record import TransferRecord
from faros_migrate.runs.plan import Record
from faros_migrate.runs.states import State, state_of
from faros_migrate.tools.holds import OwnerId
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import ApiError, Forbidden
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import ObjectId

USUAL_SECONDS = 24 * 3600.0
"""Within which a transfer should end."""


class Transfer(Record, kw_only=True):
    """What a report says of one. Of one that is lost, it has only what is still known."""

    id: str
    state: State | Literal["unknown"]
    operation: str = "transfer"
    """Or rollback."""
    old: list[str] = msgspec.field(default=[], name="from")
    to: str = ""
    objects: list[ObjectId] = []
    by: str = ""
    since: str = ""
    due: str = ""
    overdue: bool = False
    message: str = ""
    """Why it is lost or unknown."""


class _Side(msgspec.Struct):
    owner: OwnerId


class Located(msgspec.Struct):
    object: ObjectId
    resource: Resource


class _Move(msgspec.Struct):
    objects: list[Located]
    old: list[_Side] = msgspec.field(name="from")
    to: _Side


class _Request(msgspec.Struct):
    within: float | None = None


class Outline(msgspec.Struct):
    """The part of a transfer's plan that can be read without loading the operation."""

    move: _Move
    request: _Request


def outline_of(record: TransferRecord) -> Outline:
    outline: Outline = record.run(1).load("plan", Outline)[-1]
    return outline


def described(record: TransferRecord) -> Transfer:
    plan, created, run = outline_of(record), record.run(1).journal.entries[0], record.current()
    due = datetime.fromisoformat(created.at) + timedelta(seconds=plan.request.within or USUAL_SECONDS)
    return Transfer(
        id=record.id,
        state=state_of(run, running=record.in_use()),
        operation="transfer" if run.number == 1 else "rollback",
        old=[str(side.owner) for side in plan.move.old],
        to=str(plan.move.to.owner),
        objects=[each.object for each in plan.move.objects],
        by=str(created.data.get("by", "")),
        since=created.at,
        due=timestamp(due),
        overdue=due < datetime.now(UTC),
    )


class Open(NamedTuple):
    records: list[TransferRecord]
    """Oldest first."""
    unreadable: dict[str, str]
    """By id, why."""

    @property
    def transfers(self) -> list[Transfer]:
        lost = (Transfer(id=id, state="lost", message=why) for id, why in self.unreadable.items())
        return [*map(described, self.records), *lost]


def open_transfers(client: Client, or_else_in: str = "") -> Open:
    """Those of all namespaces. `or_else_in` is the one that is enough for a user who may see no more."""
    return _read(client, "open", or_else_in)


def closed_transfers(client: Client, or_else_in: str) -> list[TransferRecord]:
    return _read(client, "closed", or_else_in).records


def _read(client: Client, state: Literal["open", "closed"], or_else_in: str) -> Open:
    try:
        heads = record_secrets.heads(client, state)
    except Forbidden:
        if not or_else_in:
            raise
        heads = record_secrets.heads(client, state, or_else_in)
    found = Open([], {})
    for head in heads:
        try:
            outline_of(record := TransferRecord.read(client, head))
            found.records.append(record)
        except ApiError:
            raise
        except CannotTell as error:
            found.unreadable[record_secrets.id_of(head)] = str(error)
    found.records.sort(key=lambda record: record.run(1).journal.entries[0].at)
    return found
