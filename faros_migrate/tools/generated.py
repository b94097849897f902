"""The objects that Kubernetes' own controllers make from others, whose labels they may carry."""

from faros_migrate.manifests.metadata import Key, ObjectMeta
from namespacecheck.objects import OwnerRef, group_of

TOKEN_OF = "kubernetes.io/service-account.name"
BUILT_IN_GROUPS = {"", "apps", "batch", "extensions", "discovery.k8s.io", "networking.k8s.io"}
_GENERATED_KINDS = {"Pod", "ReplicaSet", "Job", "ControllerRevision", "EndpointSlice", "Lease", "CSINode"}
_GENERATED_KINDS |= {"PersistentVolumeClaim", "ResourceClaim"}


def generator(meta: ObjectMeta) -> OwnerRef | None:
    """The built-in object that this one was generated from, and whose labels it may carry."""
    if meta.id.kind not in _GENERATED_KINDS:
        return None
    controller = meta.controller
    for owner in [controller] if controller else meta.owners:
        if group_of(owner.api_version) in BUILT_IN_GROUPS:
            return owner
    return None


def may_be_generated_endpoints(meta: ObjectMeta) -> bool:
    """Endpoints get their Service's labels, but not its annotations, and no reference to it."""
    return (
        meta.key[:2] == ("", "Endpoints")
        and not meta.owners
        and all(name.startswith("endpoints.kubernetes.io/") for name in meta.annotations)
        and (not meta.managers or "kube-controller-manager" in meta.managers)
    )


def is_generated_endpoints(meta: ObjectMeta) -> bool:
    return may_be_generated_endpoints(meta) and (
        "endpoints.kubernetes.io/last-change-trigger-time" in meta.annotations
        or "endpoints.kubernetes.io/managed-by" in meta.labels
        or bool(meta.managers)
    )


def unreferenced_parent(meta: ObjectMeta) -> Key | None:
    """The object for which a built-in controller makes this one without a reference, if it exists."""
    group, kind, namespace, name = meta.key
    account = meta.annotations.get(TOKEN_OF)
    if may_be_generated_endpoints(meta):
        return "", "Service", namespace, name
    if kind == "Secret" and account and name.startswith(f"{account}-token-"[:58]):
        return "", "ServiceAccount", namespace, account
    if (group, kind, name) in {("", "ServiceAccount", "default"), ("", "ConfigMap", "kube-root-ca.crt")}:
        return "", "Namespace", "", namespace
    return None
