"""faros-migrate resume"""

from typing import Any

import click

from faros_migrate.cli import calling, help_page, options, transfer_options

_EPILOG = """\b
Examples:
  faros-migrate resume 5f1c09ab7e3d2c48
  faros-migrate resume 5f1c09ab7e3d2c48 --wait --timeout 30m --yes
"""


@help_page.command(epilog=_EPILOG)
@transfer_options.id_argument
@click.option(
    "--wait", is_flag=True, help="Wait up to --timeout for an owner to act. It still pauses for a decision."
)
@transfer_options.amendable
@options.running
@options.accept
@options.common
def resume(transfer: str | None, wait: bool, **given: Any) -> int:
    """Goes on with an open transfer, from any machine.

    ID is as `status` lists it, and can be left out where only one transfer is open. It needs no manifests
    and no state directory.
    """
    from faros_migrate.operations.transfer import command
    from faros_migrate.operations.transfer.plan import Request

    given["remaining"] = transfer_options.lasting(given["remaining"])
    with calling.session(given) as session:
        return command.resume(session, transfer, Request(subjects=[], to="", **given), wait=wait)
