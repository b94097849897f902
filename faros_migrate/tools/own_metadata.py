"""The labels and annotations that people gave an object, apart from those that tools left on it."""

from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.releases.metadata import MANAGED_BY
from faros_migrate.tools import others
from faros_migrate.tools.registry import TOOLS
from namespacecheck.objects import Json

_DOMAINS = (
    *("argocd.argoproj.io", "fluxcd.io", "flux.weave.works", "helm.sh", "kapp.k14s.io", "faros-migrate"),
    *("kubectl.kubernetes.io", "applyset.kubernetes.io", "config.kubernetes.io", "config.k8s.io"),
    "operator-sdk",
)
_NAMES = ("app.kubernetes.io/managed-by", "app.kubernetes.io/instance", "kubernetes.io/change-cause")
_OF_OLD_CHARTS = ("heritage", "release", "chart")


def own_metadata(body: Json) -> Json:
    """For a copy of the object. With a tool's labels, that tool would take it for its own, and prune it."""
    metadata = body["metadata"]
    names = (*_NAMES, *(_OF_OLD_CHARTS if "heritage" in (metadata.get("labels") or {}) else ()))

    def is_a_tools(name: str) -> bool:
        domain, slash, rest = name.partition("/")
        in_domain = bool(slash) and any(f".{domain}".endswith(f".{each}") for each in _DOMAINS)
        return in_domain or name in names or rest == "last-applied-configuration"

    parts = {
        part: {name: value for name, value in (metadata.get(part) or {}).items() if not is_a_tools(name)}
        for part in ("labels", "annotations")
    }
    return {part: entries for part, entries in parts.items() if entries}


def ownership_metadata_on(body: Json) -> dict[str, list[str]]:
    """Returns the labels and annotations that only say who has the object, and that a new owner rewrites."""
    meta = ObjectMeta.of(body)
    names = [name for tool in TOOLS.values() for name in tool.ownership_metadata]
    names += [MANAGED_BY] * (meta.labels.get(MANAGED_BY) in ("Helm", "Tiller"))
    theirs = others.metadata_of_managers(meta)
    return {
        part: [name for name in names if name in entries] + theirs[part]
        for part, entries in (("labels", meta.labels), ("annotations", meta.annotations))
    }
