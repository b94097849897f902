"""Flux v1 and its Helm operator. Neither keeps a record, so only the objects speak of them."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.tools.base import UnlistingTool
from faros_migrate.tools.holds import Hold, OwnerId, Unit, by_metadata

_SYNC_MARKS = ("fluxcd.io/sync-gc-mark", "flux.weave.works/sync-gc-mark")
_ANTECEDENTS = ("helm.fluxcd.io/antecedent", "flux.weave.works/antecedent")


class FluxV1(UnlistingTool):
    name, example = "flux-v1", "flux-v1:shop/web"
    name_pattern = r"([^/\s]+/[^/\s]+)?"
    reads, how_to_suspend = (), "Stop Flux."

    def units(self) -> Iterable[Unit]:
        return ()

    def is_marked_to_keep(self, meta: ObjectMeta) -> bool:
        return False

    def holds(self, meta: ObjectMeta, found: Sequence[Hold]) -> Iterator[Hold]:
        if antecedent := next(filter(None, map(meta.annotations.get, _ANTECEDENTS)), ""):
            owner = OwnerId(self.name, antecedent.replace(":helmrelease/", "/"))
            releases = [hold for hold in found if hold.owner.tool in ("helm", "tiller")]
            # A release that something else runs has taken the object since.
            free = [hold for hold in releases if all(other.through != hold.owner for other in found)]
            if release := next((hold for hold in free if hold.exists), free[0] if free else None):
                exists = False if release.exists is False else None
                yield replace(release, owner=owner, exists=exists, through=release.owner)
            elif not releases:
                yield by_metadata(owner, None, "a HelmRelease")
        if any(map(meta.labels.get, _SYNC_MARKS)):
            # The label is a hash, and names nothing.
            warning = "With garbage collection on, Flux deletes it once it leaves git."
            yield Hold(OwnerId(self.name), None, False, "Removing Flux v1 deletes nothing.", warning=warning)
