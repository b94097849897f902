"""Pauses until the new owner has the objects, and tells the operator how to start it."""

from collections.abc import Iterable

from faros_migrate.engine.writes import Write
from faros_migrate.operations.handoff import workloads
from faros_migrate.operations.handoff.plan import HandoffPlan
from faros_migrate.runs.context import Context, View
from faros_migrate.runs.permissions import Permission
from faros_migrate.runs.plan import Plan
from faros_migrate.runs.step import Step
from faros_migrate.tools.base import Applier


class AwaitNewOwner(Step, tag="await-new-owner", kw_only=True):
    def permissions(self, plan: Plan, minor: int) -> Iterable[Permission]:
        return ()

    def writes(self, view: View) -> list[Write]:
        return []

    def run(self, context: Context) -> str:
        plan = context.plan_as(HandoffPlan)
        arrival = workloads.arrival(context.client, plan.owner, plan.objects)
        if arrival.has_ended_a_sync(context.timeout):
            arrival = workloads.arrival(context.client, plan.owner, plan.objects)
        return arrival.pause_until_taken(context, "Faros", lambda: _instructions(plan, arrival.to, context))


def _instructions(plan: HandoffPlan, to: Applier, context: Context) -> list[str]:
    lines = ["You must supply:", *(f"  {item}" for item in plan.supply)] if plan.supply else []
    commands = plan.owner.declarer.start_commands(to, plan.request.out, context.invocation.cluster_flags)
    for program, command in commands.items():
        lines += [f"Start the new owner with {program}:", f"  {command}"]
    return [*lines, "Avoid:", *(f"  {item}" for item in plan.avoid)]
