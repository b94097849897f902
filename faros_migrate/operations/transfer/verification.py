"""Each thing that holds once a transfer is complete."""

from collections.abc import Collection, Mapping

from faros_migrate.operations.transfer.exposure import exposure
from faros_migrate.operations.transfer.new_owner import Arrival
from faros_migrate.operations.transfer.parties import Parties
from faros_migrate.operations.transfer.plan import TransferPlan
from faros_migrate.runs.history import History
from faros_migrate.runs.verification import Check, Examined, judge
from faros_migrate.takeover import checks, pods
from faros_migrate.takeover.baseline import differing, saved_baseline
from faros_migrate.tools import others
from faros_migrate.tools.interface import Owner
from faros_migrate.tools.marks import Marks
from faros_migrate.tools.records import merged
from faros_migrate.tools.unknown import Unknown
from namespacecheck.kube.client import Client
from namespacecheck.objects import ObjectId
from namespacecheck.text import some


def examine(client: Client, history: History, accepted: Collection[str]) -> Examined:
    move, baseline = history.plan_as(TransferPlan).move, saved_baseline(history)
    parties = Parties.look(client, move, history)
    arrival = Arrival.of(parties)
    exposed = exposure(parties, (body for _, body in arrival.live))
    held = {side.owner: parties.holds_again(side) for side in parties.giving}
    unspared = [edit for side in parties.giving for edit in parties.old[side.owner].spare(side.spared)]
    unchanged, uids = checks.unchanged(move.objects, arrival.live, baseline, accepted, "object")
    found = [
        *unchanged,
        pods.not_replaced(client, arrival.live, baseline, accepted),
        _one_owner(arrival, accepted),
        _no_old_claim(parties, held),
        judge(
            "containers",
            [*exposed.containers, *(ObjectId.of(edit.body) for edit in unspared)],
            "No old owner can delete a Namespace, CRD or other object that these go with.",
            "An old owner can delete these objects, and those that moved would be deleted with them.",
            excused="container-stays" in accepted,
        ),
        judge(
            "field-managers",
            [ObjectId.of(edit.body) for edit in parties.clearings()],
            "No old owner manages a field.",
            "An old owner still manages fields of these objects.",
        ),
        _protected(parties, arrival, accepted),
        nothing_frozen(parties),
        *checks.syncs(arrival, accepted),
    ]
    unseen = [] if "claims-unseen" in accepted else [*checks.unseen(arrival, accepted), *exposed.unseen]
    doubts = {owner: answer for owner, answer in held.items() if isinstance(answer, Unknown)}
    unseen += [f"Whether {owner} has let go is not known. {doubt.reason}" for owner, doubt in doubts.items()]
    return Examined(found, len(move.objects), uids, unseen)


def nothing_frozen(parties: Parties) -> Check:
    frozen = [ObjectId.of(edit.body) for edit in parties.thaws(parties.move.old)]
    return judge(
        "thawed",
        frozen,
        "Nothing is left frozen.",
        "A transfer has stopped these owners, and not resumed them.",
    )


def _no_old_claim(parties: Parties, held: Mapping[Owner, list[ObjectId] | Unknown]) -> Check:
    again = [obj for objects in held.values() if not isinstance(objects, Unknown) for obj in objects]
    unseen = [side.owner for side in parties.giving if side.unseen]
    passed = "No old owner has the objects in a record, or its marks on them."
    if unseen and not again:
        objects = [moved.object for owner in unseen for moved in parties.move.objects_of(owner)]
        doubt = f"The record of {some(unseen)} was not seen, and may still list these objects."
        return judge("no-old-claim", objects, passed, doubt, excused=True)
    failed = "An old owner has these objects again, and could delete them. Run the transfer again."
    return judge("no-old-claim", again, passed, failed)


def _protected(parties: Parties, arrival: Arrival, accepted: Collection[str]) -> Check:
    """No check asks for the guard against an old release: the helm commands that it outlasts do end."""
    lasting = [side for side in parties.giving if parties.old[side.owner].can_take_back()]
    running = [side for side in lasting if parties.old[side.owner].reconciles]
    bare = []
    guards: dict[str, str] = {}
    for moved, body in arrival.live:
        marks = Marks.of(body)
        guards |= dict(parties.guards(moved, marks, lasting).items() & marks.annotations.items())
        if differing(body, {"annotations": parties.guards(moved, marks, running)}):
            bare.append(moved.object)
    dangers = [f"{side.owner} could list them again" for side in running] + _rollbacks(parties)
    late = [
        f"a command that began earlier could restore the records of {s.owner}"
        for s in lasting
        if s not in running
    ]
    kept = some(f"{name}: {value}" for name, value in sorted(guards.items()))
    passed = f"They keep {kept}, since {', and '.join(dangers + late)}. Remove it only once that has passed."
    passed = passed if kept else "They need no guard."
    failed = (
        f"These lack their guard, and {', and '.join(dangers)}. Put it back, or pass --accept unprotected."
    )
    return judge("protected", bare, passed, failed, excused="unprotected" in accepted)


def _rollbacks(parties: Parties) -> list[str]:
    release = parties.destination.release
    if revisions := sorted({number for numbers in parties.unlisted.values() for number in numbers}):
        which = f"revision{'s' * (len(revisions) > 1)} {some(revisions, 10)}"
        return [f"a rollback to {which} of {release} would delete them"]
    return [f"no deployed revision of {release} lists them"] * bool(parties.unlisted)


def _one_owner(arrival: Arrival, accepted: Collection[str]) -> Check:
    new, wrong = arrival.party.owner, {}
    for moved, body in arrival.live:
        holds = [hold for hold in merged(arrival.records.holds(Marks.of(body))) if hold.contends]
        rivals = [hold for hold in holds if new not in (hold.owner, hold.through)]
        if rivals or not (holds and arrival.is_adopted(moved, body)):
            wrong[moved.object] = rivals, arrival.is_adopted(moved, body)
    excused = all(
        ("other-manager" in accepted or not rivals)
        and all(map(others.is_other, rivals))
        and (adopted or "stranded-objects" in accepted)
        for rivals, adopted in wrong.values()
    )
    found = some(f"{obj} has {some(h.owner for h in rivals) or 'none'}" for obj, (rivals, _) in wrong.items())
    return judge(
        "one-owner",
        wrong,
        f"{new} alone claims each object.",
        f"{new} should be the one owner of each object, but {found}.",
        excused=excused,
    )
