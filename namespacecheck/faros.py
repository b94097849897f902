"""Faros's four kinds, and how one of its objects is reduced to an `Obj`."""

import msgspec

from namespacecheck.kube.resource import Resource
from namespacecheck.objects import Item, Json, Metadata, Obj, ObjectId, OwnerRef, group_of

GROUP = "faros.pusher.com"
API_VERSION = f"{GROUP}/v1alpha1"
LAST_APPLIED = f"{GROUP}/last-applied-configuration"
RECONCILE_AT = "faros-migrate/reconcile-at"
"""The annotation with which faros-migrate makes Faros look at a track."""

GIT_TRACK = Resource(API_VERSION, "GitTrack", "gittracks", namespaced=True)
CLUSTER_GIT_TRACK = Resource(API_VERSION, "ClusterGitTrack", "clustergittracks", namespaced=False)
GIT_TRACK_OBJECT = Resource(API_VERSION, "GitTrackObject", "gittrackobjects", namespaced=True)
CLUSTER_GIT_TRACK_OBJECT = Resource(
    API_VERSION, "ClusterGitTrackObject", "clustergittrackobjects", namespaced=False
)

TRACKS = (GIT_TRACK, CLUSTER_GIT_TRACK)
TRACKED = (GIT_TRACK_OBJECT, CLUSTER_GIT_TRACK_OBJECT)
BY_KIND = {resource.kind: resource for resource in (*TRACKS, *TRACKED)}

_TRACK_KINDS = {spelling for track in TRACKS for spelling in (track.kind, track.kind.lower())}
_TRACKED_KINDS = {resource.kind for resource in TRACKED}


def is_track(subject: ObjectId | OwnerRef) -> bool:
    return subject.kind in _TRACK_KINDS and group_of(subject.api_version) == GROUP


def is_tracked(subject: ObjectId | OwnerRef) -> bool:
    return subject.kind in _TRACKED_KINDS and group_of(subject.api_version) == GROUP


def tracked_name(workload: ObjectId) -> str:
    """The name that Faros gives a workload's tracked object."""
    return f"{workload.kind}-{workload.name}".lower().replace(":", "-")


def keeps_tracks(api_version: str, kind: str) -> bool:
    """The usual choice of the objects whose bodies are kept."""
    return kind in _TRACK_KINDS and group_of(api_version) == GROUP


def reduce(api_version: str, kind: str, metadata: Metadata, body: Json | None = None) -> Obj:
    """The `Obj` of an object of any kind."""
    identity = ObjectId(api_version, kind, metadata.namespace or "", metadata.name, metadata.uid or "")
    owners = metadata.owner_references or ()
    unowned = kind in _TRACKED_KINDS and not any(map(is_track, owners))
    return Obj(
        identity,
        owners,
        metadata.resource_version or "",
        metadata.deletion_timestamp is not None,
        _last_track(metadata) if unowned else None,
        body,
        metadata.finalizers or (),
    )


def reduce_whole(body: Json) -> Obj:
    """The `Obj` of an object whose body is kept."""
    metadata = msgspec.json.decode(msgspec.json.encode(body["metadata"]), type=Metadata)
    return reduce(body["apiVersion"], body["kind"], metadata, body)


def _last_track(metadata: Metadata) -> OwnerRef | None:
    if metadata.annotations is None:
        return None
    try:
        applied = msgspec.json.decode(metadata.annotations.last_applied, type=str)
        owners = msgspec.json.decode(applied, type=Item).metadata.owner_references
    except (msgspec.DecodeError, RecursionError):
        return None
    return next(filter(is_track, owners or ()), None)
