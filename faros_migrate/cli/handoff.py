"""faros-migrate handoff"""

from typing import Any, get_args

import click

from faros_migrate.cli import calling, help_page, options
from faros_migrate.tools import To

_EPILOG = """\b
Examples:
  faros-migrate handoff shop/storefront --to helm --out chart --dry-run
  faros-migrate handoff platform --to flux --out flux --checkout ~/manifests
"""


@help_page.command(epilog=_EPILOG)
@click.argument("track")
@click.option("--to", required=True, type=click.Choice(get_args(To)), help="The new owner.")
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, resolve_path=True),
    metavar="DIR",
    help="A new or empty directory for the new owner's files, outside every folder that a track reads.",
)
@click.option(
    "--checkout",
    type=click.Path(file_okay=False, resolve_path=True),
    metavar="DIR",
    help="The root of a clone at the track's spec.reference. Needed for Flux and Argo CD.",
)
@click.option(
    "--name",
    metavar="NAME",
    help="The new owner's name. Default: the track's for Helm, and otherwise NAMESPACE-NAME.",
)
@click.option(
    "-n",
    "--namespace",
    metavar="NAMESPACE",
    help="The new owner's namespace. Default: flux-system, argocd, or for Helm the GitTrack's, or else "
    "that of most objects.",
)
@options.running
@options.accept
@options.faros
@options.show_values
@options.common
def handoff(**given: Any) -> int:
    """Hands a track over to Flux, Argo CD or Helm. Run it again to resume.

    TRACK is a GitTrack's NAMESPACE/NAME or a ClusterGitTrack's name. Every track with the same repository,
    reference and subPath is handed over with it. The command pauses (exit 3) for you to start the new
    owner.
    """
    from faros_migrate.operations.handoff.command import hand_over
    from faros_migrate.operations.handoff.plan import Request

    with calling.session(given) as session:
        return hand_over(
            session, Request(**{name: value for name, value in given.items() if value is not None})
        )
