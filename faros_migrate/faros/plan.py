"""What the plans of all operations on Faros have: the controllers that they stop and start."""

from collections.abc import Iterable

import msgspec

from faros_migrate.faros.controllers import Controller, Setup
from faros_migrate.faros.downtime import Downtime
from faros_migrate.runs.permissions import Permission
from faros_migrate.runs.plan import Plan, Record, RollbackPlan
from faros_migrate.runs.step import Step
from namespacecheck import faros
from namespacecheck.objects import Json, ObjectId

DERIVED_LABEL = "faros-migrate/controller"
ALWAYS_COUNTED = frozenset(
    {
        *(
            "copyDeployKeys",
            "createGittracks",
            "every",
            "faros",
            "farosImage",
            "gate",
            "held",
            "invalid",
            "keys",
        ),
        *("manifest", "path", "proposed", "sheltered", "strict", "untilGone"),
    }
)
"""In the id of a plan."""


class ControllerPlan(Record, kw_only=True):
    """A Faros controller in its final state."""

    kind: str
    namespace: str
    name: str
    container: str
    image: str
    command: list[str]
    args: list[str]
    replicas: int
    before: Setup | None
    """None for a Deployment that the plan creates."""
    manifest: Json | None = None
    """That Deployment."""
    held: bool = False
    """It stays at zero until the plan's tracks are removed."""

    @property
    def key(self) -> str:
        return f"{self.kind}/{self.namespace}/{self.name}"

    @property
    def after(self) -> Setup:
        return Setup(self.image, self.command, self.args, self.replicas)

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"


class KeyCopy(msgspec.Struct, frozen=True, order=True, rename="camel"):
    """A deploy key that a proposed GitTrack needs in its own namespace."""

    namespace: str
    name: str
    key: str
    source_namespace: str


class FarosPlan(Plan, kw_only=True):
    controllers: list[ControllerPlan] = []
    downtime: Downtime | None = None

    def is_outage_without(self, controller: ControllerPlan) -> bool:
        """Whether Faros counts as down while this controller is stopped."""
        return True


class FarosRollbackPlan(RollbackPlan, tag="rollback", kw_only=True):
    controllers: list[ControllerPlan] = []
    downtime: Downtime | None = None


class TrackRemoval(Step, kw_only=True):
    """A step that deletes tracks. The steps around it must know which."""

    tracks: list[ObjectId]


def controllers_of(plan: Plan) -> list[ControllerPlan]:
    return plan.controllers if isinstance(plan, FarosPlan | FarosRollbackPlan) else []


def removed_tracks(plan: Plan) -> list[ObjectId]:
    return [track for step in plan.steps if isinstance(step, TrackRemoval) for track in step.tracks]


def on_tracks(ids: Iterable[ObjectId], *verbs: str) -> set[Permission]:
    return {Permission(verb, faros.BY_KIND[track.kind], track.namespace) for track in ids for verb in verbs}


def as_planned(controller: Controller, after: Setup, *, held: bool = False) -> ControllerPlan:
    return ControllerPlan(
        kind=controller.id.kind,
        namespace=controller.id.namespace,
        name=controller.id.name,
        container=controller.container_name,
        image=after.image,
        command=after.command,
        args=after.args,
        replicas=after.replicas,
        before=controller.setup,
        held=held,
    )
