"""Helm 3 and 4, and Helm 2's Tiller. The formats that other tools read too are in `releases`."""

from faros_migrate.tools.helm.declare import ChartOfManifests
from faros_migrate.tools.helm.records import Helm, Tiller

TOOLS = (Helm, Tiller)
DECLARER = ChartOfManifests()
