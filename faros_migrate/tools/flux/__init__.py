"""Flux: Kustomizations, HelmReleases, and what version 1 has left."""

from faros_migrate.tools.flux.declare import Flux
from faros_migrate.tools.flux.records import HelmReleases, Kustomizations
from faros_migrate.tools.flux.version_1 import FluxV1

TOOLS = (HelmReleases, Kustomizations, FluxV1)
DECLARER = Flux()
