"""Finds the tracks that should come from git, and that Faros does not apply from there."""

from collections.abc import Callable

from faros_migrate.faros.plan import controllers_of
from faros_migrate.faros.survey import list_tracks
from faros_migrate.operations.migrate.git.edit_git import EditGit
from faros_migrate.operations.migrate.git.edits import TrackEdit, in_git
from faros_migrate.operations.migrate.git.tracked import read_tracked
from faros_migrate.runs.plan import Plan
from faros_migrate.runs.verification import Check, judge
from faros_migrate.runs.verifying import Inquiry
from namespacecheck.objects import ObjectId
from namespacecheck.text import some


def unapplied_tracks(
    inquiry: Inquiry, migration: Plan, track_of: Callable[[TrackEdit], ObjectId | None]
) -> list[Check]:
    """Faros deletes no track that left git before it had made that track's tracked object."""
    client, history, step = inquiry.client, inquiry.history, migration.step(EditGit)
    if not (step and history and history.run.journal.has("done", "await-adoption")):
        return []
    if not any(controller.replicas for controller in controllers_of(history.plan)):
        return []
    expected = set(map(track_of, step.edits.tracks))
    live = [track.id for track in list_tracks(client) if in_git(track.id) in expected and not track.deleting]
    tracked = client.each(lambda track: read_tracked(client, track), live)
    unapplied = [track for track, body in zip(live, tracked, strict=True) if not body]
    message = (
        f"Faros does not apply {some(unapplied)} from git, so no commit changes or deletes it. If a commit "
        "removed it during the run, delete the track by hand, which deletes its workloads. Otherwise put its "
        "manifest back."
    )
    return [judge("in-git", unapplied, "", message, excused=True)] if unapplied else []
