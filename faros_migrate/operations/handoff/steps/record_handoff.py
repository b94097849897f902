"""Writes down what was handed to whom, and how that was checked."""

from collections.abc import Iterable

from faros_migrate.engine.writes import Write
from faros_migrate.operations.handoff.plan import HandoffPlan
from faros_migrate.operations.transfer.steps.finish import write_record
from faros_migrate.runs.context import Context, View
from faros_migrate.runs.permissions import Permission
from faros_migrate.runs.plan import Plan
from faros_migrate.runs.step import Step


class RecordHandoff(Step, tag="record", kw_only=True):
    def permissions(self, plan: Plan, minor: int) -> Iterable[Permission]:
        return ()

    def writes(self, view: View) -> list[Write]:
        return []

    def run(self, context: Context) -> str:
        plan = context.plan_as(HandoffPlan)
        record = {
            "tracks": plan.tracks,
            "owner": plan.owner,
            "out": plan.request.out,
            "objects": [handed.object for handed in plan.objects if handed.claimed],
            "unmanaged": [handed.object for handed in plan.objects if not handed.claimed],
        }
        return write_record(context, record)
