"""What each command says of one cluster in a fleet's table."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

from faros_migrate.operations import find_operation
from faros_migrate.operations.migrate.command import report_plan
from faros_migrate.operations.migrate.operation import OPERATION
from faros_migrate.operations.migrate.plan import MigrationPlan
from faros_migrate.reports.output import Report
from faros_migrate.runs.invocation import Invocation
from faros_migrate.runs.looking import report_status
from faros_migrate.runs.status import Status
from faros_migrate.runs.verification import Verification
from faros_migrate.runs.verifying import report_verification
from namespacecheck.kube.client import Client
from namespacecheck.reports.fleet import Outcomes

PLAN = Outcomes("blocked", "with no blocker")
STATUS = Outcomes("with a run that is going or has stopped", "with no open run")
VERIFY = Outcomes("not verified", "verified")
OWNERS = Outcomes("with a conflict", "with no conflict")
REMOVAL = Outcomes("where a kept or shared object would go", "where no kept or shared object would go")


class Cells(NamedTuple):
    version: str | None = None
    """Needed only where the command does not connect."""
    at_risk: int | None = None
    blockers: list[str] | None = None
    downtime_seconds: float | None = None
    notes: Sequence[str] = ()


def of_plan(given: dict[str, Any], invocation: Invocation) -> tuple[Report, Cells]:
    report = report_plan(invocation, find_operation, given, (), None)
    plan = cast(MigrationPlan, report.record)
    return report, Cells(
        at_risk=len(plan.collector.deleted) + len(plan.collector.at_risk) if plan.collector else None,
        blockers=sorted({notice.id for notice in plan.open_blockers(invocation.accepted)}),
        downtime_seconds=plan.downtime.seconds if plan.downtime else None,
    )


def of_status(invocation: Invocation) -> tuple[Report, Cells]:
    """It connects by itself, since it must answer for a cluster that does not."""
    report = report_status(replace(invocation, connector=None), find_operation)
    status = cast(Status, report.record)
    notes = [
        f"Transfer {each.id} is {'overdue' if each.overdue else each.state}."
        for each in status.transfers or ()
    ]
    notes += [f"Could not look for open transfers. {status.unseen}"] if status.unseen else []
    return report, Cells(status.cluster.version if status.cluster else None, notes=notes)


def of_verify(controllers: Sequence[str], invocation: Invocation) -> tuple[Report, Cells]:
    report = report_verification(invocation, find_operation, OPERATION, controllers)
    result = cast(Verification, report.record)
    failed = [check.name for check in result.checks if not check.ok]
    notes = [f"Failed checks: {', '.join(failed)}."] if failed else []
    if result.ok and not result.uids:
        notes.append("No UIDs were compared, since its state directory has no backup of them.")
    return report, Cells(downtime_seconds=result.downtime_seconds, notes=notes)


def of_a_reader(report_of: Callable[[Client], Report], invocation: Invocation) -> tuple[Report, Cells]:
    """For a command that needs only the cluster."""
    return report_of(invocation.connect()), Cells()
