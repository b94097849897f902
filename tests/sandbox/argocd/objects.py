"""What Argo CD reads from an object: its name, sync options, hook types and health."""

from ..informer import key_of

API_VERSION = "argoproj.io/v1alpha1"
HOME = "argocd"
FINALIZER = "resources-finalizer.argocd.argoproj.io"
REFRESH = "argocd.argoproj.io/refresh"
SYNC_OPTIONS = "argocd.argoproj.io/sync-options"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
CRD = "CustomResourceDefinition"
CONTROLLER = "argocd-application-controller"
PHASES = ("PreSync", "Sync", "PostSync")
_HOOK, _HELM_HOOK = "argocd.argoproj.io/hook", "helm.sh/hook"
# To Argo CD, each sync is both an install and an upgrade.
_HELM_PHASES = {
    "pre-install": "PreSync",
    "pre-upgrade": "PreSync",
    "post-install": "PostSync",
    "post-upgrade": "PostSync",
}
_HELM_DELETIONS = {"PreDelete": "pre-delete", "PostDelete": "post-delete"}


def name_of(obj):
    """The group, kind, namespace and name, by which Argo CD tells objects apart and sorts them."""
    namespace, name = obj["metadata"].get("namespace", ""), obj["metadata"].get("name", "")
    return obj["apiVersion"].rpartition("/")[0], obj["kind"], namespace, name


def reference_to(obj):
    group, kind, namespace, name = name_of(obj)
    version = obj["apiVersion"].rpartition("/")[2]
    return {"group": group, "version": version, "kind": kind, "namespace": namespace, "name": name}


def annotations(obj):
    return obj["metadata"].get("annotations") or {}


def labels(obj):
    return obj["metadata"].get("labels") or {}


def listed(obj, annotation):
    """The items of an annotation that holds a list with commas."""
    return [item.strip() for item in annotations(obj).get(annotation, "").split(",") if item.strip()]


def option(name, obj, defaults=()):
    """The value of a sync option. An object's own goes before the Application's."""
    pairs = (item.partition("=") for item in (*listed(obj, SYNC_OPTIONS), *defaults))
    return next((value for key, _, value in pairs if key == name), None)


def policy_of(app):
    return app["spec"].get("syncPolicy") or {}


def automation_of(app):
    """The settings of automated sync, or None if it is off."""
    automated = policy_of(app).get("automated")
    return None if automated is None or automated.get("enabled") is False else automated


def normalised(spec):
    """Without the empty parts that Argo CD removes from an Application's spec."""
    spec = dict(spec)
    policy = spec.get("syncPolicy") or {}
    if not policy.get("syncOptions") and policy.keys() <= {"syncOptions"}:
        spec.pop("syncPolicy", None)
    if "source" in spec:
        tools = "helm", "kustomize", "directory"
        spec["source"] = {key: value for key, value in spec["source"].items() if value or key not in tools}
    return spec


def instance_of(app):
    """What the marks call an Application."""
    namespace, name = key_of(app)
    return name if namespace == HOME else f"{namespace}_{name}"


def is_being_deleted(obj):
    return "deletionTimestamp" in obj["metadata"]


def is_hook(obj):
    if _HOOK in annotations(obj):
        return not is_skipped(obj)
    return annotations(obj).get(_HELM_HOOK, "crd-install") != "crd-install"


def is_skipped(obj):
    return listed(obj, _HOOK) == ["Skip"]


def phases_of(hook):
    own = [phase for phase in listed(hook, _HOOK) if phase in (*PHASES, "SyncFail")]
    return set(own or (_HELM_PHASES[event] for event in listed(hook, _HELM_HOOK) if event in _HELM_PHASES))


def runs_at(moment, obj):
    """Whether it is a hook for `PreDelete` or `PostDelete`."""
    return moment in listed(obj, _HOOK) or _HELM_DELETIONS[moment] in listed(obj, _HELM_HOOK)


def delete_policies(hook):
    helms = (policy.title().replace("-", "") for policy in listed(hook, "helm.sh/hook-delete-policy"))
    return {*listed(hook, "argocd.argoproj.io/hook-delete-policy"), *helms} or {"BeforeHookCreation"}


def wave_of(obj):
    for key in ("argocd.argoproj.io/sync-wave", "helm.sh/hook-weight"):
        if (text := annotations(obj).get(key, "")).removeprefix("-").isdigit():
            return int(text)
    return 0


def is_healthy(obj):
    status = obj.get("status") or {}
    if obj["kind"] == "Job":
        return bool(status.get("succeeded"))
    if obj["kind"] in ("Deployment", "StatefulSet"):
        is_seen = status.get("observedGeneration") == obj["metadata"]["generation"]
        return is_seen and status.get("readyReplicas", 0) >= obj["spec"]["replicas"]
    return not is_being_deleted(obj)
