"""Resumes the old owners. One whose source still has an object takes it back, and is suspended again."""

from contextlib import suppress

from faros_migrate.engine.progress import Caveat
from faros_migrate.engine.runner import Awaiting, Paused
from faros_migrate.engine.waiting import Stalled, wait_until_none
from faros_migrate.manifests.patches import Edit
from faros_migrate.operations.transfer import journal
from faros_migrate.operations.transfer.neighbours import Neighbour
from faros_migrate.operations.transfer.owners import Owners
from faros_migrate.operations.transfer.plan import Side
from faros_migrate.operations.transfer.previews import objections_to_upgrade
from faros_migrate.operations.transfer.steps.await_takeover import how_to_drop
from faros_migrate.operations.transfer.steps.base import EditingStep, converge
from faros_migrate.operations.transfer.steps.let_go import let_go
from faros_migrate.operations.transfer.steps.suspend import note_suspended, suspend, unsettled
from faros_migrate.runs.context import Context, View
from faros_migrate.runs.finding import RECORD_LOST
from faros_migrate.runs.history import History
from faros_migrate.tools.holds import Unknown
from namespacecheck.objects import ObjectId
from namespacecheck.text import some


class Resume(EditingStep, tag="thaw", kw_only=True):
    def edits(self, owners: Owners, view: View) -> list[Edit]:
        return owners.resuming(owners.giving, for_all=True)

    def run(self, context: Context) -> str:
        owners = Owners.of(context)
        note_suspended(context)
        outcomes = []
        for side in unsettled(owners, context):
            _pause_if_too_early(owners, side, context)
            outcomes.append(_resume(owners, side, context))
        outcome = some(filter(None, outcomes)) or "nothing is suspended"
        return Caveat(outcome) if any(isinstance(each, Caveat) for each in outcomes) else outcome


def _pause_if_too_early(owners: Owners, side: Side, context: Context) -> None:
    owner = owners.old[side.owner]
    state = owner.state()
    if not state.switches:
        return
    cause = state.uninstalls if "would-uninstall" not in context.accepted else ""
    if cause:
        raise Paused(
            f"{side.owner} would uninstall its release and install another, because {cause}.",
            "Take that change back, or add --accept would-uninstall",
            *how_to_drop(owners, side, context),
        )
    if reasons := _still_has(owners, side, context.history):
        raise Awaiting(*reasons, *how_to_drop(owners, side, context))
    if state.is_suspended and RECORD_LOST not in context.invocation.accepted:
        for id in owners.others.unreadable:
            raise Paused(
                f"Transfer {id} may need {side.owner} suspended too, and its record is damaged.",
                f"Mend that first: {context.invocation.suggest('resume', id)}",
                f"Or, if it has another old owner, add --accept {RECORD_LOST}",
            )
    for neighbour in owners.sharing([side]):
        if reason := _is_not_ready(owners.of_neighbour(neighbour), neighbour, side):
            raise Awaiting(
                f"{side.owner} stays suspended for transfer {neighbour.id} too. {reason}",
                f"To see what that one waits for: {context.invocation.suggest('status', neighbour.id)}",
            )
    if owner.follows == "by upgrading" and (reasons := objections_to_upgrade(owners, side, context)):
        raise Paused(*reasons, *how_to_drop(owners, side, context))


def _still_has(owners: Owners, side: Side, history: History) -> list[str]:
    """Why the old owner would take the objects back, if it would."""
    owner = owners.old[side.owner]
    if not owner.reconciles:
        return []
    if owner.follows == "by comparing":
        held = owners.holds_again(side)
        if isinstance(held, Unknown):
            return [
                f"Whether {side.owner} has let go is not known. {held.reason}",
                "Mend that, and refresh it.",
            ]
        return [f"{side.owner} still has {some(held)} in its source."] * bool(held)
    if owners.shares_release(side):
        return [f"{side.owner} runs the same release as {owners.new.id}, so it must be deleted."]
    revision = owner.state().revision
    had_them = (side.revision, *journal.took_back_at(history, side.owner))
    if revision in had_them and "source-unchanged" not in history.accepted:
        return [
            f"{side.owner} is still at revision {revision}, which has the objects, and would take them back.",
            "If that revision lacks them, add --accept source-unchanged",
        ]
    return []


def _is_not_ready(theirs: Owners, neighbour: Neighbour, shared: Side) -> str:
    """By the cluster and not by its journal, so that transfers can be finished in any order."""
    if neighbour.history.undoes:
        return "Its rollback is not finished."
    arrival = theirs.arrival()
    waiting = [each for each in arrival.expected if arrival.taken[each] is not True]
    if waiting and not neighbour.history.run.journal.has("done", "await-takeover"):
        return f"{theirs.new.id} has not yet taken {some(waiting)}."
    sides = (side for side in theirs.giving if side.owner == shared.owner)
    return next((reason for side in sides for reason in _still_has(theirs, side, neighbour.history)), "")


def _resume(owners: Owners, side: Side, context: Context) -> str:
    owner = owners.old[side.owner]
    resumed = converge(context, lambda: owners.resuming([side], for_all=True))
    note_suspended(context)
    if owner.follows in ("by syncing", "by upgrading") and (state := owner.state()).switches:
        if state.is_suspended:
            return Caveat(f"{side.owner} stays suspended, as it was found, and the keep annotation stays on")
        _watch_sync(owners, side, context)
    if not side.unseen:
        context.note(letGo=[side.owner])
    return f"resumed {side.owner}" if resumed else ""


def _watch_sync(owners: Owners, side: Side, context: Context) -> None:
    owner = owners.old[side.owner]
    with suppress(Stalled):
        wait_until_none(
            lambda: ["its sync"] * isinstance(owner.state().failure, Unknown), context.timeout, ""
        )
    failure = owner.state().failure
    sides = owners.with_its_release(side)
    others = [owners.of_neighbour(each) for each in owners.sharing([side])]
    held = {theirs: _held(theirs, sides) for theirs in (owners, *others)}
    taken = sorted({obj for objects in held.values() for obj in objects})
    if failure == "" and not taken:
        return
    suspend(context, sides)
    # It was our resume that gave another transfer's objects back, so we take those away again too.
    for theirs in (owners, *(each for each in others if held[each])):
        let_go(context, theirs, _among(theirs, sides))
        converge(context, theirs.labelling)
    if taken:
        context.note(tookBack={str(side.owner): owner.state().revision})
        reason = f"{side.owner} took back {some(taken)}, because its source still has them."
        advice = [
            line
            for theirs in (each for each in held if held[each])
            for line in (*how_to_drop(theirs, side, context), f"Then let {theirs.new.id} sync again.")
        ]
    elif not isinstance(failure, Unknown):
        reason, advice = f"{side.owner} failed to sync: {failure}", ["Mend that in its source."]
    else:
        reason = f"{side.owner} did not sync within {context.timeout:g} s."
        advice = ["Check that its controller is running, and that its source and dependencies are ready."]
    raise Paused(reason, "It is suspended again, and the objects are out of its records.", *advice)


def _among(owners: Owners, sides: list[Side]) -> list[Side]:
    """The same old owners, as that transfer has them."""
    return [each for each in owners.giving if each.owner in {side.owner for side in sides}]


def _held(owners: Owners, sides: list[Side]) -> list[ObjectId]:
    return [obj for side in _among(owners, sides) for obj in owners.known_to_hold(side)]
