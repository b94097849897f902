"""Creates the planned tracks, and copies their deploy keys if asked. Nothing that exists is changed."""

from collections.abc import Iterable

from faros_migrate.engine.writes import Write, create
from faros_migrate.faros.edits import still_to_create, still_wanted
from faros_migrate.faros.journal import tracks_that_left_git
from faros_migrate.faros.plan import KeyCopy, on_tracks
from faros_migrate.faros.steps.stored_tracks import create_as_planned, creation
from faros_migrate.faros.survey import list_tracks
from faros_migrate.runs.context import Context, View
from faros_migrate.runs.permissions import Permission
from faros_migrate.runs.plan import Plan
from faros_migrate.runs.step import Step
from namespacecheck.errors import Problem
from namespacecheck.kube.resource import SECRET
from namespacecheck.objects import Json, ObjectId
from namespacecheck.pages.wording import grouped
from namespacecheck.text import count, some

MADE_BY_LABEL = "faros-migrate/plan"


class CreateTracks(Step, tag="create-tracks", kw_only=True):
    manifests: list[Json]
    keys: list[KeyCopy] = []

    def permissions(self, plan: Plan, minor: int) -> Iterable[Permission]:
        for key in self.keys:
            yield Permission("get", SECRET, key.source_namespace, key.name)
            yield from (Permission(verb, SECRET, key.namespace) for verb in ("get", "create", "delete"))
        yield from on_tracks(map(ObjectId.of, self.manifests), "create", "patch", "delete")

    def writes(self, view: View) -> list[Write]:
        return _copies(self, view) + _creations(self.manifests, view)

    def run(self, context: Context) -> str:
        copied = context.converge(lambda: _copies(self, context))
        wanted = still_wanted(self.manifests, context.plan, tracks_that_left_git(context.history))
        created = create_as_planned(context, self.manifests, lambda: _creations(wanted, context))
        made = f"created {count(created, 'track')}" if created else "each track is there"
        return made + (f", copied {count(copied, 'deploy key')}" if copied else "")


def _creations(manifests: list[Json], view: View) -> list[Write]:
    live = list_tracks(view.client)
    missing = still_to_create(manifests, view.plan, live)
    paths = {ObjectId.of(manifest).path for manifest in missing}
    if dying := [track.id for track in live if track.id.path in paths]:
        raise Problem(
            f"{some(dying)} is being deleted, and has a planned track's name. Wait until it is gone."
        )
    return [creation(view, m, f"track {m['spec'].get('subPath') or '/'}") for m in missing]


def _copies(step: CreateTracks, view: View) -> list[Write]:
    by_secret = grouped(step.keys, lambda key: (key.namespace, key.name))
    copies = []
    for (namespace, name), keys in by_secret.items():
        if view.client.get(SECRET, namespace, name, metadata_only=True):
            continue
        metadata = {"namespace": namespace, "name": name, "labels": {MADE_BY_LABEL: view.plan.id}}
        data = {key.key: _value(view, key) for key in reversed(keys)}
        manifest = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}
        copies.append(create(SECRET, manifest, f"copy the deploy key from {keys[0].source_namespace}"))
    return copies


def _value(view: View, key: KeyCopy) -> str:
    source = view.client.get(SECRET, key.source_namespace, key.name) or {}
    if value := (source.get("data") or {}).get(key.key):
        return str(value)
    raise Problem(f"Secret {key.source_namespace}/{key.name} has no key {key.key} to copy.")
