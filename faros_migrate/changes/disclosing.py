"""Reads the Secrets whose data a report must not show."""

from collections.abc import Iterable
from functools import cached_property

from faros_migrate.engine import BACKUP_LABEL
from faros_migrate.manifests.disclosure import Disclosure
from faros_migrate.manifests.metadata import ObjectMeta
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import Forbidden
from namespacecheck.kube.resource import SECRET
from namespacecheck.objects import Json, ObjectId


class SecretsBeside:
    """Those of the objects' namespaces, without Helm's records. They are listed once, if at all."""

    def __init__(self, client: Client, objects: Iterable[ObjectId]) -> None:
        self._client = client
        self._namespaces = sorted({each.namespace for each in objects if each.namespace})

    def if_readable(self) -> list[Json]:
        try:
            return self._listed
        except Forbidden:  # Then Helm's records are unread too, which blocks.
            return []

    def disclosure(self, read: Iterable[Json | None], *, show_values: bool) -> Disclosure:
        """Free text may repeat any of them, and not only the Secrets that were `read`."""
        try:
            secrets = self._listed if show_values else []
        except Forbidden as error:
            raise CannotTell(
                str(error),
                "To keep the data of Secrets hidden, --show-values has to read them. Or leave it out.",
            ) from error
        return Disclosure([*filter(None, read), *secrets], show_values=show_values)

    @cached_property
    def _listed(self) -> list[Json]:
        query = {"fieldSelector": "type!=helm.sh/release.v1"}
        listings = self._client.each(
            lambda name: self._client.bodies(SECRET, namespace=name, query=query), self._namespaces
        )
        return [
            each for listed in listings for each in listed if BACKUP_LABEL not in ObjectMeta.of(each).labels
        ]
