"""How a repository names and lays out its manifests, so that new ones look like the rest."""

import codecs
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from faros_migrate.manifests import dialects
from faros_migrate.manifests.checkout import Files
from faros_migrate.manifests.encrypted import is_encrypted
from faros_migrate.manifests.kustomize import is_kustomization
from faros_migrate.manifests.metadata import Key, key_of
from faros_migrate.manifests.sources import is_under
from namespacecheck.objects import GroupKind, Json, ObjectId

PARTS = ("app", "manifests", "config")
"""The subfolders for what has an owner of its own."""


class Habits:
    def __init__(self, files: Files, folder: str, owners_namespace: str) -> None:
        """The names are those of the whole repository, and the layout is that of the folder."""
        self.objects: dict[str, list[Json]] = dict(_manifests(files))
        """By file, whether or not anything applies them."""
        self.declared_in: dict[Key, str] = {}
        """The file of each object in the folder."""
        self.namespaces_in: dict[str, set[str]] = defaultdict(set)
        """Those of the objects under each of its subfolders."""
        self._stems: dict[GroupKind, Counter[str]] = defaultdict(Counter)
        markers, by_namespace = Counter[bool](), Counter[bool]()
        for path, objects in self.objects.items():
            identities, file = list(map(ObjectId.of, objects)), PurePosixPath(path)
            if len(objects) == 1 and _abbreviates(stem := file.name.partition(".")[0], identities[0]):
                self._stems[identities[0].group_kind][stem] += 1
            if not is_encrypted(objects[0]):  # sops writes none.
                markers[files[path].removeprefix(codecs.BOM_UTF8).startswith(b"---")] += 1
            for identity in identities if is_under(path, folder) else ():
                self.declared_in[key_of(identity)] = path
                if identity.namespace == owners_namespace:  # Such as an Application, whatever it deploys.
                    continue
                for parent in file.parents:
                    self.namespaces_in[str(parent)].update(filter(None, [namespace_of(identity)]))
                parts = [part for part in file.relative_to(folder).parent.parts if part not in PARTS]
                if identity.namespace and parts and parts != [identity.namespace]:
                    by_namespace[parts[0] == identity.namespace] += 1
        suffixes = Counter(PurePosixPath(path).suffix for path in self.objects)
        self.suffix = ".yml" if suffixes[".yml"] > suffixes[".yaml"] else ".yaml"
        self.marker = b"---\n" * (markers[True] > markers[False])
        self.goes_by_namespace = by_namespace[True] > by_namespace[False]
        """Whether the applications' folders are within one for each namespace."""
        self.lists_subfolders = any(
            is_kustomization(path) and is_under(path, folder) and "/" in path[len(folder) + 1 :]
            for path in files
        )

    def stem(self, kind: GroupKind) -> str:
        """Such as `release` for a HelmRelease, or `svc`."""
        stems = self._stems.get(kind) or Counter([kind[1].lower()])
        return min(stems, key=lambda stem: (-stems[stem], stem))


def namespace_of(identity: ObjectId) -> str:
    """A Namespace belongs with what is in it."""
    return identity.name if identity.group_kind == ("", "Namespace") else identity.namespace


def _manifests(files: Files) -> Iterator[tuple[str, list[Json]]]:
    for path in sorted(files):
        if path.endswith((".yaml", ".yml")) and not is_kustomization(path) and b"kind" in files[path]:
            with suppress(dialects.Unreadable):  # Such as a chart's template.
                if objects := [
                    obj for each in dialects.documents(files[path]) for obj in dialects.objects_in(each)
                ]:
                    yield path, objects


def _abbreviates(stem: str, identity: ObjectId) -> bool:
    """Whether the file is named for the object's kind."""
    letters, kind = re.sub("[-_]", "", stem.lower()), iter(identity.kind.lower())
    return len(letters) > 1 and stem != identity.name and all(letter in kind for letter in letters)
