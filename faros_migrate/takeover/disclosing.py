"""Reads the Secrets whose data a report must not show."""

from collections.abc import Iterable

from faros_migrate.engine import BACKUP_LABEL
from faros_migrate.manifests.disclosure import Disclosure
from faros_migrate.tools.marks import Marks
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import Forbidden
from namespacecheck.kube.resource import SECRET
from namespacecheck.objects import Json, ObjectId


def secrets_beside(client: Client, objects: Iterable[ObjectId]) -> list[Json]:
    """Those of the objects' namespaces, without Helm's records."""
    namespaces = sorted({each.namespace for each in objects if each.namespace})
    query = {"fieldSelector": "type!=helm.sh/release.v1"}
    listings = client.each(lambda name: client.bodies(SECRET, namespace=name, query=query), namespaces)
    return [each for listed in listings for each in listed if BACKUP_LABEL not in Marks.of(each).labels]


def disclosure_of(
    client: Client, objects: Iterable[ObjectId], read: Iterable[Json | None], *, show_values: bool
) -> Disclosure:
    """Free text may repeat any Secret of an object's namespace, and not only those that were `read`."""
    try:
        secrets = secrets_beside(client, objects) if show_values else []
    except Forbidden as error:
        raise CannotTell(
            str(error), "To keep the data of Secrets hidden, --show-values has to read them. Or leave it out."
        ) from error
    return Disclosure([*filter(None, read), *secrets], show_values=show_values)
