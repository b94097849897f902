"""A repair and its rollback, as the shared commands see them."""

from collections.abc import Callable

from faros_migrate.operations.repair import page, survey, verification
from faros_migrate.operations.repair.notices import NOTICES, UNREPAIRED
from faros_migrate.operations.repair.plan import RepairPlan, RepairRollbackPlan
from faros_migrate.operations.repair.steps.verify_references import VerifyReferences
from faros_migrate.operations.repair.steps.write_references import (
    RestoreReferences,
    look_again,
    resources_for,
)
from faros_migrate.operations.repair.undoing import inverse, schedule_undoing
from faros_migrate.runs.cluster import identify
from faros_migrate.runs.context import Context, View
from faros_migrate.runs.history import History
from faros_migrate.runs.operation import Operation, Particulars, Procedure, Rollback
from faros_migrate.runs.pages.plan import Outline
from faros_migrate.runs.plan import Plan, RollbackPlan
from faros_migrate.runs.plan_id import digest
from faros_migrate.runs.session import Session
from faros_migrate.runs.verification import Examined, Verification
from faros_migrate.runs.verifying import Inquiry
from namespacecheck.kube.client import Client
from namespacecheck.objects import Json
from namespacecheck.pages.page import Figure, Page
from namespacecheck.text import count


class _OfReferences(Procedure):
    """Neither stops nor suspends anything, and each patch is whole by itself."""

    dry_run_shows_plan = True
    rehearse_flags = ("--collector", "after")

    def particulars(self, history: History) -> Particulars:
        return Particulars()

    def carried_over(self, previous: History) -> Json:
        return {}

    def brought_up_to_date(self, client: Client, history: History) -> Plan:
        return history.plan

    def what_is_stopped(self, context: Context, *, abandoned: bool) -> list[str]:
        return []

    def status_figures(self, status: Json) -> list[Figure]:
        return []

    def remedy_words(self, result: Verification, history: History | None) -> list[str]:
        mendable = any(not check.ok and check.name in ("repaired", "references") for check in result.checks)
        return _plan_of_repair(history).request.words if mendable else []

    def verification_page(self, result: Json) -> Page:
        return page.verification_page(result)


def _plan_of_repair(history: History | None) -> RepairPlan:
    assert history, "verify takes the operation from a run"
    return (history.undone() or history).plan_as(RepairPlan)


class RepairRollback(_OfReferences, Rollback):
    noun = "rollback"
    plan_type = RepairRollbackPlan
    inherits = frozenset({UNREPAIRED})

    def plan(self, session: Session, done: History) -> RollbackPlan:
        now = look_again(session.client)
        safe = schedule_undoing(now, map(inverse, _plan_of_repair(done).repairs))
        restore = RestoreReferences(
            summary="Put back the owner references that endanger no object",
            changes=[f"patch {count(sum(map(len, safe.waves)), 'object')}"],
            resources=resources_for(now, safe.repairs),
        )
        verify = VerifyReferences(summary="Check that every object kept its UID", everything=False)
        plan = RepairRollbackPlan(
            id=digest(safe.repairs),
            cluster=identify(session.client),
            reason=f"It takes back {count(len(safe.repairs), 'change')} of run {done.run.number}, "
            f"and leaves {len(safe.skipped):,}",
            undoes=done.run.number,
            repairs=safe.repairs,
            left=list(map(str, safe.skipped)),
            steps=[restore, verify] if safe.repairs else [verify],
        )
        survey.check_permissions(session.client, plan, safe, session.lock.namespace)
        return plan

    def refuse_if_doomed(self, view: View, advance: Callable[[int, int], None]) -> None:
        """A rollback that is refused half way has left nothing stopped, so none is tried out first."""

    def resume_words(self, history: History) -> list[str]:
        return ["rollback"]

    def next_words(self, history: History) -> list[str]:
        return [*_plan_of_repair(history).request.words, "--dry-run"]

    def examine(self, inquiry: Inquiry) -> Examined:
        plan = _plan_of_repair(inquiry.history)
        return verification.examine_uids(inquiry, look_again(inquiry.client), plan)

    def outline(self, plan: Json) -> Outline:
        return page.rollback_outline(plan)


class Repairing(_OfReferences, Operation):
    noun = "repair"
    plan_type = RepairPlan
    notices = NOTICES
    rollback = RepairRollback()
    why_stale = "the owner references now need other repairs"

    def replan(self, context: Context) -> tuple[Plan, object]:
        request = context.plan_as(RepairPlan).request
        return survey.plan_from_cluster(context.client, request, context.lock_namespace)

    def resume_words(self, history: History) -> list[str]:
        return _plan_of_repair(history).request.words

    def next_words(self, history: History) -> list[str]:
        plan = _plan_of_repair(history)
        if history.abandoned:
            return plan.request.words
        return ["plan" if any(notice.id == "faros-objects" for notice in plan.warnings) else "verify"]

    def examine(self, inquiry: Inquiry) -> Examined:
        return verification.examine_repair(inquiry, _plan_of_repair(inquiry.history))

    def outline(self, plan: Json) -> Outline:
        return page.outline(plan)


OPERATION = Repairing()
