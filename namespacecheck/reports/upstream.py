"""What scripts expect of the Go namespacecheck that came with Faros: its lines, and its apply.json."""

import os
import stat
from collections.abc import Sequence

from namespacecheck import faros
from namespacecheck.analysis import naming, rules
from namespacecheck.analysis.rules import Finding
from namespacecheck.analysis.snapshot import Snapshot
from namespacecheck.errors import CannotTell
from namespacecheck.formats.output import to_json
from namespacecheck.objects import Json, Obj


def lines(findings: Sequence[Finding], *, complete: bool) -> list[str]:
    """Word for word, the two spaces included."""
    owned = [
        (finding, finding.owner)
        for finding in findings
        if finding.owner and finding.object.kind == faros.GIT_TRACK_OBJECT.kind
    ]
    if not owned:
        # Scripts take this line for a clean cluster.
        return ["no cross-namespace owner references detected!"] if complete else []
    return [
        f"gittrackobject {finding.object.uid} has owner in namespace  "
        + ("" if finding.rule in rules.OWNER_GONE else owner.namespace)
        for finding, owner in owned
        if finding.severity == rules.ERROR
    ]


def cluster_git_tracks(snapshot: Snapshot) -> list[Json]:
    """One for each GitTrack that owns a ClusterGitTrackObject."""
    owners = {
        reference.uid
        for obj in snapshot.objects
        if obj.id.kind == faros.CLUSTER_GIT_TRACK_OBJECT.kind
        for reference in obj.owners
    }
    tracks = [obj for obj in snapshot.objects if faros.is_track(obj.id)]
    specs = {
        track.id: naming.moved_spec(_spec(track), track.id.namespace, cluster_scoped=True)
        for track in tracks
        if track.id.namespace and track.id.uid in owners
    }
    # Applying the file must not change a ClusterGitTrack that exists, nor make a second one of it.
    existing = {track.id.name: _spec(track) for track in tracks if not track.id.namespace}
    names = naming.new_names(list(specs), set(existing))
    present = [
        naming.moved_spec(spec, (spec.get("deployKey") or {}).get("secretNamespace", ""), cluster_scoped=True)
        for spec in existing.values()
    ]
    return [
        naming.track_manifest(names[source], "", specs[source])
        for source in sorted(specs)
        if specs[source] not in present
    ]


def _spec(track: Obj) -> Json:
    spec = (track.body or {}).get("spec")
    if not (
        isinstance(spec, dict) and spec.get("repository") and isinstance(spec.get("deployKey") or {}, dict)
    ):
        raise CannotTell(
            f"{track.id} has no usable spec in the dump. Dump it again with kubectl get -o json."
        )
    return spec


def write_list(path: str, manifests: list[Json], inputs: Sequence[str]) -> None:
    """For its owner only: a repository URL may hold a password."""
    text = to_json({"apiVersion": "v1", "kind": "List", "metadata": {}, "items": manifests}) + "\n"
    try:
        if os.path.exists(path) and any(
            os.path.exists(each) and os.path.samefile(path, each) for each in inputs
        ):
            raise CannotTell(f"--output {path} is one of the dumps. Choose another file.")
        with open(
            path, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)
        ) as file:
            if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                os.fchmod(file.fileno(), 0o600)
            file.write(text)
    except OSError as error:
        raise CannotTell(f"Cannot write {path}: {error.strerror}.") from error
