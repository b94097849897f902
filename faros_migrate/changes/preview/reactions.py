"""What a controller deletes because an apply changes a field of an object that stays."""

from collections.abc import Iterator

from faros_migrate.manifests.metadata import Key, key_of
from faros_migrate.owners.kubernetes_made import CLAIM, STATEFUL_SET, VOLUME, deletes_claims, ordinals
from faros_migrate.tools.holds import OwnerId
from faros_migrate.tools.records import Records
from namespacecheck.objects import Json, ObjectId


def deletions(live: Json, synced: Json, records: Records) -> Iterator[tuple[Key, str]]:
    """Each with the cause."""
    identity, spec = ObjectId.of(live), synced.get("spec") or {}
    if identity.group_kind == STATEFUL_SET and deletes_claims(spec, "whenScaled"):
        cause = f"{identity} is scaled down, and has the retention policy whenScaled: Delete."
        for ordinal in set(ordinals(live["spec"])) - set(ordinals(spec)):
            for template in spec.get("volumeClaimTemplates") or ():
                name = f"{template['metadata']['name']}-{identity.name}-{ordinal}"
                yield (*CLAIM, identity.namespace, name), cause
    elif identity.group_kind == VOLUME and spec.get("persistentVolumeReclaimPolicy") == "Delete":
        if (live.get("status") or {}).get("phase") == "Released":
            yield key_of(identity), "It has no claim any more, and its reclaim policy becomes Delete."
    elif (change := records.redeclared(live, synced)) and change.uninstalls:
        release, why = change.uninstalls
        yield from uninstalled(release, f"{identity} uninstalls it, as {why}.", records)


def uninstalled(release: OwnerId, cause: str, records: Records) -> Iterator[tuple[Key, str]]:
    holds = records.releases[release].holds if release in records.releases else {}
    return ((key, cause) for key, hold in holds.items() if hold.removal_deletes is not False)
