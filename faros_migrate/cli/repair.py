import os
from pathlib import Path
from typing import Any

import click

from faros_migrate.cli import calling, help_page, options

_RULES = (
    *("cross-namespace", "cluster-scoped-child", "missing-owner", "uid-mismatch"),
    *("name-mismatch", "kind-mismatch", "unresolvable-owner"),
)
_EPILOG = """\b
Examples:
  faros-migrate repair --dry-run
  faros-migrate repair -n shop --rule cross-namespace
  faros-migrate repair --repoint --out plan.json
  faros-migrate repair --relink backups/nightly/
"""


@help_page.command(epilog=_EPILOG)
@click.option(
    "-n",
    "--namespace",
    "namespaces",
    multiple=True,
    metavar="NAME",
    help="Repair only this namespace's objects, and none at cluster scope. Repeatable.",
)
@click.option(
    "--rule",
    "rules",
    multiple=True,
    type=click.Choice(_RULES),
    metavar="RULE",
    help=f"Repair only this rule's findings: {', '.join(_RULES)}. It does not narrow --relink. Repeatable.",
)
@click.option(
    "--repoint",
    is_flag=True,
    help="If an owner was recreated with the same kind and name, refer to its new UID.",
)
@click.option(
    "--relink",
    type=click.Path(),
    metavar="FILE|DIR",
    help="Restore the owner references that the objects have in this dump or Velero backup.",
)
@options.out
@options.running
@options.accept
@options.common
def repair(
    namespaces: tuple[str, ...],
    rules: tuple[str, ...],
    repoint: bool,
    relink: str | None,
    out: Path | None,
    **given: Any,
) -> int:
    """Repairs invalid owner references on objects of any kind. Run it again to resume.

    It corrects a reference whose UID is right, and removes one that cannot be valid. It shows its plan and
    asks for confirmation. It needs no Faros.
    """
    from faros_migrate.operations.repair import command
    from faros_migrate.operations.repair.plan import Request

    if "" in namespaces:
        raise click.BadParameter("it is empty.", param_hint="--namespace")
    if relink == "":  # As a path, that would be the current directory.
        raise click.BadParameter("it is empty.", param_hint="--relink")
    if relink == "-":
        raise click.BadParameter(
            "the backup is read more than once, so save it to a file.", param_hint="--relink"
        )
    backup = os.path.realpath(relink) if relink else ""
    request = Request(
        namespaces=sorted(set(namespaces)), rules=sorted(set(rules)), repoint=repoint, relink=backup
    )
    calling.check_out(out, given, backup)
    with calling.session(given) as session:
        return command.repair(session, request, out)
