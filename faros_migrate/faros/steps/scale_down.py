"""Stops Faros, and then looks at what it left."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial

from faros_migrate.engine.runner import Abandoned
from faros_migrate.engine.writes import FIRST_WITH_DRY_RUN, Write
from faros_migrate.faros.controllers import RESOURCES, Controller
from faros_migrate.faros.cut import Cut
from faros_migrate.faros.installation import Installation
from faros_migrate.faros.notices import REWRITTEN, WRITE_REFUSED
from faros_migrate.faros.operation import FarosOperation
from faros_migrate.faros.plan import ControllerPlan, FarosPlan, controllers_of
from faros_migrate.faros.planned_controllers import (
    is_down,
    live_controllers,
    restore_replicas,
    scale,
    signs_of_life,
)
from faros_migrate.faros.steps import leader_locks, statuses, unplanned_controllers
from faros_migrate.faros.steps.back_up import supplement
from faros_migrate.faros.survey import list_tracks
from faros_migrate.faros.tracked import list_tracked
from faros_migrate.runs.context import Context, View
from faros_migrate.runs.dry_run import rejected_writes
from faros_migrate.runs.permissions import Permission
from faros_migrate.runs.plan import Plan
from faros_migrate.runs.step import Step
from namespacecheck import faros
from namespacecheck.analysis.snapshot import Snapshot
from namespacecheck.errors import Problem
from namespacecheck.kube.errors import Forbidden
from namespacecheck.kube.resource import POD
from namespacecheck.objects import Obj, ObjectId
from namespacecheck.text import count, some

_SHOWN = 10
_PAST_RETURN = ("stop-in-git", "strip", "create-tracks", "release-workloads", "remove-tracked-objects")
"""Once one of these steps has written, starting Faros again no longer undoes the run."""


@dataclass
class ListedWhileDown:
    """The tracked objects, listed after Faros had stopped."""

    tracked: list[Obj]


class ScaleDown(Step, tag="scale-down", kw_only=True):
    """On a resume, a controller that is already as planned keeps running if this work is done."""

    cut: Cut
    until_gone: list[ObjectId] = []
    """Controllers that are `held` stay down while any of these exists."""

    def permissions(self, plan: Plan, minor: int) -> Iterable[Permission]:
        yield from (Permission("patch", kind) for kind in faros.TRACKED)  # Any rollback strips.
        for controller in controllers_of(plan):
            resource, namespace = RESOURCES[controller.kind], controller.namespace
            yield Permission("list", POD, namespace)
            yield from (Permission(verb, resource, namespace, controller.name) for verb in ("get", "patch"))

    def writes(self, view: View) -> list[Write]:
        return _to_zero(view, must_stop(self, view))

    def optional_writes(self, view: View) -> list[Write]:
        with suppress(Forbidden):
            return [lock.removal() for lock in leader_locks.held_by(view, must_stop(self, view))]
        return []

    def run(self, context: Context) -> str:
        if not context.writes_tried:
            refuse_rejected(context, partial(context.progress.advance, "writes tried as a dry run"))
        unplanned_controllers.refuse(context)
        stopping = must_stop(self, context)
        if not stopping:
            return "Faros is as planned, and keeps running"
        vigil = _stop(context, stopping)
        tracked = list_tracked(context.client)
        everyone = {planned.key for planned, _ in live_controllers(context)}
        if stopping != everyone and self.cut.select(tracked):
            vigil = _stop(context, stopping := everyone)
            tracked = list_tracked(context.client)
        stopped = "no Faros pod is left" if stopping == everyone else f"stopped {some(sorted(stopping))}"
        outcome = vigil.remove_silent_locks(stopped)
        statuses.restore(context)
        if not context.history.run.journal.has("writing", "start-faros"):
            _refuse_outgrown(context, tracked)
            supplement(context, tracked)
        context.pass_on(ListedWhileDown(tracked))
        return outcome


def refuse_rejected(view: View, advance: Callable[[int, int], None]) -> None:
    """Before a running Faros is stopped, asks the server about each write that has to follow."""
    stop = view.plan.step(ScaleDown)
    if not stop or WRITE_REFUSED in view.accepted or view.client.minor < FIRST_WITH_DRY_RUN:
        return
    if not stop.writes(view) or is_down(view):
        return
    following = view.plan.steps[view.plan.steps.index(stop) :]
    if not (rejected := rejected_writes(view, following, advance)):
        return
    rewritten = all(write.altered and faros.is_track(write.object) for write in rejected)
    raise Problem(
        f"In a dry run, the API server does not take {count(len(rejected), 'write')} as planned, so the run "
        "could not be finished once Faros is stopped.",
        *(f"  {write.step}: {write.verb} {write.object}: {write.message}" for write in rejected[:_SHOWN]),
        *(["  and more: --dry-run lists them all"] if len(rejected) > _SHOWN else []),
        "Exempt these writes from that admission webhook or policy.",
        f"To have Faros apply what the server stores, add --accept {REWRITTEN}"
        if rewritten
        else f"To try regardless, add --accept {WRITE_REFUSED}",
    )


def must_stop(step: ScaleDown, view: View) -> set[str]:
    """The keys of the controllers to stop. On a resume, those that are as planned may keep running."""

    @cache
    def strip_is_pending() -> bool:
        return bool((step.cut.every or step.cut.invalid) and step.cut.select(list_tracked(view.client)))

    @cache
    def holding_back() -> bool:
        doomed = {track.uid for track in step.until_gone}
        return any(track.id.uid in doomed for track in list_tracks(view.client))

    def as_planned(planned: ControllerPlan, live: Controller) -> bool:
        return live.setup.program == planned.after.program and bool(live.setup.replicas and planned.replicas)

    return {
        planned.key
        for planned, live in live_controllers(view)
        if not as_planned(planned, live) or (planned.held and holding_back()) or strip_is_pending()
    }


def _stop(context: Context, keys: set[str]) -> leader_locks.Vigil:
    plan = context.plan
    stopping = [controller for controller in controllers_of(plan) if controller.key in keys]
    if any(not isinstance(plan, FarosPlan) or plan.is_outage_without(c) for c in stopping):
        context.note(farosDown=True)
    context.converge(lambda: _to_zero(context, keys))

    def outstanding() -> list[str]:
        if revived := _to_zero(context, keys):
            raise Problem(
                f"Something scaled {some(write.object for write in revived)} up again.",
                "Stop whatever manages its replicas.",
            )
        return signs_of_life(context, keys)

    context.wait(outstanding, "Faros to stop", "A pod on a lost node must be deleted by hand.")
    return leader_locks.Vigil(context, keys)


def _to_zero(view: View, keys: set[str]) -> list[Write]:
    return [
        scale(live, 0)
        for planned, live in live_controllers(view)
        if planned.key in keys and live.setup.replicas
    ]


def _refuse_outgrown(context: Context, tracked: list[Obj]) -> None:
    operation, journal = context.history.procedure, context.history.run.journal
    if not isinstance(operation, FarosOperation):
        return  # A rollback is planned from what is there.
    installation = Installation(Snapshot(list_tracks(context.client) + tracked, set()))
    begun = any(journal.has("writing", step) for step in _PAST_RETURN)
    needs = operation.missed_by_plan(context, installation, untouched=not begun)
    if not needs:
        return
    message = f"The tracks or their objects have changed since the plan was made: {some(needs)}."
    if begun:
        raise Problem(message, "Run `faros-migrate rollback`, and then plan again.")
    restore_replicas(context)
    raise Abandoned(
        message, "Nothing was stripped, and the old Faros has its replicas back. Make a new plan."
    )


def scale_down(controllers: list[ControllerPlan], cut: Cut, until_gone: list[ObjectId]) -> ScaleDown:
    return ScaleDown(
        summary="Stop Faros and wait until its pods are gone. Workloads keep running",
        changes=[
            f"Scale {c} from {c.before.replicas} to 0" for c in controllers if c.before and c.before.replicas
        ],
        undo="The controllers get their replicas back.",
        cut=cut,
        until_gone=until_gone,
    )
