"""Gathers the facts for a transfer. Its only writes are dry runs."""

from collections import defaultdict

from faros_migrate.changes.rendered import read_manifests
from faros_migrate.manifests.metadata import Key, ObjectMeta
from faros_migrate.operations.transfer import neighbours, selection
from faros_migrate.operations.transfer.exposure import exposure
from faros_migrate.operations.transfer.facts import Facts, Subject
from faros_migrate.operations.transfer.owners import Owners
from faros_migrate.operations.transfer.pins import pins_of
from faros_migrate.operations.transfer.plan import Move, Moved, Request, Side, TransferPlan
from faros_migrate.operations.transfer.retained import earlier_holders
from faros_migrate.operations.transfer.standings import standings_of
from faros_migrate.operations.transfer.trials import preview_all, take_previews
from faros_migrate.owners.names import owners_among
from faros_migrate.owners.ownership import Ownership
from faros_migrate.runs.cluster import identify
from faros_migrate.runs.invocation import Invocation
from faros_migrate.tools.holds import Hold, OwnerId, Unknown
from faros_migrate.tools.moving import note_on
from faros_migrate.tools.records import Records
from faros_migrate.tools.registry import DECLARING_GROUPS, applier_class, parse_owner
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import Forbidden
from namespacecheck.objects import ObjectId, group_of


def gather(
    client: Client,
    request: Request,
    invocation: Invocation,
    lock_namespace: str,
    approved: TransferPlan | None,
) -> Facts:
    """With an `approved` plan, no manifest is read or tried out."""
    whole, new = owners_among(request.subjects), parse_owner(request.to)
    rendered = [] if approved else read_manifests(request.manifests, applier_class(new).dialect)
    left_behind: dict[ObjectId, Hold] = {}
    if whole:
        ownership, whole, chosen, left_behind = selection.of_owners(client, whole, request.namespace)
    else:
        ownership, chosen = selection.named_objects(client, request)
    if new in whole:
        raise CannotTell(f"{new} is both the old owner and the new one.")
    records, reader = ownership.records, ownership.records.evidence.reader
    records.applier(new).refuse_impossible_name()
    subjects = client.each(lambda identity: _subject(identity, ownership, new), chosen)
    unlisted = _add_earlier_holders(subjects, records, new)
    try:
        others = neighbours.others_than(client, "", lock_namespace)
    except Forbidden as error:
        others, unlisted = neighbours.Others([], []), [*unlisted, str(error)]
    in_transfer = neighbours.objects_in(others.under_way, chosen)
    unrecorded = _add_owners_of_lost_transfers(subjects, {each.id for each in others.under_way}, records, new)
    move, unsupported = _move(subjects, records, new)
    unsupported = {owner: each for owner, each in unsupported.items() if str(owner) not in request.stopped}
    move.assumed_namespace = request.namespace
    owners = Owners(records, move)
    owners.others = others
    # A release that something runs takes only what that renders.
    for runner in (each for each in records.evidence.runners.get(new, ()) if each not in owners.old):
        raise CannotTell(f"{runner} runs the release {new}. Pass --to {runner}.")
    to, giving = owners.new, owners.giving
    if approved:
        created = take_previews(subjects, owners, approved.move)
    else:
        created = preview_all(subjects, owners, rendered, request, invocation)
    for subject in subjects:
        moved = subject.moved
        moved.taken, moved.others = owners.has_arrived(moved, subject.live), owners.bystanders(subject.meta)
    absent = [key for key in created if key not in ownership.by_key]
    for each in whole:
        _empty(each, owners, absent, retire=not request.keep_records)
    move.transfer = move.identify()
    exposed = exposure(owners, (subject.live for subject in subjects))
    standings = standings_of(owners, subjects, whole, unrecorded, exposed.kept.values())
    readable = [side for side in giving if not standings[side.owner].unreadable]
    for side in (each for each in readable if owners.revisions_of(each.owner).keeping(exposed.kept)):
        listed = owners.old[side.owner].listing(exposed.kept)
        side.spared = [] if isinstance(listed, Unknown) else sorted(listed)
    edits = {
        "suspend": owners.suspending(giving, "", ""),
        "records": owners.letting_go(readable),
        "unlabel": owners.unlabelling(giving, giving),
        "label": owners.labelling(),
        "retire": [
            edit for side in giving if side.retire for edit in owners.revisions_of(side.owner).deleting()
        ],
    }
    staying = set()
    if to.release and any(map(owners.shares_release, move.old)):
        staying = {identity for identity, hold in ownership.holdings(to.release) if hold.role == "applies"}
    bare = ObjectMeta.unseen(chosen[0])
    return Facts(
        request,
        identify(client),
        move,
        subjects,
        standings,
        edits,
        [ObjectId.of(record) for side in giving for record in owners.old[side.owner].records()],
        reader.preferred,
        exposed.containers,
        exposed.hooks,
        {k: v for side in giving for k, v in owners.old[side.owner].keep_annotations(bare).items()},
        sorted({*_unseen(ownership, whole), *exposed.unseen, *unlisted}),
        unsupported,
        left_behind,
        sorted(staying - set(chosen)),
        is_protected=any(owners.protection(s.moved, s.meta, giving) for s in subjects),
        needs_ownership_metadata=bool(to.ownership_metadata),
        pins=pins_of(subjects, owners),
        returning=exposed.returning,
        approved=approved,
        in_transfer=in_transfer,
        unrecorded=unrecorded,
    )


def _empty(whole: OwnerId, owners: Owners, created: list[Key], *, retire: bool) -> None:
    """An owner that gives up everything also gives up what the new owner will create."""
    for side in owners.giving:
        is_run_by_it = whole in owners.old and owners.old[whole].runs(side.owner)
        if whole == side.owner or owners.old[side.owner].runs(whole) or is_run_by_it:
            listed = owners.records.tools[side.owner.tool].listed(side.owner)
            side.absent = [key for key in created if key in listed]
            side.retire = retire and bool(owners.revisions_of(side.owner).bodies)


def _subject(identity: ObjectId, ownership: Ownership, new: OwnerId) -> Subject:
    reader = ownership.records.evidence.reader
    resource = reader.by_version[identity.api_version, identity.kind]
    live = reader.client.get(resource, identity.namespace, identity.name)
    if not live:
        raise CannotTell(f"{identity} has just been deleted.")
    holds = ownership.holds_on(identity)
    own = {new, *(hold.through for hold in holds if hold.owner == new)}
    writing = (hold for hold in holds if hold.role in ("applies", "controls") and not hold.is_generating)
    owners = [hold.owner for hold in writing if hold.owner not in own and not hold.is_of_other_manager]
    moved = Moved(object=ObjectId.of(live), resource=resource, owners=list(dict.fromkeys(owners)))
    root, tools, known = ownership.root_of(identity), ownership.records.tools.values(), {new, *owners}
    doubtful = [each for tool in tools for each in tool.may_hold(ObjectMeta.of(live)) if each not in known]
    return Subject(moved, live, holds, doubtful, made_from=None if root == identity else root)


def _add_earlier_holders(subjects: list[Subject], records: Records, new: OwnerId) -> list[str]:
    """Makes old owners of those that no longer list an object, but can again. Returns what was unseen."""
    holders, unseen = earlier_holders(records.evidence.reader, {subject.meta.key for subject in subjects})
    taker = records.applier(new)
    for subject in subjects:
        earlier = [each for each in holders.get(subject.meta.key, ()) if not taker.runs(each)]
        # One that compares lists no object that has an owner reference, and prunes it once that goes.
        named = map(records.owner, records.named_by(subject.meta) if subject.meta.owners else ())
        earlier += [each.id for each in named if each and each.follows == "by comparing" and each.id != new]
        subject.moved.owners = list(dict.fromkeys([*subject.moved.owners, *earlier]))
    return unseen


def _add_owners_of_lost_transfers(
    subjects: list[Subject], recorded: set[str], records: Records, new: OwnerId
) -> dict[str, list[ObjectId]]:
    """They have let go, but are yet to be resumed. Returns the objects of each such transfer."""
    unrecorded = defaultdict(list)
    for subject in subjects:
        if (note := note_on(subject.meta)) and note.id not in recorded:
            unrecorded[note.id].append(subject.id)
            earlier = (owner for owner in map(parse_owner, note.old) if owner != new and records.owner(owner))
            subject.moved.owners = list(dict.fromkeys([*subject.moved.owners, *earlier]))
    return dict(unrecorded)


def _move(
    subjects: list[Subject], records: Records, new: OwnerId
) -> tuple[Move, dict[OwnerId, list[ObjectId]]]:
    """With the objects of the owners that cannot let go."""
    holds = {hold.owner: hold for s in subjects for hold in s.holds if hold.owner in s.moved.owners}
    old, unsupported = [], defaultdict(list)
    for owner in dict.fromkeys([*holds, *(owner for subject in subjects for owner in subject.moved.owners)]):
        if found := records.owner(owner):
            unseen = owner in holds and holds[owner].is_unseen
            old.append(Side(owner=owner, revision=found.state().revision, unseen=unseen))
            continue
        for subject in (each for each in subjects if owner in each.moved.owners):
            subject.moved.owners.remove(owner)
            if holds[owner].exists is not False:
                unsupported[owner].append(subject.id)
    side = Side(owner=new, revision=records.applier(new).state().revision)
    return Move(objects=[subject.moved for subject in subjects], old=old, new=side), dict(unsupported)


def _unseen(ownership: Ownership, whole: list[OwnerId]) -> list[str]:
    """Any record matters. A kind that could not be listed matters only where it may hide the owner's."""
    gaps = set(ownership.records.gaps)
    listed = (key for owner in whole for key in ownership.records.tools[owner.tool].listed(owner))
    uncovered = any(key[:2] not in ownership.snapshot.covered for key in listed)
    gaps |= {
        gap for gap in ownership.snapshot.gaps if uncovered or group_of(gap.resource) in DECLARING_GROUPS
    }
    return sorted({gap.reason for gap in gaps})
