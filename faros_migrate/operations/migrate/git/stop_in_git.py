"""Has git say zero replicas, since a Faros that applies its own controller undoes a scale-down."""

import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from faros_migrate.engine.journal import now
from faros_migrate.engine.writes import Write
from faros_migrate.faros.plan import ControllerPlan, controllers_of
from faros_migrate.faros.planned_controllers import is_down, live_controllers
from faros_migrate.faros.running import Running
from faros_migrate.faros.steps import unplanned_controllers
from faros_migrate.faros.steps.scale_down import ScaleDown, must_stop, refuse_rejected
from faros_migrate.faros.survey import list_tracks
from faros_migrate.operations.migrate.git import files, tracked
from faros_migrate.operations.migrate.git.checkout import Branch
from faros_migrate.operations.migrate.git.edit_git import edits_of
from faros_migrate.runs.context import Context, View
from faros_migrate.runs.permissions import Permission
from faros_migrate.runs.plan import Plan
from faros_migrate.runs.step import Step
from namespacecheck import faros
from namespacecheck.kube.errors import NotFound

_PATIENCE_OF_A_ROLLBACK = 15.0
"""Seconds. The Faros that is rolled back may be unable to fetch, and then it undoes nothing either."""


class StopInGit(Step, tag="stop-in-git", kw_only=True):
    def permissions(self, plan: Plan, minor: int) -> Iterable[Permission]:
        return [Permission("patch", faros.GIT_TRACK_OBJECT)]

    def writes(self, view: View) -> list[Write]:
        stopping = to_stop(view)
        return _pokes(view, stopping) + _updates(view, stopping)

    def run(self, context: Context) -> str:
        if not (stopping := to_stop(context)):
            return "no Faros would undo the scale-down"
        if not context.writes_tried:
            refuse_rejected(context, partial(context.progress.advance, "writes tried as a dry run"))
            context.writes_tried = True
        unplanned_controllers.refuse(context)
        edit = partial(files.to_stop, keys=[planned.key for planned in stopping])
        checkout = Branch.of(context, edits_of(context.plan))
        tip = checkout.see_pushed(context, edit, stopping=True)
        context.announce()
        for poke in _pokes(context, stopping):
            with suppress(NotFound):
                poke.send(context.client)
        _await_fetch(context, stopping)
        context.converge(lambda: _updates(context, stopping))
        return checkout.holding(tip)


def to_stop(view: View) -> list[ControllerPlan]:
    """The controllers in git that the scale-down must stop, unless no Faros is left to start them again."""
    scale_down, in_git = view.plan.step(ScaleDown), edits_of(view.plan).controllers
    scaled_up = [live for _, live in live_controllers(view) if live.setup.replicas]
    running = Running(view.client, scaled_up)
    if not scale_down or (not running and all(live.id in running.troubles for live in scaled_up)):
        return []
    keys = must_stop(scale_down, view).intersection(in_git)
    return [planned for planned in controllers_of(view.plan) if planned.key in keys]


def _await_fetch(context: Context, stopping: list[ControllerPlan]) -> None:
    """Only this shows that the remote of the checkout is the repository that Faros reads."""
    edits, began = edits_of(context.plan), time.monotonic()

    def outstanding() -> list[str]:
        if edits.undoing and time.monotonic() - began > min(_PATIENCE_OF_A_ROLLBACK, context.timeout / 2):
            return []
        # One may stop itself before it has read the others.
        stale = _updates(context, stopping)
        fetched = len(stale) < len(stopping) or is_down(context)
        return [] if fetched else [f"{write.object} does not say zero replicas" for write in stale]

    context.wait(
        outstanding,
        "Faros to read the commit",
        f"Check that {edits.remote} in the checkout is {edits.repository}, and that Faros can fetch it.",
    )


def _updates(view: View, stopping: list[ControllerPlan]) -> list[Write]:
    edit = partial(files.with_replicas, replicas=0)
    return [
        w
        for each in stopping
        for w in tracked.updates(view.client, each, edit, "say zero replicas, as git does")
    ]


def _pokes(view: View, stopping: list[ControllerPlan]) -> list[Write]:
    bodies = (tracked.read_tracked(view.client, tracked.controller_id(planned)) for planned in stopping)
    owners = {ref.uid for body in bodies if body for ref in faros.reduce_whole(body).owners}
    changes = {"metadata": {"annotations": {faros.RECONCILE_AT: now()}}}
    return [
        Write(
            "patch",
            faros.BY_KIND[track.id.kind],
            track.id,
            changes,
            "annotate, so that Faros fetches at once",
        )
        for track in list_tracks(view.client)
        if track.id.uid in owners
    ]
