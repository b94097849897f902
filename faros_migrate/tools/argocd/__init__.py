"""Argo CD."""

from faros_migrate.tools.argocd.declare import ArgoCd
from faros_migrate.tools.argocd.records import Applications

TOOLS = (Applications,)
DECLARER = ArgoCd()
