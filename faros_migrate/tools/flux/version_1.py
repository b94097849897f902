"""Flux v1 and its Helm operator. Neither keeps a record, so only the objects speak of them."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.releases.program import ChartRepository
from faros_migrate.tools.base import UnlistingTool
from faros_migrate.tools.declarations import Predecessor, Surveyed
from faros_migrate.tools.holds import Hold, OwnerId, Unit, by_metadata
from namespacecheck.objects import ObjectId

_SYNC_MARKS = ("fluxcd.io/sync-gc-mark", "flux.weave.works/sync-gc-mark")
_HELM_RELEASES = (("helm.fluxcd.io", "HelmRelease"), ("flux.weave.works", "HelmRelease"))
_ANTECEDENTS = ("helm.fluxcd.io/antecedent", "flux.weave.works/antecedent")


class FluxV1(UnlistingTool):
    name, example = "flux-v1", "flux-v1:shop/web"
    name_pattern = r"([^/\s]+/[^/\s]+)?"
    reads, how_to_suspend = (), "Stop Flux."
    ownership_metadata = _ANTECEDENTS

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


def predecessor(cluster: Surveyed, owner: OwnerId) -> Predecessor:
    declared = [
        b for kind in _HELM_RELEASES for b in cluster.bodies(kind) if ObjectId.of(b).path == owner.name
    ]
    urls = (((body.get("spec") or {}).get("chart") or {}).get("repository") for body in declared)
    if not declared:
        return Predecessor([], [], "")
    running = [
        ObjectId.of(body)
        for body in cluster.bodies(("apps", "Deployment"))
        if body["spec"].get("replicas") or (body.get("status") or {}).get("replicas")
        for container in body["spec"]["template"]["spec"]["containers"]
        if (container.get("image") or "").rpartition("/")[2].startswith("helm-operator")
    ]
    afterwards = (
        f"Flux v1's HelmRelease {owner.name} stays. Delete it, in git too, only while the Helm operator is "
        "stopped: a running one uninstalls the release."
    )
    repositories = [ChartRepository.at(url) for url in urls if isinstance(url, str) and url]
    return Predecessor(repositories, running, afterwards)
