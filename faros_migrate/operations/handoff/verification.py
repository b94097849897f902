"""Each thing that holds once a hand-over is complete."""

from collections.abc import Collection
from contextlib import suppress

from faros_migrate.faros.survey import list_tracks
from faros_migrate.operations.handoff import workloads
from faros_migrate.operations.handoff.new_owner import HandoffTakeover
from faros_migrate.operations.handoff.plan import HandoffPlan
from faros_migrate.runs.verification import Check, Uids, judge
from faros_migrate.takeover import checks
from faros_migrate.takeover.baseline import Baseline
from faros_migrate.tools.marks import Marks
from namespacecheck import faros
from namespacecheck.cluster.live import NoFaros
from namespacecheck.kube.client import Client
from namespacecheck.text import some


def examine(
    client: Client,
    plan: HandoffPlan,
    baseline: list[Baseline],
    accepted: Collection[str],
    let_go: Collection[str],
) -> tuple[list[Check], Uids, list[str]]:
    """The checks, the count of UIDs, and what could not be seen. `let_go` has the stranded objects' UIDs."""
    takeover = workloads.look(client, plan.owner, plan.objects)
    unchanged, uids = checks.unchanged(plan.objects, takeover.live, baseline, accepted, "workload")
    found = [
        _one_owner(takeover, accepted, let_go),
        *unchanged,
        _no_faros_claim(client, plan, takeover),
        *checks.syncs(takeover, accepted),
    ]
    return found, uids, checks.unseen(takeover, accepted)


def _one_owner(takeover: HandoffTakeover, accepted: Collection[str], let_go: Collection[str]) -> Check:
    title = takeover.title
    wrong = [
        (handed, claims)
        for handed, body in takeover.live
        if len(claims := takeover.claims(body)) != 1 or not takeover.is_adopted(handed, body)
    ]
    expected = {handed.object for handed, body in takeover.live if takeover.is_expected(handed, body)}
    # The plan could only go ahead with these if the operator accepted them.
    foreseen = all(
        {str(claim) for claim in claims} & {str(rival) for rival in handed.rivals}
        or not (handed.object in expected or claims)
        or handed.object.uid in let_go
        for handed, claims in wrong
    )
    owners = some(f"{handed.object} has {some(claims) or 'none'}" for handed, claims in wrong)
    return judge(
        "one-owner",
        [handed.object for handed, _ in wrong],
        f"{title} alone claims each object.",
        f"{title} should be the one owner of each object, but {owners}.",
        excused=foreseen or "stranded-objects" in accepted,
    )


def _no_faros_claim(client: Client, plan: HandoffPlan, takeover: HandoffTakeover) -> Check:
    left = [tracked.id for _, tracked in workloads.tracked_now(client, plan.objects)]
    with suppress(NoFaros):
        left += [track.id for track in list_tracks(client) if track.id.path in {t.path for t in plan.tracks}]
    for handed, body in takeover.live:
        marks = Marks.of(body)
        if faros.LAST_APPLIED in marks.annotations or any(map(faros.is_tracked, marks.owners)):
            left.append(handed.object)
    passed = "The tracks and their tracked objects are gone, and no workload has a mark of Faros."
    return judge("no-faros-claim", left, passed, "Faros still claims these objects, or claims them again.")
