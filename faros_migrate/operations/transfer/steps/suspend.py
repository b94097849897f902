"""Stops the old owners from acting, and notes on each who did that and when."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from faros_migrate.engine.journal import now
from faros_migrate.engine.lease import this_user
from faros_migrate.engine.waiting import wait_until_none
from faros_migrate.manifests.patches import Edit
from faros_migrate.operations.transfer import journal
from faros_migrate.operations.transfer.journal import Suspended
from faros_migrate.operations.transfer.owners import Owners
from faros_migrate.operations.transfer.plan import Side
from faros_migrate.operations.transfer.steps.base import EditingStep, converge
from faros_migrate.runs.context import Context, View
from faros_migrate.tools.suspension import signature
from namespacecheck.objects import ObjectId
from namespacecheck.text import some


class Suspend(EditingStep, tag="freeze", kw_only=True):
    def edits(self, owners: Owners, view: View) -> list[Edit]:
        return _suspending(owners, unsettled(owners, view), view)

    def run(self, context: Context) -> str:
        owners = Owners.of(context)
        if resumed := [side.owner for side in owners.giving if _has_let_go_meanwhile(owners, side, context)]:
            context.note(letGo=resumed)
            note_suspended(context)
        suspend(context, unsettled(owners, context))
        suspended = journal.suspended(context.history)
        return f"suspended {some(each.object for each in suspended)}" if suspended else "nothing is running"


def unsettled(owners: Owners, view: View) -> list[Side]:
    """An owner that has let go is left alone, unless it has the objects again or is suspended again."""
    settled = set()
    if isinstance(view, Context):
        suspended = {each.owner for each in journal.suspended(view.history)}
        settled = {owner for owner in journal.let_go(view.history) if str(owner) not in suspended}
    return [side for side in owners.giving if side.owner not in settled or owners.known_to_hold(side)]


def _has_let_go_meanwhile(owners: Owners, side: Side, context: Context) -> bool:
    """Another transfer from the same owner has resumed it, and it has synced without these objects."""
    owner, history = owners.old[side.owner], context.history
    was_suspended = any(each.owner == str(side.owner) for each in journal.suspended(history))
    if not (owner.reconciles and was_suspended and history.run.journal.has("done", "cut-claims")):
        return False
    state = owner.state()
    is_running = state.switches and not any(each.is_off or each.suspended_by for each in state.switches)
    has_synced = state.failure == "" and not state.busy and state.revision != side.revision
    sides = owners.with_its_release(side)
    return bool(is_running and has_synced) and all(owners.holds_again(each) == [] for each in sides)


def suspend(context: Context, sides: Sequence[Side]) -> None:
    owners = Owners.of(context)
    # Noted first, so that `status` knows of it after a kill.
    note_suspended(context, about_to=sides)
    converge(context, lambda: _suspending(owners, sides, context))
    running = [owner for side in sides if (owner := owners.old[side.owner]).state().switches]
    wait_until_none(
        lambda: [doing for owner in running if (doing := owner.state().busy)],
        context.timeout,
        "the old owner to finish what it had begun",
        "Check that its controller is running.",
    )


def note_suspended(
    context: Context, about_to: Sequence[Side] = (), leaving: Collection[ObjectId] = ()
) -> None:
    """`leaving` is what stays suspended, but no longer for this transfer."""
    owners, earlier = Owners.of(context), journal.suspended(context.history)
    noted, suspended = {each.object: each for each in earlier}, []
    for side in owners.giving:
        for switch in owners.old[side.owner].state().switches:
            identity = ObjectId.of(switch.body)
            if identity in leaving:
                continue
            # Whichever transfer is the last to need it resumes it, so each has to know the earlier value.
            shared = owners.kept_suspended.get(identity) if switch.is_off and side in about_to else None
            entry = noted.get(identity) or replace(
                shared or Suspended(identity, "", now()), owner=str(side.owner)
            )
            if side in about_to and not switch.is_off:
                suspended.append(replace(entry, was=entry.was or switch.noted_value, path=switch.path))
            # A parent may have stripped the annotations.
            elif switch.suspended_by or (switch.is_off and entry.was):
                suspended.append(entry)
    if suspended != earlier:
        context.note(frozen=suspended)


def _suspending(owners: Owners, sides: Sequence[Side], view: View) -> list[Edit]:
    return owners.suspending(sides, signature(this_user(), view.plan.id), now())
