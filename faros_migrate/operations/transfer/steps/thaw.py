"""Lets the old owners act again. One whose source still has an object takes it back, and is frozen again."""

from contextlib import suppress

from faros_migrate.engine.runner import Paused
from faros_migrate.engine.waiting import Stalled, wait_until_none
from faros_migrate.operations.transfer import journal
from faros_migrate.operations.transfer.parties import Parties
from faros_migrate.operations.transfer.plan import Side
from faros_migrate.operations.transfer.previews import objections_to_upgrade
from faros_migrate.operations.transfer.steps.await_takeover import how_to_drop
from faros_migrate.operations.transfer.steps.base import EditingStep, converge
from faros_migrate.operations.transfer.steps.cut import cut
from faros_migrate.operations.transfer.steps.freeze import freeze, note_frozen, unsettled
from faros_migrate.runs.context import Context, View
from faros_migrate.tools.party import Edit
from faros_migrate.tools.unknown import Unknown
from namespacecheck.text import some


class Thaw(EditingStep, tag="thaw", kw_only=True):
    def edits(self, parties: Parties, view: View) -> list[Edit]:
        return parties.thaws(parties.giving)

    def run(self, context: Context) -> str:
        parties = Parties.of(context)
        note_frozen(context)
        outcomes = []
        for side in unsettled(parties, context):
            if reasons := _too_early(parties, side, context):
                raise Paused(*reasons, *how_to_drop(parties, side, context))
            outcomes.append(_thaw(parties, side, context))
        return some(filter(None, outcomes)) or "nothing is frozen"


def _too_early(parties: Parties, side: Side, context: Context) -> list[str]:
    party = parties.old[side.owner]
    if not (party.reconciles and party.switches()):
        return []
    if party.lists_its_source:
        held = parties.holds_again(side)
        if isinstance(held, Unknown):
            return [
                f"Whether {side.owner} has let go is not known. {held.reason}",
                "Mend that, and refresh it.",
            ]
        return [f"{side.owner} still has {some(held)} in its source."] * bool(held)
    if (cause := party.uninstalls()) and "would-uninstall" not in context.accepted:
        return [
            f"{side.owner} would uninstall its release and install another, because {cause}.",
            "Take that change back, or add --accept would-uninstall",
        ]
    if parties.shares_release(side):
        return [f"{side.owner} runs the same release as {parties.new.owner}, so it must be deleted."]
    revision = party.revision()
    had_them = (side.revision, *journal.took_back_at(context.history, side.owner))
    if revision in had_them and "source-unchanged" not in context.accepted:
        return [
            f"{side.owner} is still at revision {revision}, which has the objects, and would take them back.",
            "If that revision lacks them, add --accept source-unchanged",
        ]
    return objections_to_upgrade(parties, side, context) if party.upgrades_when_thawed else []


def _thaw(parties: Parties, side: Side, context: Context) -> str:
    party = parties.old[side.owner]
    thawed = converge(context, lambda: parties.thaws([side]))
    note_frozen(context)
    if party.reconciles and party.switches() and not party.lists_its_source:
        if any(switch.is_off for switch in party.switches()):
            return f"{side.owner} stays suspended, as it was found, and the guard stays on"
        _watch_sync(parties, side, context)
    if not side.unseen:
        context.note(letGo=[side.owner])
    return f"thawed {side.owner}" if thawed else ""


def _watch_sync(parties: Parties, side: Side, context: Context) -> None:
    party = parties.old[side.owner]
    with suppress(Stalled):
        wait_until_none(lambda: [] if party.failure() is not None else ["its sync"], context.timeout, "")
    failure = party.failure()
    sides = [each for each in parties.giving if each == side or party.runs(each.owner)]
    taken = sorted({obj for each in sides for obj in parties.known_to_hold(each)})
    if failure == "" and not taken:
        return
    freeze(context, sides)
    cut(context, sides)
    converge(context, parties.stampings)
    if taken:
        context.note(tookBack={str(side.owner): party.revision()})
        reason = f"{side.owner} took back {some(taken)}, because its source still has them."
        advice = [*how_to_drop(parties, side, context), f"Then let {parties.new.owner} sync again."]
    elif failure:
        reason, advice = f"{side.owner} failed to sync: {failure}", ["Mend that in its source."]
    else:
        reason = f"{side.owner} did not sync within {context.timeout:g} s."
        advice = ["Check that its controller is running, and that its source and dependencies are ready."]
    raise Paused(reason, "It is frozen again, and its claims are cut.", *advice)
