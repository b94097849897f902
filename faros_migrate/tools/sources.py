"""A source in git, and what a tool that reads it would apply."""

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from faros_migrate.manifests.checkout import Contents as Contents
from faros_migrate.manifests.checkout import Files as Files
from faros_migrate.manifests.git import SCP_STYLE as SCP_STYLE
from faros_migrate.manifests.git import ReferenceType as ReferenceType
from faros_migrate.manifests.git import as_url as as_url
from faros_migrate.manifests.git import guess_reference as guess_reference
from faros_migrate.tools import manifests
from namespacecheck.objects import Json

KUSTOMIZATION_FILES = ("kustomization.yaml", "kustomization.yml", "Kustomization")


class Source(msgspec.Struct, rename="camel"):
    repository: str
    """Without credentials."""
    reference: str
    reference_type: ReferenceType
    folder: str
    """Empty for the root."""
    credentials: Literal["", "ssh", "basic"]
    credentials_from: str = ""
    """A sentence that says where they can be found."""


@dataclass
class Reading:
    objects: list[tuple[str, Json]] = field(default_factory=list)
    """Each with its file."""
    failures: dict[str, str] = field(default_factory=dict)
    """Why the tool fails on a file. It then applies nothing at all."""
    opaque: dict[str, str] = field(default_factory=dict)
    """The files that the tool runs rather than reads, so that their outcome is not known here."""
    budget: manifests.AliasBudget = field(default_factory=manifests.AliasBudget)

    def add(self, path: str, content: bytes, dialect: manifests.Dialect) -> None:
        try:
            documents = manifests.documents(content, dialect, path, self.budget)
            self.objects += [(path, obj) for document in documents for obj in manifests.objects_in(document)]
        except manifests.Unreadable as error:
            self.failures[path] = str(error)


def scheme_of(url: str) -> str:
    """`ssh` for git@host:path too, and `file` for a path."""
    if "://" in url:
        return url.partition("://")[0].lower()
    return "ssh" if SCP_STYLE.match(url) else "file"


def folder_of(spec: Json) -> str:
    return posixpath.normpath("/" + (spec.get("subPath") or "")).strip("/")


def under(folder: str, files: Iterable[str]) -> list[str]:
    return sorted(path for path in files if not folder or path.startswith(f"{folder}/"))
