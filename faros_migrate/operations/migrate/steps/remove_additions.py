"""Deletes the Deployment and the deploy keys that a migration added."""

from collections.abc import Iterable

from faros_migrate.engine.progress import with_caveat
from faros_migrate.engine.writes import Write, delete
from faros_migrate.faros import tracks
from faros_migrate.faros.plan import DERIVED_LABEL
from faros_migrate.faros.steps.create_tracks import MADE_BY_LABEL
from faros_migrate.faros.steps.remove_tracks import RemoveTracks
from faros_migrate.faros.survey import list_tracks
from faros_migrate.runs.context import Context, View
from faros_migrate.runs.permissions import Permission
from faros_migrate.runs.plan import Plan
from faros_migrate.runs.step import Step
from namespacecheck.kube.resource import DEPLOYMENT, SECRET
from namespacecheck.objects import ObjectId
from namespacecheck.text import count, some


class RemoveAdditions(Step, tag="remove-additions", kw_only=True):
    objects: list[ObjectId]
    """The derived Deployment and the copied deploy keys."""
    made_by: str
    """The id of the plan that copied those keys. A Secret without its label is not ours."""

    def permissions(self, plan: Plan, minor: int) -> Iterable[Permission]:
        kinds = {resource.kind: resource for resource in (SECRET, DEPLOYMENT)}
        return [Permission("delete", kinds[obj.kind], obj.namespace, obj.name) for obj in self.objects]

    def writes(self, view: View) -> list[Write]:
        needed = _keys_in_use(self, view)
        found = []
        for addition in self.objects:
            resource = SECRET if addition.kind == SECRET.kind else DEPLOYMENT
            body = view.client.get(resource, addition.namespace, addition.name, metadata_only=True)
            if not body or body["metadata"].get("deletionTimestamp") or addition in needed:
                continue
            labels = body["metadata"].get("labels") or {}
            if labels.get(MADE_BY_LABEL) == self.made_by or DERIVED_LABEL in labels:
                found.append(
                    delete(resource, ObjectId.of(body), "Background", "remove what the migration added")
                )
        return found

    def run(self, context: Context) -> str:
        removed = context.converge(lambda: self.writes(context))
        needed = _keys_in_use(self, context)
        left = f"; left {some(needed)}, which a track uses" if needed else ""
        return with_caveat(f"deleted {count(removed, 'object')}", left)


def _keys_in_use(step: RemoveAdditions, view: View) -> list[ObjectId]:
    removal = view.plan.step(RemoveTracks)
    staying = [track for track in list_tracks(view.client) if not removal or track.id not in removal.tracks]
    used = {key[:2] for t in staying if (key := tracks.deploy_key(tracks.spec_of(t), t.id.namespace))}
    return [obj for obj in step.objects if obj.kind == SECRET.kind and (obj.namespace, obj.name) in used]
