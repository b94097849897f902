"""What the tests of namespacecheck on a real control plane share."""

import jsonschema

from tests.running.commands import namespacecheck
from tests.sandbox import manifests
from tests.sandbox.api import FAROS_API, wait_for
from tests.unit.check_objects import SCHEMA, ref


def create(plane, manifest, *owners):
    """An owner is an object or a reference."""
    references = [ref(owner) if "metadata" in owner else owner for owner in owners]
    return plane.api.create(manifest | {"metadata": manifest["metadata"] | {"ownerReferences": references}})


def config_map(plane, path, *owners):
    return create(plane, manifests.config_map(*path.split("/")), *owners)


def tracked(plane, path, *owners):
    return create(plane, manifests.manifest(FAROS_API, "GitTrackObject", *path.split("/")), *owners)


def absent(name, kind="ConfigMap", api_version="v1"):
    return {"apiVersion": api_version, "kind": kind, "name": name, "uid": f"uid-of-{name}"}


def run(server, *args):
    """`server` is a control plane or a proxy."""
    return namespacecheck("--kubeconfig", server.kubeconfig, *args)


def report(server, *args, code):
    document = run(server, *args, "-o", "json").expect(code).json
    jsonschema.validate(document, SCHEMA)
    return document


def rules_by_name(document):
    found = {}
    for finding in document["findings"]:
        found.setdefault(finding["object"]["name"], []).append(finding["rule"])
    return found


def allow_listing(plane, *resources):
    """Gives the user limited the right to list these, and no other."""
    rules = [{"apiGroups": ["*"], "resources": resources, "verbs": ["list"]}]
    user = {"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": "limited"}
    plane.api.create(manifests.cluster_role("lister", rules))
    plane.api.create(manifests.cluster_role_binding("lister", subject=user))
    asked = {"user": "limited", "resourceAttributes": {"verb": "list", "resource": resources[0]}}
    review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "metadata": {}}
    wait_for(lambda: plane.api.create(review | {"spec": asked})["status"]["allowed"], "the right to list")
