"""Puts the planned controllers and tracks in git, while Faros is stopped and the references are stripped."""

from collections.abc import Iterable, Mapping
from functools import partial

from faros_migrate.engine.progress import with_caveat
from faros_migrate.engine.writes import Write
from faros_migrate.faros import tracks
from faros_migrate.faros.plan import controllers_of
from faros_migrate.faros.survey import list_tracks
from faros_migrate.operations.migrate.git import files, tracked
from faros_migrate.operations.migrate.git.checkout import Branch, before_migration, committed
from faros_migrate.operations.migrate.git.edits import GitEdits
from faros_migrate.runs.context import Context, View
from faros_migrate.runs.permissions import Permission
from faros_migrate.runs.plan import Plan
from faros_migrate.runs.step import Step
from namespacecheck import faros
from namespacecheck.errors import Problem
from namespacecheck.objects import ObjectId
from namespacecheck.text import some


class EditGit(Step, tag="edit-git", kw_only=True):
    edits: GitEdits

    def permissions(self, plan: Plan, minor: int) -> Iterable[Permission]:
        return [Permission("patch", faros.GIT_TRACK_OBJECT)] if self.edits.controllers else []

    def writes(self, view: View) -> list[Write]:
        edits = tracked.with_never_counted(view.client, self.edits, controllers_of(view.plan))
        purpose = "give it the image, flags and replicas that git has"
        return [
            write
            for planned in controllers_of(view.plan)
            if planned.key in self.edits.controllers
            for write in tracked.updates(
                view.client, planned, partial(files.as_planned, planned=planned, edits=edits), purpose
            )
        ]

    def run(self, context: Context) -> str:
        checkout = Branch.of(context, self.edits)
        earlier = before_migration(checkout.root, self.edits)
        controllers = controllers_of(context.plan)
        edits = tracked.with_never_counted(context.client, self.edits, controllers)

        def edit(found: Mapping[str, bytes]) -> files.Changes:
            return files.as_they_were(files.to_finish(found, edits, controllers), earlier)

        tip = checkout.see_pushed(context, edit, stopping=False)
        context.converge(lambda: self.writes(context))
        left = _left_git(context, checkout, tip)
        if edits.undoing:
            left = [each.target for each in edits.tracks if each.target and each.source in left]
        context.note(leftGit=[track.path for track in left])
        remark = f". Git no longer has {some(left)}, so no track is created for it from here on"
        return with_caveat(checkout.holding(tip), remark if left else "")


def _left_git(context: Context, checkout: Branch, tip: str) -> list[ObjectId]:
    """A manifest may also have moved to the folder of another track."""
    edits = checkout.edits
    if not (left := files.left_git(committed(checkout.root, tip, edits.folders), edits)):
        return []
    folders = {tracks.folder_of(track) for track in list_tracks(context.client)}
    return [track for track in files.left_git(committed(checkout.root, tip, folders), edits) if track in left]


def edits_of(plan: Plan) -> GitEdits:
    if not (step := plan.step(EditGit)):
        raise Problem("A plan that stops Faros through git must also have the step edit-git.")
    return step.edits
