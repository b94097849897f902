"""Which files of a repository a build can read. It errs towards more: those decide whether it has changed."""

import json
import posixpath
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from faros_migrate.manifests import dialects
from faros_migrate.manifests.checkout import Files
from faros_migrate.manifests.kustomize import is_kustomization
from faros_migrate.manifests.sources import KUSTOMIZATION_FILES, folder_of
from namespacecheck.secrecy.rule import leaves

_NAMING = (*KUSTOMIZATION_FILES, "Chart.yaml", "requirements.yaml")
_ALL = "../" * 64
_OF_PLUGINS = ("generators", "transformers", "validators")


def reach(files: Files, roots: Iterable[str]) -> set[str]:
    """Returns the roots, and each path that a kustomization or a chart under them names, existing or not."""
    naming = {path for path in files if path.endswith(_NAMING)}
    reached = set(map(folder_of, roots))
    while found := {path for path in naming if is_within(path, reached)}:
        naming -= found
        for path in found:
            home = posixpath.dirname(path)
            reached.update(folder_of(posixpath.join(home, word)) for word in _named(files, path))
    return reached


def is_within(path: str, places: Collection[str]) -> bool:
    while path not in places:
        if not path:
            return False
        path = path.rpartition("/")[0]
    return True


def files_within(files: Files, places: Collection[str]) -> dict[str, bytes]:
    return {path: files[path] for path in files if is_within(path, places)}


def _named(files: Files, path: str) -> Iterator[str]:
    documents = _documents(files[path])
    if is_kustomization(path):
        settings = (each for each in list(documents) if isinstance(each, dict))
        for _, entry in leaves([each.get(name) for each in settings for name in _OF_PLUGINS]):
            # Their settings name files too, from the kustomization's folder.
            place = folder_of(posixpath.join(posixpath.dirname(path), entry))
            documents += [d for each in files_within(files, {place}).values() for d in _documents(each)]
    for _, text in leaves(documents):
        for word in (text, *text.split()):
            for each in (word, word.partition("=")[2]):
                if (path := each.strip("'\"").removeprefix("file://")) and not path.startswith("/"):
                    yield path


def _documents(content: bytes) -> list[object]:
    """A file that cannot be read here may name anything."""
    with suppress(dialects.Unreadable, UnicodeDecodeError):
        return dialects.documents(content.decode(json.detect_encoding(content)))
    return [_ALL]
