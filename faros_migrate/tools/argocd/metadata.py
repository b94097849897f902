"""The labels and annotations that Argo CD writes and obeys."""

from collections.abc import Collection, Iterable, Mapping

from faros_migrate.manifests.metadata import CRD, Marks, key_from
from faros_migrate.releases import metadata as helm
from faros_migrate.tools.holds import Evidence
from namespacecheck.objects import Json

TRACKING_ID = "argocd.argoproj.io/tracking-id"
INSTANCE = "app.kubernetes.io/instance"
HOOK, OPTIONS = "argocd.argoproj.io/hook", "argocd.argoproj.io/sync-options"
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
    """How Argo CD tells its objects. Unless argocd-cm says, that is by label before 3.0, and then by annotation."""

    def __init__(self, evidence: Evidence) -> None:
        bodies = evidence.bodies.get(("", "ConfigMap"), ())
        settings: list[Json] = [each for each in bodies if each["metadata"]["name"] == SETTINGS]
        data = [each.get("data") or {} for each in settings]
        self.namespaces = {each["metadata"].get("namespace", "") for each in settings}
        self.labels = [str(each.get("application.instanceLabelKey") or INSTANCE) for each in data]
        self.labels = self.labels or [_OWN_INSTANCE, INSTANCE]
        self._methods = {each.get("application.resourceTrackingMethod") for each in data} - {None, ""}
        self._evidence, self._annotates = evidence, False
        self._searched: Mapping[str, Marks] | None = None

    def instance_named_by(self, marks: Marks) -> tuple[str, bool]:
        """Returns the Application that the object names, and whether it was surely Argo CD that wrote that."""
        if TRACKING_ID in marks.annotations and self._methods != {"label"}:
            return ("", False) if is_copy(marks) else (_annotated(marks), True)
        # Charts set the default label too, and controllers copy any.
        instance = next(filter(None, map(marks.labels.get, self.labels)), "")
        return instance, bool(instance) and was_written(marks)

    def tracks(self, marks: Marks, instances: Collection[str], *, has_synced: bool) -> bool | None:
        """Whether the Application of these names takes the object for its own. None if that was not seen."""
        if not marks.seen:
            return None
        if TRACKING_ID in marks.annotations and self._methods != {"label"}:
            return _annotated(marks) in instances
        if not any(marks.labels.get(label) in instances for label in self.labels):
            may_be_labelled = not self.namespaces and any(each in instances for each in marks.labels.values())
            return None if may_be_labelled and not self._is_seen_to_annotate() else False
        if self._methods:
            return None if "label" in self._methods and len(self._methods) > 1 else "label" in self._methods
        return False if self._is_seen_to_annotate() else (has_synced or was_written(marks) or None)

    def labels_written(self, live: Marks, instances: Collection[str]) -> list[str]:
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


def was_written(marks: Marks) -> bool:
    return any(manager.startswith("argocd") for manager in marks.managers)


def is_copy(marks: Marks) -> bool:
    """Whether its tracking annotation is of another object. At cluster scope the namespace in that is arbitrary."""
    group_kind, _, path = marks.annotations.get(TRACKING_ID, "").partition(":")[2].partition(":")
    (group, _, kind), (namespace, _, name) = group_kind.partition("/"), path.partition("/")
    return (
        TRACKING_ID in marks.annotations
        and key_from(group, kind, marks.id.namespace and namespace, name) != marks.key
    )


def skips(marks: Marks) -> str:
    group, kind = marks.id.group_kind
    if kind in _EXCLUDED.get(group, ()):
        return f"from 3.0 the default resource.exclusions in argocd-cm leave out every {kind}"
    return f"it has {HOOK}: Skip" if marks.annotations.get(HOOK, "").strip() == "Skip" else ""


def hook(marks: Marks) -> str:
    """Returns the annotation that makes the object a hook. Helm's counts only where Argo CD's own is absent."""
    if HOOK in marks.annotations:
        return "" if skips(marks) else HOOK
    return "" if marks.annotations.get(helm.HOOK, "crd-install") == "crd-install" else helm.HOOK


def options_of(marks: Marks) -> list[str]:
    return list(filter(None, marks.annotations.get(OPTIONS, "").replace(" ", "").split(",")))


def spared_by_removal(marks: Marks, of_the_application: Iterable[str]) -> str:
    """Says why deleting an Application that tracks the object leaves it, if it does."""
    if marks.key[:2] == CRD:
        return "Argo CD deletes no CustomResourceDefinition with an Application."
    if marks.owners:
        return "Argo CD deletes no object that has an owner reference."
    if _forbids("Delete", marks, of_the_application):
        return "Its sync options, or the Application's, have Delete=false."
    return "It has Helm's keep policy." if helm.is_kept(marks) else ""


def spared_by_pruning(marks: Marks, of_the_application: Iterable[str]) -> str:
    """Likewise for a sync with pruning. It completes "The Application leaves it behind, because ..."."""
    if marks.owners:
        return "it has an owner reference"
    if hook(marks) or is_copy(marks):
        return "it is a hook" if hook(marks) else "its tracking annotation is a copy"
    forbidden = _forbids("Prune", marks, of_the_application)
    return "its sync options, or the Application's, have Prune=false" if forbidden else ""


def _forbids(verb: str, marks: Marks, of_the_application: Iterable[str]) -> bool:
    """The object's own option comes first."""
    options = (each for each in (*options_of(marks), *of_the_application) if each.startswith(f"{verb}="))
    return next(options, "") == f"{verb}=false"


def _annotated(marks: Marks) -> str:
    return marks.annotations[TRACKING_ID].partition(":")[0]
