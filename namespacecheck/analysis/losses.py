"""Signs that the collector is already deleting objects.

From 1.20 an object that is owned across namespaces lives for seconds, so a scan may see none.
"""

from collections import Counter, defaultdict

import msgspec

from namespacecheck import faros
from namespacecheck.analysis.forecast import STRICT_MINOR
from namespacecheck.analysis.naming import plain_name
from namespacecheck.analysis.snapshot import Snapshot
from namespacecheck.objects import Json, Obj, ObjectId
from namespacecheck.text import count


class Sign(msgspec.Struct, frozen=True, order=True):
    object: ObjectId
    message: str


def signs_of_loss(snapshot: Snapshot) -> list[Sign]:
    if snapshot.minor is not None and snapshot.minor < STRICT_MINOR:
        return []
    counted = all(resource.group_kind in snapshot.covered for resource in faros.TRACKED)
    # What a ClusterGitTrack owns is valid in any namespace.
    short = {track: lack for track, lack in shortfalls(snapshot).items() if counted and track.namespace}
    signs = [
        Sign(track, f"Its status counts {count(lack, 'applied object')} more than exist.")
        for track, lack in short.items()
    ]
    return sorted({*signs, *_signs_in_events(snapshot, short)})


def shortfalls(snapshot: Snapshot) -> dict[ObjectId, int]:
    """For each track that has applied more objects than can be found, how many more.

    A status goes stale while Faros is down, so objects that were stripped or taken over still count.
    """
    tracks = [obj for obj in snapshot.objects if obj.body and faros.is_track(obj.id)]
    uids = {track.id.uid for track in tracks}
    children: Counter[str | None] = Counter()
    for obj in snapshot.objects:
        if not faros.is_tracked(obj.id):
            continue
        if owners := [reference.uid for reference in obj.owners if reference.uid in uids]:
            children.update(owners)
        elif not any(map(faros.is_track, obj.owners)):
            last = obj.last_track
            children[last.uid if last and last.uid in uids else None] += 1

    by_source, by_name = defaultdict(set), {}
    for track in tracks:
        by_source[_source(track)].add(track.id.uid)
        if not track.id.namespace:
            by_name[track.id.name] = track.id.uid
    short = {}
    for track in tracks:
        successors = by_source[_source(track)] | {by_name.get(plain_name(track.id), track.id.uid)}
        lack = (_applied(track) or 0) - sum(children[uid] for uid in successors) - children[None]
        if lack > 0 and not track.deleting:
            short[track.id] = lack
    return short


def has_lost_objects(snapshot: Snapshot, signs: list[Sign]) -> bool:
    """Dumps that lack objects may only be partial. There it takes an Event, and a list without its object."""
    if snapshot.live:
        return bool(signs)
    of_events = [sign.object for sign in signs if not sign.object.uid]
    return any(snapshot.covers(lost.group_kind, lost.namespace) for lost in of_events)


def _signs_in_events(snapshot: Snapshot, short: dict[ObjectId, int]) -> list[Sign]:
    """Events last an hour. One counts while its object is still absent and its owner still wants it."""
    if not snapshot.events:
        return []
    present = {(obj.id.kind, obj.id.path) for obj in snapshot.objects if obj.id not in snapshot.manifests}
    by_uid = {obj.id.uid: obj for obj in snapshot.objects}
    namespaces = {obj.id.namespace for obj in snapshot.objects} - {""}
    # In dumps, the Event may be all that was saved of the object, or of its owner.
    in_part = not snapshot.live and not snapshot.faros_only
    signs = []
    for event in snapshot.events:
        lost, owner = event.object, by_uid.get(event.owner_uid)
        is_gone = snapshot.covers(lost.group_kind, lost.namespace)
        may_live = in_part and (event.owner_kind not in snapshot.covered or len(namespaces) == 1)
        if not lost.namespace or (lost.kind, lost.path) in present or not (is_gone or in_part):
            continue
        if owner and faros.is_track(owner.id) and _applied(owner) is not None and owner.id not in short:
            continue
        if owner or may_live:
            fault = f"its owner, {owner.id if owner else 'a ' + event.owner_kind[1]}, is in another namespace"
            message = f"The collector deleted it because {fault}."
            if not is_gone:
                message = f"The collector found that {fault}, and has deleted it unless it has another."
            # Without the UID, an object that was deleted ten times is one sign.
            signs.append(Sign(msgspec.structs.replace(lost, uid=""), message))
    return signs


def _section(track: Obj, name: str) -> Json:
    section = (track.body or {}).get(name)
    return section if isinstance(section, dict) else {}


def _applied(track: Obj) -> int | None:
    applied = _section(track, "status").get("objectsApplied")
    return applied if isinstance(applied, int) else None


def _source(track: Obj) -> tuple[str, ...]:
    spec = _section(track, "spec")
    return tuple(str(spec.get(key) or "") for key in ("repository", "reference", "subPath"))
