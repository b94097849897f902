from functools import partial
from typing import Any

from faros_migrate.cli import calling, help_page, options, transfer_options
from namespacecheck.commands import commandline

_EPILOG = """\b
Examples:
  faros-migrate verify
  faros-migrate verify -o html > verification.html
"""


@help_page.command(epilog=_EPILOG)
@transfer_options.id_argument
@options.accept
@options.faros
@options.common
@commandline.fleet_options
def verify(transfer: str | None, faros: list[str], **given: Any) -> int:
    """Proves that the latest run or a transfer worked, and lost nothing.

    ID is a transfer's, as `status` lists it.

    Changes nothing in the cluster. Where the state directory holds no run, it checks that the cluster is
    migrated past Faros 0.7.0, and compares no UIDs.
    """
    from faros_migrate.operations import find_operation
    from faros_migrate.operations.migrate.operation import OPERATION
    from faros_migrate.runs.verifying import report_verification

    if transfer_options.asks_for_fleet(given, transfer):
        from faros_migrate.fleet import rows

        return calling.show_fleet(given, partial(rows.of_verify, faros), rows.VERIFY)
    report = report_verification(calling.invocation(given), find_operation, OPERATION, faros, transfer)
    return calling.output(given).show(report)
