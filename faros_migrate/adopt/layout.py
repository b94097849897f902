"""Gives each application a folder and each manifest a file, and lists them where Kustomize needs that."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from pathlib import PurePosixPath

from faros_migrate.adopt.habits import PARTS
from faros_migrate.adopt.placement import Place, with_resources
from faros_migrate.adopt.proposal import Subject
from faros_migrate.manifests import sops
from faros_migrate.manifests.checkout import overlaid
from faros_migrate.manifests.metadata import CRD, key_of
from faros_migrate.manifests.sources import KUSTOMIZATION_FILES, under
from faros_migrate.tools.declarations import GitOps
from namespacecheck.formats.output import to_yaml
from namespacecheck.objects import Json, ObjectId

_ONE_TO_A_FOLDER = ("Namespace", "HelmRelease", "HelmRepository", "Application")
_OF_ENCRYPTED_FILES = ("", ".sops", ".enc", ".encrypted", ".secret")
_KUSTOMIZATION = {"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization"}


def as_name(*words: str) -> str:
    return re.sub(r"[^a-z0-9.-]+", "-", "-".join(filter(None, words)).lower())[:120].strip(".-")


def folders_of(place: Place, subjects: Sequence[Subject], gitops: GitOps) -> dict[tuple[str, ...], str]:
    """By each subject's `place`. One that an earlier run has written keeps its folder."""
    released = {
        gitops.release_declared_by(obj): path
        for path in under(place.folder, place.habits.objects)
        for obj in place.habits.objects[path]
    }

    def earlier(subject: Subject) -> str | None:
        paths = [released.get((subject.namespace, subject.application))] if subject.owner else []
        paths = paths or [place.habits.declared_in.get(key_of(each)) for each in subject.objects]
        folder = next((posixpath.dirname(path) for path in paths if path), place.folder)
        if posixpath.basename(folder) == subject.part and posixpath.dirname(folder) != place.folder:
            folder = posixpath.dirname(folder)
        return None if folder == place.folder else folder

    kept = {each.place: folder for each in subjects if (folder := earlier(each))}
    folders = {place[:2]: folder for place, folder in kept.items() if place[2] != "foundation"}
    namespaces = defaultdict(set)
    for each in subjects:
        namespaces[each.application].add(each.namespace)
    for namespace, application in sorted({each.place[:2] for each in subjects} - folders.keys()):
        names = _names(place, namespace, application, is_unique=len(namespaces[application]) == 1)
        paths = (posixpath.join(place.folder, name) for name in names)
        folders[namespace, application] = next(
            path
            for path in paths
            if path not in folders.values() and place.habits.namespaces_in.get(path, set()) <= {namespace}
            if not _is_parked(place, path)
        )
    return {each.place: kept.get(each.place) or folders[each.place[:2]] for each in subjects}


def _is_parked(place: Place, folder: str) -> bool:
    """Whether it has manifests that are not applied, and would be once it is listed."""
    paths = (
        path for path in under(folder, place.habits.objects) if PurePosixPath(path).parent.name not in PARTS
    )
    return any(
        key_of(ObjectId.of(obj)) not in place.applied_keys
        for path in paths
        for obj in place.habits.objects[path]
    )


def _names(place: Place, namespace: str, application: str, *, is_unique: bool) -> Iterator[str]:
    """For a folder, the best first."""
    name = as_name(namespace * (namespace != application), application)
    if place.habits.goes_by_namespace and namespace:
        name = posixpath.join(namespace, as_name(application))
    elif is_unique:
        yield as_name(application)
    yield from _numbered(name)


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in count(2))


class Layout:
    """The paths of one attempt at the files."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._taken: set[str] = set()

    def path(self, folder: str, application: str, manifest: Json, *, is_encrypted: bool = False) -> str:
        identity, habits = ObjectId.of(manifest), self._place.habits
        earlier = habits.declared_in.get(key_of(identity), "")
        if len(habits.objects.get(earlier, ())) == 1 and posixpath.dirname(earlier) == posixpath.dirname(
            self.named(folder, "any")
        ):
            self._taken.add(earlier)
            return earlier
        is_alone = identity.name == application or identity.kind in _ONE_TO_A_FOLDER
        kind, name = habits.stem(identity.group_kind), identity.name.removeprefix(f"{application}-")
        named = as_name(name) if identity.group_kind == CRD else f"{kind}-{as_name(name)}"
        for stem in chain([kind] * is_alone, _numbered(named)):
            paths = self._spellings(folder, stem, is_encrypted=is_encrypted)
            others = (ObjectId.of(obj) for path in paths for obj in habits.objects.get(path, ()))
            if paths[0] not in self._taken and all(_is_same(identity, other) for other in others):
                break
        self._taken.add(paths[0])
        return (sops.best_ruled(self._place.checkout, paths) if is_encrypted else None) or paths[0]

    def named(self, folder: str, stem: str) -> str:
        return self._spellings(folder, stem)[0]

    def has_rule(self, folder: str) -> bool:
        """Whether SOPS has one for a Secret there."""
        stem = self._place.habits.stem(("", "Secret"))
        return bool(sops.best_ruled(self._place.checkout, self._spellings(folder, stem, is_encrypted=True)))

    def listings(self, paths: Iterable[str], apart: Iterable[str]) -> dict[str, bytes]:
        """The kustomization files with which these are applied. `apart` have owners of their own."""
        place, there = self._place, self._place.checkout.contents.files
        apart, entries = set(apart), defaultdict(list)
        for path in paths:
            entries[posixpath.dirname(path)].append(path)
        # Flux reads a folder that has no kustomization whole, with what is apart in it.
        is_needed = place.listing or place.habits.lists_subfolders
        listed = apart | set(map(posixpath.dirname, apart)) | (set(entries) if is_needed else set())
        files: dict[str, bytes] = {}
        for folder in sorted(listed - {place.folder}, reverse=True):
            if not any(posixpath.join(folder, name) in there for name in KUSTOMIZATION_FILES):
                # What was read there without it must go on being read.
                earlier = [path for path in under(folder, place.habits.objects) if not place.listing]
                entries[folder][:0] = [
                    p for p in earlier if not any(p.startswith(f"{each}/") for each in apart)
                ]
                files[posixpath.join(folder, KUSTOMIZATION_FILES[0])] = to_yaml(_KUSTOMIZATION).encode()
        for folder in listed - apart - {place.folder}:
            entries[posixpath.dirname(folder)].append(folder)
        for folder in sorted(entries, reverse=True):
            if entries[folder]:
                files |= with_resources(
                    overlaid(files, there), place.applied_folder, sorted(set(entries[folder]))
                )
        return files

    def _spellings(self, folder: str, stem: str, *, is_encrypted: bool = False) -> list[str]:
        place = self._place
        start = posixpath.join(folder, stem)
        if not place.reads_subfolders:
            start = posixpath.join(
                place.folder, "-".join(PurePosixPath(start).relative_to(place.folder).parts)
            )
        return [
            f"{start}{each}{place.habits.suffix}" for each in (_OF_ENCRYPTED_FILES if is_encrypted else [""])
        ]


def _is_same(one: ObjectId, other: ObjectId) -> bool:
    return (one.group_kind, one.name) == (other.group_kind, other.name)
