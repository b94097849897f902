from typing import Any

import click

from faros_migrate.cli import calling, options
from namespacecheck.commands import commandline

_EPILOG = """\b
Examples:
  faros-migrate status
  faros-migrate status --jq .farosDown
  faros-migrate status --contexts '*'
"""


@click.command(epilog=_EPILOG)
@options.common
@commandline.fleet_options
def status(**given: Any) -> int:
    """Says where the latest run stands, and what to do next.

    Reads only the state directory. Exits 0 when no run is open, 3 on a pause, and 1 otherwise.
    """
    from faros_migrate.operations import find_operation
    from faros_migrate.runs.status import report_latest

    if calling.asks_for_fleet(given):
        from faros_migrate.fleet import rows

        return calling.show_fleet(given, rows.of_status, rows.STATUS)
    return calling.output(given).show(report_latest(calling.invocation(given), find_operation))
