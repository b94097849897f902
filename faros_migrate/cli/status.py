from typing import Any

from faros_migrate.cli import calling, help_page, options, transfer_options
from namespacecheck.commands import commandline

_EPILOG = """\b
Examples:
  faros-migrate status
  faros-migrate status --jq .farosDown
  faros-migrate status --contexts '*'
"""


@help_page.command(epilog=_EPILOG)
@transfer_options.id_argument
@options.common
@commandline.fleet_options
def status(transfer: str | None, **given: Any) -> int:
    """Says where the latest run or a transfer stands, and what is next.

    It also lists the transfers that are open in the cluster, if that is in reach, each with its ID. Exits 0
    when nothing is open, 3 when all that is open is paused, and 1 otherwise.
    """
    from faros_migrate.operations import find_operation
    from faros_migrate.runs.looking import report_status
    from namespacecheck.cluster.live import absence_of_faros

    if transfer_options.asks_for_fleet(given, transfer):
        from faros_migrate.fleet import rows

        return calling.show_fleet(given, rows.of_status, rows.STATUS)
    return calling.output(given).show(
        report_status(calling.invocation(given), find_operation, transfer, absence_of_faros)
    )
