"""Stops the old owners from acting, and notes on each who did that and when."""

from collections.abc import Sequence

from msgspec.structs import replace

from faros_migrate.engine.journal import now
from faros_migrate.engine.lock import this_user
from faros_migrate.engine.waiting import wait_until_none
from faros_migrate.operations.transfer import journal
from faros_migrate.operations.transfer.journal import Frozen
from faros_migrate.operations.transfer.parties import Parties
from faros_migrate.operations.transfer.plan import Side
from faros_migrate.operations.transfer.steps.base import EditingStep, converge
from faros_migrate.runs.context import Context, View
from faros_migrate.tools.party import Edit
from namespacecheck.objects import ObjectId
from namespacecheck.text import some


class Freeze(EditingStep, tag="freeze", kw_only=True):
    def edits(self, parties: Parties, view: View) -> list[Edit]:
        return _freezes(parties, unsettled(parties, view), view)

    def run(self, context: Context) -> str:
        freeze(context, unsettled(Parties.of(context), context))
        frozen = journal.frozen(context.history)
        return f"froze {some(each.object for each in frozen)}" if frozen else "nothing is running"


def unsettled(parties: Parties, view: View) -> list[Side]:
    """A resume leaves an owner alone that has let go, unless it has the objects again or is frozen again."""
    settled = set()
    if isinstance(view, Context):
        frozen = {each.owner for each in journal.frozen(view.history)}
        settled = {owner for owner in journal.let_go(view.history) if str(owner) not in frozen}
    return [side for side in parties.giving if side.owner not in settled or parties.known_to_hold(side)]


def freeze(context: Context, sides: Sequence[Side]) -> None:
    parties = Parties.of(context)
    # Noted first, so that `status` knows of it after a kill.
    note_frozen(context, about_to=sides)
    converge(context, lambda: _freezes(parties, sides, context))
    running = [party for side in sides if (party := parties.old[side.owner]).switches()]
    wait_until_none(
        lambda: [doing for party in running if (doing := party.busy())],
        context.timeout,
        "the old owner to finish what it had begun",
        "Check that its controller is running.",
    )


def note_frozen(context: Context, about_to: Sequence[Side] = ()) -> None:
    parties, earlier = Parties.of(context), journal.frozen(context.history)
    noted, frozen = {each.object: each for each in earlier}, []
    for side in parties.giving:
        for switch in parties.old[side.owner].switches():
            identity = ObjectId.of(switch.body)
            entry = noted.get(identity) or Frozen(identity, str(side.owner), now())
            if side in about_to and not switch.is_off:
                frozen.append(replace(entry, was=entry.was or switch.noted_value))
            # A parent may have stripped the annotations.
            elif switch.frozen_by or (switch.is_off and entry.was):
                frozen.append(entry)
    if frozen != earlier:
        context.note(frozen=frozen)


def _freezes(parties: Parties, sides: Sequence[Side], view: View) -> list[Edit]:
    by = f"{this_user()}, for the transfer {view.plan.id}"
    return [edit for side in sides for edit in parties.old[side.owner].freeze(by, now())]
