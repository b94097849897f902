"""faros-migrate preview"""

from typing import TYPE_CHECKING, Any

import click

from faros_migrate.cli import calling, chart_options, help_page, options

if TYPE_CHECKING:
    from faros_migrate.changes.preview.verdicts import Gate

_EPILOG = """\b
Examples:
  # Gate a pull request, in a clone that has its branch checked out.
  faros-migrate preview --checkout . --base origin/main -o markdown
  # A Helm upgrade, and plain manifests.
  faros-migrate preview --chart ./ledger -f prod.yaml --as helm:pay/ledger
  faros-migrate preview edge/ --as flux-kustomization:flux-system/edge
"""


@help_page.command(short_help="Shows what a merge or an apply would take, change or delete.", epilog=_EPILOG)
@click.argument("paths", nargs=-1, type=click.Path(allow_dash=True), metavar="[FILE|DIR|-]...")
@click.option(
    "--as",
    "owner",
    metavar="OWNER",
    help="The owner that applies, which need not exist yet. With --checkout, the only one to show.",
)
@click.option(
    "--checkout",
    type=click.Path(exists=True, file_okay=False),
    metavar="DIR",
    help="Render every Kustomization, HelmRelease and Application that this git clone feeds, uncommitted "
    "changes included.",
)
@click.option(
    "--base",
    metavar="REF",
    help="The branch to merge into. Only the owners that differ from it are rendered.",
)
@chart_options.options
@click.option(
    "-n",
    "--namespace",
    callback=options.check_namespace,
    metavar="NAME",
    help="The namespace of manifests that name none. Default: the owner's. A Kustomization's "
    "targetNamespace overrides all.",
)
@options.gates
@click.option(
    "--verdicts-only",
    is_flag=True,
    help="Send no dry runs, so that reading is enough. No field is compared or validated.",
)
@options.show_values
@options.common
def preview(
    *,
    paths: tuple[str, ...],
    owner: str | None,
    checkout: str | None,
    base: str | None,
    namespace: str | None,
    fail_on: tuple["Gate", ...],
    allow_deletion: tuple[str, ...],
    verdicts_only: bool,
    show_values: bool,
    **given: Any,
) -> int:
    """Shows what would be created, kept, adopted, taken or deleted: by merging a checkout, by installing or
    upgrading a chart, or by applying manifests. Give all of an owner's manifests, since what they lack counts
    as dropped.

    It runs your helm, flux and kustomize, as the owners would.

    It changes nothing. Exits 1 if applying would delete data, change who owns an object, delete another
    owner's, or fail. Exits 2 if none of that was found, but something could not be seen.
    """
    from faros_migrate.changes import previewing
    from faros_migrate.changes.preview.applies import Depth
    from faros_migrate.tools.registry import parse_owner

    chart = chart_options.chart_flags(given)
    misuses = {
        "Give manifests, --chart or --checkout, and only one of them.": sum(
            map(bool, (paths, chart, checkout))
        )
        != 1,
        "Name the owner that applies with --as.": not (owner or checkout),
        "--base needs --checkout.": base is not None and not checkout,
        "--base is empty.": base == "",
        "-n is for manifests. A chart's or a checkout's owners have their own namespaces.": namespace
        and not paths,
        "--fail-on change needs the dry runs that --verdicts-only leaves out.": verdicts_only
        and "change" in fail_on,
    }
    for message in filter(misuses.get, misuses):
        raise click.UsageError(message)
    depth, applier = Depth(not verdicts_only, show_values), parse_owner(owner) if owner else None
    request = previewing.Request(
        applier, paths, chart, checkout, base, namespace or "", depth, fail_on, allow_deletion
    )
    return calling.output(given).show(previewing.preview(calling.invocation(given), request))
