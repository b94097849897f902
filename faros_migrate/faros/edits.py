"""What others change in tracks and controllers while a run is open. A run must not silently undo that."""

from collections.abc import Collection

from msgspec.structs import replace

from faros_migrate.faros import tracks
from faros_migrate.faros.controllers import Controller, duties_of
from faros_migrate.faros.plan import ControllerPlan, removed_tracks
from faros_migrate.runs.plan import Pin, Plan
from faros_migrate.runs.plan_id import digest
from namespacecheck import faros
from namespacecheck.analysis import naming
from namespacecheck.objects import Json, Obj, ObjectId


def still_to_create(manifests: list[Json], plan: Plan, live: list[Obj]) -> list[Json]:
    """The planned tracks that are not there, each with the spec that its source has now."""
    by_uid = {track.id.uid: track for track in live if not track.deleting}
    names = {track.id.path for track in by_uid.values()}
    specs = {(track.id.namespace, spec_key_of(track)) for track in by_uid.values()}
    retires = bool(removed_tracks(plan))
    missing = []
    for manifest in manifests:
        replacement = ObjectId.of(manifest)
        if replacement.path in names:
            continue
        pins = [pin for pin in plan.pins if _was_made_from(manifest, pin)]
        sources = [by_uid[pin.object.uid] for pin in pins if pin.object.uid in by_uid]
        if pins and not sources and not retires:
            continue  # Its team has left.
        if sources and all(was_edited(source, plan) for source in sources):
            manifest = manifest | {"spec": tracks.replacement_spec(sources[0], replacement.namespace)}
        if (replacement.namespace, tracks.spec_key(manifest["spec"])) not in specs:
            missing.append(manifest)
    return missing


def still_wanted(manifests: list[Json], plan: Plan, left_git: Collection[str]) -> list[Json]:
    """Without the tracks whose sources have all left git. They would keep alive what a commit has deleted."""

    def has_left(manifest: Json) -> bool:
        sources = [pin.object.path for pin in plan.pins if _was_made_from(manifest, pin)]
        return bool(sources) and all(source in left_git for source in sources)

    return [manifest for manifest in manifests if not (left_git and has_left(manifest))]


def with_present_setup(planned: ControllerPlan, live: Controller | None) -> ControllerPlan:
    """Keeps a mirrored image, a new flag or more replicas, as long as Faros does the planned work."""
    if live is None or not (live.setup.replicas and planned.replicas):
        return planned
    untouched = planned.before is not None and live.setup.program == planned.before.program
    if untouched or live.duties != duties_of(planned.after, live.environment):
        return planned
    setup = live.setup
    return replace(
        planned, image=setup.image, command=setup.command, args=setup.args, replicas=setup.replicas
    )


def spec_key_of(track: Obj) -> bytes:
    return tracks.spec_key(tracks.spec_of(track))


def was_edited(track: Obj, plan: Plan) -> bool:
    return any(
        pin.object.uid == track.id.uid and pin.digest != digest(spec_key_of(track)) for pin in plan.pins
    )


def _was_made_from(manifest: Json, pin: Pin) -> bool:
    source = pin.object
    if not (faros.is_track(source) and source.namespace):
        return False
    spec = naming.moved_spec(manifest["spec"], source.namespace, cluster_scoped=False)
    return pin.digest == digest(tracks.spec_key(spec))
