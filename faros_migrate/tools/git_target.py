"""What Flux and Argo CD have in common as new owners: objects in the cluster tell them to read git."""

import posixpath
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from faros_migrate.tools import kubectl
from faros_migrate.tools.marks import Claim, Marks
from faros_migrate.tools.records import Records
from faros_migrate.tools.sources import Source
from faros_migrate.tools.syncs import DryRuns
from faros_migrate.tools.target import DeclaredTarget, Destination, Owner, Progress
from namespacecheck.formats.output import to_yaml
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import excerpt, shell


@dataclass(frozen=True)
class GitTarget(DeclaredTarget):
    file: str

    @abstractmethod
    def failures(self, declaration: Json) -> list[str]:
        """The messages of the failures in its status."""

    @abstractmethod
    def secret_for(self, owner: Owner, source: Source) -> str:
        """Describes the Secret in which it expects the repository's credentials."""

    def caveats(self, server: DryRuns, manifest: Json, to: Destination, synced: Json) -> list[str]:
        return []

    def withholds(self, manifest: Json) -> bool:
        return False

    def stamp(self, owner: Owner) -> Json:
        return {}

    def files(self, owner: Owner, declared: list[Json], manifests: list[Json]) -> dict[str, str]:
        return {self.file: to_yaml(*declared)}

    def too_large(self, files: dict[str, str]) -> str:
        return ""

    def to_supply(self, owner: Owner, source: Source, manifests: list[Json]) -> list[str]:
        if not source.credentials:
            return []
        advice = self.secret_for(owner, source)
        if source.credentials_from:
            advice += f". {source.credentials_from}"
        return [f"{advice}."]

    def start_commands(
        self, owner: Owner, folder: str, flags: Sequence[str], *, again: bool
    ) -> dict[str, str]:
        return {"kubectl": shell("kubectl", *kubectl.apply_words(posixpath.join(folder, self.file)), *flags)}

    def claims(self, owner: Owner, marks: Marks, records: Records) -> list[Claim]:
        return records.claims(marks)

    def has_taken(self, owner: Owner, marks: Marks, claim: Claim, records: Records) -> bool:
        """Under any name, since the declaration may have been committed under another."""
        return claim.tool == self.tool and records.sources[claim.tool].has_applied(claim.name, marks)

    def progress(
        self, owner: Owner, declared: list[Json], records: Records, flags: Sequence[str]
    ) -> Progress:
        return Progress(
            existing=[str(ObjectId.of(body)) for body in declared],
            started=[str(ObjectId.of(body)) for body in declared if body["kind"] == self.unit],
            failures=[
                f"{ObjectId.of(body)} has failed: {excerpt(message, 500)}"
                for body in declared
                for message in self.failures(body)
            ],
        )
