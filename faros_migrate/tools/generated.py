"""The objects that Kubernetes' own controllers make from others, whose labels they may carry."""

from faros_migrate.manifests.metadata import Key, Marks
from namespacecheck.objects import OwnerRef, group_of

TOKEN_OF = "kubernetes.io/service-account.name"
BUILT_IN_GROUPS = {"", "apps", "batch", "extensions", "discovery.k8s.io", "networking.k8s.io"}
_GENERATED_KINDS = {"Pod", "ReplicaSet", "Job", "ControllerRevision", "EndpointSlice", "Lease", "CSINode"}
_GENERATED_KINDS |= {"PersistentVolumeClaim", "ResourceClaim"}


def generator(marks: Marks) -> OwnerRef | None:
    """The built-in object that this one was generated from, and whose marks it may carry."""
    if marks.id.kind not in _GENERATED_KINDS:
        return None
    owners = [marks.controller] if marks.controller else marks.owners
    return next((owner for owner in owners if group_of(owner.api_version) in BUILT_IN_GROUPS), None)


def may_be_generated_endpoints(marks: Marks) -> bool:
    """Endpoints get their Service's labels, but not its annotations, and no reference to it."""
    return (
        marks.key[:2] == ("", "Endpoints")
        and not marks.owners
        and all(name.startswith("endpoints.kubernetes.io/") for name in marks.annotations)
        and (not marks.managers or "kube-controller-manager" in marks.managers)
    )


def is_generated_endpoints(marks: Marks) -> bool:
    return may_be_generated_endpoints(marks) and (
        "endpoints.kubernetes.io/last-change-trigger-time" in marks.annotations
        or "endpoints.kubernetes.io/managed-by" in marks.labels
        or bool(marks.managers)
    )


def unreferenced_parent(marks: Marks) -> Key | None:
    """The object for which a built-in controller makes this one without a reference, if it exists."""
    group, kind, namespace, name = marks.key
    account = marks.annotations.get(TOKEN_OF)
    if may_be_generated_endpoints(marks):
        return "", "Service", namespace, name
    if kind == "Secret" and account and name.startswith(f"{account}-token-"[:58]):
        return "", "ServiceAccount", namespace, account
    if (group, kind, name) in {("", "ServiceAccount", "default"), ("", "ConfigMap", "kube-root-ca.crt")}:
        return "", "Namespace", "", namespace
    return None
