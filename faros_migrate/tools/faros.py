"""Faros, which holds by owner references. It lets go in a hand-over, by `faros_migrate.faros`."""

from collections.abc import Iterator, Sequence

from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.tools.base import UnlistingTool
from faros_migrate.tools.holds import Hold, OwnerId, Unit, by_reference
from namespacecheck import faros
from namespacecheck.objects import ObjectId, OwnerRef


class Faros(UnlistingTool):
    name, example = "faros", "faros:GitTrack gitops/shop"
    name_pattern = r"\w+ \S+"
    reads, how_to_suspend = (), "Scale Faros to zero."
    manifest_annotation = faros.LAST_APPLIED

    def holds(self, meta: ObjectMeta, found: Sequence[Hold]) -> Iterator[Hold]:
        for reference in meta.owners:
            if faros.is_track(reference) or faros.is_tracked(reference):
                yield self._hold(meta, reference)

    def units(self) -> Iterator[Unit]:
        for meta in self.evidence.by_uid.values():
            if meta.key[0] == faros.GROUP:
                yield Unit(OwnerId(self.name, str(meta.id)), meta.id)

    def is_marked_to_keep(self, meta: ObjectMeta) -> bool:
        return False

    def _hold(self, meta: ObjectMeta, reference: OwnerRef) -> Hold:
        """A workload's owner is its track, where that is known, and not its tracked object."""
        child, tracked = meta, self.evidence.by_uid.get(reference.uid)
        tracks = list(filter(faros.is_track, tracked.owners)) if tracked else []
        if tracked and tracks and faros.is_tracked(reference):
            child, reference = tracked, tracks[0]
        parent = self.evidence.by_uid.get(reference.uid)
        # A reference does not say its owner's namespace. Only a GitTrackObject is surely in its child's.
        place = child.id.namespace if reference.kind == faros.GIT_TRACK_OBJECT.kind else ""
        name = str(parent.id if parent else ObjectId("", reference.kind, place, reference.name))
        return by_reference(OwnerId(self.name, name), self.evidence.exists(reference), meta, "controls")


TOOLS = (Faros,)
