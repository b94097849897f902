"""What a track's spec and status mean."""

import msgspec

from faros_migrate.manifests import sources
from namespacecheck.analysis import naming
from namespacecheck.objects import Json, Obj
from namespacecheck.text import excerpt, some

CONDITIONS = ("FilesFetched", "FilesParsed", "ChildrenUpToDate", "ChildrenGarbageCollected")
CLAIMED_BY_ANOTHER = "child is owned by another controller"
OUTSIDE_A_GITTRACK = ("is not managed by this GitTrack", "a GitTrack cannot manage a cluster-scoped")
OUTSIDE_THIS_FAROS = "is not managed by this Faros"
_UNPARSED = "unable to parse '"


def body_of(track: Obj) -> Json:
    if track.body is None:
        raise ValueError(f"{track.id} was read without its body")
    return track.body


def spec_of(track: Obj) -> Json:
    return body_of(track).get("spec") or {}


def folder_of(track: Obj) -> str:
    return sources.folder_of(spec_of(track).get("subPath"))


def status_of(track: Obj) -> Json:
    return body_of(track).get("status") or {}


def spec_key(spec: Json) -> bytes:
    """Equal for specs that mean the same. Faros writes empty fields back into a track."""
    key = {name: value for name, value in (spec.get("deployKey") or {}).items() if value}
    meant = {name: value for name, value in spec.items() if value and name != "deployKey"}
    if key.get("secretName"):
        meant["deployKey"] = {"type": "SSH"} | key
    return msgspec.json.encode(meant, order="sorted")


def replacement_spec(source: Obj, namespace: str) -> Json:
    """The spec of the track that takes over a GitTrack's objects in a namespace, or at cluster scope."""
    return naming.moved_spec(spec_of(source), source.id.namespace, cluster_scoped=not namespace)


def deploy_key(spec: Json, namespace: str) -> tuple[str, str, str] | None:
    """The Secret's namespace and name, and the key in it."""
    key = spec.get("deployKey") or {}
    if not key.get("secretName"):
        return None
    return namespace or key.get("secretNamespace", ""), key["secretName"], key.get("key", "")


def folders_overlap(one: Json, other: Json) -> bool:
    """Whether two specs read the same files, at whatever reference."""

    def repository(spec: Json) -> str:
        return str(spec.get("repository", "")).rstrip("/").removesuffix(".git")

    def folder(spec: Json) -> list[str]:
        return [part for part in (spec.get("subPath") or "").split("/") if part not in ("", ".")]

    nested = all(a == b for a, b in zip(folder(one), folder(other), strict=False))
    return nested and repository(one) == repository(other)


def failing(track: Obj) -> dict[str, str]:
    """What each condition that is not True says."""
    return {
        condition["type"]: f"{condition['type']}={condition.get('status')}: {_cause(condition, track)}"
        for condition in status_of(track).get("conditions") or []
        if condition.get("type") in CONDITIONS and condition.get("status") != "True"
    }


def _cause(condition: Json, track: Obj) -> str:
    if condition["type"] == "FilesParsed":
        # The message runs the files together, so one file's quotation would hide the names of the rest.
        unparsed = sorted(why for why in ignored(track).values() if why.startswith(_UNPARSED))
        if unparsed:
            return some(unparsed, 3)
    return excerpt(condition.get("message") or condition.get("reason"))


def was_reconciled(track: Obj) -> bool:
    return bool(status_of(track).get("conditions"))


def ignored(track: Obj) -> dict[str, str]:
    """Why Faros skips each object, by `namespace/name` or by name at cluster scope, or a file, by path."""
    reasons = status_of(track).get("ignoredFiles") or {}
    safe = {why: excerpt(why) for why in set(reasons.values())}
    return {key: safe[why] for key, why in reasons.items()}


def recreatable(track: Obj) -> Json:
    """Only what is safe to write back: no UID, finalizer or owner."""
    body = body_of(track)
    kept = ("name", "namespace", "labels", "annotations")
    metadata = {key: body["metadata"][key] for key in kept if body["metadata"].get(key)}
    return {
        "apiVersion": track.id.api_version,
        "kind": track.id.kind,
        "metadata": metadata,
        "spec": spec_of(track),
    }
