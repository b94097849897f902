"""faros-migrate rehearse"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from faros_migrate.cli import calling, help_page, options
from faros_migrate.cli.chart_options import without_settings

if TYPE_CHECKING:
    from faros_migrate.changes.preview.verdicts import Gate

_EPILOG = """\b
Examples:
  faros-migrate rehearse --kubernetes 1.25
  faros-migrate rehearse -- helm uninstall core -n pay
  faros-migrate rehearse --collector after -- faros-migrate repair --yes
  faros-migrate rehearse --shell
"""


def _version(_context: click.Context, _option: click.Parameter, text: str | None) -> str | None:
    if text is None:
        return None
    from faros_migrate.rehearsal.plane.binaries import version_in

    if not (version := version_in(text)):
        raise click.BadParameter(f"{text!r} is not a Kubernetes version such as 1.21.")
    return version


@help_page.command(
    short_help="Shows what a command loses on a local copy of the cluster.",
    epilog=_EPILOG,
    # Or `rehearse helm list --context x` would take that flag for its own.
    context_settings={"allow_interspersed_args": False},
)
@click.argument("command", nargs=-1, metavar="[-- COMMAND...]")
@click.option("--shell", is_flag=True, help="Run $SHELL as the command.")
@click.option(
    "--kubernetes",
    callback=_version,
    metavar="VERSION",
    help="The copy's version, from 1.15 and no older than the cluster's, which is the default. Dumps "
    "without Nodes need it.",
)
@options.dumps
@click.option(
    "--binaries",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="A folder with etcd 3.4.10 or later, kube-apiserver and kube-controller-manager. Default: "
    "installed once from conda-forge, into ~/.cache/faros-migrate or under $XDG_CACHE_HOME.",
)
@click.option(
    "--collector",
    type=click.Choice(["before", "after"]),
    default="before",
    show_default=True,
    help="Start the garbage collector before the command, or after it, as a repair needs.",
)
@click.option(
    "--allow-network",
    is_flag=True,
    help="Do not cut the command off from the network. One that names the real cluster then acts on it.",
)
@options.gates
@options.reporting
def rehearse(
    *,
    command: tuple[str, ...],
    shell: bool,
    kubernetes: str | None,
    dumps: tuple[str, ...],
    binaries: Path | None,
    collector: str,
    allow_network: bool,
    fail_on: tuple["Gate", ...],
    allow_deletion: tuple[str, ...],
    **given: Any,
) -> int:
    """Copies the cluster, with its UIDs, into a real control plane on this machine. Runs COMMAND there, cut
    off from the network, and shows what is deleted, recreated, created and changed. With no COMMAND, shows
    what the garbage collector deletes.

    It only reads the cluster, but your files are real. It needs Linux with user namespaces.

    Exits 1 if an invalid reference costs an object, or if the command fails, deletes
    data or takes another owner's object. Exits 2 if the copy lacks something that bears on the result.
    """
    from faros_migrate.rehearsal.command import Source, rehearse
    from faros_migrate.rehearsal.inside import Request

    if shell and command:
        raise click.UsageError("Give --shell or a command, but not both.")
    if shell:
        command = (os.environ.get("SHELL") or "/bin/sh",)
    if collector == "after" and not command:
        raise click.UsageError("--collector after needs a command, or --shell.")
    shown = without_settings(list(command))
    request = Request(command, shown, shell, collector == "after", not allow_network, fail_on, allow_deletion)
    calling.stop_on_signals()
    output = calling.output(given)
    return output.show(rehearse(calling.invocation(given), Source(dumps, kubernetes, binaries), request))
