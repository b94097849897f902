"""What the steps of a transfer share."""

from collections.abc import Callable, Iterable

from faros_migrate.engine.writes import Write
from faros_migrate.manifests.patches import Edit
from faros_migrate.operations.transfer.owners import Owners
from faros_migrate.runs.context import Context, View
from faros_migrate.runs.permissions import Permission
from faros_migrate.runs.plan import Plan
from faros_migrate.runs.step import Step


class EditingStep(Step, tag="editing", kw_only=True):
    """Its writes are the edits that the owners ask for."""

    needs: list[Permission] = []

    def edits(self, owners: Owners, view: View) -> list[Edit]:
        return []

    def permissions(self, plan: Plan, minor: int) -> Iterable[Permission]:
        return self.needs

    def writes(self, view: View) -> list[Write]:
        owners = Owners.of(view)
        return owners.as_writes(self.edits(owners, view))


def converge(context: Context, look: Callable[[], list[Edit]]) -> int:
    owners = Owners.of(context)
    return context.converge(lambda: owners.as_writes(look()))
