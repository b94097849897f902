"""What the commands that act on a transfer share."""

import os
import re
from collections.abc import Iterable
from typing import Any

import click

from faros_migrate.cli import calling, options
from namespacecheck.commands import commandline

MANIFESTS = click.Path(allow_dash=True)


def _id(_context: click.Context, _argument: click.Parameter, text: str | None) -> str | None:
    if text is not None and not re.fullmatch(r"[0-9a-f]{16}", text):
        raise click.BadParameter(
            f"{text!r} is not a transfer's id, which has 16 hex digits. `faros-migrate status` lists them.",
            param_hint="ID",
        )
    return text


id_argument = click.argument("transfer", metavar="[ID]", required=False, callback=_id)
amendable = commandline.options(
    click.option(
        "--remaining",
        multiple=True,
        type=MANIFESTS,
        metavar="FILE|DIR|-",
        help="All that the old HelmRelease will render afterwards. Needed to resume it.",
    ),
    click.option(
        "--keep-records",
        is_flag=True,
        help="Keep a release's history after all its objects have moved.",
    ),
    click.option(
        "--within",
        callback=options.duration,
        metavar="DURATION",
        help="When the transfer is overdue, from its beginning. Default: 24h.",
    ),
)
"""A transfer can take these after it has begun, too."""


def lasting(paths: Iterable[str]) -> list[str]:
    """So that they mean the same in another folder."""
    from faros_migrate.changes.pipes import is_pipe

    return [path if is_pipe(path) else os.path.realpath(path) for path in paths]


def asks_for_fleet(given: dict[str, Any], transfer: str | None) -> bool:
    if transfer and given["contexts"]:
        raise click.UsageError(
            "A transfer is in one cluster, so its id goes with --context and not --contexts."
        )
    return calling.asks_for_fleet(given)
