"""What a hand-over is planned from, beyond the installation."""

from dataclasses import dataclass, field

from faros_migrate.manifests import fields
from faros_migrate.manifests.disclosure import Disclosure
from faros_migrate.operations.handoff.plan import Request
from faros_migrate.tools.marks import Key, key_of
from faros_migrate.tools.records import Records
from faros_migrate.tools.sources import Contents, Files, Reading, ReferenceType
from faros_migrate.tools.syncs import Outcome
from faros_migrate.tools.target import Owner
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import GroupKind, Json, Obj, ObjectId


@dataclass
class Checkout:
    contents: Contents
    reference: str
    reference_type: ReferenceType
    is_git: bool
    doubt: str = ""
    """Why it may not be what the new owner would fetch."""


@dataclass
class Subject:
    """A tracked object and its workload."""

    tracked: ObjectId
    resource: Resource
    manifest: Json
    """What Faros applies."""
    wanted: Json | None = None
    """What the new owner would apply, or None if it would skip the object."""
    skipped: str = ""
    """Why it would, where the cause is the object and not its file."""
    live: Json | None = None
    outcome: Outcome = field(default_factory=Outcome)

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
    owner: Owner
    tracks: list[Obj]
    """The one that was named comes first."""
    subjects: list[Subject]
    unreadable: dict[ObjectId, str]
    """Why a tracked object's workload cannot be told."""
    records: Records
    served: set[GroupKind]
    disclosure: Disclosure = field(default_factory=Disclosure)
    secrets: list[Json] = field(default_factory=list, repr=False)
    """Those beside the objects, of which a chart must hold no copy."""
    owner_has_namespace: bool = True
    namesakes: list[str] = field(default_factory=list)
    """What exists already under the new owner's name."""
    checkout: Checkout | None = None
    by_faros: Folder | None = None
    by_new_owner: Folder | None = None
    in_out: Files = field(default_factory=dict)
    """What the output directory holds now."""
