"""Takes the objects out of the old owners' records, and gives them the new owner's metadata for theirs."""

from collections.abc import Sequence

from faros_migrate.manifests.patches import Edit
from faros_migrate.operations.transfer.backups import back_up
from faros_migrate.operations.transfer.owners import Owners
from faros_migrate.operations.transfer.plan import Side
from faros_migrate.operations.transfer.steps.base import EditingStep, converge
from faros_migrate.operations.transfer.steps.suspend import unsettled
from faros_migrate.runs.context import Context, View
from namespacecheck.errors import Problem
from namespacecheck.text import count


class LetGo(EditingStep, tag="cut-claims", kw_only=True):
    def edits(self, owners: Owners, view: View) -> list[Edit]:
        return owners.letting_go(owners.giving) + owners.unlabelling(owners.giving, unsettled(owners, view))

    def run(self, context: Context) -> str:
        owners = Owners.of(context)
        records, objects = let_go(context, owners, unsettled(owners, context))
        if not (records or objects):
            return "no old owner has them"
        return f"edited {count(records, 'record')} and {count(objects, 'object')}"


def let_go(context: Context, owners: Owners, sides: Sequence[Side]) -> tuple[int, int]:
    """The records go first: one that names its new owner and is still listed only looks safe."""

    def editing() -> list[Edit]:
        for side in sides:
            # Whoever is writing a revision has the old manifest in memory, and would store it again.
            if (owner := owners.old[side.owner]).records() and (doing := owner.state().busy):
                raise Problem(f"The records of {side.owner} cannot be edited now: {doing}. Let that finish.")
        if edits := owners.letting_go(sides):
            back_up(context)
        return edits

    return converge(context, editing), converge(context, lambda: owners.unlabelling(sides, sides))


class AddOwnershipMetadata(EditingStep, tag="stamp", kw_only=True):
    def edits(self, owners: Owners, view: View) -> list[Edit]:
        return owners.labelling()

    def run(self, context: Context) -> str:
        labelled = converge(context, Owners.of(context).labelling)
        return f"added it to {count(labelled, 'object')}" if labelled else "each object has it"
