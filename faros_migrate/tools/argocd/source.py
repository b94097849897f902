"""What Argo CD makes of the files in a folder."""

import json
import posixpath
from collections import ChainMap

from faros_migrate.manifests import dialects
from faros_migrate.manifests.checkout import Contents
from faros_migrate.manifests.sources import KUSTOMIZATION_FILES, Reading, under

DIALECT = dialects.Dialect("Argo CD", dialects.KUBECTL.rules, one_value_in_json_file=True)
_MOST_LINKS = 40


def read(contents: Contents, folder: str) -> Reading:
    """What an Application of this folder applies, with `directory.recurse`, submodules and links to files."""
    reading = Reading()
    real = ChainMap[str, bytes](contents.files, contents.submodule_files)  # type: ignore[arg-type]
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
