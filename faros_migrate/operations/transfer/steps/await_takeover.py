"""Pauses until the new owner has the objects, and says what to add where and what to remove where."""

from contextlib import suppress

from faros_migrate.engine.runner import Paused
from faros_migrate.engine.waiting import Stalled, wait_until_none
from faros_migrate.operations.transfer.new_owner import Arrival
from faros_migrate.operations.transfer.parties import Parties
from faros_migrate.operations.transfer.plan import Moved, Side, TransferPlan
from faros_migrate.operations.transfer.steps.base import EditingStep
from faros_migrate.runs.context import Context, View
from faros_migrate.takeover.awaiting import pause_until_taken
from faros_migrate.takeover.pipes import is_pipe
from faros_migrate.tools.party import Edit
from namespacecheck.text import some

_NAMED = 20


class AwaitTakeover(EditingStep, tag="await-takeover", kw_only=True):
    def edits(self, parties: Parties, view: View) -> list[Edit]:
        return []

    def run(self, context: Context) -> str:
        parties = Parties.of(context)
        new = parties.new
        if (hazards := new.hazards()) and "deleting-remediation" not in context.accepted:
            raise Paused(
                f"{new.owner} deletes its objects after a failure, because of {some(hazards)}.",
                "Remove that setting, or add --accept deleting-remediation",
            )
        if new.reconciles and new.busy():
            with suppress(Stalled):  # The pause then says that it is still at it.
                wait_until_none(lambda: [doing] if (doing := new.busy()) else [], context.timeout, "its sync")
            context.pass_on(parties := Parties.look(context.client, parties.move, context.history))
        old = str(parties.giving[0].owner) if len(parties.giving) == 1 else "The transfer"
        return pause_until_taken(context, Arrival.of(parties), old, lambda _: _instructions(parties, context))


def _instructions(parties: Parties, context: Context) -> list[str]:
    given, move = context.plan_as(TransferPlan).request.manifests, parties.move
    manifests = ["FILE" if is_pipe(path) else path for path in given] or ["FILE"]
    namespace = parties.destination.namespace or move.assumed_namespace
    lines = [f"Add to {move.new.owner}: {_named(move.objects)}"]
    advice = parties.new.how_to_add(manifests, namespace, context.invocation.cluster_flags)
    lines += [f"  {line}" for line in advice]
    for side in parties.giving:
        if not parties.is_run_by_another(side.owner):
            lines += how_to_drop(parties, side, context)
    return lines


def how_to_drop(parties: Parties, side: Side, view: View) -> list[str]:
    if side.retire and not side.unseen and not parties.old[side.owner].reconciles:
        return []
    advice = parties.old[side.owner].how_to_drop(view.invocation.cluster_flags)
    return [
        f"Remove from {side.owner}: {_named(parties.move.objects_of(side.owner))}",
        *(f"  {line}" for line in advice),
    ]


def _named(objects: list[Moved]) -> str:
    return some((moved.object for moved in objects), _NAMED)
