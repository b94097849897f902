"""A source in git, and what a tool that reads it would apply."""

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from faros_migrate.manifests import dialects
from faros_migrate.manifests.git import SCP_STYLE, ReferenceType
from namespacecheck.objects import Json

KUSTOMIZATION_FILES = ("kustomization.yaml", "kustomization.yml", "Kustomization")


class GitSource(msgspec.Struct, rename="camel"):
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
    budget: dialects.AliasBudget = field(default_factory=dialects.AliasBudget)

    def add(self, path: str, content: bytes, dialect: dialects.Dialect) -> None:
        try:
            documents = dialects.documents(content, dialect, path, self.budget)
            if dialect.takes_generate_name:
                documents = list(map(dialects.with_generated_name, documents))
            self.objects += [(path, obj) for document in documents for obj in dialects.objects_in(document)]
        except dialects.Unreadable as error:
            self.failures[path] = str(error)


def scheme_of(url: str) -> str:
    """`ssh` for git@host:path too, and `file` for a path."""
    if "://" in url:
        return url.partition("://")[0].lower()
    return "ssh" if SCP_STYLE.match(url) else "file"


def folder_of(path: str | None) -> str:
    """Empty for the root."""
    return posixpath.normpath(f"/{(path or '').lstrip('/')}").strip("/")


def is_under(path: str, folder: str) -> bool:
    return not folder or path.startswith(f"{folder}/")


def under(folder: str, files: Iterable[str]) -> list[str]:
    return sorted(path for path in files if is_under(path, folder))
