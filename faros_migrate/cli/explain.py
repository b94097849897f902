"""faros-migrate explain"""

import shutil

import click

from faros_migrate.cli import help_page
from namespacecheck.errors import CLEAN

_EPILOG = """\b
Examples:
  faros-migrate explain container-stays
  faros-migrate explain cross-namespace uids
  faros-migrate explain | grep Secret
"""
_WIDEST = 100


@help_page.command(short_help="Says what an id in a report means, and what to do.", epilog=_EPILOG)
@click.argument("ids", nargs=-1, metavar="[ID]...")
def explain(ids: tuple[str, ...]) -> int:
    """Says what an id in a report means, what to do, and whether --accept passes it.

    An ID names a blocker, a warning, a check, a rule of namespacecheck, a gate or a verdict. With none, it
    lists them all. It needs no cluster.
    """
    from faros_migrate.explaining import command

    width = min(shutil.get_terminal_size().columns, _WIDEST)
    for line in command.explanations(ids, width) if ids else command.listing():
        click.echo(line)
    return CLEAN
