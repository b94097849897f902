"""The labels and annotations that Argo CD writes and obeys."""

from collections.abc import Collection, Iterable, Mapping

from faros_migrate.manifests.metadata import CRD, ObjectMeta, key_from
from faros_migrate.releases import metadata as helm
from faros_migrate.tools.holds import Evidence
from namespacecheck.objects import Json

TRACKING_ID = "argocd.argoproj.io/tracking-id"
INSTANCE = "app.kubernetes.io/instance"
HOOK, OPTIONS = "argocd.argoproj.io/hook", "argocd.argoproj.io/sync-options"
WAVE = "argocd.argoproj.io/sync-wave"
SETTINGS = "argocd-cm"

_OWN_INSTANCE = "argocd.argoproj.io/instance"
"""The label that Argo CD's own chart configures."""
_EXCLUDED = {
    "": {"Endpoints"},
    "discovery.k8s.io": {"EndpointSlice"},
    "coordination.k8s.io": {"Lease"},
    "certificates.k8s.io": {"CertificateSigningRequest"},
    "cert-manager.io": {"CertificateRequest"},
}
"""The kinds in the default `resource.exclusions` that a repository may well hold."""


class Tracking:
    """How Argo CD tells its objects. Unless argocd-cm says: by label before 3.0, and by annotation since."""

    def __init__(self, evidence: Evidence) -> None:
        bodies = evidence.bodies.get(("", "ConfigMap"), ())
        settings: list[Json] = [each for each in bodies if each["metadata"]["name"] == SETTINGS]
        data = [each.get("data") or {} for each in settings]
        self.namespaces = {each["metadata"].get("namespace", "") for each in settings}
        self.labels = [str(each.get("application.instanceLabelKey") or INSTANCE) for each in data]
        self.labels = self.labels or [_OWN_INSTANCE, INSTANCE]
        self._methods = {each.get("application.resourceTrackingMethod") for each in data} - {None, ""}
        self._evidence, self._annotates = evidence, False
        self._searched: Mapping[str, ObjectMeta] | None = None

    def instance_named_by(self, meta: ObjectMeta) -> tuple[str, bool]:
        """Returns the Application that the object names, and whether Argo CD surely wrote that."""
        if TRACKING_ID in meta.annotations and self._methods != {"label"}:
            return ("", False) if is_copy(meta) else (_annotated(meta), True)
        # Charts set the default label too, and controllers copy any.
        instance = next(filter(None, map(meta.labels.get, self.labels)), "")
        return instance, bool(instance) and was_written(meta)

    def tracks(self, meta: ObjectMeta, instances: Collection[str], *, has_synced: bool) -> bool | None:
        """Whether the Application of these names takes the object for its own. None if that was not seen."""
        if not meta.seen:
            return None
        if TRACKING_ID in meta.annotations and self._methods != {"label"}:
            return _annotated(meta) in instances
        if not any(meta.labels.get(label) in instances for label in self.labels):
            may_be_labelled = not self.namespaces and any(each in instances for each in meta.labels.values())
            return None if may_be_labelled and not self._is_seen_to_annotate() else False
        if self._methods:
            return None if "label" in self._methods and len(self._methods) > 1 else "label" in self._methods
        if self._is_seen_to_annotate():
            return False
        # Charts set the default label too.
        return has_synced or was_written(meta) or meta.labels.get(INSTANCE) not in instances or None

    def may_go_by_label(self) -> bool:
        return "label" in self._methods if self._methods else not self._is_seen_to_annotate()

    def labels_written(self, live: ObjectMeta, instances: Collection[str]) -> list[str]:
        """Returns the labels that a sync sets to the Application's name."""
        if live.key[:2] == CRD:
            return []
        if self._methods:
            return self.labels[:1] if self._methods & {"label", "annotation+label"} else []
        is_by_label = TRACKING_ID not in live.annotations and self.tracks(live, instances, has_synced=False)
        return [label for label in self.labels if is_by_label and live.labels.get(label) in instances]

    def _is_seen_to_annotate(self) -> bool:
        if self._searched is not self._evidence.by_uid:
            self._searched = self._evidence.by_uid
            annotated = (each for each in self._searched.values() if TRACKING_ID in each.annotations)
            self._annotates = any(was_written(each) and not is_copy(each) for each in annotated)
        return self._annotates


def was_written(meta: ObjectMeta) -> bool:
    return any(manager.startswith("argocd") for manager in meta.managers)


def is_copy(meta: ObjectMeta) -> bool:
    """Whether its tracking annotation is another object's. At cluster scope its namespace is arbitrary."""
    group_kind, _, path = meta.annotations.get(TRACKING_ID, "").partition(":")[2].partition(":")
    (group, _, kind), (namespace, _, name) = group_kind.partition("/"), path.partition("/")
    return (
        TRACKING_ID in meta.annotations
        and key_from(group, kind, meta.id.namespace and namespace, name) != meta.key
    )


def skips(meta: ObjectMeta) -> str:
    group, kind = meta.id.group_kind
    if kind in _EXCLUDED.get(group, ()):
        return f"from 3.0 the default resource.exclusions in argocd-cm leave out every {kind}"
    return f"it has {HOOK}: Skip" if meta.annotations.get(HOOK, "").strip() == "Skip" else ""


def hook(meta: ObjectMeta) -> str:
    """Returns the annotation that makes the object a hook. Helm's counts only without Argo CD's own."""
    if HOOK in meta.annotations:
        return "" if skips(meta) else HOOK
    return "" if meta.annotations.get(helm.HOOK, "crd-install") == "crd-install" else helm.HOOK


def options_of(meta: ObjectMeta) -> list[str]:
    return list(filter(None, map(str.strip, meta.annotations.get(OPTIONS, "").split(","))))


def spared_by_removal(meta: ObjectMeta, of_the_application: Iterable[str]) -> str:
    """Says why deleting an Application that tracks the object leaves it, if it does."""
    if meta.key[:2] == CRD:
        return "Argo CD deletes no CustomResourceDefinition with an Application."
    if meta.owners:
        return "Argo CD deletes no object that has an owner reference."
    if _forbids("Delete", meta, of_the_application):
        return "Its sync options, or the Application's, have Delete=false."
    return "It has Helm's keep policy." if helm.is_kept(meta) else ""


def spared_by_pruning(meta: ObjectMeta, of_the_application: Iterable[str]) -> str:
    """Likewise for a sync with pruning. It completes "The Application leaves it behind, because ..."."""
    if meta.owners:
        return "it has an owner reference"
    if hook(meta) or is_copy(meta):
        return "it is a hook" if hook(meta) else "its tracking annotation is a copy"
    forbidden = _forbids("Prune", meta, of_the_application)
    return "its sync options, or the Application's, have Prune=false" if forbidden else ""


def _forbids(verb: str, meta: ObjectMeta, of_the_application: Iterable[str]) -> bool:
    """The object's own option comes first."""
    options = (each for each in (*options_of(meta), *of_the_application) if each.startswith(f"{verb}="))
    return next(options, "") == f"{verb}=false"


def _annotated(meta: ObjectMeta) -> str:
    return meta.annotations[TRACKING_ID].partition(":")[0]


def settings_in(evidence: Evidence) -> list[Json]:
    """The data of each argocd-cm."""
    bodies = evidence.bodies.get(("", "ConfigMap"), ())
    return [each.get("data") or {} for each in bodies if each["metadata"]["name"] == SETTINGS]
