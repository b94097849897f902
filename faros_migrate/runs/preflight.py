"""Plans again, and refuses a plan that is blocked or has gone stale. Only before the first write."""

from collections.abc import Collection

from faros_migrate.engine.runner import Abandoned
from faros_migrate.runs.context import Context
from faros_migrate.runs.operation import Operation
from faros_migrate.runs.plan import Plan
from faros_migrate.runs.step import LookingStep
from namespacecheck.errors import Problem
from namespacecheck.text import count, some


class Preflight(LookingStep, tag="preflight", kw_only=True):
    summary: str = "Check that nothing blocks the plan, and that it still fits the cluster"

    @property
    def needs_lock(self) -> bool:
        return False

    def run(self, context: Context) -> str:
        if context.history.run.wrote:
            return "passed before the first write"
        if context.survey is None:
            operation = context.history.operation
            fresh, survey = operation.replan(context)
            refuse_stale(operation, context.plan, fresh)
            _refuse_blocked(fresh, context.accepted)
            context.survey = survey
        return "nothing blocks the plan"


def refuse_stale(operation: Operation, approved: Plan, fresh: Plan) -> None:
    changes = _changed_pins(approved, fresh) or ([operation.why_stale] if approved.id != fresh.id else [])
    if changes:
        raise stale(some(changes))


def stale(cause: str) -> Abandoned:
    return Abandoned(f"The plan is stale: {cause}.", "Nothing was changed. Make a new plan.")


def _changed_pins(approved: Plan, fresh: Plan) -> list[str]:
    """How the cluster differs from the one that a plan was made for."""
    then = {(pin.object.kind, pin.object.path): pin for pin in approved.pins}
    now = {(pin.object.kind, pin.object.path): pin for pin in fresh.pins}
    changes = [f"{then[key].object} is gone" for key in then if key not in now]
    for key, pin in now.items():
        if key not in then:
            changes.append(f"{pin.object} is new")
        elif pin.object.uid != then[key].object.uid:
            changes.append(f"{pin.object} was deleted and created again")
        elif pin.digest != then[key].digest:
            changes.append(f"the spec of {pin.object} has changed")
    return changes


def _refuse_blocked(plan: Plan, accepted: Collection[str]) -> None:
    if blockers := plan.open_blockers(accepted):
        raise Problem(
            f"The plan has {count(len(blockers), 'blocker')} now. Nothing was changed.",
            *(f"  {notice.id}: {notice.message} {notice.remedy}" for notice in blockers),
        )
