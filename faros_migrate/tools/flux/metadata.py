"""The labels and annotations that Flux writes and obeys."""

from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.tools.holds import OwnerId

KUSTOMIZE, HELM, SOURCE = (f"{name}.toolkit.fluxcd.io" for name in ("kustomize", "helm", "source"))
KEEP, NO_SUBSTITUTION = {f"{KUSTOMIZE}/prune": "disabled"}, {f"{KUSTOMIZE}/substitute": "disabled"}
MERGE = {f"{KUSTOMIZE}/ssa": "merge"}


def label_names(group: str) -> tuple[str, str]:
    return f"{group}/namespace", f"{group}/name"


def labels_of(group: str, owner: OwnerId) -> dict[str, str]:
    return dict(zip(label_names(group), owner.name.split("/"), strict=True))


def is_set(meta: ObjectMeta, switch: str, value: str) -> bool:
    places = meta.labels, meta.annotations
    return any(place.get(f"{KUSTOMIZE}/{switch}", "").lower() == value.lower() for place in places)


def opt_out(meta: ObjectMeta) -> str:
    """Returns the label or annotation for which Flux leaves the object alone, in git or in the cluster."""
    switches = (("reconcile", "disabled"), ("ssa", "Ignore"))
    return next((f"{KUSTOMIZE}/{name}: {value}" for name, value in switches if is_set(meta, name, value)), "")


def is_only_created(meta: ObjectMeta) -> bool:
    return is_set(meta, "ssa", "IfNotPresent")


def is_kept(meta: ObjectMeta) -> bool:
    return bool(opt_out(meta)) or is_set(meta, "prune", "disabled")


def may_drift(meta: ObjectMeta) -> bool:
    return meta.label_or_annotation(f"{HELM}/driftDetection") == "disabled"
