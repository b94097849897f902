"""What a Kustomization or a HelmRelease says."""

import hashlib
from typing import Any

import msgspec

from faros_migrate.manifests.metadata import Key, key_from
from faros_migrate.releases.metadata import LONGEST_NAME
from faros_migrate.tools.flux.metadata import HELM, KUSTOMIZE
from faros_migrate.tools.holds import OwnerId, without_nulls
from namespacecheck.objects import Json, ObjectId

KUSTOMIZATION, HELM_RELEASE = (KUSTOMIZE, "Kustomization"), (HELM, "HelmRelease")
_HASH_LENGTH = 12


class Spec(msgspec.Struct, rename="camel", frozen=True):
    suspend: bool = False
    kube_config: Any = None
    """With it, the objects are in another cluster."""
    prune: bool = False
    deletion_policy: str = ""
    release_name: str = ""
    target_namespace: str = ""
    storage_namespace: str = ""
    interval: Any = None
    drift_detection: Json = {}

    @property
    def cascades(self) -> bool:
        """Whether deleting a Kustomization deletes its objects."""
        return self.prune if self.deletion_policy in ("", "MirrorPrune") else self.deletion_policy != "Orphan"

    def name_of_release(self, name: str) -> str:
        """For a HelmRelease of that name."""
        name = self.release_name or "-".join(filter(None, (self.target_namespace, name)))
        digest = hashlib.sha256(name.encode()).hexdigest()[:_HASH_LENGTH]
        return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - _HASH_LENGTH - 1]}-{digest}"


class _Entry(msgspec.Struct):
    id: str


class _Inventory(msgspec.Struct):
    entries: list[_Entry] = []


class _Snapshot(msgspec.Struct, rename="camel"):
    name: str = ""
    namespace: str = ""
    chart_name: str = ""


class _Status(msgspec.Struct, rename="camel"):
    conditions: list[Json] = []
    inventory: _Inventory | None = None
    storage_namespace: str = ""
    history: list[_Snapshot] = []
    last_release_revision: int = 0
    """What stood for the history before helm.toolkit.fluxcd.io/v2beta2."""


class Declaration(msgspec.Struct):
    spec: Spec = Spec()
    status: _Status | None = None

    @staticmethod
    def of(body: Json) -> "Declaration":
        return msgspec.convert(without_nulls(body), Declaration)

    def release(self, path: str) -> OwnerId:
        """Returns the release that it last wrote and would uninstall, or else the one to come."""
        (namespace, _, name), status = path.partition("/"), self.status or _Status()
        name = status.history[0].name if status.history else self.spec.name_of_release(name)
        return OwnerId(
            "helm", f"{status.storage_namespace or self.spec.storage_namespace or namespace}/{name}"
        )


def inventory_key(entry: str) -> Key:
    """From `NAMESPACE_NAME_GROUP_KIND`, in which a colon in the name is two underscores."""
    namespace, _, rest = entry.partition("_")
    rest, _, kind = rest.rpartition("_")
    name, _, group = rest.rpartition("_")
    return key_from(group, kind, namespace, name.replace("__", ":"))


def ready(body: Json) -> Json:
    conditions = (body.get("status") or {}).get("conditions") or []
    return next((condition for condition in conditions if condition.get("type") == "Ready"), {})


def source_of(body: Json) -> list[object]:
    """Returns what decides which manifests it reads, and where it puts them."""
    spec = body.get("spec") or {}
    chart = ((spec.get("chart") or {}).get("spec") or {}).get("chart")
    return [*map(spec.get, ("path", "sourceRef", "chartRef", "targetNamespace")), chart]


def changed_target(helm_release: Json, chart: Json | None = None) -> str:
    """Says why helm-controller uninstalls the release before it goes on. `chart` is its live HelmChart."""
    identity, declaration = ObjectId.of(helm_release), Declaration.of(helm_release)
    spec, status = declaration.spec, declaration.status
    if not (status and status.history):
        return ""
    last, wanted = status.history[0], (helm_release["spec"].get("chart") or {}).get("spec") or {}
    # In git the chart is a path, and only the HelmChart says which name the chart there has.
    is_named = (wanted.get("sourceRef") or {}).get("kind") == "HelmRepository"
    chart_name = (
        wanted.get("chart") if is_named else ((chart or {}).get("status") or {}).get("observedChartName")
    )
    path = None if is_named else ((chart or {}).get("spec") or {}).get("chart")
    then_and_now = {
        "release name": (last.name, spec.name_of_release(identity.name)),
        "target namespace": (last.namespace, spec.target_namespace or identity.namespace),
        "storage namespace": (status.storage_namespace, spec.storage_namespace or identity.namespace),
        "chart's name": (last.chart_name, chart_name),
        "chart's path, and perhaps its name,": (path, wanted.get("chart")),
    }
    changes = (
        f"its {what} changes from {then} to {now}"
        for what, (then, now) in then_and_now.items()
        if then and now and then != now
    )
    return next(changes, "")
