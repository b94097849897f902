"""External Secrets Operator, which fills a Secret from a store outside the cluster."""

from namespacecheck.objects import Json, ObjectId

GROUP = "external-secrets.io"
KIND = GROUP, "ExternalSecret"
STORE_KINDS = ("SecretStore", "ClusterSecretStore")


def remote_key(secret: ObjectId) -> str:
    return secret.path


def declaration(api_version: str, store_kind: str, store_name: str, secret: Json) -> Json:
    identity = ObjectId.of(secret)
    # By default the operator makes itself the Secret's owner, and the Secret then dies with it.
    target: Json = {"name": identity.name, "creationPolicy": "Orphan", "deletionPolicy": "Retain"}
    template: Json = {"type": secret["type"]} if secret.get("type", "Opaque") != "Opaque" else {}
    if labels := secret["metadata"].get("labels"):
        template["metadata"] = {"labels": labels}
    spec = {
        "refreshInterval": "1h",
        "secretStoreRef": {"kind": store_kind, "name": store_name},
        "target": target | ({"template": template | {"mergePolicy": "Merge"}} if template else {}),
        "dataFrom": [{"extract": {"key": remote_key(identity)}}],
    }
    metadata = {"name": identity.name, "namespace": identity.namespace}
    return {"apiVersion": api_version, "kind": KIND[1], "metadata": metadata, "spec": spec}
