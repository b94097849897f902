"""Keeps the state of a command that runs on a rehearsal's copy apart from that of real runs.

The copy has the cluster's UIDs, so only its kubeconfig tells the two apart.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from faros_migrate.engine.files import unreadable
from namespacecheck.errors import CannotTell
from namespacecheck.kube import kubeconfig
from namespacecheck.objects import Json

_EXTENSION = "faros-migrate/rehearsal"


def mark_as_copy(cluster: Json, state: Path) -> Json:
    """Returns a kubeconfig's entry for a copy, whose runs are kept under `state`."""
    return cluster | {"extensions": [{"name": _EXTENSION, "extension": {"state": str(state)}}]}


def state_directory(named: Path, path: str | None, context: str | None) -> Path:
    """In a rehearsal it begins as a copy of the one that is named, so that a rollback can be tried."""
    if not (root := _state_of_copy(path, context)):
        return named
    if not root.is_dir():
        raise CannotTell("This kubeconfig is that of a rehearsal which has ended.")
    own = root.joinpath(*named.resolve().parts[1:])
    if (named / "state.json").exists() and not own.exists():
        with unreadable(named):
            shutil.copytree(named, own, dirs_exist_ok=True)
    return own


def _state_of_copy(path: str | None, context: str | None) -> Path | None:
    # Whoever connects reports a kubeconfig that is bad. A pipe is left for them to read.
    with suppress(CannotTell, OSError):
        files = list(filter(os.path.isfile, kubeconfig.find_files(path)))
        if any(_EXTENSION.encode() in file.read_bytes() for file in files):
            chosen = kubeconfig.select(files, context)
            for entry in chosen.cluster.get("extensions", ()) if chosen else ():
                if entry.get("name") == _EXTENSION:
                    return Path(entry["extension"]["state"])
    return None
