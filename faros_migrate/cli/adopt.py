"""faros-migrate adopt"""

import re
from pathlib import Path
from typing import Any

import click

from faros_migrate.cli import calling, help_page, options
from namespacecheck.commands.help_page import RUNNING, option_in

_charts, _secrets, _merging = map(option_in, ("Releases", "Secrets", "The merge"))
_EPILOG = """\b
Example, in a clone of the repository that Flux reads:
  faros-migrate adopt
  faros-migrate adopt helm:shop/web --to flux --checkout . --out ../plan.json
  # Commit the files and merge them. Then:
  faros-migrate apply ../plan.json

\b
Other examples:
  faros-migrate adopt --everything --to flux --checkout . --path apps
  faros-migrate adopt deploy/till -n shop --to argocd --checkout .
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


@help_page.command(short_help="Declares running workloads to Flux or Argo CD, in git.", epilog=_EPILOG)
@click.argument("subjects", nargs=-1, metavar="[OBJECT...|OWNER...]")
@click.option(
    "--everything",
    is_flag=True,
    help="Adopt every release and loose object, and skip what is blocked.",
)
@click.option(
    "-n",
    "--namespace",
    "namespaces",
    multiple=True,
    metavar="NAME",
    help="The namespace of the objects or candidates. Repeatable.",
)
@click.option("--to", type=click.Choice(["flux", "argocd"]), help="The new owner.")
@click.option(
    "--checkout",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    metavar="DIR",
    help="A clone with the last commit of the branch that the new owner reads.",
)
@click.option(
    "--path",
    metavar="DIR",
    help="The checkout's folder to write to. Needed if several are applied.",
)
@_charts(
    "--chart-repo",
    "chart_repos",
    multiple=True,
    callback=_repositories,
    metavar="URL",
    help="An HTTP or OCI repository to try first. A login in the URL goes only into a Secret. Repeatable.",
)
@_charts(
    "--vendor-chart",
    is_flag=True,
    help="If no repository has the chart, rebuild it from the release into charts/.",
)
@click.option(
    "--with-companions",
    is_flag=True,
    help="Also adopt what goes with a workload and has no owner: Services, Ingresses, claims, "
    "ConfigMaps, Secrets, ServiceAccount, Roles, autoscaler, disruption budgets and "
    "NetworkPolicies.",
)
@_secrets(
    "--sops",
    is_flag=True,
    help="Encrypt Secrets into the checkout. The default for Flux where .sops.yaml has a rule for them.",
)
@_secrets(
    "--secret-store",
    callback=_store,
    metavar="KIND/NAME",
    help="Declare ExternalSecrets that read the key NAMESPACE/NAME from this SecretStore or "
    "ClusterSecretStore.",
)
@_secrets(
    "--secrets-out",
    type=click.Path(dir_okay=False, resolve_path=True, path_type=Path),
    metavar="FILE",
    help="Write Secrets to this private file, outside the checkout and any chart.",
)
@_secrets(
    "--secret",
    multiple=True,
    metavar="FIELD",
    help="Keep this value, field or file out of git although it looks harmless. Repeatable.",
)
@_secrets(
    "--not-secret",
    multiple=True,
    metavar="FIELD",
    help="Let this field into git although it looks secret. Spell it as the blocker does. Repeatable.",
)
@_charts(
    "--project",
    metavar="NAME",
    help="The project of a release's Application. Default: that of the folder's owner.",
)
@_charts(
    "--service-account",
    metavar="NAME",
    help="The service account of a HelmRelease. Default: that of the folder's owner.",
)
@_merging(
    "--out",
    type=click.Path(dir_okay=False, resolve_path=True, path_type=Path),
    metavar="FILE",
    help="Save the cut-over, for `apply` after the merge.",
)
@_merging("--branch", metavar="NAME", help="Commit the files to this new branch.")
@_merging("--open-request", is_flag=True, help="Push the branch, and open a draft request with gh or glab.")
@option_in(RUNNING)("--dry-run", is_flag=True, help="Check everything, and write no file.")
@options.accepting(callback=_accepted)
@options.show_values
@options.common
def adopt(**given: Any) -> int:
    """Writes the files with which Flux or Argo CD takes over releases or objects, so that its first sync
    changes nothing. A Kustomization or an Application must already apply a folder of the checkout.

    Name releases as OWNERs, or the objects of one namespace, or kubectl with -n. With none, it lists what
    could be adopted.

    It needs git, helm for a release, and flux for Flux. It changes nothing in the cluster. What is blocked
    gets no file, and the exit code is then 1.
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
