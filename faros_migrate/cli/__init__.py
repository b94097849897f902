"""One thin file a command. Each imports only click until it runs, so that --help is quick."""

from typing import NoReturn

import click

from faros_migrate.cli import (
    adopt,
    apply,
    explain,
    handoff,
    options,
    owners,
    plan,
    preview,
    rehearse,
    repair,
    resume,
    rollback,
    status,
    transfer,
    verify,
)
from namespacecheck.commands import commandline
from namespacecheck.version import __version__

_EPILOG = """\b
Example of a migration:
  namespacecheck
  faros-migrate plan --out plan.json -o html > plan.html
  faros-migrate apply plan.json
  faros-migrate verify

\b
Example of a repair, with or without Faros:
  namespacecheck --all-resources
  faros-migrate repair

\b
Exit codes: 0 clean or done, 1 blocked or failed, 2 could not tell, 3 paused.
Completion: eval "$(_FAROS_MIGRATE_COMPLETE=bash_source faros-migrate)"
"""


class _InOrderOfUse(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_InOrderOfUse,
    commands=[
        plan.plan,
        apply.apply,
        status.status,
        verify.verify,
        rollback.rollback,
        owners.owners,
        preview.preview,
        rehearse.rehearse,
        handoff.handoff,
        repair.repair,
        transfer.transfer,
        resume.resume,
        adopt.adopt,
        explain.explain,
    ],
    context_settings=commandline.SETTINGS,
    epilog=_EPILOG,
)
@commandline.cluster_options
@options.state_dir
@click.version_option(__version__, prog_name="faros-migrate")
def command() -> None:
    """Repairs and moves the ownership of objects without losing a workload.

    plan and apply migrate a cluster past Faros 0.7.0. Each command that changes the cluster is recorded as a
    run in the state directory. status, verify and rollback act on the latest run, or on the transfer that
    they name. An open transfer lives in the cluster.
    """


def main() -> NoReturn:
    commandline.run(command, "faros-migrate")
