"""Joins the reports of several clusters into one."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from faros_migrate.fleet.rows import Cells
from faros_migrate.reports.output import Report
from faros_migrate.runs.finding import latest_here
from faros_migrate.runs.history import Histories, History
from faros_migrate.runs.invocation import Invocation
from faros_migrate.runs.operation import Operations
from faros_migrate.runs.status import latest_status
from namespacecheck.commands.fleet_reading import Readers
from namespacecheck.errors import Problem
from namespacecheck.reports import fleet
from namespacecheck.reports.fleet import Fleet, Outcomes, Row
from namespacecheck.reports.fleet_page import page
from namespacecheck.secrecy.redaction import redact


def report_fleet(
    invocation: Invocation,
    operations: Operations,
    read_one: Callable[[Invocation], tuple[Report, Cells]],
    outcomes: Outcomes,
    globs: Sequence[str],
    timeout: float,
) -> Report:
    servers = fleet.matching_contexts(invocation.kubeconfig, globs)
    in_root = latest_here(invocation.open_state(), operations)
    readers = Readers(invocation.kubeconfig, invocation.qps, invocation.concurrency)

    def of_one(context: str) -> Invocation:
        """A run that was begun without --contexts stays where it is."""
        own = replace(
            invocation,
            context=context,
            state_dir=fleet.state_dir_of(invocation.state_dir, context),
            connector=partial(readers.connect, context),
        )
        if not (in_root and _is_for(in_root, context, servers)):
            return own
        superseded = in_root.run.finished and os.path.exists(own.state_dir)
        return own if superseded else replace(own, state_dir=invocation.state_dir)

    def read(context: str) -> Row:
        report, cells = read_one(of_one(context))
        document = report.document()
        shown = report.page(document)
        return Row(
            context=context,
            exit_code=report.exit_code,
            verdict=shown.verdict,
            next=report.next_command or shown.next_command,
            result=document,
            **cells._asdict(),
        )

    words = fleet.words_for_one(invocation.words)
    rows = readers.rows(list(servers), read, lambda context: of_one(context).suggest(*words), timeout)
    for row in rows:
        with suppress(Problem):  # A damaged state directory is the row's error where the command reads it.
            _add_open_run(row, of_one(row.context), operations)
    found = Fleet.of(rows)
    return Report(found, partial(page, outcomes), None, found.exit_code)


def _is_for(history: History, context: str, servers: dict[str, str]) -> bool:
    """By the kubeconfig alone, since the cluster may be out of reach. A context may have been renamed."""
    cluster = history.plan.cluster
    if cluster is None:
        return False
    return cluster.context == context or cluster.server == redact(servers[context]).rstrip("/")


def _add_open_run(row: Row, one: Invocation, operations: Operations) -> None:
    row.state_dir = one.state_dir
    state = one.open_state()
    # A copy of a transfer may be out of date, so only `status` speaks of those.
    history = Histories(state, operations).latest()
    if history and (not history.run.finished or history.left_open()):
        status, history = latest_status(one, history, running=state.in_use())
        row.open_run = f"Run {status.run}, a {history.procedure.noun}, is {status.state}."
        if status.outage:
            row.open_run += " Faros is DOWN."
        row.next = status.next
