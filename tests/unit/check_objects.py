"""Small objects for the tests of namespacecheck."""

import json
from importlib.resources import files

from namespacecheck import faros
from namespacecheck.analysis.snapshot import Snapshot

SCHEMA = json.loads((files("namespacecheck") / "schema.json").read_text())
API_VERSIONS = {
    "Deployment": "apps/v1",
    "ReplicaSet": "apps/v1",
    "ClusterRole": "rbac.authorization.k8s.io/v1",
    "CustomResourceDefinition": "apiextensions.k8s.io/v1",
} | dict.fromkeys(faros.BY_KIND, faros.API_VERSION)


def ref(owner, **changes):
    metadata = owner["metadata"]
    fields = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": metadata["name"]}
    return fields | {"uid": metadata["uid"]} | changes


def make(kind, path, *owners, api_version=None, metadata=None, **fields):
    """`path` is namespace/name. An owner is an object or a reference."""
    namespace, _, name = path.rpartition("/")
    own = {"name": name, "uid": f"uid-{kind}-{path}"} | ({"namespace": namespace} if namespace else {})
    if owners:
        own["ownerReferences"] = [ref(owner) if "metadata" in owner else owner for owner in owners]
    api_version = api_version or API_VERSIONS.get(kind, "v1")
    return {"apiVersion": api_version, "kind": kind, "metadata": own | (metadata or {}), **fields}


def track(path, applied=None, folder=None):
    spec = {"repository": "git@example.com:a.git", "reference": "main", "subPath": folder or path}
    status = {} if applied is None else {"objectsApplied": applied}
    return make("GitTrack" if "/" in path else "ClusterGitTrack", path, spec=spec, status=status)


def snapshot_of(*bodies, **fields):
    objects = [faros.reduce_whole(body) for body in bodies]
    covered = {obj.id.group_kind for obj in objects} | {each.group_kind for each in faros.BY_KIND.values()}
    return Snapshot(objects, covered, **fields)


def as_list(*bodies):
    return {"apiVersion": "v1", "items": list(bodies), "kind": "List", "metadata": {"resourceVersion": ""}}


def save(path, *bodies):
    path.write_text(json.dumps(as_list(*bodies)))
    return path
