"""Every tool that can hold an object."""

import re

from faros_migrate.tools import argocd, flux, flux_v1, helm, kapp, kubectl, operators, others, tiller
from faros_migrate.tools.interface import Owner, Source
from namespacecheck.errors import CannotTell

SOURCES: dict[str, type[Source]] = {
    source.tool: source
    # Releases come before what runs them, and kubectl late, since it holds only what nothing else does.
    for source in (
        operators.Faros,
        helm.Helm,
        tiller.Tiller,
        operators.Operator,
        flux.HelmReleases,
        flux.Kustomizations,
        flux_v1.FluxV1,
        argocd.ArgoCd,
        kapp.Kapp,
        others.Others,
        kubectl.Kubectl,
        kubectl.ApplySets,
    )
}
READS = tuple(dict.fromkeys(read for source in SOURCES.values() for read in source.reads))
RECONCILERS = {tool for tool, source in SOURCES.items() if source.pause_advice}
"""The tools that keep running, and so undo a change made by hand."""


def parse_owner(text: str) -> Owner:
    """Reads `TOOL:NAME`. The owner need not exist."""
    tool, _, name = text.strip().partition(":")
    if tool not in SOURCES:
        raise CannotTell(
            f"{text} is not an owner. Write TOOL:NAME, as `faros-migrate owners` prints it:",
            *(f"  {source.example}" for source in SOURCES.values()),
        )
    example = SOURCES[tool].example
    if not re.fullmatch(SOURCES[tool].name_pattern, name):
        raise CannotTell(f"{text} is not an owner. Those of {tool} are written like {example}.")
    return Owner(tool, name)
