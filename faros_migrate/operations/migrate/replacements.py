"""The tracks that take over what GitTracks may not own."""

from dataclasses import dataclass, field

from faros_migrate.faros import tracks
from faros_migrate.faros.plan import KeyCopy
from faros_migrate.faros.track_ownership import TrackOwnership, reading
from faros_migrate.tools.own_metadata import own_metadata
from namespacecheck.analysis import naming
from namespacecheck.objects import Json, Obj, ObjectId


@dataclass
class Replacements:
    cluster_tracks: list[Json] = field(default_factory=list)
    git_tracks: list[Json] = field(default_factory=list)
    keys: list[KeyCopy] = field(default_factory=list)
    reused: list[ObjectId] = field(default_factory=list)
    of: dict[tuple[ObjectId, str], ObjectId] = field(default_factory=dict)
    """The replacement of each GitTrack in each place."""


def choose_replacements(
    ownership: TrackOwnership, moves: list[tuple[Obj, str]], *, bare: bool = False
) -> Replacements:
    """Unless `bare`, a new track has the labels and annotations of its sources."""
    replacements = Replacements()
    wanted: dict[str, dict[bytes, list[Obj]]] = {}
    for source, place in sorted(moves, key=lambda move: (move[1], move[0].id)):
        if existing := ownership.replacement(source, place):
            replacements.of[source.id, place] = existing.id
        else:
            wanted.setdefault(place, {}).setdefault(reading(source), []).append(source)
    replacements.reused = sorted(set(replacements.of.values()))

    for place, groups in wanted.items():
        taken = {track.id.name for track in ownership.installation.tracks if track.id.namespace == place}
        # Sources of equal spec share one replacement: two would compete for the same objects.
        names = naming.new_names([sources[0].id for sources in groups.values()], taken)
        for sources in groups.values():
            first = sources[0]
            manifest = naming.track_manifest(names[first.id], place, tracks.replacement_spec(first, place))
            for source in () if bare else sources:
                for part, entries in own_metadata(tracks.body_of(source)).items():
                    manifest["metadata"][part] = entries | manifest["metadata"].get(part, {})
            (replacements.git_tracks if place else replacements.cluster_tracks).append(manifest)
            replacements.of |= {(source.id, place): ObjectId.of(manifest) for source in sources}
            if place and (key := tracks.deploy_key(tracks.spec_of(first), first.id.namespace)):
                replacements.keys.append(KeyCopy(place, key[1], key[2], key[0]))
    replacements.keys = sorted(set(replacements.keys))
    return replacements
