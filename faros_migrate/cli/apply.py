from pathlib import Path
from typing import Any

import click

from faros_migrate.cli import calling, options

_EPILOG = """\b
Examples:
  faros-migrate apply plan.json
  faros-migrate apply --dry-run
  faros-migrate apply --yes --create-gittracks --copy-deploy-keys
  faros-migrate apply --checkout ~/src/manifests
"""


@click.command(epilog=_EPILOG)
@click.argument("plan_path", metavar="[PLAN]", required=False, type=click.Path(path_type=Path))
@options.running
@options.accept
@options.planning
@options.checkout
@options.common
def apply(plan_path: Path | None, **given: Any) -> int:
    """Migrates the cluster. Run it again to resume.

    PLAN is a file from `plan --out`. Without one, it makes a plan, shows it and asks for confirmation.
    """
    from faros_migrate.operations.migrate import command, plan_file

    approved = plan_file.read(plan_path) if plan_path else None
    with calling.session(given) as session:
        return command.migrate(session, approved, {name: value for name, value in given.items() if value})
