"""Each thing that holds once a hand-over is complete."""

from collections.abc import Collection
from contextlib import suppress

from faros_migrate.faros.survey import list_tracks
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.operations.handoff import workloads
from faros_migrate.operations.handoff.plan import Handed, HandoffPlan
from faros_migrate.operations.transfer.baseline import saved_baseline
from faros_migrate.operations.transfer.comparison import unchanged
from faros_migrate.runs.history import History
from faros_migrate.runs.verification import Check, Examined, judge
from namespacecheck import faros
from namespacecheck.cluster.live import NoFaros
from namespacecheck.kube.client import Client
from namespacecheck.objects import Json


def examine(client: Client, history: History, accepted: Collection[str]) -> Examined:
    plan = history.plan_as(HandoffPlan)
    arrival = workloads.arrival(client, plan.owner, plan.objects)
    compared, uids = unchanged(plan.objects, arrival.live, saved_baseline(history), accepted, "workload")
    checks = [
        # The plan could only go ahead with its rivals if the operator accepted them.
        arrival.one_owner(accepted, history.excused.get("one-owner", ()), Handed.had_rival),
        *compared,
        _no_faros_claim(client, plan, arrival.live),
        *arrival.syncs(accepted),
    ]
    return Examined(
        checks, len(plan.objects), uids, arrival.unseen(accepted), tracked_objects=len(plan.objects)
    )


def _no_faros_claim(client: Client, plan: HandoffPlan, live: list[tuple[Handed, Json]]) -> Check:
    left = [tracked.id for _, tracked in workloads.tracked_now(client, plan.objects)]
    with suppress(NoFaros):
        left += [track.id for track in list_tracks(client) if track.id.path in {t.path for t in plan.tracks}]
    for handed, body in live:
        meta = ObjectMeta.of(body)
        if faros.LAST_APPLIED in meta.annotations or any(map(faros.is_tracked, meta.owners)):
            left.append(handed.object)
    passed = "The tracks and their tracked objects are gone, and no workload refers to Faros."
    return judge("no-faros-claim", left, passed, "Faros still holds these objects, or holds them again.")
