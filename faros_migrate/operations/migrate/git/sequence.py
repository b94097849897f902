"""The steps that work on git, which a migration and its rollback put around their scale-down and strip."""

from faros_migrate.operations.migrate.git.edit_git import EditGit
from faros_migrate.operations.migrate.git.edits import GitEdits, TrackEdit
from faros_migrate.operations.migrate.git.release_tracks import ReleaseTracks
from faros_migrate.operations.migrate.git.stop_in_git import StopInGit
from faros_migrate.operations.migrate.git.tracked import tracked_id
from faros_migrate.runs.step import Step
from namespacecheck.objects import ObjectId
from namespacecheck.text import count

_UNDO = "`rollback --checkout DIR` edits it back, and pauses for you to push."


def deleted_tracked(edits: GitEdits | None) -> list[ObjectId]:
    return [tracked_id(track) for track in edits.removed] if edits else []


def before_scale_down(edits: GitEdits | None) -> list[Step]:
    if not (edits and edits.controllers):
        return []
    step = StopInGit(
        summary="Edit git so that Faros stays stopped. Pause for you to push that",
        changes=[f"Set replicas: 0 for {_named(key)} in git" for key in edits.controllers],
        undo="" if edits.undoing else _UNDO,
    )
    return [step]


def after_strip(edits: GitEdits | None) -> list[Step]:
    """No sooner: a Faros that sees a track leave git deletes it, and all that it owns."""
    if not edits:
        return []
    release = ReleaseTracks(
        summary=f"Delete the tracked objects of {count(len(edits.removed), 'track')} without a cascade",
        changes=[f"Delete the tracked object of {track} with the Orphan policy" for track in edits.removed],
        undo="" if edits.undoing else "The old Faros makes them again from git.",
        tracks=edits.removed,
    )
    edit = EditGit(
        summary="Edit the controllers and tracks in git. Pause for you to push that",
        changes=[
            *(
                f"Set the image, flags and replicas of {_named(key)} in git and in its tracked object"
                for key in edits.controllers
            ),
            *map(describe, edits.tracks),
        ],
        undo="" if edits.undoing else _UNDO,
        edits=edits,
    )
    return [release, edit] if edits.removed else [edit]


def describe(edit: TrackEdit) -> str:
    if edit.keeps_source:
        return f"Add {edit.target} beside {edit.source}"
    return f"Replace {edit.source} with {edit.target}" if edit.target else f"Remove {edit.source}"


def _named(key: str) -> str:
    return key.replace("/", " ", 1)
