"""Turns click's context and the process into what the rest of the code is given."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from faros_migrate.cli.chart_options import without_settings
from namespacecheck.commands.commandline import refuse_beside_contexts, setting

if TYPE_CHECKING:
    from faros_migrate.fleet.rows import Cells
    from faros_migrate.reports.output import Output, Report
    from faros_migrate.runs.invocation import Invocation
    from faros_migrate.runs.session import Session
    from namespacecheck.reports.fleet import Outcomes


def invocation(given: dict[str, Any]) -> "Invocation":
    """Takes its own options out of `given`, as do `output` and `session`."""
    from faros_migrate.runs.invocation import Invocation

    if setting("state_dir") == "":
        raise click.BadParameter("it is empty.", param_hint="--state-dir")
    return Invocation(
        kubeconfig=setting("kubeconfig"),
        context=setting("context"),
        state_dir=setting("state_dir"),
        accepted=given.pop("accepted", frozenset()),
        lock_namespace=given.pop("lock_namespace", None),
        qps=setting("qps"),
        concurrency=setting("concurrency"),
        checkout=given.pop("git_checkout", None),
        chart=given.pop("chart_flags", None),
        words=without_settings(sys.argv[1:]),
    )


def output(given: dict[str, Any]) -> "Output":
    from faros_migrate.reports.output import Output

    return Output(given.pop("output_format"), given.pop("jq_filter"), given.pop("unfolded"))


def stop_on_signals() -> None:
    """Has SIGTERM and SIGHUP stop the command as Ctrl-C does."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, signal.default_int_handler)


@contextmanager
def session(given: dict[str, Any]) -> Iterator["Session"]:
    """For a command that writes."""
    from faros_migrate.engine.runner import Paused
    from faros_migrate.operations import find_operation
    from faros_migrate.runs.session import Session

    stop_on_signals()
    running = (given.pop(name) for name in ("yes", "dry_run", "timeout"))
    try:
        with Session(invocation(given), find_operation, output(given), *running).opened() as opened:
            yield opened
    except Paused as pause:
        from faros_migrate.reports.terminal import print_advice

        print_advice([f"Paused: {pause}", *getattr(pause, "__notes__", ())])
        raise click.exceptions.Exit(pause.exit_code) from None


def check_out(out: Path | None, given: dict[str, Any], *inputs: str) -> None:
    from faros_migrate.runs.plan_file import refuse_to_overwrite

    if out and given["dry_run"]:
        raise click.UsageError(
            "--out changes nothing either. To validate the writes, run `apply FILE --dry-run`."
        )
    if out:
        refuse_to_overwrite(out, inputs)


def asks_for_fleet(given: dict[str, Any], **for_one_cluster: object) -> bool:
    """Without --contexts, takes the fleet's options out of `given`."""
    if given["contexts"]:
        refuse_beside_contexts(**for_one_cluster)
        return True
    del given["contexts"], given["context_timeout"]
    return False


def show_fleet(
    given: dict[str, Any], read_one: "Callable[[Invocation], tuple[Report, Cells]]", outcomes: "Outcomes"
) -> int:
    from faros_migrate.fleet.report import report_fleet
    from faros_migrate.operations import find_operation

    shown = output(given)
    globs, timeout = given.pop("contexts"), given.pop("context_timeout")
    return shown.show(report_fleet(invocation(given), find_operation, read_one, outcomes, globs, timeout))
