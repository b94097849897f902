"""Reads a folder of manifests as Kustomize would, where it can be followed without running it."""

import os

from faros_migrate.tools import flux_source, manifests
from faros_migrate.tools.sources import KUSTOMIZATION_FILES, Contents, Files
from namespacecheck.dumps.files import label
from namespacecheck.errors import CannotTell
from namespacecheck.objects import Json


def is_kustomization(path: str) -> bool:
    return os.path.basename(path) in KUSTOMIZATION_FILES


def objects_of(folder: str, files: Files, budget: manifests.AliasBudget) -> list[tuple[str, Json]]:
    """Each after the name of its file. A folder with no kustomization file gets one, as it does from Flux."""
    reading = flux_source.read(Contents(files), "", budget)
    for name, cause in (reading.opaque | reading.failures).items():
        advice = manifests.how_to_build(folder) if is_kustomization(name) else []
        raise CannotTell(f"Cannot read {label(os.path.join(folder, name))}: {cause}.", *advice)
    return [(label(os.path.join(folder, name)), obj) for name, obj in reading.objects]
