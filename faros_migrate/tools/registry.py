"""The one list of tools. Nothing else imports a tool."""

import re

from faros_migrate.tools import argocd, faros, flux, helm, kapp, kubectl, operators, others
from faros_migrate.tools.base import Applier, Tool
from faros_migrate.tools.declarations import Declarer, GitOps
from faros_migrate.tools.holds import OwnerId
from namespacecheck.errors import CannotTell

# Releases come before what runs them, and kubectl last, since it holds only what nothing else does.
_MODULES = (faros, helm, operators, flux, argocd, kapp, others, kubectl)

TOOLS: dict[str, type[Tool]] = {tool.name: tool for module in _MODULES for tool in module.TOOLS}
DECLARERS: dict[str, Declarer] = {
    module.DECLARER.to: module.DECLARER for module in _MODULES if hasattr(module, "DECLARER")
}
"""By what `--to` calls each."""
GITOPS = {to: declarer for to, declarer in DECLARERS.items() if isinstance(declarer, GitOps)}
RENDERED_KINDS = {kind: gitops for gitops in GITOPS.values() for kind in gitops.rendered_kinds}
READS = tuple(dict.fromkeys(read for tool in TOOLS.values() for read in tool.reads))
DECLARING_GROUPS = {read.kind[0] for read in READS if read.reveals_claims and read.kind[0]}
"""The API groups in which an owner can hide."""
RECONCILERS = {name for name, tool in TOOLS.items() if tool.how_to_suspend}
"""The tools that keep running, and so undo a change made by hand."""


def parse_owner(text: str) -> OwnerId:
    """Reads `TOOL:NAME`. The owner need not exist."""
    tool, _, name = text.strip().partition(":")
    if tool not in TOOLS:
        raise CannotTell(
            f"{text} is not an owner. Write TOOL:NAME, as `faros-migrate owners` prints it:",
            *(f"  {each.example}" for each in TOOLS.values()),
        )
    if not re.fullmatch(TOOLS[tool].name_pattern, name):
        raise CannotTell(f"{text} is not an owner. Those of {tool} are written like {TOOLS[tool].example}.")
    return OwnerId(tool, name)


def applier_class(owner: OwnerId) -> type[Applier]:
    if applier := TOOLS[owner.tool].applier:
        return applier
    raise CannotTell(
        f"Objects cannot be given to {owner}. Name an owner like one of these:",
        *(f"  {tool.example}" for tool in TOOLS.values() if tool.applier),
    )
