"""Deletes the tracked objects of tracks that leave git. Faros would delete them with a cascade."""

from collections.abc import Iterable

from faros_migrate.engine.writes import Write, delete
from faros_migrate.faros.steps.deletions import await_gone
from faros_migrate.faros.steps.strip import converge_while_down
from faros_migrate.operations.migrate.git.tracked import read_tracked, tracked_id
from faros_migrate.runs.context import Context, View
from faros_migrate.runs.permissions import Permission
from faros_migrate.runs.plan import Plan
from faros_migrate.runs.step import Step
from namespacecheck import faros
from namespacecheck.objects import Obj, ObjectId
from namespacecheck.text import count


class ReleaseTracks(Step, tag="release-tracks", kw_only=True):
    tracks: list[ObjectId]

    def permissions(self, plan: Plan, minor: int) -> Iterable[Permission]:
        return {Permission("delete", faros.BY_KIND[tracked_id(track).kind]) for track in self.tracks}

    def writes(self, view: View) -> list[Write]:
        return [
            delete(faros.BY_KIND[tracked.id.kind], tracked.id, "Orphan", "delete without a cascade")
            for tracked in self._left(view)
            if not tracked.deleting
        ]

    def run(self, context: Context) -> str:
        removed = converge_while_down(context, lambda: self.writes(context), "deleted")
        await_gone(context, lambda: [obj.id for obj in self._left(context)], "the tracked objects to go")
        return f"deleted {count(removed, 'tracked object')}" if removed else "they are gone"

    def _left(self, view: View) -> list[Obj]:
        bodies = view.client.each(lambda track: read_tracked(view.client, track), self.tracks)
        return [faros.reduce_whole(body) for body in bodies if body]
