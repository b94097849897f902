"""Reads the Secrets whose data a report must not show."""

from collections.abc import Iterable

from faros_migrate.manifests.disclosure import Disclosure
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import Forbidden
from namespacecheck.kube.resource import SECRET
from namespacecheck.objects import Json, ObjectId


def disclosure_of(
    client: Client, objects: Iterable[ObjectId], read: Iterable[Json | None], *, show_values: bool
) -> Disclosure:
    """Free text may repeat any Secret of an object's namespace, and not only those that were `read`."""

    def secrets_in(namespace: str) -> list[Json]:
        try:
            return client.bodies(
                SECRET, namespace=namespace, query={"fieldSelector": "type!=helm.sh/release.v1"}
            )
        except Forbidden as error:
            raise CannotTell(
                f"--show-values needs to list the Secrets in {namespace}, to keep their data hidden.",
                "Get that permission, or leave the option out.",
            ) from error

    namespaces = sorted({each.namespace for each in objects if each.namespace and show_values})
    secrets = (secret for listed in client.each(secrets_in, namespaces) for secret in listed)
    return Disclosure([*filter(None, read), *secrets], show_values=show_values)
