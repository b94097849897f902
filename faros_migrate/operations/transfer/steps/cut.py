"""Takes the objects out of the old owners' records and their marks off the objects, and stamps them."""

from collections.abc import Sequence

from faros_migrate.operations.transfer.backups import back_up
from faros_migrate.operations.transfer.parties import Parties
from faros_migrate.operations.transfer.plan import Side
from faros_migrate.operations.transfer.steps.base import EditingStep, converge
from faros_migrate.operations.transfer.steps.freeze import unsettled
from faros_migrate.runs.context import Context, View
from faros_migrate.tools.party import Edit
from namespacecheck.errors import Problem
from namespacecheck.text import count


class CutClaims(EditingStep, tag="cut-claims", kw_only=True):
    def edits(self, parties: Parties, view: View) -> list[Edit]:
        return parties.releases(parties.giving) + parties.unmarkings(parties.giving, unsettled(parties, view))

    def run(self, context: Context) -> str:
        records, objects = cut(context, unsettled(Parties.of(context), context))
        if not (records or objects):
            return "no old owner has a claim"
        return f"edited {count(records, 'record')} and {count(objects, 'object')}"


def cut(context: Context, sides: Sequence[Side]) -> tuple[int, int]:
    """The records go first: an object that is stamped and still listed looks moved, and can be deleted."""
    parties = Parties.of(context)

    def releases() -> list[Edit]:
        for side in sides:
            # Whoever is writing a revision has the old manifest in memory, and would store it again.
            if (party := parties.old[side.owner]).records() and (doing := party.busy()):
                raise Problem(f"The records of {side.owner} cannot be edited now: {doing}. Let that finish.")
        if edits := parties.releases(sides):
            back_up(context)
        return edits

    return converge(context, releases), converge(context, lambda: parties.unmarkings(sides, sides))


class Stamp(EditingStep, tag="stamp", kw_only=True):
    def edits(self, parties: Parties, view: View) -> list[Edit]:
        return parties.stampings()

    def run(self, context: Context) -> str:
        stamped = converge(context, Parties.of(context).stampings)
        return f"stamped {count(stamped, 'object')}" if stamped else "each object has its stamp"
