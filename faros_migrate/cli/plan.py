from functools import partial
from pathlib import Path
from typing import Any

import click

from faros_migrate.cli import calling, help_page, options
from namespacecheck.commands import commandline

_EPILOG = """\b
Examples:
  faros-migrate plan
  faros-migrate plan --out plan.json -o html > plan.html
  faros-migrate plan --from dumps/ -o markdown
  faros-migrate plan --checkout ~/src/manifests
  faros-migrate plan --contexts 'prod-*'
"""


@help_page.command(epilog=_EPILOG)
@options.dumps
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Also save the plan for `apply`, unredacted and with mode 0600.",
)
@options.planning
@options.checkout
@options.accept
@options.lock_namespace
@options.common
@commandline.fleet_options
def plan(dumps: tuple[str, ...], out: Path | None, **given: Any) -> int:
    """Shows what the Faros upgrade would do, and what blocks it.

    It changes nothing in the cluster, and `apply` carries the plan out. Exits 1 if something blocks it. A
    plan from dumps that hold no Faros controller cannot be applied.
    """
    from faros_migrate.operations import find_operation
    from faros_migrate.operations.migrate.command import report_plan

    if calling.asks_for_fleet(given, **{"from": dumps, "out": out, "checkout": given["git_checkout"]}):
        from faros_migrate.fleet import rows

        return calling.show_fleet(given, partial(rows.of_plan, given), rows.PLAN)
    invocation, output = calling.invocation(given), calling.output(given)
    return output.show(report_plan(invocation, find_operation, given, dumps, out))
