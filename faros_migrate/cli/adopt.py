"""faros-migrate adopt"""

import re
from pathlib import Path
from typing import Any

import click

from faros_migrate.cli import calling, options

_EPILOG = """\b
Examples:
  faros-migrate adopt
  faros-migrate adopt --everything --to flux --checkout . --out plan.json
  faros-migrate adopt helm:shop/web --to flux --checkout . --path apps
  faros-migrate adopt deploy/till --with-companions --to argocd --checkout .
"""


def _store(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[str, str] | None:
    if text is None:
        return None
    from faros_migrate.adopt.external_secrets import STORE_KINDS

    kinds, (kind, _, name) = {kind.lower(): kind for kind in STORE_KINDS}, text.partition("/")
    if kind.lower() not in kinds or not re.fullmatch(r"[a-z0-9.-]+", name):
        raise click.BadParameter(f"{text!r} is not {' or '.join(f'{each}/NAME' for each in STORE_KINDS)}.")
    return kinds[kind.lower()], name


def _repositories(
    _context: click.Context, _option: click.Parameter, urls: tuple[str, ...]
) -> tuple[str, ...]:
    # The message leaves the URL out, since it may have a password.
    if not all(
        re.fullmatch(r"(https?|oci)://([^\s/@\[\]]+@)?[\w.-]+(:\d+)?(/[^\s?#@]*)?", url) for url in urls
    ):
        raise click.BadParameter(
            "it takes an http://, https:// or oci:// URL, with any login percent-encoded."
        )
    return urls


def _accepted(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> frozenset[str]:
    from faros_migrate.adopt.notices import NOTICES

    return options.accepted_ids(given, [NOTICES])


@click.command(short_help="Declares running workloads to Flux or Argo CD, in a git checkout.", epilog=_EPILOG)
@click.argument("subjects", nargs=-1, metavar="[OBJECT...|OWNER...]")
@click.option(
    "--everything",
    is_flag=True,
    help="Adopt every release and every loose object. What is blocked is skipped.",
)
@click.option(
    "-n",
    "--namespace",
    "namespaces",
    multiple=True,
    metavar="NAME",
    help="The namespace of the objects to adopt, or in which to list candidates. Repeatable.",
)
@click.option("--to", type=click.Choice(["flux", "argocd"]), help="The new owner.")
@click.option(
    "--checkout",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    metavar="DIR",
    help="A clone of the repository that the new owner reads.",
)
@click.option(
    "--path",
    metavar="DIR",
    help="The folder of the checkout to write to. Needed if the new owner applies more than one.",
)
@click.option(
    "--chart-repo",
    "chart_repos",
    multiple=True,
    callback=_repositories,
    metavar="URL",
    help="Also look for the chart in this Helm repository. Repeatable.",
)
@click.option(
    "--vendor-chart", is_flag=True, help="If no repository has the chart, rebuild it from the Helm release."
)
@click.option(
    "--with-companions",
    is_flag=True,
    help="Also adopt the unowned objects that go with a workload, such as its Services and ConfigMaps.",
)
@click.option(
    "--sops",
    is_flag=True,
    help="Encrypt Secrets into the checkout. This is the default where .sops.yaml has a rule for their path.",
)
@click.option(
    "--secret-store",
    callback=_store,
    metavar="KIND/NAME",
    help="Declare ExternalSecrets that read this store.",
)
@click.option(
    "--secrets-out",
    type=click.Path(dir_okay=False, resolve_path=True, path_type=Path),
    metavar="FILE",
    help="Write the Secrets that are kept out of git to this private file, outside the checkout.",
)
@click.option(
    "--secret",
    multiple=True,
    metavar="FIELD",
    help="Keep this value, field or file out of git although it looks harmless. Repeatable.",
)
@click.option(
    "--not-secret",
    multiple=True,
    metavar="FIELD",
    help="Let this field into git although it looks secret. Spell it as the blocker does. Repeatable.",
)
@click.option(
    "--project",
    metavar="NAME",
    help="The Argo CD project of a release's Application. By default, that of the folder's owner.",
)
@click.option(
    "--service-account",
    metavar="NAME",
    help="The service account of a HelmRelease. By default, that of the folder's owner.",
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, resolve_path=True, path_type=Path),
    metavar="FILE",
    help="Save the cut-over to this file, for `apply` after the merge.",
)
@click.option("--branch", metavar="NAME", help="Commit the files to this new branch.")
@click.option(
    "--open-request", is_flag=True, help="Push the branch, and open a draft request with gh or glab."
)
@click.option("--dry-run", is_flag=True, help="Check everything, and write no file.")
@options.accepting(callback=_accepted)
@options.show_values
@options.common
def adopt(**given: Any) -> int:
    """Rebuilds the declaration of releases or of objects, so that the first sync changes nothing.

    With no argument, it lists what could be adopted. An OBJECT is written as for kubectl, and an OWNER like
    helm:shop/web or tiller:kube-system/orders.

    It changes nothing in the cluster, and needs no Faros. What is blocked gets no file, and the exit code is
    then 1.
    """
    from faros_migrate.adopt import command
    from faros_migrate.adopt.proposal import Request

    invocation, output = calling.invocation(given), calling.output(given)
    given["namespaces"] = tuple(dict.fromkeys(filter(None, given["namespaces"])))
    if not (given["subjects"] or given["everything"]):
        if any(given[name] for name in ("sops", "out", "branch", "open_request")):
            raise click.UsageError("Name what to adopt, or add --everything.")
        return output.show(command.list_candidates(invocation, given["namespaces"]))
    if given["subjects"] and given["everything"]:
        raise click.UsageError("--everything takes no objects or owners. Narrow it with -n.")
    if given["sops"] and given["secret_store"]:
        raise click.UsageError("Give only one of --sops and --secret-store.")
    if given["open_request"] and not given["branch"]:
        raise click.UsageError("--open-request needs --branch.")
    if not (given["to"] and given["checkout"]):
        raise click.UsageError("An adoption needs --to and --checkout.")
    for option, tool in (("project", "argocd"), ("service_account", "flux"), ("sops", "flux")):
        if given[option] and given["to"] != tool:
            raise click.UsageError(f"--{option.replace('_', '-')} goes only with --to {tool}.")
    for_sharing = output.format in ("markdown", "html") and not output.is_data
    return output.show(command.adopt(invocation, Request(**given, for_sharing=for_sharing)))
