"""A resource of the API, and the built-in ones that are used by name."""

from decimal import Decimal
from urllib.parse import quote

import msgspec


class Resource(msgspec.Struct, frozen=True, order=True, rename="camel"):
    api_version: str
    kind: str
    plural: str
    namespaced: bool

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def group_kind(self) -> tuple[str, str]:
        return self.group, self.kind

    def path(self, namespace: str = "", name: str = "") -> str:
        parts = ["", "apis" if self.group else "api", self.api_version]
        if namespace and self.namespaced:
            parts += ["namespaces", quote(namespace, safe="")]
        parts.append(self.plural)
        if name:
            parts.append(quote(name, safe=":"))
        return "/".join(parts)

    def __str__(self) -> str:
        return f"{self.plural}.{self.group}" if self.group else self.plural


CONFIG_MAP = Resource("v1", "ConfigMap", "configmaps", namespaced=True)
EVENT = Resource("v1", "Event", "events", namespaced=True)
NAMESPACE = Resource("v1", "Namespace", "namespaces", namespaced=False)
POD = Resource("v1", "Pod", "pods", namespaced=True)
SECRET = Resource("v1", "Secret", "secrets", namespaced=True)
DEPLOYMENT = Resource("apps/v1", "Deployment", "deployments", namespaced=True)
STATEFUL_SET = Resource("apps/v1", "StatefulSet", "statefulsets", namespaced=True)
AUTOSCALER = Resource("autoscaling/v1", "HorizontalPodAutoscaler", "horizontalpodautoscalers", True)


def amount_of(quantity: object) -> Decimal:
    """Raises ValueError for what is no quantity."""
    from kubernetes.utils import parse_quantity  # It takes long to load, and offline commands do without.

    amount: Decimal = parse_quantity(str(quantity))
    return amount
