"""Resumes the old owners. One whose source still has an object takes it back, and is suspended again."""

from contextlib import suppress

from faros_migrate.engine.runner import Paused
from faros_migrate.engine.waiting import Stalled, wait_until_none
from faros_migrate.manifests.patches import Edit
from faros_migrate.operations.transfer import journal
from faros_migrate.operations.transfer.owners import Owners
from faros_migrate.operations.transfer.plan import Side
from faros_migrate.operations.transfer.previews import objections_to_upgrade
from faros_migrate.operations.transfer.steps.await_takeover import how_to_drop
from faros_migrate.operations.transfer.steps.base import EditingStep, converge
from faros_migrate.operations.transfer.steps.let_go import let_go
from faros_migrate.operations.transfer.steps.suspend import note_suspended, suspend, unsettled
from faros_migrate.runs.context import Context, View
from faros_migrate.tools.holds import Unknown
from namespacecheck.text import some


class Resume(EditingStep, tag="thaw", kw_only=True):
    def edits(self, owners: Owners, view: View) -> list[Edit]:
        return owners.resuming(owners.giving)

    def run(self, context: Context) -> str:
        owners = Owners.of(context)
        note_suspended(context)
        outcomes = []
        for side in unsettled(owners, context):
            if reasons := _too_early(owners, side, context):
                raise Paused(*reasons, *how_to_drop(owners, side, context))
            outcomes.append(_resume(owners, side, context))
        return some(filter(None, outcomes)) or "nothing is suspended"


def _too_early(owners: Owners, side: Side, context: Context) -> list[str]:
    owner = owners.old[side.owner]
    state = owner.state()
    if not (owner.reconciles and state.switches):
        return []
    if owner.follows == "by comparing":
        held = owners.holds_again(side)
        if isinstance(held, Unknown):
            return [
                f"Whether {side.owner} has let go is not known. {held.reason}",
                "Mend that, and refresh it.",
            ]
        return [f"{side.owner} still has {some(held)} in its source."] * bool(held)
    if (cause := state.uninstalls) and "would-uninstall" not in context.accepted:
        return [
            f"{side.owner} would uninstall its release and install another, because {cause}.",
            "Take that change back, or add --accept would-uninstall",
        ]
    if owners.shares_release(side):
        return [f"{side.owner} runs the same release as {owners.new.id}, so it must be deleted."]
    revision = state.revision
    had_them = (side.revision, *journal.took_back_at(context.history, side.owner))
    if revision in had_them and "source-unchanged" not in context.accepted:
        return [
            f"{side.owner} is still at revision {revision}, which has the objects, and would take them back.",
            "If that revision lacks them, add --accept source-unchanged",
        ]
    return objections_to_upgrade(owners, side, context) if owner.follows == "by upgrading" else []


def _resume(owners: Owners, side: Side, context: Context) -> str:
    owner = owners.old[side.owner]
    resumed = converge(context, lambda: owners.resuming([side]))
    note_suspended(context)
    if owner.follows in ("by syncing", "by upgrading") and (state := owner.state()).switches:
        if state.is_suspended:
            return f"{side.owner} stays suspended, as it was found, and the keep annotation stays on"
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
    sides = [each for each in owners.giving if each == side or owner.runs(each.owner)]
    taken = sorted({obj for each in sides for obj in owners.known_to_hold(each)})
    if failure == "" and not taken:
        return
    suspend(context, sides)
    let_go(context, sides)
    converge(context, owners.labelling)
    if taken:
        context.note(tookBack={str(side.owner): owner.state().revision})
        reason = f"{side.owner} took back {some(taken)}, because its source still has them."
        advice = [*how_to_drop(owners, side, context), f"Then let {owners.new.id} sync again."]
    elif not isinstance(failure, Unknown):
        reason, advice = f"{side.owner} failed to sync: {failure}", ["Mend that in its source."]
    else:
        reason = f"{side.owner} did not sync within {context.timeout:g} s."
        advice = ["Check that its controller is running, and that its source and dependencies are ready."]
    raise Paused(reason, "It is suspended again, and the objects are out of its records.", *advice)
