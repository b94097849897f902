"""Reads objects by their kind, whichever version the server prefers."""

from collections.abc import Iterable
from functools import cached_property

from namespacecheck.kube.client import Client
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import GroupKind, Json


class Reader:
    """A kind that the server does not serve has no objects."""

    def __init__(self, client: Client, served: Iterable[Resource]) -> None:
        self.client, self.served = client, list(served)
        self.preferred = {resource.group_kind: resource for resource in reversed(self.served)}
        self.by_version = {(resource.api_version, resource.kind): resource for resource in self.served}
        self.failed: dict[str, str] = {}
        """Why each API version that could not be discovered could not."""

    @cached_property
    def api_versions(self) -> list[str]:
        """As Helm's capabilities list them."""
        return sorted({name for r in self.served for name in (r.api_version, f"{r.api_version}/{r.kind}")})

    def get(self, kind: GroupKind, namespace: str, name: str) -> Json | None:
        return self.client.get(self.preferred[kind], namespace, name) if kind in self.preferred else None

    def labelled(self, kind: GroupKind, namespace: str, selector: str) -> list[Json]:
        if kind not in self.preferred:
            return []
        return self.client.bodies(
            self.preferred[kind], namespace=namespace, query={"labelSelector": selector}
        )
