"""What Argo CD makes of the files in a folder."""

import json
import posixpath
import re
from collections.abc import Collection
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache

from faros_migrate.manifests import dialects
from faros_migrate.manifests.checkout import Aliases, Contents, overlaid
from faros_migrate.manifests.merge import SourceFiles
from faros_migrate.manifests.programs import ProgramFailed
from faros_migrate.manifests.reach import is_within
from faros_migrate.manifests.sources import KUSTOMIZATION_FILES, Reading, folder_of, under
from namespacecheck.objects import Json

DIALECT = dialects.Dialect(
    "Argo CD", dialects.KUBECTL.rules, one_value_in_json_file=True, takes_generate_name=True
)
_MOST_LINKS = 40


def read(contents: Contents, folder: str) -> Reading:
    """What an Application of this folder applies, with `directory.recurse`, submodules and links to files."""
    reading = Reading()
    real = overlaid(contents.files, contents.submodule_files)
    sources = {path: path for path in real}
    for path in contents.links:
        if (target := _followed(path, contents.links)) is None:
            reading.failures[path] = "it is a symbolic link that leaves the repository, or never ends"
        elif target in sources:
            sources[path] = target
    for submodule in contents.submodules:
        nested = f"{submodule}/".startswith(f"{folder}/") or f"{folder}/".startswith(f"{submodule}/")
        if (nested or not folder) and not under(submodule, contents.submodule_files):
            reading.opaque[submodule] = "Argo CD fetches this submodule, and the checkout does not have it"
    for path in under(folder, sources):
        name = posixpath.basename(path)
        if name in (*KUSTOMIZATION_FILES, "Chart.yaml"):
            reading.failures[path] = "directory.recurse fails on Kustomize and Helm files"
        elif name.endswith(".jsonnet"):
            reading.opaque[path] = "Argo CD evaluates Jsonnet"
        elif name.endswith((".yaml", ".yml", ".json")):
            content = _as_utf_8(real[sources[path]])
            if not _is_passed_over(path, content):
                reading.add(path, content, DIALECT)
    return reading


def read_directory(contents: Contents, source: Json) -> list[tuple[str, Json]]:
    """What a source of plain files gives, by its own options. Raises ProgramFailed."""
    folder, options = folder_of(source.get("path")), source.get("directory") or {}

    def is_read(path: str) -> bool:
        name = posixpath.relpath(path, folder or ".")
        is_reached = not name.startswith("../") and (options.get("recurse") or "/" not in name)
        return (
            bool(is_reached)
            and _matches(name, options.get("include") or "*")
            and not _matches(name, options.get("exclude", ""))
        )

    files = {path: contents.files[path] for path in under(folder, contents.files) if is_read(path)}
    reading = read(
        Contents(files, {path: to for path, to in contents.links.items() if is_read(path)}), folder
    )
    for path, cause in (reading.failures | reading.opaque).items():
        raise ProgramFailed(f"{path}: {cause}")
    return reading.objects


def with_links_followed(source: SourceFiles) -> SourceFiles:
    """With its submodules, and with a copy of what each link leads to."""
    if "argocd" not in source.views:

        @cache
        def targets() -> dict[str, str]:
            links = source.contents.links
            return {link: target for link in links if (target := _followed(link, links)) is not None}

        def linked(paths: Collection[str]) -> dict[str, str]:
            pairs = (
                (link, to, path) for link, to in targets().items() for path in paths if is_within(path, {to})
            )
            return {path: path for path in paths} | {link + path[len(to) :]: path for link, to, path in pairs}

        def load() -> Contents:
            real = overlaid(source.contents.files, source.contents.submodule_files)
            return replace(source.contents, files=Aliases(linked(list(real)), real), links={})

        touched = source.touched and frozenset(linked(source.touched))
        source.views["argocd"] = SourceFiles(load, source.is_checkout, touched, source.commit)
    return source.views["argocd"]


def _matches(name: str, pattern: str) -> bool:
    if choice := re.search(r"\{([^{}]*)\}", pattern):
        return any(_matches(name, pattern.replace(choice[0], each, 1)) for each in choice[1].split(","))
    return fnmatchcase(name, pattern)


def _followed(link: str, links: dict[str, str]) -> str | None:
    """The path that a link stands for, or None if it is not one inside the repository."""
    reached: list[str] = []
    ahead, followed = link.split("/"), 0
    while ahead:
        part = ahead.pop(0)
        target = links.get("/".join([*reached, part]))
        if part == "..":
            if not reached:
                return None
            reached.pop()
        elif target is not None:
            followed += 1
            if target.startswith("/") or followed > _MOST_LINKS:
                return None
            ahead[:0] = target.split("/")
        elif part not in ("", "."):
            reached.append(part)
    return "/".join(reached)


def _as_utf_8(content: bytes) -> bytes:
    """Argo CD reads UTF-16 too."""
    return content.decode(json.detect_encoding(content), errors="replace").encode()


def _is_passed_over(path: str, content: bytes) -> bool:
    """YAML that is plainly no manifest is, but such JSON fails the Application."""
    unrelated = not path.endswith(".json") and not all(word in content for word in (b"kind", b"apiVersion"))
    return unrelated or b"+argocd:skip-file-rendering" in content
