"""Reads as much of the cluster as some deletions can reach, and follows them."""

from collections.abc import Mapping

from faros_migrate.changes.cascade import Forecast
from faros_migrate.changes.change_set import ChangeSet
from faros_migrate.manifests.metadata import Key, is_custom
from faros_migrate.owners import survey
from faros_migrate.owners.kubernetes_made import CLAIM
from faros_migrate.owners.ownership import Ownership
from namespacecheck.analysis.forecast import STRICT_MINOR
from namespacecheck.kube.client import Client
from namespacecheck.objects import ObjectId


def follow(client: Client, causes: Mapping[Key, str]) -> tuple[Ownership, ChangeSet]:
    """`causes` say why each object is deleted. One that does not exist deletes nothing."""

    def within(namespaces: set[str]) -> tuple[Ownership, ChangeSet]:
        ownership = survey.from_cluster(client, namespaces)
        found = {ownership.by_key[key].id: cause for key, cause in causes.items() if key in ownership.by_key}
        return ownership, Forecast(ownership).if_deleted(found)

    namespaces = {namespace for _, _, namespace, _ in causes}
    # An older collector follows a reference from any namespace.
    if "" not in namespaces and client.minor >= STRICT_MINOR:
        ownership, changes = within(namespaces)
        if not any(map(_reaches_further, changes.losses)):
            return ownership, changes
    return within(set())


def _reaches_further(lost: ObjectId) -> bool:
    """A claim has a volume, and a custom resource may be an owner with objects anywhere."""
    return lost.group_kind == CLAIM or is_custom({"apiVersion": lost.api_version})
