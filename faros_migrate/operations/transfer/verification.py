"""Each thing that holds once a transfer is complete."""

from collections.abc import Collection, Mapping

from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.operations.transfer import comparison
from faros_migrate.operations.transfer.arrival import Arrival
from faros_migrate.operations.transfer.baseline import differing, saved_baseline
from faros_migrate.operations.transfer.exposure import exposure
from faros_migrate.operations.transfer.owners import Owners
from faros_migrate.operations.transfer.plan import Moved, TransferPlan
from faros_migrate.owners.survey import read_records
from faros_migrate.runs.history import History
from faros_migrate.runs.verification import Check, Examined, judge
from faros_migrate.tools.holds import OwnerId, Unknown
from namespacecheck.kube.client import Client
from namespacecheck.objects import ObjectId
from namespacecheck.pages.wording import sentence
from namespacecheck.text import some


def examine(client: Client, history: History, accepted: Collection[str]) -> Examined:
    move, baseline = history.plan_as(TransferPlan).move, saved_baseline(history)
    owners = Owners(read_records(client), move, history)
    arrival = owners.arrival()
    exposed = exposure(owners, (body for _, body in arrival.live))
    held = {side.owner: owners.holds_again(side) for side in owners.giving}
    unspared = [edit for side in owners.giving for edit in owners.sparing(side)]
    unchanged, uids = comparison.unchanged(move.objects, arrival.live, baseline, accepted, "object")
    found = [
        *unchanged,
        comparison.pods_not_replaced(client, arrival.live, baseline, accepted),
        arrival.one_owner(
            accepted, (), lambda _, hold: hold.is_of_other_manager and "other-manager" in accepted
        ),
        _no_old_claim(owners, held),
        judge(
            "containers",
            [*exposed.containers, *(ObjectId.of(edit.body) for edit in unspared)],
            "No old owner can delete a Namespace, CRD or other object that these go with.",
            "An old owner can delete these objects, and those that moved would be deleted with them.",
            excused="container-stays" in accepted,
        ),
        judge(
            "field-managers",
            [ObjectId.of(edit.body) for edit in owners.clearing()],
            "No old owner manages a field.",
            "An old owner still manages fields of these objects.",
        ),
        _protected(owners, arrival, accepted),
        nothing_suspended(owners),
        *arrival.syncs(accepted),
    ]
    unseen = [] if "claims-unseen" in accepted else [*arrival.unseen(accepted), *exposed.unseen]
    doubts = {owner: answer for owner, answer in held.items() if isinstance(answer, Unknown)}
    unseen += [f"Whether {owner} has let go is not known. {doubt.reason}" for owner, doubt in doubts.items()]
    # Whoever is writing a revision may have the old manifest in memory, and store it again.
    changing = (owners.old[side.owner] for side in owners.giving if not owners.old[side.owner].reconciles)
    unseen += [sentence(doing) for owner in changing if (doing := owner.state().busy)]
    return Examined(found, len(move.objects), uids, unseen)


def nothing_suspended(owners: Owners) -> Check:
    suspended = [ObjectId.of(edit.body) for edit in owners.resuming(owners.move.old)]
    return judge(
        "thawed",
        suspended,
        "Nothing is left suspended.",
        "A transfer has stopped these owners, and not resumed them.",
    )


def _no_old_claim(owners: Owners, held: Mapping[OwnerId, list[ObjectId] | Unknown]) -> Check:
    again = [obj for objects in held.values() if not isinstance(objects, Unknown) for obj in objects]
    unseen = [side.owner for side in owners.giving if side.unseen]
    passed = "No old owner has the objects in a record, or its labels or annotations on them."
    if unseen and not again:
        objects = [moved.object for owner in unseen for moved in owners.move.objects_of(owner)]
        doubt = f"The record of {some(unseen)} was not seen, and may still list these objects."
        return judge("no-old-claim", objects, passed, doubt, excused=True)
    failed = "An old owner has these objects again, and could delete them. Run the transfer again."
    return judge("no-old-claim", again, passed, failed)


def _protected(owners: Owners, arrival: Arrival[Moved], accepted: Collection[str]) -> Check:
    """No check asks for Helm's keep annotation: the helm commands that it outlasts do end."""
    lasting = [side for side in owners.giving if owners.old[side.owner].state().can_take_back]
    running = [side for side in lasting if owners.old[side.owner].reconciles]
    bare = []
    keeping: dict[str, str] = {}
    for moved, body in arrival.live:
        meta = ObjectMeta.of(body)
        keeping |= dict(owners.protection(moved, meta, lasting).items() & meta.annotations.items())
        if differing(body, {"annotations": owners.protection(moved, meta, running)}):
            bare.append(moved.object)
    dangers = [f"{side.owner} could list them again" for side in running] + _rollbacks(owners)
    late = [
        f"a helm command that is still running could put them back in {s.owner}"
        for s in lasting
        if s not in running
    ]
    kept = some(f"{name}: {value}" for name, value in sorted(keeping.items()))
    why = ", and ".join(dangers + late)
    passed = (
        f"The objects still have {kept}, since {why}. To remove it, see `faros-migrate explain protected`."
    )
    passed = passed if kept else "They need no keep annotation."
    failed = (
        f"These lack their keep annotation, and {', and '.join(dangers)}. "
        "Put it back, or pass --accept unprotected."
    )
    return judge("protected", bare, passed, failed, excused="unprotected" in accepted, notable=bool(kept))


def _rollbacks(owners: Owners) -> list[str]:
    release = owners.new.release
    if revisions := sorted({number for numbers in owners.unlisted.values() for number in numbers}):
        which = f"revision{'s' * (len(revisions) > 1)} {some(revisions, 10)}"
        return [f"a rollback to {which} of {release} would delete them"]
    return [f"no deployed revision of {release} lists them"] * bool(owners.unlisted)
