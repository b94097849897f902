"""What the two commands share: options, logging, and how an outcome becomes an exit code.

Only click is imported at the top, so that --help is quick.
"""

import errno
import gc
import io
import os
import sys
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import click

from namespacecheck.commands import streams
from namespacecheck.commands.help_page import CONNECTION, OUTPUT, option_in
from namespacecheck.errors import CANNOT_TELL, INTERRUPTED, CannotTell, Problem
from namespacecheck.kube import DEFAULT_CONCURRENCY, DEFAULT_QPS

if TYPE_CHECKING:
    from namespacecheck.kube.client import Client

F = TypeVar("F", bound=Callable[..., Any])

SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
FLEET_READER = "fleet reader"
"""The name of a thread that reads one context. One that is late is left behind."""
_LOWEST_QPS = 0.1
_FORMATS = ("table", "json", "yaml", "markdown", "html")
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
"""What we build lives to the end and has few cycles, so Python's 700 only walks it again and again."""
_connection, _output = option_in(CONNECTION), option_in(OUTPUT)


def options(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    """Several click options as one decorator."""

    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _remember(context: click.Context, option: click.Parameter, value: Any) -> None:
    """Keeps an option for `setting`, so that it may stand before or after a subcommand."""
    name = str(option.name)
    if name not in context.meta or context.get_parameter_source(name) != click.core.ParameterSource.DEFAULT:
        context.meta[name] = value


def shared_option(*names: str, section: str = CONNECTION, **attributes: Any) -> Callable[[F], F]:
    return option_in(section)(*names, expose_value=False, callback=_remember, **attributes)


def setting(name: str) -> Any:
    return click.get_current_context().meta.get(name)


def _start_logging(_context: click.Context, _option: click.Parameter, verbose: bool) -> None:
    if not verbose:
        return
    import logging

    from namespacecheck.text import plain

    class PlainFormatter(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return plain(super().format(record))

    handler = logging.StreamHandler()
    handler.setFormatter(PlainFormatter("%(asctime)s %(message)s"))
    # Only our own loggers: those of libraries may print headers and bodies.
    for package in ("namespacecheck", "faros_migrate"):
        logging.getLogger(package).handlers = [handler]
        logging.getLogger(package).setLevel(logging.DEBUG)


class _Rate(click.types.FloatParamType):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        rate = float(super().convert(value, param, ctx))
        if not (rate == 0 or rate >= _LOWEST_QPS):  # Written so that NaN fails too.
            self.fail(f"{value} is neither 0 nor at least {_LOWEST_QPS}.", param, ctx)
        return rate


cluster_options = options(
    shared_option(
        "--kubeconfig",
        type=click.Path(),
        metavar="FILE",
        help="Default: $KUBECONFIG, ~/.kube/config or the pod's service account.",
    ),
    shared_option("--context", metavar="NAME", help="The kubeconfig's context."),
    shared_option(
        "--concurrency",
        type=click.IntRange(1, 64),
        default=DEFAULT_CONCURRENCY,
        show_default=True,
        metavar="N",
        help="The most requests in flight.",
    ),
    shared_option(
        "--qps",
        type=_Rate(),
        default=DEFAULT_QPS,
        show_default=True,
        metavar="N",
        help="The most requests a second, or 0 for no limit.",
    ),
    _connection(
        "-v",
        "--verbose",
        is_flag=True,
        expose_value=False,
        callback=_start_logging,
        help="Log each step and request to stderr, with no header or body.",
    ),
)


fleet_options = options(
    _connection(
        "--contexts",
        multiple=True,
        metavar="GLOB",
        help="Read every context that matches, and report one row for each. Repeatable.",
    ),
    _connection(
        "--context-timeout",
        type=click.IntRange(1),
        default=120,
        show_default=True,
        metavar="SECONDS",
        help="With --contexts, how long to wait for a cluster.",
    ),
)


def refuse_beside_contexts(**others: object) -> None:
    """Each keyword is an option that is for one cluster or for dumps."""
    for name, value in {"context": setting("context"), **others}.items():
        if value:
            flag = name if name.isupper() else f"--{name.replace('_', '-')}"
            raise click.UsageError(
                f"--contexts reads several clusters, so it cannot be combined with {flag}."
            )


def _compile_filter(context: click.Context, _option: click.Parameter, expression: str | None) -> Any:
    """A bad filter is refused before any work is done."""
    if expression is None or context.resilient_parsing:
        return None
    from namespacecheck.formats.output import compile_filter

    return compile_filter(expression)


def output_options() -> Callable[[F], F]:
    """Passes `output_format`, the compiled `jq_filter` and `unfolded`."""
    return options(
        _output(
            "-o",
            "--format",
            "output_format",
            type=click.Choice(_FORMATS),
            default="table",
            show_default=True,
            metavar="FORMAT",
            help=f"One of {', '.join(_FORMATS)}.",
        ),
        _output(
            "--jq",
            "jq_filter",
            metavar="EXPR",
            callback=_compile_filter,
            help="Filter the JSON. Strings get no quotes, and the exit code stays.",
        ),
        _output(
            "--all",
            "unfolded",
            is_flag=True,
            help="Show all that a report folds. It changes no action, and JSON and YAML are always whole.",
        ),
    )


def _only_one(_context: click.Context, _option: click.Parameter, values: Sequence[str]) -> str | None:
    if len(set(values)) > 1:
        raise click.BadParameter("it takes one namespace. Leave it out for all of them.")
    return values[0] if values else None


def namespace_option(help_text: str) -> Callable[[F], F]:
    return click.option(
        "-n", "--namespace", metavar="NAME", multiple=True, callback=_only_one, help=help_text
    )


def open_cluster() -> "Client":
    from namespacecheck.kube.client import connect

    return connect(
        setting("kubeconfig"), setting("context"), qps=setting("qps"), concurrency=setting("concurrency")
    )


def cluster_flags() -> list[str]:
    """The flags that a suggested command needs to reach the same cluster."""
    return [
        word for name in ("kubeconfig", "context") if setting(name) for word in (f"--{name}", setting(name))
    ]


def _as_kubectl_reads(args: Sequence[str]) -> list[str]:
    """click would take the `=` of `-n=shop` for a part of the value."""
    end = args.index("--") if "--" in args else len(args)
    split = (arg.split("=", 1) if arg.startswith(("-n=", "-o=")) else [arg] for arg in args[:end])
    return [*(word for words in split for word in words), *args[end:]]


def run(command: click.Command, name: str) -> NoReturn:
    """Runs a command whose function returns its exit code."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    stdout = streams.guard()
    try:
        code = command.main(_as_kubectl_reads(sys.argv[1:]), prog_name=name, standalone_mode=False)
    except click.ClickException as error:
        _show_misuse(error)
        code = CANNOT_TELL
    except click.Abort:
        click.echo("Interrupted.", err=True)
        code = INTERRUPTED
    except Problem as problem:
        _report(problem)
        code = problem.exit_code
    sys.stdout.flush()
    # A reader such as `head` closes the pipe because it has enough, which changes no verdict.
    if stdout.failure and not isinstance(stdout.failure, BrokenPipeError) and code != INTERRUPTED:
        reason = "it is closed" if stdout.failure.errno == errno.EBADF else stdout.failure.strerror
        outcome = f"Only the output was lost. The command itself ended with exit code {code or 0}."
        _report(CannotTell(f"Cannot write to standard output: {reason}.", outcome))
        code = CANNOT_TELL
    if code == INTERRUPTED or any(thread.name == FLEET_READER for thread in threading.enumerate()):
        os._exit(code or 0)  # Python would wait for each thread, and one may be in a request that hangs.
    gc.freeze()  # Spares a last walk through everything that was loaded.
    sys.exit(code or 0)


def _show_misuse(error: click.ClickException) -> None:
    error.show(shown := io.StringIO())
    for line in shown.getvalue().splitlines():
        if line.startswith("Error: "):
            streams.print_fitted(line)
        else:
            click.echo(line, err=True)


def _report(problem: Problem) -> None:
    # Lines of our own come as notes: a line break inside the message may be a user's.
    for line in (f"Error: {problem}", *getattr(problem, "__notes__", ())):
        streams.print_fitted(line)
