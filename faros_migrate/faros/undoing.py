"""Plans a rollback: forwards, from what is there now, and without ever writing a reference."""

from collections.abc import Sequence

from msgspec.structs import replace

from faros_migrate.faros import downtime, tracks
from faros_migrate.faros.backup import Backup
from faros_migrate.faros.cut import Cut
from faros_migrate.faros.installation import Installation
from faros_migrate.faros.notices import OLD_FAROS_GATE
from faros_migrate.faros.plan import (
    ALWAYS_COUNTED,
    DERIVED_LABEL,
    ControllerPlan,
    FarosPlan,
    FarosRollbackPlan,
    as_planned,
    removed_tracks,
)
from faros_migrate.faros.steps.await_adoption import AwaitAdoption
from faros_migrate.faros.steps.back_up import back_up
from faros_migrate.faros.steps.remove_tracks import RemoveTracks
from faros_migrate.faros.steps.restore_tracks import RestoreTracks
from faros_migrate.faros.steps.scale_down import scale_down
from faros_migrate.faros.steps.start_faros import StartFaros
from faros_migrate.faros.steps.strip import Strip
from faros_migrate.runs.plan_id import plan_id
from faros_migrate.runs.step import Step
from faros_migrate.runs.verifying import Verify
from namespacecheck import faros
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import count


class Undoing:
    """What a rollback must put back, however far its run came. It is given that run's controllers."""

    def __init__(self, done: FarosPlan, number: int, backup: Backup, installation: Installation) -> None:
        self.done, self.number, self.installation = done, number, installation
        self.tracked_objects = len(backup.tracked)
        retired = {track.uid for track in removed_tracks(done)}
        alive = {(track.id.kind, track.id.path) for track in installation.tracks if not track.deleting}
        saved = map(faros.reduce_whole, backup.tracks)
        self.lost = [t for t in saved if t.id.uid in retired and (t.id.kind, t.id.path) not in alive]
        self.dying = [track.id for track in installation.tracks if track.deleting and track.id.uid in retired]
        self.controllers, self.derived = _controllers(done, installation)
        self.restored = [controller for controller in self.controllers if controller.key not in self.derived]

    @property
    def runs_as_before(self) -> bool:
        """Whether each controller is as the run found it, and no track has to come back."""
        same = all(controller.before == controller.after for controller in self.controllers)
        return same and not (self.lost or self.dying or self.derived)

    def plan(
        self,
        *,
        new_tracks: Sequence[ObjectId] = (),
        staying_tracks: Sequence[ObjectId] = (),
        deleted_tracked: Sequence[ObjectId] = (),
        before_stop: Sequence[Step] = (),
        after_strip: Sequence[Step] = (),
        before_start: Sequence[Step] = (),
        gated: bool = False,
        stops: bool = True,
    ) -> FarosRollbackPlan:
        """`new_tracks` are deleted. `staying_tracks` only lose their references. Unless it `stops` Faros, it
        must have neither.
        """
        cut, going = Cut(every=[*new_tracks, *self.dying]), list(new_tracks)
        wanted: list[tuple[object, Step]] = [
            (True, back_up(deleted_tracked)),
            *((stops, step) for step in before_stop),
            (stops, replace(scale_down(self.controllers, cut, cut.every), undo="")),
            (cut.every or staying_tracks, _strip(cut, list(staying_tracks))),
            *((True, step) for step in after_strip),
            (going, _remove_tracks(going)),
            (self.lost, _restore_tracks([tracks.recreatable(track) for track in self.lost])),
            *((True, step) for step in before_start),
            (True, _start(self.restored, gated) if stops else _keep_running(self.restored)),
            (True, _await_old_faros()),
            (True, Verify(summary="Check that every UID was kept", everything=False)),
        ]
        plan = FarosRollbackPlan(
            reason=f"Undoes run {self.number} ({self.done.operation}). "
            f"No {'' if deleted_tracked else 'tracked object or '}workload is deleted.",
            undoes=self.number,
            cluster=self.installation.cluster,
            controllers=self.controllers,
            steps=[step for needed, step in wanted if needed],
            left=[f"{c} stays at zero replicas, as it was found." for c in self.restored if not c.replicas],
        )
        # The old Faros adopts again whatever has no owner, which may be every object.
        objects = self.tracked_objects if cut.every or staying_tracks or self.lost else 0
        plan.downtime = downtime.estimate(stripped=objects, adopted=objects) if stops else None
        plan.id = plan_id(self.number, plan.controllers, plan.steps, always=ALWAYS_COUNTED)
        return plan


def _controllers(
    done: FarosPlan, installation: Installation
) -> tuple[list[ControllerPlan], dict[str, ObjectId]]:
    """Each controller with the setup that it goes back to, and those of them that the run created."""
    planned = {controller.key: controller for controller in done.controllers}
    controllers, derived = [], {}
    for live in installation.controllers:
        before = planned[live.key].before
        if before is None and DERIVED_LABEL not in (live.body["metadata"].get("labels") or {}):
            continue  # Somebody else took that name.
        controllers.append(as_planned(live, before or replace(live.setup, replicas=0), held=True))
        if before is None:
            derived[controllers[-1].key] = live.id
    return controllers, derived


def _strip(cut: Cut, staying_tracks: list[ObjectId]) -> Strip:
    return Strip(
        summary="Remove the references to tracks, so that neither their removal nor the old Faros deletes "
        "an object",
        changes=[f"Remove every reference to {track}" for track in (*cut.every, *staying_tracks)],
        cut=cut,
        staying_tracks=staying_tracks,
    )


def _remove_tracks(ours: list[ObjectId]) -> RemoveTracks:
    return RemoveTracks(
        summary=f"Delete {count(len(ours), 'new track')} without a cascade",
        changes=[f"Delete {track} with the Orphan policy" for track in ours],
        tracks=ours,
    )


def _restore_tracks(manifests: list[Json]) -> RestoreTracks:
    return RestoreTracks(
        summary=f"Create {count(len(manifests), 'removed track')} again",
        changes=[f"Create {ObjectId.of(manifest)}" for manifest in manifests],
        manifests=manifests,
    )


def _start(restored: list[ControllerPlan], gated: bool) -> StartFaros:
    return StartFaros(
        summary="Give Faros its old image and flags" + (", at zero replicas" if gated else ", and start it"),
        changes=[f"Restore {controller}" for controller in restored],
        controllers=[controller.key for controller in restored],
        gate=OLD_FAROS_GATE if gated else "",
    )


def _keep_running(restored: list[ControllerPlan]) -> StartFaros:
    """It may yet read a commit that stops it."""
    summary = "Check that Faros still runs as it did, and start it if it has stopped"
    return StartFaros(summary=summary, controllers=[controller.key for controller in restored])


def _await_old_faros() -> AwaitAdoption:
    return AwaitAdoption(
        summary="Wait until the old Faros owns again what is in git",
        changes=["Annotate each track, so that Faros looks at once"],
        strict=False,
    )
