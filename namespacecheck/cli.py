"""The namespacecheck command. What does the work is imported late, so that --help is quick."""

import re
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import click

from namespacecheck.commands import commandline, help_page
from namespacecheck.errors import CLEAN
from namespacecheck.version import __version__

if TYPE_CHECKING:
    from namespacecheck.analysis.snapshot import Snapshot

_UPSTREAM_KINDS = {
    "gt": "GitTrack",
    "gto": "GitTrackObject",
    "cgto": "ClusterGitTrackObject",
    "cgt": "ClusterGitTrack",
}
_as_the_go_tool = help_page.option_in("As for Faros's Go tool")
_EPILOG = """\b
Examples:
  namespacecheck                        the Faros kinds, in the cluster
  namespacecheck --all-resources --target-version 1.21
                                        what would that upgrade delete?
  namespacecheck dumps/ -o json         saved `kubectl get -o json` output
  namespacecheck --contexts 'prod-*'    several clusters, in one report

\b
Exit codes: 0 clean, 1 invalid references or lost objects, 2 could not tell.
Completion in bash (also zsh_source, fish_source):
  eval "$(_NAMESPACECHECK_COMPLETE=bash_source namespacecheck)"
"""


def _parse_version(_context: click.Context, _option: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    match = re.fullmatch(r"v?1\.([0-9]{1,3})(\.[0-9]+)?([-+].*)?", text)
    if not match:
        raise click.BadParameter(f"{text!r} is not a Kubernetes version such as 1.21.")
    return int(match[1])


def _go_option(name: str, *destination: str, **attributes: Any) -> Callable[[Any], Any]:
    """Go takes a flag with one dash or two."""
    return _as_the_go_tool(
        f"--{name}", f"-{name}", *destination, type=click.Path(), metavar="FILE", **attributes
    )


@click.command(cls=help_page.Command, context_settings=commandline.SETTINGS, epilog=_EPILOG)
@click.argument("files", nargs=-1, type=click.Path(allow_dash=True), metavar="[FILE|DIR|-]...")
@click.option(
    "--all-resources",
    is_flag=True,
    help="Check every kind, not only Faros's. Dumps are always checked whole.",
)
@click.option(
    "--target-version",
    metavar="1.N",
    callback=_parse_version,
    help="Forecast what this version's garbage collector would delete, but not which APIs it removes. "
    "Default: the cluster's or the support bundle's, or else both before and from 1.20.",
)
@commandline.namespace_option(
    "Report only this namespace's objects. The whole cluster is still read. Exits 2 if it is not "
    "known to exist."
)
@click.option(
    "--waive-gap",
    "waivers",
    metavar="NAME",
    multiple=True,
    help="Do not exit 2 if this resource, API or file, such as metrics.k8s.io, cannot be read. Repeatable.",
)
@commandline.output_options()
@commandline.cluster_options
@commandline.fleet_options
@commandline.options(
    *(
        _go_option(f"{short}-file", short, help=f"A dump of the {kind}s.")
        for short, kind in _UPSTREAM_KINDS.items()
    )
)
@_go_option(
    "output",
    help="With --cgto-file, where to write the ClusterGitTracks, with mode 0600. Default: apply.json.",
)
@_as_the_go_tool(
    "--exit-code",
    "-exit-code",
    is_flag=True,
    help="Use the usual exit codes. Otherwise this form, which needs --gt-file and --gto-file, exits 0 "
    "whatever it finds.",
)
@click.version_option(__version__, prog_name="namespacecheck")
def command(
    files: Sequence[str],
    all_resources: bool,
    target_version: int | None,
    namespace: str | None,
    waivers: Sequence[str],
    unfolded: bool,
    output_format: str,
    jq_filter: Any,
    output: str | None,
    exit_code: bool,
    contexts: Sequence[str],
    context_timeout: int,
    **upstream_files: str | None,
) -> int:
    """Finds invalid owner references, and says what Kubernetes will delete because of them.

    Reads the cluster or, if any are named, dumps in JSON or YAML, support bundles, must-gather folders and
    Velero backups, packed or not. Changes nothing in the cluster.
    """
    by_kind = {_UPSTREAM_KINDS[short]: path for short, path in upstream_files.items() if path}
    _check_upstream_form(by_kind, files, output)
    if contexts:
        commandline.refuse_beside_contexts(FILE=files, gt_file=by_kind)
        from namespacecheck.commands.fleet_check import Check, check_fleet
        from namespacecheck.commands.fleet_reading import Readers
        from namespacecheck.reports.fleet import matching_contexts

        connection = {name: commandline.setting(name) for name in ("kubeconfig", "qps", "concurrency")}
        names = list(matching_contexts(connection["kubeconfig"], contexts))
        check = Check(
            all_resources, target_version, namespace or None, waivers, Readers(**connection), sys.argv[1:]
        )
        return check_fleet(check, names, context_timeout, output_format, jq_filter)

    from namespacecheck.reports import advice, showing
    from namespacecheck.reports.report import assess

    files = list(dict.fromkeys([*files, *by_kind.values()]))
    snapshot, source = _read_files(files, by_kind) if files else _read_cluster(all_resources, namespace)
    outcome = assess(snapshot, target_minor=target_version, namespace=namespace or None, waivers=waivers)
    verbatim = []
    if by_kind:
        from namespacecheck.reports import upstream

        verbatim = upstream.lines(outcome.report.findings, complete=outcome.report.complete)
        if upstream_files["cgto"]:
            path = output or "apply.json"
            upstream.write_list(path, upstream.cluster_git_tracks(snapshot), files)
            verbatim.append(f"wrote ClusterGitTrack file to {path}")

    if showing.is_data(output_format, jq_filter):
        from namespacecheck.formats.output import print_data, to_document

        print_data(to_document(outcome.report), output_format, jq_filter)
    else:
        from namespacecheck.pages import folding
        from namespacecheck.reports.page import page

        with folding.building_for(output_format, unfolded=unfolded):
            shown = page(outcome, source)
        shown.closing += verbatim
        shown.next_command = advice.next_command(outcome.report, snapshot, files, commandline.cluster_flags())
        shown.rehearsal = advice.rehearsal(outcome.report, files, commandline.cluster_flags(), target_version)
        showing.show(shown, output_format)
    return CLEAN if by_kind and not exit_code else outcome.report.exit_code


def _check_upstream_form(by_kind: dict[str, str], files: Sequence[str], output: str | None) -> None:
    if by_kind and not by_kind.keys() >= {"GitTrack", "GitTrackObject"}:
        raise click.UsageError("The upstream form needs both --gt-file and --gto-file.")
    if by_kind and files:
        raise click.UsageError("Name the dumps with --gt-file and the like, or as arguments, but not both.")
    if output and not by_kind:
        raise click.UsageError("--output names the upstream form's apply.json. For a format, use -o.")


def _read_files(files: Sequence[str], by_kind: dict[str, str]) -> tuple["Snapshot", str]:
    from namespacecheck import faros
    from namespacecheck.dumps import label, read_dumps
    from namespacecheck.text import some

    kinds = {path: faros.BY_KIND[kind] for kind, path in by_kind.items()}
    return read_dumps(files, kinds=kinds), some(map(label, files), 3)


def _read_cluster(all_resources: bool, namespace: str | None) -> tuple["Snapshot", str]:
    from namespacecheck.cluster.live import scan_for_check

    client = commandline.open_cluster()
    snapshot = scan_for_check(client, all_resources, namespace)
    return snapshot, f"context {client.context} ({client.version})"


def main() -> NoReturn:
    commandline.run(command, "namespacecheck")
