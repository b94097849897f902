"""faros-migrate preview"""

from typing import TYPE_CHECKING, Any

import click

from faros_migrate.cli import calling, options

if TYPE_CHECKING:
    from faros_migrate.changes.preview.verdicts import Gate

_EPILOG = """\b
Examples:
  helm template ledger ./chart -n pay |
    faros-migrate preview - --as helm:pay/ledger
  faros-migrate preview edge/ --as flux-kustomization:flux-system/edge
  faros-migrate preview till.yaml --as argocd:till -n shop -o markdown
"""


@click.command(short_help="Shows what applying manifests would take, change or delete.", epilog=_EPILOG)
@click.argument("paths", nargs=-1, required=True, type=click.Path(allow_dash=True), metavar="FILE|DIR|-...")
@click.option(
    "--as", "owner", required=True, metavar="OWNER", help="The owner that would apply the manifests."
)
@click.option(
    "-n",
    "--namespace",
    callback=options.check_namespace,
    metavar="NAME",
    help="The namespace for manifests that name none. The default is the owner's.",
)
@click.option(
    "--fail-on",
    multiple=True,
    type=click.Choice(("data-loss", "takeover", "deletion", "change")),
    default=("data-loss", "takeover"),
    help="What exits 1, beside an apply that would fail. Repeatable. The default is data-loss and takeover.",
)
@click.option(
    "--allow-deletion", multiple=True, metavar="OBJECT", help="An object that is meant to go. Repeatable."
)
@options.show_values
@options.common
def preview(
    *,
    paths: tuple[str, ...],
    owner: str,
    namespace: str | None,
    fail_on: tuple["Gate", ...],
    allow_deletion: tuple[str, ...],
    show_values: bool,
    **given: Any,
) -> int:
    """Shows what an owner would create, keep, adopt, take or delete if it applied these rendered manifests.

    An OWNER is written as `owners` prints it, such as helm:shop/web, argocd:till or kubectl. It need not
    exist yet.

    Changes nothing, and needs no Faros. Exits 1 if applying would delete data, change who owns an object,
    delete another owner's, or fail. Exits 2 if none of that was found, but something could not be seen.
    """
    from faros_migrate.changes.preview import page
    from faros_migrate.changes.preview.foresight import foresee
    from faros_migrate.changes.preview.gates import apply_gates
    from faros_migrate.changes.rendered import read_manifests
    from faros_migrate.owners.names import parse_placed
    from faros_migrate.reports.output import Report
    from faros_migrate.tools.registry import applier_class, parse_owner

    applier, invocation = parse_owner(owner), calling.invocation(given)
    for text in allow_deletion:  # A misspelt argument should not wait for the cluster.
        parse_placed(text, "")
    rendered = read_manifests(paths, applier_class(applier).dialect)
    found = foresee(invocation.connect(), rendered, applier, namespace or "", show_values=show_values)
    apply_gates(found, fail_on, allow_deletion)
    commands = page.transfer_commands(found, paths, namespace or "", invocation.suggest)
    report = Report(found, page.page, exit_code=found.exit_code, beside={"transfer": commands})
    return calling.output(given).show(report)
