"""Deletes the GitTracks that ClusterGitTracks have replaced."""

from faros_migrate.faros import tracks
from faros_migrate.faros.edits import spec_key_of, was_edited
from faros_migrate.faros.steps.remove_tracks import RemoveTracks
from faros_migrate.faros.survey import list_tracks
from faros_migrate.operations.migrate.plan import MigrationPlan
from faros_migrate.runs.context import View
from namespacecheck.errors import Problem
from namespacecheck.objects import Obj, ObjectId
from namespacecheck.text import some


class RetireGitTracks(RemoveTracks, tag="retire-gittracks", kw_only=True):
    def refuse_if_unsafe(self, view: View) -> None:
        super().refuse_if_unsafe(view)
        if edited := _edits_without_replacement(view.plan_as(MigrationPlan), list_tracks(view.client)):
            raise Problem(
                f"The spec of {some(edited)} was changed after its ClusterGitTrack was created.",
                "Retiring it would discard that change. "
                "Make the same change in the ClusterGitTrack, or undo it.",
            )


def _edits_without_replacement(plan: MigrationPlan, live: list[Obj]) -> list[ObjectId]:
    """The GitTracks to retire that have a change which no ClusterGitTrack has."""
    specs = {spec_key_of(track) for track in live if not track.id.namespace}
    return [
        track.id
        for track in live
        if track.id in plan.retired
        and was_edited(track, plan)
        and tracks.spec_key(tracks.replacement_spec(track, "")) not in specs
    ]
