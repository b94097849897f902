"""faros-migrate transfer"""

import os
from pathlib import Path
from typing import Any

import click

from faros_migrate.cli import calling, chart_options, help_page, options, transfer_options

_EPILOG = """\b
Example, from one Helm release to another:
  mv core/templates/api.yaml edge/templates/
  faros-migrate transfer svc/api -n pay --to helm:pay/edge --chart ./edge
  helm upgrade --install edge ./edge -n pay
  faros-migrate resume

\b
Other examples:
  faros-migrate transfer helm:shop/web --to argocd:shop --checkout .
  faros-migrate transfer cm/app --to kubectl --manifests app/ --out plan.json
"""


@help_page.command(epilog=_EPILOG)
@click.argument("subjects", nargs=-1, required=True, metavar="OBJECT...|OWNER...")
@click.option(
    "--to",
    required=True,
    metavar="OWNER",
    help="The new owner, which need not exist yet. It cannot be Tiller.",
)
@click.option(
    "-n",
    "--namespace",
    default="",
    metavar="NAMESPACE",
    help="The namespace of objects and manifests that name none. Without it, a name must be unique in "
    "the cluster. The old owner kubectl needs it.",
)
@click.option(
    "--manifests",
    multiple=True,
    type=transfer_options.MANIFESTS,
    metavar="FILE|DIR|-",
    help="What the new owner will apply, rendered. The objects that move are enough. Repeatable.",
)
@click.option(
    "--checkout",
    type=click.Path(exists=True, file_okay=False),
    metavar="DIR",
    help="Render what the new owner will apply from this git clone, which has the change.",
)
@chart_options.options
@transfer_options.amendable
@options.out
@options.running
@options.accept
@options.show_values
@options.common
def transfer(out: Path | None, **given: Any) -> int:
    """Moves objects to another owner, and deletes none.

    Name the objects, also as KIND/NAMESPACE/NAME, or an old OWNER for all that it holds. Say what the new
    owner will apply with --chart, --checkout or --manifests.

    The old owner lets go, and the command pauses (exit 3). Add the objects to the new owner, remove them from
    the old one, and run it again, or run `resume`.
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
