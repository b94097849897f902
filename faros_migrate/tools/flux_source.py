"""What Flux is told to read, and what it builds from a folder."""

import posixpath
from collections import Counter
from typing import Any

import pathspec

from faros_migrate.tools import manifests
from faros_migrate.tools.flux import KUSTOMIZE, SOURCE
from faros_migrate.tools.marks import Key, Marks, key_of
from faros_migrate.tools.sources import KUSTOMIZATION_FILES, Contents, Files, Reading, Source, as_url, under
from namespacecheck.formats.reading_rules import Rules
from namespacecheck.objects import Json, ObjectId

_IGNORED_BY_DEFAULT = (
    *(".github/", ".circleci/", ".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml"),
    *("cloudbuild.yaml", "codeship-services.yml", "codeship-steps.yml"),
    *(".goreleaser.yml", ".sops.yaml", ".flux.yaml"),
)
_SETTINGS = manifests.Dialect("Kustomize", Rules("is refused", json="as YAML"))
"""It reads a kustomization file with kubectl's types, unlike the resources."""


def _is_local(obj: Json) -> bool:
    """Kustomize leaves such an object out of what it builds."""
    return Marks.of(obj).annotations.get("config.kubernetes.io/local-config", "false") != "false"


def declaration(namespace: str, name: str, source: Source) -> list[Json]:
    repository: Json = {
        "interval": "1m",
        "url": as_url(source.repository),
        "ref": {source.reference_type: source.reference},
    }
    if source.credentials:
        repository["secretRef"] = {"name": name}
    kustomization = {
        "interval": "5m",
        "sourceRef": {"kind": "GitRepository", "name": name},
        "path": f"./{source.folder}",
        "prune": False,
    }
    metadata = {"name": name, "namespace": namespace}
    return [
        {"apiVersion": f"{SOURCE}/v1", "kind": "GitRepository", "metadata": metadata, "spec": repository},
        {
            "apiVersion": f"{KUSTOMIZE}/v1",
            "kind": "Kustomization",
            "metadata": metadata,
            "spec": kustomization,
        },
    ]


def read(contents: Contents, folder: str, budget: manifests.AliasBudget | None = None) -> Reading:
    """What a Kustomization of this folder builds. Neither links nor submodules reach it."""
    build = _Build(contents.files, budget or manifests.AliasBudget())
    build.folder(folder)
    reading = build.reading
    seen: dict[Key, str] = {}
    for path, obj in reading.objects:
        identity = ObjectId.of(obj)
        if key_of(identity) in seen:
            reading.failures[path] = f"{identity} is in {seen[key_of(identity)]} too"
        seen[key_of(identity)] = path
    reading.objects = [(path, obj) for path, obj in reading.objects if not _is_local(obj)]
    return reading


class _Build:
    def __init__(self, files: Files, budget: manifests.AliasBudget) -> None:
        self.files = files
        self.present = dict.fromkeys(archived(files), b"")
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
            self.reading.add(path, self.files[path], manifests.KUSTOMIZE)

    def _obey(self, path: str, callers: tuple[str, ...]) -> None:
        if self._adds_nothing(path):
            return
        try:
            documents = manifests.documents(self.files[path], _SETTINGS, budget=self.reading.budget)
            settings: Any = next(iter(documents), {})
            entries = [*(settings.get("resources") or []), *(settings.get("bases") or [])]
        except manifests.Unreadable as error:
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


def archived(files: Files) -> list[str]:
    """The files that reach a build. Any pattern in a .sourceignore replaces the default ones."""
    rules = []
    for path in sorted((path for path in files if posixpath.basename(path) == ".sourceignore"), key=len):
        lines = files[path].decode(errors="replace").splitlines()
        if patterns := [line for line in lines if line.strip() and not line.startswith("#")]:
            rules.append((path.removesuffix(".sourceignore"), pathspec.GitIgnoreSpec.from_lines(patterns)))
    rules = rules or [("", pathspec.GitIgnoreSpec.from_lines(_IGNORED_BY_DEFAULT))]

    def ignored(path: str) -> bool:
        verdicts = (
            spec.check_file(path[len(home) :]).include for home, spec in rules if path.startswith(home)
        )
        return [False, *(verdict for verdict in verdicts if verdict is not None)][-1]

    return [path for path in files if not ignored(path)]
