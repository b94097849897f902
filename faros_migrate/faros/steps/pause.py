"""The pause of a multi-namespace migration: what it writes down, and what it tells the operator."""

from collections import defaultdict

from faros_migrate.engine.files import write_atomically
from faros_migrate.engine.runner import Paused
from faros_migrate.faros.journal import backup_of
from faros_migrate.faros.plan import KeyCopy
from faros_migrate.faros.steps.create_tracks import CreateTracks
from faros_migrate.manifests.folders import apply_words
from faros_migrate.runs.context import Context
from namespacecheck.formats.output import to_yaml
from namespacecheck.kube.errors import Forbidden
from namespacecheck.kube.resource import SECRET
from namespacecheck.objects import Json, Obj, ObjectId
from namespacecheck.text import count, plain, shell

_LINES = 40


def for_gittracks(keys: list[KeyCopy], context: Context, proposed: list[Json], listed: list[Obj]) -> Paused:
    folder = context.history.run.folder.parent.parent
    manifests, listing = folder / "proposed-gittracks.yaml", folder / "unowned-objects.txt"
    namespaces = {obj.id.namespace for obj in listed}
    needed = [manifest for manifest in proposed if ObjectId.of(manifest).namespace in namespaces]
    lines = _by_track(context, listed)
    write_atomically(manifests, to_yaml(*needed).encode())
    write_atomically(listing, "".join(f"{plain(line)}\n" for line in lines).encode())
    context.note(waiting=sorted(obj.id for obj in listed))
    return Paused(
        f"No track owns {count(len(listed), 'object')} that a GitTrack had in another namespace.",
        "They are safe, but get no updates from git until one adopts them.",
        *lines[:_LINES],
        *([f"  and more, all in {listing}"] if len(lines) > _LINES else []),
        "Either apply the proposed GitTracks (no file has to move):",
        f"  {shell('kubectl', *context.invocation.cluster_flags, *apply_words(str(manifests)))}",
        *missing_keys(keys, context),
        "or move each file to the folder of a GitTrack in its object's namespace.",
        "Only the listed objects may leave their track's folder, and only before a",
        "proposed GitTrack adopts them. Any other move, of a cluster-scoped object",
        "too, deletes the workload.",
        "To leave the listed objects without a track, add --accept stranded-objects",
    )


def missing_keys(keys: list[KeyCopy], context: Context) -> list[str]:
    if (creation := context.plan.step(CreateTracks)) and creation.keys:
        return []

    def absent(key: KeyCopy) -> bool:
        try:
            return not context.client.get(SECRET, key.namespace, key.name, metadata_only=True)
        except Forbidden:
            return True

    return [
        line
        for key in filter(absent, keys)
        for line in (
            f"  A proposed GitTrack needs Secret {key.name} in namespace {key.namespace}. Create it,",
            f"  or have it copied from {key.source_namespace}: add --copy-deploy-keys to `apply`.",
        )
    ]


def _by_track(context: Context, listed: list[Obj]) -> list[str]:
    backup = backup_of(context.history)
    saved = [ObjectId.of(body) for body in backup.tracks] if backup else []
    names = {track.uid: str(track) for track in saved}
    groups = defaultdict(list)
    for obj in listed:
        last = obj.last_track
        groups[names.get(last.uid, f"{last.kind} {last.name}") if last else "no known track"].append(obj.id)
    return [
        line
        for track, objects in sorted(groups.items())
        for line in (f"  From {track}:", *(f"    {obj}" for obj in sorted(objects)))
    ]
