import os
from pathlib import Path
from typing import Any

import click

from faros_migrate.cli import calling, options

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


@click.command(epilog=_EPILOG)
@click.option(
    "-n",
    "--namespace",
    "namespaces",
    multiple=True,
    metavar="NAME",
    help="Repair only the objects in this namespace. Repeatable.",
)
@click.option(
    "--rule",
    "rules",
    multiple=True,
    type=click.Choice(_RULES),
    metavar="RULE",
    help=f"Repair only the findings of this rule. Repeatable. The rules are {', '.join(_RULES)}.",
)
@click.option(
    "--repoint",
    is_flag=True,
    help="If an owner was recreated under the same name, write its new UID into the reference.",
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
    """Repairs the invalid owner references of any kind. Run it again to resume.

    It corrects a reference whose UID is right, and strips one that cannot be valid. It shows its plan and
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
