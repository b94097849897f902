"""Which files of a folder are manifests: one answer for what we read, and for what we tell kubectl to."""

import os
import posixpath
from collections.abc import Iterable
from pathlib import Path

from faros_migrate.manifests.checkout import files_in

_SUFFIXES = (".yaml", ".yml", ".json")


def manifests_among(names: Iterable[str]) -> list[str]:
    """In the order in which kubectl walks a folder."""
    visible = (name for name in names if not any(part.startswith(".") for part in name.split("/")))
    return sorted((name for name in visible if name.lower().endswith(_SUFFIXES)), key=lambda n: n.split("/"))


def paths_for_kubectl(folder: str) -> list[str]:
    """The fewest folders and files in which `kubectl --recursive` finds just the folder's manifests.

    It has no way to leave anything out, and fails on a state directory or on .github.
    """
    wanted = manifests_among(files_in(Path(folder), with_state=False))
    found = {name for name in files_in(Path(folder)) if name.endswith(_SUFFIXES)}
    mixed = {parent for name in found.symmetric_difference(wanted) for parent in _parents(name)}
    paths = (next(path for path in (*_parents(name), name) if path not in mixed) for name in wanted)
    return [posixpath.join(folder, path) if path else folder for path in dict.fromkeys(paths)] or [folder]


def apply_words(path: str) -> list[str]:
    """For a folder, add --recursive."""
    paths = paths_for_kubectl(path) if os.path.isdir(path) else [path]
    return ["apply", *(word for each in paths for word in ("-f", _as_csv(each)))]


def _as_csv(path: str) -> str:
    """kubectl reads the value of -f as a line of CSV."""
    return '"' + path.replace('"', '""') + '"' if "," in path or '"' in path else path


def _parents(name: str) -> list[str]:
    """The outermost first, which is the empty path."""
    parts = name.split("/")
    return ["/".join(parts[:depth]) for depth in range(len(parts))]
