"""What preflight needs to know beyond the installation, and which questions to ask for it."""

from dataclasses import dataclass, field

from faros_migrate.faros import controllers, flags, tracks
from faros_migrate.faros.installation import Installation
from faros_migrate.faros.plan import ControllerPlan, FarosPlan
from faros_migrate.faros.steps.await_adoption import AwaitAdoption
from faros_migrate.runs.permissions import READING, Permission
from faros_migrate.tools.records import Records
from namespacecheck import faros
from namespacecheck.kube.resource import SECRET
from namespacecheck.objects import Json, ObjectId

_WRITING = ("create", "update", "patch", "delete")
KeyId = tuple[str, str, str]
"""A Secret's namespace and name, and a key in it."""


@dataclass
class Probe:
    denied: list[Permission] = field(default_factory=list)
    read_only: bool = False
    """The user may make none of the writes, so is only planning for someone who may."""
    faros_denied: list[Permission] = field(default_factory=list)
    keys: dict[KeyId, str | None] = field(default_factory=dict)
    """A digest of each deploy key, or None where it is missing."""
    secrets: set[tuple[str, str]] = field(default_factory=set)
    """The Secrets that exist, of those asked about, whether or not they hold the key."""
    autoscalers: list[Json] = field(default_factory=list)
    taken: list[ObjectId] = field(default_factory=list)
    """Objects that have the name of a Deployment that the plan creates."""
    finalizers: dict[ObjectId, list[str]] = field(default_factory=dict)
    """Of tracked objects, where the plan deletes any."""
    records: Records = field(default_factory=Records)
    """What other tools hold, as far as it could be read. For the rest, its own metadata speaks."""
    lock_holder: str | None = None
    unchecked: dict[str, str] = field(default_factory=dict)
    """Why each question that went unanswered did."""


def cluster_track_server(plan: FarosPlan) -> ControllerPlan | None:
    return next(
        (c for c in plan.controllers if controllers.duties_of(c.after, {}).cluster_mode != flags.DISABLED),
        None,
    )


def server_permissions() -> list[Permission]:
    """What the Faros that serves ClusterGitTracks does in every namespace. It reads keys through a cache."""
    return [
        *(Permission(verb, faros.CLUSTER_GIT_TRACK) for verb in (*READING, "update")),
        *(Permission(verb, kind) for kind in faros.TRACKED for verb in (*READING, *_WRITING)),
        *(Permission(verb, SECRET) for verb in ("list", "watch")),
    ]


def wanted_keys(plan: FarosPlan, installation: Installation) -> list[KeyId]:
    wanted = {
        key for t in installation.tracks if (key := tracks.deploy_key(tracks.spec_of(t), t.id.namespace))
    }
    if awaiting := plan.step(AwaitAdoption):
        wanted |= {(key.namespace, key.name, key.key) for key in awaiting.keys}
    return sorted(wanted)
