"""One thin file a command. Each imports only click until it runs, so that --help is quick."""

from typing import NoReturn

import click

from faros_migrate.cli import (
    adopt,
    apply,
    explain,
    handoff,
    help_page,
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
Example of the Faros upgrade:
  namespacecheck
  faros-migrate plan --out plan.json
  faros-migrate apply plan.json
  faros-migrate verify

\b
Exit codes: 0 clean or done, 1 blocked or failed, 2 could not tell, 3 paused.
Completion: eval "$(_FAROS_MIGRATE_COMPLETE=bash_source faros-migrate)"
"""


@click.group(
    cls=help_page.Group,
    jobs={
        "Upgrade Faros past 0.7.0, or leave it": [plan.plan, apply.apply, handoff.handoff],
        "See what would be lost, and change nothing": [owners.owners, preview.preview, rehearse.rehearse],
        "Change who owns objects": [transfer.transfer, resume.resume, adopt.adopt, repair.repair],
        "Follow up on any run": [status.status, verify.verify, rollback.rollback, explain.explain],
    },
    context_settings=commandline.SETTINGS,
    epilog=_EPILOG,
)
@commandline.cluster_options
@options.state_dir
@click.version_option(__version__, prog_name="faros-migrate")
def command() -> None:
    """Changes who owns Kubernetes objects without losing a workload.

    Only the first group of commands needs Faros. `faros-migrate COMMAND --help` has examples.
    """


def main() -> NoReturn:
    commandline.run(command, "faros-migrate")
