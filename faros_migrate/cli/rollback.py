from typing import Any

import click

from faros_migrate.cli import calling, help_page, options, transfer_options

_EPILOG = """\b
Examples:
  faros-migrate rollback --dry-run
  faros-migrate rollback --yes
  faros-migrate rollback --run 1
  faros-migrate rollback 5f1c09ab7e3d2c48
  faros-migrate rollback --checkout ~/src/manifests
"""


@help_page.command(epilog=_EPILOG)
@transfer_options.id_argument
@click.option(
    "--run",
    "number",
    type=click.IntRange(1),
    metavar="N",
    help="Undo this earlier run, once all later ones are undone.",
)
@options.running
@options.checkout
@options.accept
@options.common
def rollback(transfer: str | None, number: int | None, **given: Any) -> int:
    """Undoes the latest run or a transfer, from any point. Run it again to resume.

    ID is a transfer's, as `status` lists it.

    It shows what it will undo and what it has to leave, and asks for confirmation. No workload is deleted.
    """
    from faros_migrate.runs.rolling_back import roll_back

    if transfer and number:
        raise click.UsageError("Give either a transfer's id or --run.")
    with calling.session(given) as session:
        return roll_back(session, transfer, number)
