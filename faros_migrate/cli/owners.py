"""faros-migrate owners"""

import gc
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from faros_migrate.cli import calling, help_page, options
from namespacecheck.commands import commandline

if TYPE_CHECKING:
    from faros_migrate.owners.inventory import Only
    from namespacecheck.kube.client import Client

_EPILOG = """\b
Examples:
  faros-migrate owners -n shop -n billing
  faros-migrate owners pvc/data -n shop
  faros-migrate owners --if-removed helm:shop/web
  faros-migrate owners --if-removed namespace/shop
  faros-migrate owners --from dumps/ -o html > owners.html
"""


@help_page.command(short_help="Shows who holds each object, and what a removal deletes.", epilog=_EPILOG)
@click.argument("objects", nargs=-1, metavar="[OBJECT]...")
@click.option(
    "-n",
    "--namespace",
    "namespaces",
    multiple=True,
    metavar="NAME",
    help="Show only the objects in this namespace. Repeatable.",
)
@click.option("--owner", metavar="OWNER", help="Show only the objects that this owner holds.")
@click.option(
    "--only",
    type=click.Choice(["conflicts", "orphaned", "unmanaged"]),
    help="Show only the objects with several owners, with one that is gone or stuck, or with none.",
)
@click.option(
    "--if-removed",
    "removed",
    metavar="OWNER|OBJECT",
    help="Show what would go with this owner or object, if it were uninstalled or deleted.",
)
@options.dumps
@options.common
@commandline.fleet_options
def owners(
    *,
    objects: tuple[str, ...],
    namespaces: tuple[str, ...],
    owner: str | None,
    only: "Only | None",
    removed: str | None,
    dumps: tuple[str, ...],
    **given: Any,
) -> int:
    """Shows who holds each object: conflicts, dead owners and what nobody manages, then each owner.

    Name an OBJECT as for kubectl, such as pvc/data, to learn who holds it and what would delete it. An OWNER
    is written as this command prints it, such as helm:shop/web, or as web where only one has that name.

    Changes nothing, and needs no Faros. Exits 1 on a conflict, or if the removal would delete an object that
    has a keep annotation or that another owner holds. Exits 2 if neither was found, but something could not
    be seen.
    """
    from faros_migrate import api
    from faros_migrate.changes import removal_page
    from faros_migrate.owners import inventory_page
    from faros_migrate.owners.names import with_slashes
    from faros_migrate.reports.output import Report

    gc.disable()  # A survey keeps what it builds, so the search for garbage is a tenth of its work in vain.
    if removed is not None and (objects or owner or only):
        raise click.UsageError(
            "--if-removed shows all that a removal deletes, so it takes no --owner, --only or second name. "
            "Write an object as KIND/NAME, such as --if-removed pvc/data."
        )

    def report_of(source: "Client | tuple[str, ...]") -> Report:
        if removed is None:
            inventory = api.owners(
                source, with_slashes(objects), namespaces=namespaces, owner=owner, only=only
            )
            return Report(inventory, inventory_page.page, None, inventory.exit_code)
        removal = api.if_removed(source, removed, namespaces=namespaces)
        return Report(removal, removal_page.page, None, removal.exit_code)

    if calling.asks_for_fleet(given, **{"from": dumps}):
        from faros_migrate.fleet import rows

        outcomes = rows.OWNERS if removed is None else rows.REMOVAL
        return calling.show_fleet(given, partial(rows.of_a_reader, report_of), outcomes)
    return calling.output(given).show(report_of(dumps or commandline.open_cluster()))
