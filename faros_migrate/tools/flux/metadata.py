"""The labels and annotations that Flux writes and obeys."""

from faros_migrate.manifests.metadata import Marks
from faros_migrate.tools.holds import OwnerId

KUSTOMIZE, HELM, SOURCE = (f"{name}.toolkit.fluxcd.io" for name in ("kustomize", "helm", "source"))
KEEP, NO_SUBSTITUTION = {f"{KUSTOMIZE}/prune": "disabled"}, {f"{KUSTOMIZE}/substitute": "disabled"}
MERGE = {f"{KUSTOMIZE}/ssa": "merge"}


def label_names(group: str) -> tuple[str, str]:
    return f"{group}/namespace", f"{group}/name"


def labels_of(group: str, owner: OwnerId) -> dict[str, str]:
    return dict(zip(label_names(group), owner.name.split("/"), strict=True))


def is_set(marks: Marks, switch: str, value: str) -> bool:
    places = marks.labels, marks.annotations
    return any(place.get(f"{KUSTOMIZE}/{switch}", "").lower() == value.lower() for place in places)


def opt_out(marks: Marks) -> str:
    """Returns the label or annotation for which Flux leaves the object alone, in git or in the cluster."""
    switches = (("reconcile", "disabled"), ("ssa", "Ignore"))
    return next(
        (f"{KUSTOMIZE}/{name}: {value}" for name, value in switches if is_set(marks, name, value)), ""
    )


def is_only_created(marks: Marks) -> bool:
    return is_set(marks, "ssa", "IfNotPresent")


def is_kept(marks: Marks) -> bool:
    return bool(opt_out(marks)) or is_set(marks, "prune", "disabled")
