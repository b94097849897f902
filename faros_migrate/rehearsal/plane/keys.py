"""Where the API server keeps an object in etcd."""

from faros_migrate.manifests.metadata import is_custom
from namespacecheck.kube.resource import Resource

_FOLDERS = {
    "endpoints": "services/endpoints",
    "ingresses": "ingress",
    "nodes": "minions",
    "podsecuritypolicies": "podsecuritypolicy",
    "replicationcontrollers": "controllers",
    "services": "services/specs",
}


def folder_of(group: str, plural: str) -> str:
    if is_custom({"apiVersion": f"{group}/"}):
        return f"/registry/{group}/{plural}/"
    return f"/registry/{_FOLDERS.get(plural, plural)}/"


def storage_key(resource: Resource, namespace: str, name: str) -> str:
    return folder_of(resource.group, resource.plural) + (f"{namespace}/{name}" if namespace else name)
