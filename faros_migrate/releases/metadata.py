"""The labels and annotations that Helm writes and obeys."""

from faros_migrate.manifests.managed_fields import writers_of
from faros_migrate.manifests.metadata import CRD, ObjectMeta
from namespacecheck.objects import Json

MANAGED_BY = "app.kubernetes.io/managed-by"
RELEASE_NAME, RELEASE_NAMESPACE = "meta.helm.sh/release-name", "meta.helm.sh/release-namespace"
HOOK, POLICY = "helm.sh/hook", "helm.sh/resource-policy"
KEEP = {POLICY: "keep"}
DEFAULT_HOOK_POLICY = "before-hook-creation"
LONGEST_NAME = 53


def ownership_metadata(namespace: str, name: str) -> Json:
    """Returns the labels and annotations with which that release adopts an object."""
    return {"labels": {MANAGED_BY: "Helm"}, "annotations": {RELEASE_NAME: name, RELEASE_NAMESPACE: namespace}}


def release_named_by(meta: ObjectMeta) -> str:
    """Returns NAMESPACE/NAME, or nothing. The label alone comes from templates, whoever applies them."""
    name, namespace = meta.annotations.get(RELEASE_NAME), meta.annotations.get(RELEASE_NAMESPACE)
    return f"{namespace}/{name}" if name and namespace and meta.labels.get(MANAGED_BY) == "Helm" else ""


def was_annotated_by_helm(body: Json) -> bool:
    field = f"metadata.annotations.{RELEASE_NAME}"
    return any(each.manager.startswith("helm") and each.wrote(field) for each in writers_of(body))


def is_kept(meta: ObjectMeta) -> bool:
    return KEEP.items() <= meta.annotations.items()


def runs_at(hook: ObjectMeta, *actions: str) -> bool:
    """Whether the hook runs before or after one of these actions, such as `install`."""
    listed = hook.annotations.get(HOOK, "").lower().replace(" ", "").split(",")
    return any(f"{when}-{action}" in listed for when in ("pre", "post") for action in actions)


def is_replaced(hook: ObjectMeta, action: str, default_policy: str = DEFAULT_HOOK_POLICY) -> bool:
    """Whether the action runs the hook, and deletes the object that is there."""
    policy = hook.annotations.get("helm.sh/hook-delete-policy", default_policy).lower()
    deletes = hook.key[:2] != CRD and ("before-hook-creation" in policy or "hook-succeeded" in policy)
    return deletes and runs_at(hook, action)
