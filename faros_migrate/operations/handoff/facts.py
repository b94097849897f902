"""What a hand-over is planned from, beyond the installation."""

from dataclasses import dataclass, field
from typing import NamedTuple

from faros_migrate.changes.trial import Trial
from faros_migrate.manifests import fields
from faros_migrate.manifests.checkout import Files
from faros_migrate.manifests.disclosure import Disclosure
from faros_migrate.manifests.git import ReferenceType
from faros_migrate.manifests.metadata import Key, key_of
from faros_migrate.manifests.sources import Reading
from faros_migrate.operations.handoff.plan import Placement, Request
from faros_migrate.tools.base import Applier
from faros_migrate.tools.records import Records
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import GroupKind, Json, Obj, ObjectId


class Reference(NamedTuple):
    """The track's reference, as a checkout resolves it."""

    type: ReferenceType
    name: str
    is_guessed: bool
    doubt: str = ""
    """Why the checkout may not be what the new owner would fetch."""


@dataclass
class Subject:
    """A tracked object and its workload."""

    tracked: ObjectId
    resource: Resource
    manifest: Json
    """What Faros applies."""
    trial: Trial | None = None
    """Of what the new owner would apply."""

    @property
    def live(self) -> Json | None:
        return self.trial.live if self.trial else None

    @property
    def id(self) -> ObjectId:
        identity = ObjectId.of(self.manifest)
        uid = ObjectId.of(self.live).uid if self.live else ""
        return ObjectId(identity.api_version, identity.kind, identity.namespace, identity.name, uid)


@dataclass
class Folder:
    """The objects that a tool finds in the track's folder, each with its file."""

    reading: Reading
    objects: dict[Key, tuple[str, Json]]

    @staticmethod
    def of(reading: Reading, cluster_scoped: set[GroupKind]) -> "Folder":
        objects = {}
        for path, obj in reading.objects:
            manifest = fields.cleaned(obj, namespaced=ObjectId.of(obj).group_kind not in cluster_scoped)
            objects[key_of(ObjectId.of(manifest))] = path, manifest
        return Folder(reading, objects)


@dataclass
class Facts:
    request: Request
    owner: Placement
    tracks: list[Obj]
    """The one that was named comes first."""
    subjects: list[Subject]
    unreadable: dict[ObjectId, str]
    """Why a tracked object's workload cannot be told."""
    records: Records
    to: Applier
    disclosure: Disclosure = field(default_factory=Disclosure)
    secrets: list[Json] = field(default_factory=list, repr=False)
    """Those beside the objects, of which a chart must hold no copy."""
    owner_has_namespace: bool = True
    namesakes: list[str] = field(default_factory=list)
    """What exists already under the new owner's name."""
    reference: Reference | None = None
    """None without a checkout."""
    by_faros: Folder | None = None
    by_new_owner: Folder | None = None
    in_out: Files = field(default_factory=dict)
    """What the output directory holds now."""

    @property
    def trials(self) -> list[Trial]:
        return [subject.trial for subject in self.subjects if subject.trial]
