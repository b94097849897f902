"""Which tracks and tracked objects a hand-over takes, and what their new owner is called."""

import re
from collections import Counter
from collections.abc import Iterable

from faros_migrate.faros import tracks
from faros_migrate.faros.installation import Installation
from faros_migrate.faros.track_ownership import TrackOwnership
from faros_migrate.operations.handoff.plan import Placement, Request
from faros_migrate.runs.plan_id import digest
from faros_migrate.tools.registry import DECLARERS, GITOPS
from namespacecheck.errors import CannotTell
from namespacecheck.objects import Obj, ObjectId
from namespacecheck.text import some

_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?")
_LONGEST_LABEL = 63


def chosen_tracks(installation: Installation, path: str) -> list[Obj]:
    """The track, and then each other of the same repository, reference and folder."""
    named = next((track for track in installation.tracks if track.id.path == path), None)
    if named is None:
        others = [track.id.path for track in installation.tracks]
        raise CannotTell(
            f"There is no {'GitTrack' if '/' in path else 'ClusterGitTrack'} {path}.",
            "Name a GitTrack as NAMESPACE/NAME, and a ClusterGitTrack by its name.",
            f"The tracks are: {some(others, 20)}." if others else "The cluster has no tracks.",
        )
    return [named, *(track for track in installation.tracks if track is not named and _alike(named, track))]


def _alike(one: Obj, other: Obj) -> bool:
    a, b = tracks.spec_of(one), tracks.spec_of(other)
    same_place = (a.get("reference"), tracks.folder_of(one)) == (b.get("reference"), tracks.folder_of(other))
    return same_place and tracks.folders_overlap(a, b)


def held_by(installation: Installation, owners: Iterable[ObjectId]) -> list[Obj]:
    """With those that they last owned: left behind, these would take their workloads along with the CRDs."""
    uids = {owner.uid for owner in owners}
    held = {
        obj.id: obj
        for holding in TrackOwnership(installation).holdings
        if holding.track.id.uid in uids
        for obj in (*holding.owned, *holding.unowned)
    }
    return [held[identity] for identity in sorted(held)]


def new_owner(request: Request, track: ObjectId, tracked: list[Obj]) -> Placement:
    longest_name = min(DECLARERS[request.to].applier.longest_name, _LONGEST_LABEL)
    if gitops := GITOPS.get(request.to):
        # Those of all tracks share one namespace.
        namespace, name = gitops.namespace, track.path
    else:
        places = Counter(obj.id.namespace for obj in tracked if obj.id.namespace)
        namespace, name = (
            track.namespace or max(places, key=places.__getitem__, default="default"),
            track.name,
        )
    name = re.sub(r"[^a-z0-9]", "-", name)
    if len(name) > longest_name:
        name = f"{name[: longest_name - 9].rstrip('-')}-{digest(track.path)[:8]}"
    for flag, value, longest in (
        ("--name", request.name, longest_name),
        ("--namespace", request.namespace, _LONGEST_LABEL),
    ):
        if value and not (_LABEL.fullmatch(value) and len(value) <= longest):
            raise CannotTell(f"{flag} {value}: use at most {longest} lower-case letters, digits and dashes.")
    return Placement(request.to, request.namespace or namespace, request.name or name)
