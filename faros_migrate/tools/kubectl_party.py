"""kubectl in a transfer. It keeps no record, and nothing of it runs."""

import os
from collections.abc import Sequence

from faros_migrate.tools import kubectl
from faros_migrate.tools.interface import Owner
from faros_migrate.tools.marks import Marks
from faros_migrate.tools.party import Party
from faros_migrate.tools.sources import KUSTOMIZATION_FILES
from namespacecheck.text import shell


class KubectlParty(Party):
    managers = ("kubectl", "kubectl-client-side-apply", "kubectl-create", "kubectl-last-applied")
    # `kubectl apply --prune` deletes only what has it.
    memos = (kubectl.LAST_APPLIED,)
    mixes_namespaces = False

    def how_to_drop(self, flags: Sequence[str]) -> list[str]:
        return ["Take them out of the files that you apply."]

    def how_to_add(self, manifests: Sequence[str], namespace: str, flags: Sequence[str]) -> list[str]:
        flags = [*(["--namespace", namespace] if namespace else []), *flags]
        return ["Apply them:", *(f"  {shell('kubectl', *_apply_words(p), *flags)}" for p in manifests)]


class ApplySetParty(KubectlParty):
    def runs(self, release: Owner) -> bool:
        return release.tool == kubectl.Kubectl.tool

    def marks(self, marks: Marks) -> dict[str, list[str]]:
        return {"labels": [kubectl.PART_OF]} if marks.labels.get(kubectl.PART_OF) == self.owner.name else {}

    def how_to_drop(self, flags: Sequence[str]) -> list[str]:
        return ["Take them out of its files before you next apply those, which would label them again."]


def _apply_words(path: str) -> list[str]:
    """They read a folder as the preview did."""
    if any(os.path.isfile(os.path.join(path, name)) for name in KUSTOMIZATION_FILES):
        return ["apply", "-k", path]
    return [*kubectl.apply_words(path), *["--recursive"] * os.path.isdir(path)]
