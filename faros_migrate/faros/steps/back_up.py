"""Saves all that the run changes, and each UID that it must keep."""

from collections.abc import Iterable

from faros_migrate.faros import tracks
from faros_migrate.faros.backup import Backup, Owned
from faros_migrate.faros.installation import Installation
from faros_migrate.faros.journal import backup_of
from faros_migrate.faros.planned_controllers import live_controllers
from faros_migrate.faros.survey import list_tracks
from faros_migrate.faros.tracked import list_tracked
from faros_migrate.faros.workloads import workloads_of
from faros_migrate.runs.context import Context
from faros_migrate.runs.step import LookingStep
from namespacecheck.errors import Problem
from namespacecheck.objects import Json, Obj, ObjectId
from namespacecheck.text import count


class BackUp(LookingStep, tag="back-up", kw_only=True):
    leaves_out: list[ObjectId] = []
    """The tracked objects of tracks that the run deletes. Neither those nor the tracks keep their UIDs."""

    def run(self, context: Context) -> str:
        backup = backup_of(context.history) if context.history.run.wrote else None
        if backup is None:
            installation, client = context.survey, context.client
            backup = _of(
                context,
                installation.tracked if isinstance(installation, Installation) else list_tracked(client),
            )
            # Nothing is lost by stopping here, whereas a rollback must go on with what it can see.
            if backup.unseen and not context.history.undoes:
                raise Problem(
                    "Some workloads cannot be listed, so their UIDs could not be verified. "
                    "Nothing was changed.",
                    *(f"  {gap.reason}" for gap in backup.unseen),
                )
            backup.tracks = [_without_status(tracks.body_of(track)) for track in list_tracks(client)]
            backup.controllers = [_without_status(live.body) for _, live in live_controllers(context)]
            context.history.run.save("backup", backup)
        context.survey = None
        return (
            f"{count(len(backup.tracks), 'track')}, {count(len(backup.tracked), 'tracked object')} and "
            f"{count(len(backup.workloads), 'workload')} saved"
        )


def supplement(context: Context, tracked: list[Obj]) -> None:
    """Adds what Faros made between the backup and its scale-down."""
    backup = backup_of(context.history)
    known = {owned.object.uid for owned in backup.tracked} if backup else set()
    if new := [obj for obj in tracked if obj.id.uid not in known]:
        context.history.run.save("supplement", _of(context, new))


def _without_status(body: Json) -> Json:
    """Its messages may quote a Secret's manifest, and a rollback restores none of it."""
    return {name: value for name, value in body.items() if name != "status"}


def _of(context: Context, tracked: list[Obj]) -> Backup:
    step = context.plan.step(BackUp)
    left_out = {obj.path for obj in step.leaves_out} if step else set()
    staying = [obj for obj in tracked if not obj.deleting and obj.id.path not in left_out]
    found = workloads_of(context.client, staying)
    return Backup(
        tracked=[Owned(obj.id, obj.owners) for obj in staying],
        workloads=found.objects,
        resources=found.resources,
        unseen=found.unseen,
    )


def back_up(leaves_out: Iterable[ObjectId] = ()) -> BackUp:
    return BackUp(
        summary="Save the tracks, the controllers, each reference and each UID", leaves_out=list(leaves_out)
    )
