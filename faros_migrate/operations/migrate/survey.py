"""Joins the reading of a cluster and a checkout to the planner, which reads nothing."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

from faros_migrate.faros.installation import Installation
from faros_migrate.faros.preflight.probing import probe
from faros_migrate.faros.survey import from_cluster, from_dumps
from faros_migrate.faros.track_ownership import TrackOwnership
from faros_migrate.operations.migrate import charts, preflight
from faros_migrate.operations.migrate.git.edit_git import EditGit
from faros_migrate.operations.migrate.git.migrating import plan_with_checkout
from faros_migrate.operations.migrate.git.tracked import tracked_id
from faros_migrate.operations.migrate.plan import MigrationPlan, Options
from faros_migrate.operations.migrate.planner import plan_migration
from faros_migrate.runs.notices import add_objections
from faros_migrate.runs.plan import stamped
from namespacecheck.kube.client import Client


@dataclass
class Request:
    options: Options
    checkout: str | None = None
    bare_tracks: bool = False
    """New tracks get no labels or annotations, as in the plans of the first release."""

    @staticmethod
    def behind(plan: MigrationPlan, checkout: str | None) -> "Request":
        """The one that gives this plan again, unless the cluster has changed."""
        step, new = plan.step(EditGit), (*plan.cluster_git_tracks, *plan.git_tracks)
        bare = not any(track["metadata"].keys() & {"labels", "annotations"} for track in new)
        return Request(plan.options, checkout or (step.edits.checkout if step else None), bare)


def plan_from_cluster(
    client: Client, request: Request, stranded: Collection[str], lock_namespace: str, *, applying: bool
) -> tuple[MigrationPlan, Installation]:
    installation = from_cluster(client, request.options.faros)
    installation.refuse_if_empty(client)
    plan = _plan(installation, request, stranded, client, client.transport.qps)
    step = plan.step(EditGit)
    released = {tracked_id(track).path for track in step.edits.removed} if step else set()
    deleted = {obj.id for obj in installation.tracked if obj.id.path in released} if released else ()
    answers = probe(client, plan, installation, lock_namespace, applying=applying, deleted=deleted)
    preflight.examine(plan, installation, answers, stranded)
    return stamped(plan), installation


def plan_from_dumps(paths: Sequence[str], request: Request, qps: float = 0) -> MigrationPlan:
    installation = from_dumps(paths, request.options.faros)
    plan = _plan(installation, request, (), None, qps)
    preflight.examine(plan, installation, None)
    return stamped(plan)


def _plan(
    installation: Installation, request: Request, stranded: Collection[str], client: Client | None, qps: float
) -> MigrationPlan:
    plan_for = partial(
        plan_migration, installation, request.options, stranded, qps, bare_tracks=request.bare_tracks
    )
    if request.checkout:
        plan, objections = plan_with_checkout(
            request.checkout, TrackOwnership(installation, stranded), plan_for
        )
    else:
        plan, objections = plan_for(), []
    if plan.steps:
        objections += charts.warnings(
            charts.find_released(client, installation.controllers), plan.controllers
        )
    add_objections(plan, objections)
    return plan
