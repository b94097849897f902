"""faros-migrate transfer"""

import os
from pathlib import Path
from typing import Any

import click

from faros_migrate.cli import calling, chart_options, options, transfer_options

_EPILOG = """\b
Examples:
  faros-migrate transfer svc/api -n pay --to helm:pay/edge --chart ./edge
  faros-migrate transfer helm:shop/web --to argocd:shop --checkout .
  faros-migrate transfer cm/app --to kubectl --manifests app/ --out plan.json
"""


@click.command(epilog=_EPILOG)
@click.argument("subjects", nargs=-1, required=True, metavar="OBJECT...|OWNER...")
@click.option("--to", required=True, metavar="OWNER", help="The new owner, as `owners` prints it.")
@click.option(
    "-n",
    "--namespace",
    default="",
    metavar="NAMESPACE",
    help="The namespace of the objects and manifests that name none.",
)
@click.option(
    "--manifests",
    multiple=True,
    type=transfer_options.MANIFESTS,
    metavar="FILE|DIR|-",
    help="The rendered manifests that the new owner will apply. Those of the objects that move are enough.",
)
@click.option(
    "--checkout",
    type=click.Path(exists=True, file_okay=False),
    metavar="DIR",
    help="Render what the new owner will apply from this git clone.",
)
@chart_options.options
@transfer_options.amendable
@options.out
@options.running
@options.accept
@options.show_values
@options.common
def transfer(out: Path | None, **given: Any) -> int:
    """Moves objects to another owner, and deletes none. Run it again, or `resume`, to go on.

    An OBJECT is KIND/NAME as for kubectl, or KIND/NAMESPACE/NAME, and an OWNER is TOOL:NAME. It pauses
    (exit 3) for you to add the objects to the new owner and to remove them from the old one.
    """
    from faros_migrate.operations.transfer import command
    from faros_migrate.operations.transfer.plan import Request
    from faros_migrate.owners.names import with_slashes

    chart = given["chart_flags"] = chart_options.chart_flags(given)
    if sum(map(bool, (given["manifests"], chart, given["checkout"]))) > 1:
        raise click.UsageError("Give only one of --manifests, --chart and --checkout.")
    given["chart"] = chart.words() if chart else []
    given["checkout"] = os.path.realpath(given["checkout"]) if given["checkout"] else ""
    if [*given["manifests"], *given["remaining"], *(chart.values if chart else ())].count("-") > 1:
        raise click.UsageError("Standard input can be read only once.")
    given["subjects"] = with_slashes(given["subjects"])
    for name in ("manifests", "remaining"):
        given[name] = transfer_options.lasting(given[name])
    calling.check_out(out, given, *given["manifests"], *given["remaining"], *(chart.values if chart else ()))
    with calling.session(given) as session:
        return command.transfer(session, Request(**given), out)
