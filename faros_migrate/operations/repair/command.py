"""Decides whether `repair` resumes a run, begins one, or has nothing to do."""

import dataclasses
from pathlib import Path

from faros_migrate.operations.repair.operation import OPERATION
from faros_migrate.operations.repair.plan import RepairPlan, Request
from faros_migrate.operations.repair.survey import plan_from_cluster
from faros_migrate.runs import plan_file
from faros_migrate.runs.preflight import refuse_stale
from faros_migrate.runs.session import Session, plan_report
from namespacecheck.analysis import rules
from namespacecheck.errors import CANNOT_TELL, CLEAN, FAILED
from namespacecheck.objects import Json
from namespacecheck.pages.page import Page


def repair(
    session: Session, request: Request, out: Path | None = None, approved: RepairPlan | None = None
) -> int:
    history = session.unfinished
    if history and history.run.wrote:
        if isinstance(history.plan, RepairPlan) and not out:
            is_same = (
                approved.id == history.plan.id if approved else request in (history.plan.request, Request())
            )
            if is_same:
                return session.resume(history)
        going_back = [] if history.undoes else [f"Or undo it: {session.invocation.suggest('rollback')}"]
        raise session.not_finished(history, *going_back)
    plan, safe = plan_from_cluster(session.client, request, session.lock.namespace)
    if approved and plan.steps:
        refuse_stale(OPERATION, approved, plan)
    if out and (plan.steps or plan.blockers):
        return session.save(OPERATION, plan, out)
    if not (plan.steps or plan.blockers):
        if out:
            plan_file.write(out, plan)
        return _nothing_to_write(session, plan)
    if session.dry_run:
        del safe  # A dry run reads the cluster again, and would hold it in memory twice.
        return session.begin(OPERATION, plan)
    return session.begin(OPERATION, plan, safe)


def _nothing_to_write(session: Session, plan: RepairPlan) -> int:
    """That is no clean cluster if a reference had to be left, or could not be seen."""
    warned = {notice.id for notice in plan.warnings}
    left = any(each.rule != rules.UNVERIFIED_OWNER for each in plan.skipped)
    report = plan_report(OPERATION, plan, session.accepted)
    usual = report.page

    def page(document: Json) -> Page:
        if left:
            return dataclasses.replace(usual(document), verdict="Nothing can be repaired", tone="bad")
        verdict = "Incomplete: nothing to repair in what could be seen"
        return (
            usual(document)
            if plan.complete
            else dataclasses.replace(usual(document), verdict=verdict, tone="warn")
        )

    report.page, report.exit_code = page, FAILED if left else CLEAN if plan.complete else CANNOT_TELL
    report.next_command = session.invocation.suggest("plan") if "faros-objects" in warned else None
    return session.output.show(report)
