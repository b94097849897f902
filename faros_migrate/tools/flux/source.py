"""Which files of a repository reach Flux's build."""

import posixpath
from dataclasses import replace

import pathspec

from faros_migrate.manifests import dialects
from faros_migrate.manifests.checkout import Aliases, Contents, Files, overlaid
from faros_migrate.manifests.sources import folder_of
from namespacecheck.objects import Json

_IGNORED_BY_DEFAULT = (
    *(".github/", ".circleci/", ".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml"),
    *("cloudbuild.yaml", "codeship-services.yml", "codeship-steps.yml"),
    *(".goreleaser.yml", ".sops.yaml", ".flux.yaml"),
)
_LEFT_OUT = (".jpg", ".jpeg", ".gif", ".png", ".wmv", ".flv", ".tar.gz", ".zip")


def in_artifact(contents: Contents, spec: Json) -> Files:
    """What a GitRepository with that spec gives of a commit."""
    files: Files = contents.files
    if spec.get("recurseSubmodules"):
        files = overlaid(contents.submodule_files, files)
    rules = files.get(".sourceignore", b"") + b"\n" + (spec.get("ignore") or "").encode()
    seen = archived(overlaid({".sourceignore": rules}, files))
    sparse = tuple(f"{folder_of(each)}/" for each in spec.get("sparseCheckout") or ()) or ""
    return Aliases(
        {p: p for p in seen if p in files and p.startswith(sparse) and not p.endswith(_LEFT_OUT)}, files
    )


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


DIALECT = replace(dialects.KUSTOMIZE, sees=archived)
