"""The plan of a migration."""

from typing import Literal

from faros_migrate.faros.plan import ControllerPlan, FarosPlan
from faros_migrate.runs.plan import Record
from namespacecheck.analysis.forecast import Forecast
from namespacecheck.analysis.rules import Finding
from namespacecheck.objects import Json, ObjectId

MigrationPath = Literal["not-impacted", "cluster-scoped-only", "single-namespace", "multi-namespace"]


class Options(Record, kw_only=True):
    faros: list[str] = []
    faros_image: str | None = None
    create_gittracks: bool = False
    copy_deploy_keys: bool = False
    path: MigrationPath | None = None


class OwnerChange(Record, kw_only=True):
    """The tracked objects that one track has in one namespace ("" is cluster scope), and their next owner."""

    namespace: str
    count: int
    before: ObjectId
    after: ObjectId
    invalid: int
    """How many of them have an invalid reference now."""
    stripped: int
    """How many of them the plan strips."""


class MigrationPlan(FarosPlan, tag="migrate", kw_only=True):
    path: MigrationPath
    options: Options
    cluster_git_tracks: list[Json] = []
    git_tracks: list[Json] = []
    """Proposed, or with --create-gittracks created."""
    reused: list[ObjectId] = []
    """Existing tracks that take objects over."""
    retired: list[ObjectId] = []
    tracked_objects: int = 0
    ownership: list[OwnerChange] = []
    findings: list[Finding] = []
    collector: Forecast | None = None
    """What the garbage collector may delete today, among the Faros kinds."""

    def is_outage_without(self, controller: ControllerPlan) -> bool:
        """A held controller only waits for the GitTracks to go, and the new Faros runs meanwhile."""
        return not controller.held
