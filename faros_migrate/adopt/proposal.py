"""What is asked for, what the stages of an adoption share, and what they hand on."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from faros_migrate.adopt.notices import Findings
from faros_migrate.adopt.survey import Survey
from faros_migrate.adopt.withholding import Withheld
from faros_migrate.manifests.disclosure import Disclosure
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.releases.installed import InstalledRelease
from faros_migrate.runs.invocation import Invocation
from faros_migrate.tools.base import Applier
from faros_migrate.tools.declarations import AppliedFolder, GitOps
from faros_migrate.tools.holds import OwnerId
from namespacecheck.objects import Json, ObjectId
from namespacecheck.secrecy import rule

Carried = Literal["value", "patch", "no"]


@dataclass(frozen=True)
class Request:
    subjects: tuple[str, ...]
    namespace: str | None
    to: str
    checkout: Path
    path: str | None
    chart_repos: tuple[str, ...]
    vendor_chart: bool
    with_companions: bool
    secret_store: tuple[str, str] | None
    """Its kind and its name."""
    secrets_out: Path | None
    secret: tuple[str, ...]
    """The fields that are secret, whatever they look like."""
    not_secret: tuple[str, ...]
    """The fields that only look secret."""
    project: str | None
    service_account: str | None
    dry_run: bool
    show_values: bool
    for_sharing: bool
    """Whether the description goes to other people."""


class Difference(msgspec.Struct):
    """A field that is not in the cluster as the chart renders it."""

    object: ObjectId
    field: str
    rendered: Any
    live: Any
    carried: Carried
    value: str = ""
    """The name of the value that carries it."""
    managers: list[str] = []
    """Those that hold the live field."""


@dataclass(frozen=True)
class Adopting:
    request: Request
    invocation: Invocation
    survey: Survey
    gitops: GitOps
    findings: Findings
    withheld: Withheld
    disclosure: Disclosure
    folder: str | None
    """The one of the checkout that was asked for."""
    differences: list[Difference] = field(default_factory=list)

    def applier(self, folder: AppliedFolder, release: InstalledRelease | None) -> Applier:
        """Returns who will apply the objects: the release's declaration, or else the folder's owner."""
        applier = self.survey.ownership.records.applier
        return self.gitops.release_applier(folder, release, applier) if release else applier(folder.owner)

    def protection(self, folder: AppliedFolder, manifest: Json) -> dict[str, str]:
        """Returns the annotations with which the folder's owner neither prunes the object nor rewrites it."""
        keeping = self.applier(folder, None).keep_annotations(ObjectMeta.of(manifest))
        return keeping | self.gitops.leaving_text(folder, manifest)


class Part(NamedTuple):
    """An object, or one of its fields."""

    of: ObjectId
    value: Any
    path: rule.Path = ()


@dataclass
class Proposal:
    owner: OwnerId
    """Who is going to hold the objects."""
    declarations: list[Json]
    shared: list[Json] = field(default_factory=list)
    secrets: list[Json] = field(default_factory=list)
    """What the declarations need, and git must not have."""
    chart_files: dict[str, bytes] = field(default_factory=dict)
    """Of a vendored chart, by path from the checkout's root."""
    release: InstalledRelease | None = None
    rendered: list[ObjectId] = field(default_factory=list)
    """The objects of the release."""
    hooks: list[ObjectId] = field(default_factory=list)
    from_cluster: list[Part] = field(default_factory=list)
    """What goes into git as the cluster has it, in a manifest or in a patch."""
