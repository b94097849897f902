"""Reads Faros's tracks, tracked objects and controllers, from a cluster or from dumps."""

from collections.abc import Sequence

from faros_migrate.faros import controllers, shapes
from faros_migrate.faros.controllers import Controller
from faros_migrate.faros.installation import Installation
from faros_migrate.owners.survey import may_be_record, records_in
from faros_migrate.runs.cluster import identify
from namespacecheck import faros
from namespacecheck.analysis import gaps
from namespacecheck.analysis.snapshot import Gap, Snapshot
from namespacecheck.cluster.live import list_faros, scan_faros
from namespacecheck.dumps import read_dumps
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import Client
from namespacecheck.kube.discovery import resources_of
from namespacecheck.kube.errors import Forbidden
from namespacecheck.objects import Json, Obj, ObjectId, group_of

_DUMP_ADVICE = (
    "Make the dumps with:",
    "  kubectl get gittracks,gittrackobjects,clustergittrackobjects,deployments,statefulsets \\",
    "    --all-namespaces -o json > faros.json",
    "From Faros 0.7.0, add clustergittracks to those kinds.",
)


def serves_cluster_tracks(client: Client) -> bool:
    return any(resource == faros.CLUSTER_GIT_TRACK for resource, _ in resources_of(client, faros.API_VERSION))


def list_tracks(client: Client) -> list[Obj]:
    listings = client.each(lambda resource: list_faros(client, resource), faros.TRACKS)
    return [track for listing in listings for track in listing.items]


def from_cluster(client: Client, named: Sequence[str] = ()) -> Installation:
    cluster = identify(client)
    snapshot = scan_faros(client)
    chosen, unnamed = find_controllers(client, named)
    return Installation(snapshot, chosen, unnamed, cluster, serves_cluster_tracks(client))


def find_controllers(client: Client, named: Sequence[str] = ()) -> tuple[list[Controller], list[Controller]]:
    """Those to work on, and the others. `named` holds KIND/NAMESPACE/NAME."""
    try:
        listings = client.each(
            lambda resource: client.bodies(resource, controllers.recognise), controllers.RESOURCES.values()
        )
    except Forbidden:
        if not named:
            raise
        listings = []
    asked = [body for key in named if (body := get_controller(client, key))]
    return _choose([*asked, *(body for listing in listings for body in listing)], named, "the cluster")


def get_controller(client: Client, key: str) -> Json | None:
    kind, namespace, name = key.split("/")
    return client.get(controllers.RESOURCES[kind], namespace, name)


def from_dumps(paths: Sequence[str], named: Sequence[str] = ()) -> Installation:
    def is_controller(api_version: str, kind: str) -> bool:
        return kind in controllers.RESOURCES and group_of(api_version) in ("apps", "extensions")

    def is_planned(api_version: str, kind: str) -> bool:
        return faros.keeps_tracks(api_version, kind) or is_controller(api_version, kind)

    snapshot = read_dumps(paths, lambda *kind: is_planned(*kind) or may_be_record(*kind), advice=_DUMP_ADVICE)
    records = records_in(snapshot)
    for obj in snapshot.objects:
        if obj.body and is_planned(obj.id.api_version, obj.id.kind):
            shapes.refuse_misshapen(obj)
    bodies = [o.body for o in snapshot.objects if o.body and is_controller(o.id.api_version, o.id.kind)]
    snapshot.objects = [obj for obj in snapshot.objects if obj.id.group_kind[0] == faros.GROUP]
    snapshot.covered = {kind for kind in snapshot.covered if kind[0] == faros.GROUP}
    snapshot.covered_in = {place for place in snapshot.covered_in if place[0][0] == faros.GROUP}
    snapshot.faros_only = True
    snapshot.minor = None  # A plan from dumps is for any version.
    owning = {ref.kind for obj in snapshot.objects for ref in obj.owners if faros.is_track(ref)}
    lacking = [f"{gap.resource}: {gap.reason}" for gap in snapshot.gaps if _may_hide_faros(snapshot, gap)]
    lacking += [
        f"{track}: they own objects in the dumps, which do not hold all of them"
        for track in faros.TRACKS
        if track.kind in owning and track.group_kind not in snapshot.covered
    ]
    if lacking or not snapshot.objects:
        raise CannotTell(
            "The dumps do not hold all that a plan needs.",
            *(f"  {line}" for line in lacking or ["They hold no object of Faros."]),
            *snapshot.notes,
            *_DUMP_ADVICE,
        )
    chosen, unnamed = _choose(bodies, named, "the dumps")
    return Installation(
        snapshot, chosen, unnamed, None, faros.CLUSTER_GIT_TRACK.group_kind in snapshot.covered, records
    )


def _may_hide_faros(snapshot: Snapshot, gap: Gap) -> bool:
    if snapshot.gap_causes[gap.resource] in (gaps.UNREADABLE_FILE, gaps.FAILED_BACKUP):
        return True
    return gap.resource in map(str, (*faros.BY_KIND.values(), *controllers.RESOURCES.values()))


def _choose(
    bodies: list[Json], named: Sequence[str], where: str
) -> tuple[list[Controller], list[Controller]]:
    by_key = {f"{body['kind']}/{ObjectId.of(body).path}": body for body in bodies}
    found = {key: c for key, body in by_key.items() if (c := controllers.recognise(body, named=key in named))}
    if not named:
        return list(found.values()), []
    if absent := [key for key in named if key not in found]:
        raise CannotTell(f"--faros: there is no {absent[0]} in {where}.")
    return [c for key, c in found.items() if key in named], [
        c for key, c in found.items() if key not in named
    ]
