"""Why a transfer can no longer be rolled back, and which transfers then move the objects back."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from faros_migrate.manifests.metadata import ObjectMeta, key_of
from faros_migrate.operations.transfer.arrival import read_live
from faros_migrate.operations.transfer.neighbours import begun_after
from faros_migrate.operations.transfer.notices import blocker
from faros_migrate.operations.transfer.owners import Owners
from faros_migrate.operations.transfer.plan import Moved
from faros_migrate.owners import ancestry
from faros_migrate.owners.names import as_words
from faros_migrate.runs.history import History
from faros_migrate.runs.invocation import Invocation
from faros_migrate.runs.plan import Notice
from faros_migrate.tools.holds import OwnerId, Unknown
from faros_migrate.tools.registry import TOOLS
from namespacecheck.objects import ObjectId
from namespacecheck.text import count, shell, some

TAKEN_OVER = "taken-over"
_ANY_OWNER = "OWNER"


def changed_owners(owners: Owners, doubts: Mapping[OwnerId, Unknown]) -> dict[OwnerId, str]:
    """Those that are or may be at another revision than the plan found, and how."""
    sides = [(side, owners.old[side.owner]) for side in owners.giving] + [(owners.move.new, owners.new)]
    return {
        side.owner: f"{side.owner} has gone from {side.revision or 'not existing'} to {now or 'not existing'}"
        for side, owner in sides
        if (now := owner.state().revision) != side.revision
    } | {
        owner: f"{owner} may be at another revision. {doubt.reason.removesuffix('.')}"
        for owner, doubt in doubts.items()
    }


def moved_on(owners: Owners) -> dict[ObjectId, list[str]]:
    """The objects that a third owner has come to hold, or is about to."""
    found = {}
    for moved, body in owners.live():
        now = owners.bystanders(ObjectMeta.of(body))
        if new := [each for each in now if {each, f"{each.partition(':')[0]}:"}.isdisjoint(moved.others)]:
            found[moved.object] = new
    return found


def obstacles(
    owners: Owners,
    changed: Mapping[OwnerId, str],
    accepted: Collection[str],
    foreseen: Collection[OwnerId],
    invocation: Invocation,
    *,
    finished: bool,
) -> list[Notice]:
    """What a rollback is refused for. `foreseen` are the changed owners that its plan allows for."""
    notices = []
    taken = [
        m.object for m, body in owners.live() if not m.taken and owners.has_arrived(m, body, if_unknown=True)
    ]
    passed = {*foreseen, owners.new.id} if "revision-changed" in accepted else set()
    changes = [change for owner, change in changed.items() if owner not in passed]
    way_back = _way_back(owners, invocation, finished=finished)
    if taken:
        message = f"{owners.new.id} has taken over {count(len(taken), 'object')}."
        notices.append(blocker("taken-over", message, taken, way_back).notice)
    elif elsewhere := moved_on(owners):
        third = sorted({owner for each in elsewhere.values() for owner in each})
        message = f"These objects have moved on to {some(third)}, and the old owner would delete them."
        remedy = "To leave them there, and roll back only the rest, add --accept moved-on."
        notices.append(blocker("taken-over", message, elsewhere, remedy).notice)
    elif changes:
        message = f"{some(changes)}. An owner that has dropped an object would prune it."
        remedy = (
            "If the change has nothing to do with these objects, add --accept revision-changed. A changed "
            f"owner's records then stay as they are, and so does the keep annotation. {way_back}"
        )
        notices.append(blocker("taken-over", message, [], remedy).notice)
    for side in owners.giving:
        if (cause := owners.old[side.owner].state().uninstalls) and owners.resuming([side]):
            message = f"Once it is resumed, {side.owner} uninstalls its release, because {cause}."
            notices.append(blocker("would-uninstall", message, [], "Take that change back.").notice)
    if gaps := sorted({gap.resource for gap in owners.records.gaps}):
        message = f"Whether the new owner has taken over cannot be told without reading {some(gaps)}."
        notices.append(blocker("claims-unseen", message, [], "Run this as a user who may list them.").notice)
    return notices


def lost_backups(
    owners: Owners, lost: Mapping[OwnerId, list[ObjectId]], invocation: Invocation, *, finished: bool
) -> list[Notice]:
    remedy = (
        "Restore the backup, or add --accept backup-lost. That owner's records then stay as they are, and so "
        f"does the keep annotation. {_way_back(owners, invocation, finished=finished)}"
    )
    message = "The records of {} cannot be restored, since their backup is gone or altered: {}."
    return [
        blocker("backup-lost", message.format(owner, some(secrets)), secrets, remedy).notice
        for owner, secrets in lost.items()
    ]


def transfers_back(owners: Owners) -> dict[str, list[str]]:
    """The words of one for each old owner."""
    objects: dict[str, list[ObjectId]] = defaultdict(list)
    for moved in owners.move.objects:
        if not moved.taken or moved.owners:
            objects[next(_takers(moved, owners), _ANY_OWNER)].append(moved.object)
    return {
        owner: ["transfer", *as_words(own), "--to", owner, "--manifests", "FILE"]
        for owner, own in objects.items()
    }


def _takers(moved: Moved, owners: Owners) -> Iterator[str]:
    return (str(o) for o in moved.owners if TOOLS[o.tool].applier and not owners.is_run_by_another(o))


def _way_back(owners: Owners, invocation: Invocation, *, finished: bool) -> str:
    transfers = transfers_back(owners)
    commands = " and ".join(f"`{invocation.suggest(*words)}`" for words in transfers.values())
    first = "" if finished else "finish this transfer, and then "
    unknown = f", and {_ANY_OWNER} is your choice for what cannot return to its old owner"
    return (
        f"To get the objects back, {first}transfer them again. FILE has the manifests that their owner will "
        f"apply{unknown * (_ANY_OWNER in transfers)}. Run {commands}"
    )


def other_transfers(owners: Owners, done: History) -> list[Notice]:
    """What a rollback would do to them."""
    notices = []
    for id in owners.others.unreadable if owners.resuming(owners.move.old) else ():
        message = f"Transfer {id} may need the old owner suspended too, and its record is damaged."
        remedy = f"Mend that first, with `{shell('faros-migrate', 'resume', id)}`."
        notices.append(blocker("record-lost", message, [], remedy).notice)
    old = {side.owner for side in owners.giving}
    returning = {key_of(moved.object) for moved in owners.move.objects if moved.owners}
    for each in begun_after(owners.client, done, owners.neighbours):
        theirs = [moved for moved in each.move.objects if old & {*moved.owners}]
        above = ancestry.around(owners.records, (body for _, body in read_live(owners.client, theirs)))
        keys = returning - {key_of(moved.object) for moved in theirs}
        if containers := [meta.id for meta in above.objects.values() if meta.key in keys]:
            message = (
                f"The old owner could delete these again, and with them what transfer {each.id} has moved."
            )
            notices.append(
                blocker("container-stays", message, containers, "Undo that transfer first.").notice
            )
    return notices
