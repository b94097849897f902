"""The `status` command: where a run stands, and which transfers are open in the cluster."""

from faros_migrate.engine.record import TransferRecord
from faros_migrate.engine.state import StateDirectory
from faros_migrate.reports.output import Report
from faros_migrate.runs.cluster import identify
from faros_migrate.runs.finding import RECORD_LOST, Found, copy_of, find
from faros_migrate.runs.history import Histories, History
from faros_migrate.runs.invocation import Invocation
from faros_migrate.runs.operation import Operations
from faros_migrate.runs.status import Status, latest_status, status_report
from faros_migrate.runs.transfers import Transfer, described, open_transfers
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import Client


def report_status(invocation: Invocation, operations: Operations, transfer: str | None = None) -> Report:
    state = invocation.open_state()
    copy = copy_of(state, transfer)
    found, listed, unseen = Found(copy) if copy else None, None, ""
    try:
        client = _connected(invocation)
        in_cluster = open_transfers(client)
        for record in in_cluster.records:
            record.state = state
        listed = in_cluster.transfers
        if copy and _is_for_another_cluster(copy, client, operations):
            listed, unseen = None, f"The run is for another cluster than context {client.context}."
        else:
            found = find(client, invocation, state, operations, transfer)
    except CannotTell as error:
        if transfer and not copy:
            raise
        unseen = str(error)
    status, history = _status(invocation, state, operations, found)
    if found and found.loss and listed is not None:
        lost = described(found.record)
        lost.state, lost.message = "lost", found.loss
        listed = [each for each in listed if each.id != lost.id] + [lost]
    status.transfers, status.unseen = listed, unseen
    if listed and (not history or history.run.finished):
        status.next = _next(invocation, listed)
    return status_report(status, history.procedure if history else None)


def _connected(invocation: Invocation) -> Client:
    """It is asked for in an outage too, so a server gets little time for its first answer."""
    client = invocation.connect()
    client.transport.hurry()
    _ = client.version
    client.transport.hurry(False)
    return client


def _is_for_another_cluster(copy: TransferRecord, client: Client, operations: Operations) -> bool:
    cluster = History(copy.run(1), operations).plan.cluster
    return bool(cluster and cluster.uid != identify(client).uid)


def _status(
    invocation: Invocation, state: StateDirectory, operations: Operations, found: Found | None
) -> tuple[Status, History | None]:
    store = found.record if found else state
    if not (latest := Histories(store, operations).latest()):
        return Status(
            state="none", message=f"{state.path} holds no run.", next=invocation.suggest("plan")
        ), None
    # A copy has no lock of its own, but is written under that of its directory.
    running = (store if not found or found.record.head else state).in_use()
    status, history = latest_status(invocation, latest, running=running)
    if found and (found.loss or found.has_ended):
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


def _next(invocation: Invocation, listed: list[Transfer]) -> str | None:
    return invocation.suggest("status", listed[0].id) if listed[0].state != "lost" else None
