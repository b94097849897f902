"""Are the tracks fit to be worked on?"""

from collections.abc import Iterator, Mapping

from faros_migrate.faros import tracks
from faros_migrate.faros.finalizers import foreign_finalizers
from faros_migrate.faros.notices import blocker, warning
from faros_migrate.faros.plan import FarosPlan, removed_tracks
from faros_migrate.faros.preflight.given import PreflightInput
from faros_migrate.runs.notices import Objection
from namespacecheck.analysis.forecast import STRICT_MINOR
from namespacecheck.analysis.losses import signs_of_loss
from namespacecheck.objects import Obj, ObjectId
from namespacecheck.text import some


def health(given: PreflightInput[FarosPlan]) -> Iterator[Objection]:
    for track in given.ownership.installation.tracks:
        if track.deleting:
            yield blocker(
                "track-deleting",
                f"{track.id} is being deleted.",
                [track.id],
                "Wait until it is gone. If it stays, look at its finalizers.",
            )
        elif failing := tracks.failing(track):
            yield blocker(
                "unhealthy-track",
                f"{track.id} is unhealthy now: {'; '.join(failing.values())}",
                [track.id],
                "Mend it first: a track that cannot read its files adopts nothing.",
            )


def finalizers(given: PreflightInput[FarosPlan]) -> Iterator[Objection]:
    going = [track for track in given.ownership.installation.tracks if track.id in removed_tracks(given.plan)]
    yield from undeletable(going, given.probe.finalizers if given.probe else {})


def undeletable(going: list[Obj], of_tracked: Mapping[ObjectId, list[str]]) -> Iterator[Objection]:
    held = {t.id: names for t in going if (names := foreign_finalizers(tracks.body_of(t)))} | dict(of_tracked)
    if held:
        named = (f"{obj} ({', '.join(names)})" for obj, names in sorted(held.items()))
        yield blocker(
            "finalizer",
            f"The plan deletes {some(named)}, and would wait for as long as such a finalizer stays.",
            held,
            "Remove each finalizer. If its controller is running, and removes it without deleting a "
            "workload, accept this.",
        )


def collector(given: PreflightInput[FarosPlan]) -> Iterator[Objection]:
    snapshot = given.ownership.installation.snapshot
    if signs := signs_of_loss(snapshot):
        yield blocker(
            "already-losing-objects",
            "From 1.20 Kubernetes deletes objects that are owned across namespaces, and this cluster is "
            f"losing them already, so the plan cannot see them all. {signs[0].object}: {signs[0].message}",
            {sign.object for sign in signs},
            "Check what is missing. To have ClusterGitTracks create it again, pass --path single-namespace "
            "and accept this.",
        )
    elif (snapshot.minor or 0) >= STRICT_MINOR and any(
        holding.misplaced and holding.namespace and holding.owned for holding in given.ownership.holdings
    ):
        yield warning(
            "collector-active",
            "From 1.20 the garbage collector deletes objects that are owned across namespaces as soon as it "
            "sees them.",
            [],
            "Migrate now. If the collector is stopped, keep it so until the strip is done.",
        )
