"""Which track each tracked object belongs to, even in the middle of a migration."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from faros_migrate.faros import tracks
from faros_migrate.faros.installation import Installation
from namespacecheck import faros
from namespacecheck.analysis import naming
from namespacecheck.objects import Obj, ObjectId, OwnerRef
from namespacecheck.pages.wording import grouped


@dataclass
class Holding:
    """The objects that one track owns, or last owned, in one namespace ("" is cluster scope)."""

    track: Obj
    namespace: str
    owned: list[Obj] = field(default_factory=list)
    unowned: list[Obj] = field(default_factory=list)

    @property
    def misplaced(self) -> bool:
        """Whether Kubernetes forbids this track to own them."""
        return self.track.id.namespace not in ("", self.namespace)


def reading(track: Obj) -> bytes:
    """Equal for tracks of one kind that read the same. A GitTrack's key is always in its own namespace."""
    home = track.id.namespace
    return tracks.spec_key(tracks.replacement_spec(track, home) if home else tracks.spec_of(track))


class TrackOwnership:
    def __init__(self, installation: Installation, stranded: Collection[str] = ()) -> None:
        """Unowned objects whose UIDs are in `stranded` are left out: the operator has let them go."""
        self.installation = installation
        self.unowned: list[Obj] = []
        self.dangling: dict[ObjectId, list[Obj]] = {}
        """Objects by the track that they name and that does not exist."""
        self._by_uid = {track.id.uid: track for track in installation.tracks}
        self._by_place_and_spec = {
            (track.id.namespace, reading(track)): track for track in reversed(installation.tracks)
        }
        self._alike = grouped(installation.git_tracks, reading)
        self._successors: dict[OwnerRef, Obj | None] = {}
        self._holdings: dict[tuple[ObjectId, str], Holding] = {}
        for obj in installation.tracked:
            self._place(obj, stranded)
        self.holdings = [self._holdings[key] for key in sorted(self._holdings)]

    def replacement(self, source: Obj, namespace: str) -> Obj | None:
        """The existing track that reads what a GitTrack reads, in a namespace or at cluster scope."""
        known = self._by_place_and_spec
        return next(
            (known[place] for place in self.replacement_places(source, namespace) if place in known), None
        )

    def replacement_places(self, source: Obj, namespace: str) -> Iterator[tuple[str, bytes]]:
        """Each place and spec that would do for a replacement. It may use the key of a GitTrack alike."""
        needs_key = not namespace and tracks.deploy_key(tracks.spec_of(source), source.id.namespace)
        for track in (source, *(self._alike.get(reading(source), []) if needs_key else [])):
            yield namespace, tracks.spec_key(tracks.replacement_spec(track, namespace))

    def twins(self) -> dict[ObjectId, list[Obj]]:
        """The GitTracks that read the same as each ClusterGitTrack."""
        found: dict[ObjectId, list[Obj]] = {}
        for source in self.installation.git_tracks:
            if replacement := self.replacement(source, ""):
                found.setdefault(replacement.id, []).append(source)
        return found

    def _place(self, obj: Obj, stranded: Collection[str]) -> None:
        refs = [ref for ref in obj.owners if faros.is_track(ref)]
        for ref in refs:
            if track := self._by_uid.get(ref.uid):
                self._holding(track, obj).owned.append(obj)
                continue
            self.dangling.setdefault(ObjectId(ref.api_version, ref.kind, "", ref.name, ref.uid), []).append(
                obj
            )
            if track := self._successor(ref):
                self._holding(track, obj).unowned.append(obj)
        if not refs and obj.id.uid not in stranded:
            self.unowned.append(obj)
            if obj.last_track and (track := self._successor(obj.last_track)):
                self._holding(track, obj).unowned.append(obj)

    def _holding(self, track: Obj, obj: Obj) -> Holding:
        key = track.id, obj.id.namespace
        if key not in self._holdings:
            self._holdings[key] = Holding(track, obj.id.namespace)
        return self._holdings[key]

    def _successor(self, ref: OwnerRef) -> Obj | None:
        """The track itself or, if it is gone, the one that replaced it."""
        if ref not in self._successors:
            self._successors[ref] = self._by_uid.get(ref.uid) or self._recreated(ref)
        return self._successors[ref]

    def _recreated(self, ref: OwnerRef) -> Obj | None:
        installation = self.installation
        recreated = [t for t in installation.tracks if (t.id.kind, t.id.name) == (ref.kind, ref.name)]
        rolled_back_to = [
            track
            for track in installation.git_tracks
            if ref.name in (naming.plain_name(track.id), naming.suffixed_name(track.id))
        ]
        converted_to = [t for t in installation.cluster_tracks if t.id.name.endswith(f"-{ref.name}")]
        return next((found[0] for found in (recreated, rolled_back_to, converted_to) if found), None)
