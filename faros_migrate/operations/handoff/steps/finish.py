"""The steps after Faros has let go."""

from faros_migrate.operations.handoff import workloads
from faros_migrate.operations.handoff.plan import HandoffPlan
from faros_migrate.operations.transfer.steps.finish import write_record
from faros_migrate.runs.context import Context
from faros_migrate.runs.step import LookingStep
from faros_migrate.tools.base import Applier


class AwaitNewOwner(LookingStep, tag="await-new-owner", kw_only=True):
    """Pauses until the new owner has the objects, and tells the operator how to start it."""

    def run(self, context: Context) -> str:
        plan = context.plan_as(HandoffPlan)
        arrival = workloads.arrival(context.client, plan.owner, plan.objects)
        if arrival.has_ended_a_sync(context.timeout):
            arrival = workloads.arrival(context.client, plan.owner, plan.objects)
        return arrival.pause_until_taken(context, "Faros", lambda: _instructions(plan, arrival.to, context))


def _instructions(plan: HandoffPlan, to: Applier, context: Context) -> list[str]:
    lines = ["You must supply:", *(f"  {item}" for item in plan.supply)] if plan.supply else []
    commands = plan.owner.declarer.start_commands(to, plan.request.out, context.invocation.cluster_flags)
    is_started = plan.owner.gitops and to.exists
    for program, command in () if is_started else commands.items():
        lines += [f"Start the new owner with {program}:", f"  {command}"]
    return [*lines, "Avoid:", *(f"  {item}" for item in plan.avoid)]


class RecordHandoff(LookingStep, tag="record", kw_only=True):
    """Writes down what was handed to whom, and how that was checked."""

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
