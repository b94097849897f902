"""Names and specs for the tracks that take over from a GitTrack."""

import hashlib

from namespacecheck import faros
from namespacecheck.objects import Json, ObjectId

_LONGEST_NAME = 253
_SUFFIX_LENGTH = 8


def plain_name(source: ObjectId) -> str:
    return f"{source.namespace}-{source.name}"


def suffixed_name(source: ObjectId, attempt: int = 0) -> str:
    """For when the plain name collides or is too long. It depends on the source alone, so it is stable."""
    suffix = hashlib.sha256(f"{source.path}/{attempt}".encode()).hexdigest()[:_SUFFIX_LENGTH]
    return f"{plain_name(source)[: _LONGEST_NAME - _SUFFIX_LENGTH - 1].rstrip('-.')}-{suffix}"


def new_names(sources: list[ObjectId], taken: set[str]) -> dict[ObjectId, str]:
    """A valid name for each source's new track: unique, not in `taken`, and the same in any order."""
    wanted: dict[str, list[ObjectId]] = {}
    for source in sorted(set(sources)):
        wanted.setdefault(plain_name(source), []).append(source)
    names = {
        rivals[0]: name
        for name, rivals in wanted.items()
        if len(rivals) == 1 and name not in taken and len(name) <= _LONGEST_NAME
    }
    used = taken | set(names.values())
    for source in sorted(set(sources) - names.keys()):
        attempt = 0
        while suffixed_name(source, attempt) in used:
            attempt += 1
        names[source] = suffixed_name(source, attempt)
        used.add(names[source])
    return names


def moved_spec(spec: Json, source_namespace: str, *, cluster_scoped: bool) -> Json:
    """A GitTrack's spec, for a track somewhere else."""
    moved = {key: value for key, value in spec.items() if key != "deployKey"}
    key = spec.get("deployKey") or {}
    # Faros writes an empty deployKey into tracks without a key, and a namespace on that breaks the fetch.
    if key.get("secretName"):
        moved["deployKey"] = {name: value for name, value in key.items() if name != "secretNamespace"}
        if cluster_scoped:
            moved["deployKey"]["secretNamespace"] = source_namespace
    return moved


def track_manifest(name: str, namespace: str, spec: Json) -> Json:
    """A GitTrack or, with no namespace, a ClusterGitTrack."""
    resource = faros.GIT_TRACK if namespace else faros.CLUSTER_GIT_TRACK
    metadata = {"name": name, "namespace": namespace} if namespace else {"name": name}
    return {"apiVersion": faros.API_VERSION, "kind": resource.kind, "metadata": metadata, "spec": spec}
