from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from faros_migrate.cli import calling, help_page, options

if TYPE_CHECKING:
    from faros_migrate.runs.plan import Plan
    from faros_migrate.runs.session import Session

_EPILOG = """\b
Examples:
  faros-migrate apply plan.json
  faros-migrate apply --dry-run
  faros-migrate apply --yes --create-gittracks --copy-deploy-keys
  faros-migrate apply --checkout ~/src/manifests
"""


@help_page.command(short_help="Upgrades Faros, or runs or resumes any saved plan.", epilog=_EPILOG)
@click.argument("plan_path", metavar="[PLAN]", required=False, type=click.Path(path_type=Path))
@options.running
@options.accept
@options.planning
@options.checkout
@options.common
def apply(plan_path: Path | None, **given: Any) -> int:
    """Upgrades Faros, or runs any saved plan. Run it again to resume.

    PLAN is a file from --out on `plan`, `transfer`, `repair` or `adopt`. Without one, it plans the Faros
    upgrade, shows that and asks for confirmation. You can add --faros-image, --create-gittracks or
    --copy-deploy-keys when you resume.

    Exit 3 is a pause for your decision, and `rollback` goes back from any point.
    """
    from faros_migrate.adopt.cut_over.plan import CutOverPlan
    from faros_migrate.operations import find_operation
    from faros_migrate.operations.migrate.command import migrate
    from faros_migrate.operations.migrate.plan import MigrationPlan
    from faros_migrate.runs import plan_file
    from faros_migrate.runs.cluster import identify, refuse_other_cluster

    approved = plan_file.read(plan_path, find_operation, {"adopt": CutOverPlan}) if plan_path else None
    with calling.session(given) as session:
        planning = {name: value for name, value in given.items() if value}
        if approved:
            refuse_other_cluster(approved, identify(session.client), "The plan")
        if approved is None or isinstance(approved, MigrationPlan):
            return migrate(session, approved, planning)
        for name in (*planning, *["checkout"] * bool(session.invocation.checkout)):
            flag = f"--{name.replace('_', '-')}"
            raise click.UsageError(f"{flag} is for a migration, and this is a plan to {approved.operation}.")
        return _apply_other(session, approved)


def _apply_other(session: "Session", approved: "Plan") -> int:
    from faros_migrate.adopt.cut_over.plan import CutOverPlan
    from faros_migrate.operations.repair.command import repair
    from faros_migrate.operations.repair.plan import RepairPlan
    from faros_migrate.operations.transfer import command
    from faros_migrate.operations.transfer.plan import TransferPlan

    if isinstance(approved, CutOverPlan):
        from faros_migrate.adopt.cut_over.applying import cut_over

        return cut_over(session, approved)
    if isinstance(approved, RepairPlan):
        return repair(session, approved.request, approved=approved)
    if isinstance(approved, TransferPlan):
        return command.apply(session, approved)
    raise click.UsageError(f"No command saves a plan to {approved.operation}.")
