"""Pauses until the new owner has the objects, and says what to add where and what to remove where."""

from faros_migrate.changes.pipes import readable_again
from faros_migrate.engine.runner import Paused
from faros_migrate.operations.transfer.owners import Owners
from faros_migrate.operations.transfer.plan import Moved, Side, TransferPlan
from faros_migrate.operations.transfer.steps.base import EditingStep
from faros_migrate.owners.survey import read_records
from faros_migrate.runs.context import Context, View
from namespacecheck.text import some

_NAMED = 20


class AwaitTakeover(EditingStep, tag="await-takeover", kw_only=True):
    def run(self, context: Context) -> str:
        owners = Owners.of(context)
        arrival = owners.arrival()
        if (hazards := arrival.state.remediations) and "deleting-remediation" not in context.accepted:
            raise Paused(
                f"{owners.new.id} deletes its objects after a failure, because of {some(hazards)}.",
                "Remove that setting, or add --accept deleting-remediation",
            )
        if arrival.has_ended_a_sync(context.timeout):
            context.pass_on(owners := Owners(read_records(context.client), owners.move, context.history))
            arrival = owners.arrival()
        old = str(owners.giving[0].owner) if len(owners.giving) == 1 else "The transfer"
        return arrival.pause_until_taken(context, old, lambda: _instructions(owners, context))


def _instructions(owners: Owners, context: Context) -> list[str]:
    given, move = context.plan_as(TransferPlan).request.manifests, owners.move
    manifests = readable_again(given) or ["FILE"]
    namespace = owners.new.namespace or move.assumed_namespace
    lines = [f"Add to {move.new.owner}: {_named(move.objects)}"]
    advice = owners.new.how_to_add(manifests, namespace, context.invocation.cluster_flags)
    lines += [f"  {line}" for line in advice]
    for each in owners.needing(switch for switch in owners.new.state().switches if switch.is_off):
        lines.append(f"  It is suspended for transfer {each.id}, and takes nothing until that has ended.")
    for side in owners.giving:
        if not owners.is_run_by_another(side.owner):
            lines += how_to_drop(owners, side, context)
    return lines


def how_to_drop(owners: Owners, side: Side, view: View) -> list[str]:
    if side.retire and not side.unseen and not owners.old[side.owner].reconciles:
        return []
    advice = owners.old[side.owner].how_to_drop(view.invocation.cluster_flags)
    return [
        f"Remove from {side.owner}: {_named(owners.move.objects_of(side.owner))}",
        *(f"  {line}" for line in advice),
    ]


def _named(objects: list[Moved]) -> str:
    return some((moved.object for moved in objects), _NAMED)
