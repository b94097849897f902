"""Gives each application a folder and each manifest a file, and lists them where Kustomize needs that."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from faros_migrate.adopt.placement import Place, with_resources
from faros_migrate.adopt.proposal import Subject
from faros_migrate.manifests import sops
from faros_migrate.manifests.checkout import overlaid
from faros_migrate.manifests.sources import KUSTOMIZATION_FILES, under
from namespacecheck.formats.output import to_yaml
from namespacecheck.objects import Json, ObjectId

_ONE_TO_A_FOLDER = ("Namespace", "HelmRelease", "HelmRepository", "Application")
_OF_ENCRYPTED_FILES = ("", ".sops", ".enc", ".encrypted", ".secret")
_KUSTOMIZATION = {"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization"}


def as_name(*words: str) -> str:
    return re.sub(r"[^a-z0-9.-]+", "-", "-".join(filter(None, words)).lower())[:120].strip(".-")


def folders_of(place: Place, subjects: Iterable[Subject]) -> dict[tuple[str, str], str]:
    """By namespace and application. A rerun finds the same: no folder has objects of two namespaces."""
    wanted = sorted({(each.namespace, each.application) for each in subjects})
    namespaces, given = defaultdict(set), dict[str, str]()
    for namespace, application in wanted:
        namespaces[application].add(namespace)

    def is_free(folder: str, namespace: str) -> bool:
        return folder not in given and place.habits.namespaces_in.get(folder, set()) <= {namespace}

    folders = {}
    for namespace, application in wanted:
        short, long = as_name(application), as_name(namespace * (namespace != application), application)
        if place.habits.goes_by_namespace and namespace:
            short = long = posixpath.join(namespace, short)
        names = [short, long, *(f"{long}-{number}" for number in range(2, len(wanted) + 100))]
        free = [path for name in names if is_free(path := posixpath.join(place.folder, name), namespace)]
        used = [path for path in free[:2] if place.habits.namespaces_in.get(path)]
        is_shared = len(namespaces[application]) > 1 and free[0] == posixpath.join(
            place.folder, short
        ) != posixpath.join(place.folder, long)
        folders[namespace, application] = folder = next(iter(used), free[is_shared])
        given[folder] = namespace
    return folders


class Layout:
    """The paths of one attempt at the files."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._taken: set[str] = set()

    def path(self, folder: str, application: str, manifest: Json, *, is_encrypted: bool = False) -> str:
        identity, habits = ObjectId.of(manifest), self._place.habits
        is_alone = identity.name == application or identity.kind in _ONE_TO_A_FOLDER
        kind, name = habits.stem(identity.group_kind), identity.name.removeprefix(f"{application}-")
        stems = [kind] * is_alone + [f"{kind}-{as_name(name)}"]
        stems += (f"{stems[-1]}-{number}" for number in range(2, len(self._taken) + 3) if len(stems) < 100)
        for stem in stems:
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
        for folder in sorted({*entries, *listed}, reverse=True):
            is_listed = folder in listed and folder != place.folder
            for each in filter(
                None, (sorted(set(entries[folder])), [folder] * (is_listed and folder not in apart))
            ):
                files |= with_resources(overlaid(files, there), place.applied_folder, each)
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
