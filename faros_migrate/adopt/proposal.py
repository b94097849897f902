"""What is asked for, what the stages of an adoption share, and what they hand on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import msgspec

from faros_migrate.adopt.notices import Findings
from faros_migrate.adopt.survey import Survey
from faros_migrate.adopt.withholding import Withheld
from faros_migrate.manifests.differences import Change
from faros_migrate.manifests.disclosure import Disclosure
from faros_migrate.manifests.metadata import CRD, ObjectMeta
from faros_migrate.releases.installed import InstalledRelease
from faros_migrate.runs.invocation import Invocation
from faros_migrate.tools.base import Applier
from faros_migrate.tools.declarations import AppliedFolder, GitOps
from faros_migrate.tools.holds import OwnerId
from namespacecheck.objects import Json, ObjectId
from namespacecheck.secrecy import rule

if TYPE_CHECKING:
    from faros_migrate.adopt.previews import Preview

Carried = Literal["value", "patch", "no"]


@dataclass(frozen=True)
class Request:
    subjects: tuple[str, ...]
    everything: bool
    namespaces: tuple[str, ...]
    to: str
    checkout: Path
    path: str | None
    chart_repos: tuple[str, ...]
    vendor_chart: bool
    with_companions: bool
    sops: bool
    secret_store: tuple[str, str] | None
    """Its kind and its name."""
    secrets_out: Path | None
    secret: tuple[str, ...]
    """The fields that are secret, whatever they look like."""
    not_secret: tuple[str, ...]
    """The fields that only look secret."""
    project: str | None
    service_account: str | None
    out: Path | None
    branch: str | None
    open_request: bool
    dry_run: bool
    show_values: bool
    for_sharing: bool
    """Whether the description goes to other people."""


@dataclass(frozen=True)
class Subject:
    """What is adopted or skipped as one: a release, or some objects."""

    objects: list[ObjectId]
    namespace: str = ""
    application: str = ""
    """The name of its folder."""
    part: str = "app"
    """Among those of one folder: the `app`, other `manifests`, custom `config`, or a `foundation`."""
    owner: OwnerId | None = None
    """A release, or an owner that cannot be adopted from."""
    left_out: tuple[ObjectId, ...] = ()
    """The companions that were not asked for."""
    is_divisible: bool = False
    """Whether the rest of its objects are adopted where some are blocked."""

    @property
    def name(self) -> str:
        return str(self.owner or self.objects[0])

    @property
    def place(self) -> tuple[str, str, str, str]:
        return self.namespace, self.application, self.part, str(self.owner)

    @property
    def is_foundation(self) -> bool:
        return not self.owner and any(each.group_kind in (CRD, ("", "Namespace")) for each in self.objects)


class Changed(msgspec.Struct):
    """What the first sync would change of an object."""

    object: ObjectId
    changes: list[Change]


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
    """Of the whole adoption, or of one subject."""

    request: Request
    invocation: Invocation
    survey: Survey
    gitops: GitOps
    findings: Findings
    folder: str | None
    """The one of the checkout that was asked for."""
    subject: Subject = field(default_factory=lambda: Subject([]))
    withheld: Withheld = field(default_factory=Withheld)
    disclosure: Disclosure = field(default_factory=Disclosure)
    folder_of_subject: str = ""
    encrypts: bool = False
    """Whether git gets its Secrets, encrypted."""
    changes: list[Changed] = field(default_factory=list)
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


@dataclass(eq=False)
class Proposal:
    adopting: Adopting
    owner: OwnerId
    """Who is going to hold the objects, unless they get an owner of their own."""
    declarations: list[Json]
    shared: list[Json] = field(default_factory=list)
    secrets: list[Json] = field(default_factory=list)
    """What the declarations need, and git must not have in clear."""
    chart_files: dict[str, bytes] = field(default_factory=dict)
    """Of a vendored chart, by path from the checkout's root."""
    release: InstalledRelease | None = None
    previews: Sequence["Preview"] = ()
    """Of the objects that the new owner will apply."""
    defines: set[str] = field(default_factory=set)
    """The names of the CRDs that a release installs."""
    predecessors: dict[OwnerId, str] = field(default_factory=dict)
    """What has run the release so far, each with what to do about it afterwards."""
    hooks: list[ObjectId] = field(default_factory=list)
    from_cluster: list[Part] = field(default_factory=list)
    """What goes into git as the cluster has it, in a manifest or in a patch."""

    @property
    def uses(self) -> set[str]:
        """The names that CRDs for its objects would have."""
        return {
            self.adopting.survey.definition_of(each) for each in (*(p.id for p in self.previews), *self.hooks)
        }
