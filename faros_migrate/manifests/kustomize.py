"""Has Kustomize build a folder, or reads one as it would where no build is needed to know that."""

import posixpath
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from faros_migrate.manifests import dialects
from faros_migrate.manifests.checkout import Files
from faros_migrate.manifests.metadata import Key, ObjectMeta, key_of
from faros_migrate.manifests.programs import ProgramFailed, find_program, run_program
from faros_migrate.manifests.sources import KUSTOMIZATION_FILES, Reading, under
from namespacecheck.formats.reading_rules import Rules
from namespacecheck.objects import Json, ObjectId

PROGRAMS = ("kustomize", "kubectl")
_SETTINGS = dialects.Dialect("Kustomize", Rules("is refused", json="as YAML"))
"""It reads a kustomization file with kubectl's types, unlike the resources."""


def _is_local(obj: Json) -> bool:
    """Kustomize leaves such an object out of what it builds."""
    return ObjectMeta.of(obj).annotations.get("config.kubernetes.io/local-config", "false") != "false"


def is_kustomization(path: str) -> bool:
    return posixpath.basename(path) in KUSTOMIZATION_FILES


def build(folder: Path, *flags: str, root: Path | None = None) -> list[Json]:
    """Raises ProgramFailed."""
    program = find_program(*PROGRAMS, purpose="build a kustomization")
    built = run_program(
        program, "kustomize" if Path(program).name == "kubectl" else "build", *flags, str(folder), root=root
    )
    try:
        documents = dialects.documents(built)
        return [obj for each in documents for obj in dialects.objects_in(dialects.with_generated_name(each))]
    except dialects.Unreadable as error:
        raise ProgramFailed(f"what it gave cannot be read: {error}") from error


def read(
    files: Files, seen: Iterable[str], folder: str, budget: dialects.AliasBudget | None = None
) -> Reading:
    """Returns what the `seen` files give. A folder with no kustomization file gets one, as in Flux."""
    build = _Build(files, seen, budget or dialects.AliasBudget())
    build.folder(folder)
    reading = build.reading
    found: dict[Key, str] = {}
    for path, obj in reading.objects:
        identity = ObjectId.of(obj)
        if key_of(identity) in found:
            reading.failures[path] = f"{identity} is in {found[key_of(identity)]} too"
        found[key_of(identity)] = path
    reading.objects = [(path, obj) for path, obj in reading.objects if not _is_local(obj)]
    return reading


class _Build:
    def __init__(self, files: Files, seen: Iterable[str], budget: dialects.AliasBudget) -> None:
        self.files = files
        self.present = set(seen)
        self.reading = Reading(budget=budget)
        self._visits = Counter[str]()

    def folder(self, folder: str) -> None:
        """The outermost kustomization file speaks for everything below it."""
        obeyed = []
        for path in under(folder, self.present):
            parts = path.split("/")
            parents = [
                "/".join(parts[:depth]) for depth in range(len(folder and folder.split("/")), len(parts))
            ]
            if kustomization := next(filter(None, map(self._kustomization_in, parents)), None):
                obeyed.append(kustomization)
            elif path.endswith((".yaml", ".yml")):
                self._add(path)
        for kustomization in dict.fromkeys(obeyed):
            self._obey(kustomization, ())

    def _kustomization_in(self, folder: str) -> str | None:
        paths = (posixpath.join(folder, name) for name in KUSTOMIZATION_FILES)
        return next((path for path in paths if path in self.present), None)

    def _adds_nothing(self, path: str) -> bool:
        """A second visit shows that its objects are there twice. Repeated resources multiply like aliases."""
        self._visits[path] += 1
        return self._visits[path] > 2

    def _add(self, path: str) -> None:
        if not self._adds_nothing(path):
            self.reading.add(path, self.files[path], dialects.KUSTOMIZE)

    def _obey(self, path: str, callers: tuple[str, ...]) -> None:
        if self._adds_nothing(path):
            return
        try:
            documents = dialects.documents(self.files[path], _SETTINGS, budget=self.reading.budget)
            settings: Any = next(iter(documents), {})
            entries = [*(settings.get("resources") or []), *(settings.get("bases") or [])]
        except dialects.Unreadable as error:
            self.reading.failures[path] = f"it is not a valid kustomization, since {error}"
            return
        except (AttributeError, TypeError):
            self.reading.failures[path] = "it is not a valid kustomization"
            return
        if transforms := sorted(settings.keys() - {"apiVersion", "kind", "metadata", "resources", "bases"}):
            self.reading.opaque[path] = f"Kustomize applies its {', '.join(transforms)}"
        for entry in map(str, entries):
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), entry))
            nested = self._kustomization_in("" if target == "." else target)
            if target in self.present:
                self._add(target)
            elif nested and nested not in (*callers, path):
                self._obey(nested, (*callers, path))
            elif "://" in entry or entry.startswith(("git@", "github.com/")):
                self.reading.opaque[path] = "Kustomize fetches a remote resource"
            else:
                self.reading.failures[path] = f"its resource {entry} is missing, or includes it in turn"
