"""What a controller deletes because an apply changes a field of an object that stays."""

from collections.abc import Iterator

from faros_migrate.owners.kubernetes_made import CLAIM, STATEFUL_SET, VOLUME, deletes_claims, ordinals
from faros_migrate.tools import flux
from faros_migrate.tools.interface import Owner
from faros_migrate.tools.marks import Key, key_of
from faros_migrate.tools.records import Records
from faros_migrate.tools.releases import Releases
from namespacecheck.objects import Json, ObjectId

_PLACES = ("path", "sourceRef", "chartRef", "targetNamespace", "destination")
_OF_A_SOURCE = ("repoURL", "path", "chart")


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
    elif identity.group_kind == (flux.HELM, "HelmRelease") and (change := flux.changed_target(synced)):
        yield from uninstalled(flux.release_run_by(live), f"{identity} uninstalls it, as {change}.", records)


def uninstalled(release: Owner, cause: str, records: Records) -> Iterator[tuple[Key, str]]:
    store = records.sources[release.tool]
    found = store.releases.get(release) if isinstance(store, Releases) else None
    for key, hold in found.holds.items() if found else ():
        if hold.removal_deletes is not False:
            yield key, cause


def moves_its_source(live: Json, synced: Json) -> bool:
    """Whether a Kustomization, a HelmRelease or an Application is pointed at other manifests altogether."""

    def places(spec: Json) -> list[object]:
        sources = [
            *(spec.get("sources") or ()),
            spec.get("source") or {},
            (spec.get("chart") or {}).get("spec"),
        ]
        return [
            *map(spec.get, _PLACES),
            *((each or {}).get(name) for each in sources for name in _OF_A_SOURCE),
        ]

    return places(live.get("spec") or {}) != places(synced.get("spec") or {})
