"""The `status` command: where a run stands, and which transfers are open in the cluster."""

from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from faros_migrate.engine.state import StateDirectory
from faros_migrate.reports.output import Report
from faros_migrate.runs.cluster import OtherCluster, identify, refuse_other_cluster
from faros_migrate.runs.finding import RECORD_LOST, Found, copy_of, find, read_owners
from faros_migrate.runs.history import Histories, History
from faros_migrate.runs.invocation import Invocation
from faros_migrate.runs.operation import Operations
from faros_migrate.runs.status import Status, latest_status, status_report
from faros_migrate.runs.transfers import Transfer, described, open_transfers
from faros_migrate.tools.suspension import Switch
from namespacecheck.errors import CannotTell, Problem
from namespacecheck.kube.client import Client
from namespacecheck.objects import ObjectId


def report_status(
    invocation: Invocation,
    operations: Operations,
    transfer: str | None = None,
    against_planning: Callable[[Client], Problem | None] | None = None,
) -> Report:
    """With no run it advises `plan`, unless `against_planning` gives the reason why that would fail."""
    state = invocation.open_state()
    copy = copy_of(state, transfer)
    here = None if transfer and not copy else Histories(copy or state, operations).latest()
    found = Found(copy) if copy else None
    try:
        client = _connected(invocation)
        if here:
            refuse_other_cluster(here.plan, identify(client), "The run")
        found = find(client, invocation, state, operations, transfer)
        status, history = _status(invocation, state, operations, found)
        status.transfers, status.unseen = _listed(client, state, found), ""
        resumed = _resumed_meanwhile(client, history) if history and status.suspended else ()
        if against_planning and not (history or status.transfers) and (reason := against_planning(client)):
            status.details, status.next = [str(reason), *reason.__notes__], invocation.suggest("owners")
    except CannotTell as error:
        if transfer and not found:
            raise
        status, history = _status(invocation, state, operations, found)
        status.transfers, status.unseen = None, str(error)
        procedure = history.procedure if history else None
        return status_report(status, procedure, is_elsewhere=isinstance(error, OtherCluster))
    status.suspended = [each for each in status.suspended if each["object"]["uid"] not in resumed]
    if status.transfers and (not history or (history.record and history.run.finished)):
        first = status.transfers[0]
        status.next = invocation.suggest("resume" if first.state == "lost" else "status", first.id)
    return status_report(status, history.procedure if history else None)


def _listed(client: Client, state: StateDirectory, found: Found | None) -> list[Transfer]:
    in_cluster = open_transfers(client)
    for record in in_cluster.records:
        record.state = state
    if not (found and found.loss):
        return in_cluster.transfers
    lost = replace(described(found.record), state="lost", message=found.loss)
    return [*(each for each in in_cluster.transfers if each.id != lost.id), lost]


def _connected(invocation: Invocation) -> Client:
    """It is asked for in an outage too, so a server gets little time for its first answer."""
    client = invocation.connect()
    client.transport.hurry()
    _ = client.version
    client.transport.hurry(False)
    return client


def _resumed_meanwhile(client: Client, history: History) -> set[str]:
    """The UIDs of the owners that another transfer has resumed, which this journal does not know."""
    noted = history.run.journal.values("frozen")[-1]
    bodies = read_owners(client, (each["object"] for each in noted))
    return {
        at.uid
        for each in noted
        if (body := bodies[at := msgspec.convert(each["object"], ObjectId)]) and each.get("path")
        if not (switch := Switch(body, tuple(each["path"]), None, False, "")).suspended_by
        if switch.noted_value == each["was"]
    }


def _status(
    invocation: Invocation, state: StateDirectory, operations: Operations, found: Found | None
) -> tuple[Status, History | None]:
    store = found.record if found else state
    if not (latest := Histories(store, operations).latest()):
        none = Status(state="none", message=f"{state.path} holds no run.", next=invocation.suggest("plan"))
        return none, None
    # A copy has no lock of its own, but is written under that of its directory.
    running = (store if not found or found.record.head else state).in_use()
    status, history = latest_status(invocation, latest, running=running)
    if found and (found.loss or found.ending):
        status.details, status.waiting = [], []
        if found.loss:
            status.state, status.message = "lost", found.loss
            status.next = invocation.suggest(
                *history.procedure.resume_words(history), "--accept", RECORD_LOST
            )
        else:
            status.state, status.message, status.suspended, status.steps = "ended", found.ending, [], []
            status.next = invocation.suggest("verify", found.record.id)
    return status, history
