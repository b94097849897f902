"""Gathers the facts for a transfer. Its only writes are dry runs."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from faros_migrate.changes.disclosing import RenderedSecrets, SecretsBeside
from faros_migrate.changes.rendered import Rendered, Wanted, place, read_manifests
from faros_migrate.changes.trial import Trial, try_out
from faros_migrate.manifests import differences, fields
from faros_migrate.manifests.disclosure import Disclosure
from faros_migrate.manifests.metadata import Key, ObjectMeta
from faros_migrate.operations.transfer import manifests, namespaces, neighbours, selection
from faros_migrate.operations.transfer.exposure import exposure
from faros_migrate.operations.transfer.facts import Facts, Standing, Subject
from faros_migrate.operations.transfer.owners import Owners
from faros_migrate.operations.transfer.pins import pins_of
from faros_migrate.operations.transfer.plan import Move, Moved, Request, Side, TransferPlan
from faros_migrate.operations.transfer.retained import earlier_holders
from faros_migrate.owners.names import owners_among
from faros_migrate.owners.ownership import Ownership
from faros_migrate.releases.history import UnreadableRecord
from faros_migrate.runs.cluster import identify
from faros_migrate.runs.invocation import Invocation
from faros_migrate.tools.base import Owner
from faros_migrate.tools.dry_runs import Outcome
from faros_migrate.tools.holds import Hold, OwnerId, Unknown
from faros_migrate.tools.moving import note_on
from faros_migrate.tools.records import Records
from faros_migrate.tools.registry import DECLARING_GROUPS, TOOLS, applier_class, parse_owner
from faros_migrate.tools.suspension import ABSENT, State, Switch, suspended_for
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import Forbidden
from namespacecheck.objects import Json, ObjectId, group_of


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
        others = neighbours.under_way(client, lock_namespace)
    except Forbidden as error:
        others, unlisted = [], [*unlisted, str(error)]
    in_transfer = neighbours.objects_in(others, chosen)
    unrecorded = _add_owners_of_lost_transfers(subjects, {each.id for each in others}, records, new)
    move, unsupported = _move(subjects, records, new)
    move.assumed_namespace = request.namespace
    owners = Owners(records, move)
    owners.neighbours = others
    # A release that something runs takes only what that renders.
    for runner in (each for each in records.evidence.runners.get(new, ()) if each not in owners.old):
        raise CannotTell(f"{runner} runs the release {new}. Pass --to {runner}.")
    to, giving = owners.new, owners.giving
    if approved:
        created = _take_previews(subjects, owners, approved.move)
    else:
        created = _previews(subjects, owners, rendered, request, invocation)
    for subject in subjects:
        moved = subject.moved
        moved.taken, moved.others = owners.has_arrived(moved, subject.live), owners.bystanders(subject.meta)
    for each in whole:
        _empty(
            each,
            owners,
            [key for key in created if key not in ownership.by_key],
            retire=not request.keep_records,
        )
    move.transfer = move.identify()
    exposed = exposure(owners, (subject.live for subject in subjects))
    standings = {new: Standing(_standing_state(to)._replace(switches=[], delete_hooks=[]))}
    standings |= {side.owner: _standing(side, owners, whole, unrecorded) for side in move.old}
    # Two transfers that suspend each other's new owner would wait for ever.
    standings[new].suspended_by = {
        ObjectId.of(s.body): s.suspended_by for s in to.state().switches if s.suspended_by
    }
    readable = [side for side in giving if not standings[side.owner].unreadable]
    for side in (each for each in giving if standings[each.owner].state.can_take_back):
        for cause, identity in _unprotected(side, owners, subjects, exposed.kept.values()):
            standings[side.owner].unprotected.setdefault(cause, []).append(identity)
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
        approved=approved,
        in_transfer=in_transfer,
        unrecorded=unrecorded,
    )


def _previews(
    subjects: list[Subject], owners: Owners, rendered: Rendered, request: Request, invocation: Invocation
) -> list[Key]:
    """Returns what the new owner's manifests have, apart from hooks."""
    client, to, secrets = owners.client, owners.new, RenderedSecrets(owners.client)
    rendered = rendered or manifests.rendered_for(to, request, invocation, owners.records, secrets)
    placed = place(rendered, to, to.evidence.reader.served, to.namespace or request.namespace)
    wanted = {each.key: each for each in placed}
    if not namespaces.is_assumed(request.namespace, owners, rendered, placed):
        owners.move.assumed_namespace = ""
    read = [secrets.as_secret(), *(subject.live for subject in subjects), *(each.manifest for each in placed)]
    beside = (
        secrets.everywhere
        if request.chart or request.checkout
        else SecretsBeside(client, (s.id for s in subjects))
    )
    disclosure = beside.disclosure(read, show_values=request.show_values)
    client.each(lambda each: _preview(each, owners, wanted.get(each.meta.key), disclosure), subjects)
    return [key for key, each in wanted.items() if not to.hook(ObjectMeta.of(each.manifest))]


def _take_previews(subjects: list[Subject], owners: Owners, approved: Move) -> list[Key]:
    """`_previews` as a plan has stored them. Its pins say whether they still hold."""
    stored = {each.object: each for each in approved.objects}
    for moved in (subject.moved for subject in subjects if subject.id in stored):
        for name in ("changes", "previewed", "kept_labels", "annotations_afterwards", "may_scale"):
            setattr(moved, name, getattr(stored[moved.object], name))
    owners.move.assumed_namespace = approved.assumed_namespace
    return list(dict.fromkeys(key for side in approved.old for key in side.absent))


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


def _preview(subject: Subject, owners: Owners, wanted: Wanted | None, disclosure: Disclosure) -> None:
    moved, to, final = subject.moved, owners.new, subject.live
    ours = [owners.old_metadata(moved, subject.meta, owners.giving), to.ownership_metadata]
    subject.trial = Trial(subject.id, to, None, subject.live, Outcome())
    if wanted:
        declared = ObjectMeta.of(wanted.manifest)
        harmless = {**to.harmless_annotations, **to.keep_annotations(ObjectMeta.unseen(subject.id))}
        gained = harmless.items() & declared.annotations.items()
        ours.append({"annotations": [name for name, _ in gained if name not in subject.meta.annotations]})
        built = (name for tool in TOOLS.values() for name in tool.build_labels if name in declared.labels)
        ours.append({"labels": [name for name in built if name not in subject.meta.labels]})
        _compare_metadata(subject, declared, [owners.old[side.owner] for side in owners.giving])
        subject.trial = trial = try_out(to, wanted.id, wanted.manifest, caveats=True)
        if not (to.is_as_applied(wanted.manifest) or trial.outcome.unknown):
            subject.trial = replace(trial, outcome=replace(trial.outcome, unknown=to.unseen_steps, remedy=""))
        if trial.live and (synced := trial.outcome.synced) and not trial.hook:
            moved.previewed, final = True, synced
            moved.changes = differences.changes(
                _without(trial.live, ours), _without(synced, ours), disclosure
            )
    spec = wanted.manifest.get("spec") if wanted else None
    sets_replicas = isinstance(spec, dict) and "replicas" in spec
    moved.may_scale = not sets_replicas or any(change.field == "spec.replicas" for change in moved.changes)
    protection = owners.protection(moved, subject.meta, owners.giving)
    moved.annotations_afterwards = {name: ObjectMeta.of(final).annotations.get(name) for name in protection}


def _compare_metadata(subject: Subject, wanted: ObjectMeta, old: list[Owner]) -> None:
    same = {name for name, _ in wanted.labels.items() & subject.meta.labels.items()}
    for owner in old:
        subject.moved.kept_labels += [name for name in owner.common_labels if name in same]
        names = (name for names in owner.metadata_on(wanted).values() for name in names)
        if telling := [name for name in names if name not in owner.common_labels]:
            subject.old_metadata[owner.id] = telling


def _without(body: Json, patches: list[Json]) -> Json:
    """The labels and annotations that the transfer itself changes are no difference."""
    for patch in patches:
        for part, meta in patch.items():
            body = fields.with_metadata(body, part, dict.fromkeys(meta))
    return body


def _standing_state(owner: Owner) -> State:
    """A sync that is under way ends by itself, and is waited for."""
    return owner.state()._replace(busy="") if owner.reconciles else owner.state()


def _standing(side: Side, owners: Owners, whole: list[OwnerId], lost: Collection[str]) -> Standing:
    owner, keys = owners.old[side.owner], owners.move.keys_of(side)
    state = _standing_state(owner)
    if side not in owners.giving:
        return Standing(ABSENT._replace(busy=state.busy))
    is_emptied = side.owner in whole or keys.issuperset(
        owners.records.tools[side.owner.tool].listed(side.owner)
    )
    standing = Standing(state if is_emptied else state._replace(delete_hooks=[]))
    own = [switch for switch in state.switches if ObjectId.of(switch.body) not in owners.kept_suspended]
    standing.suspended_by = {
        ObjectId.of(switch.body): switch.suspended_by
        for switch in own
        if switch.suspended_by and suspended_for(ObjectMeta.of(switch.body)) not in lost
    }
    was_off = any(switch.is_off and not switch.suspended_by for switch in own)
    standing.stays_suspended = was_off and owner.follows in ("by syncing", "by upgrading")
    parents = {
        ObjectId.of(switch.body): dict(_parents(switch, owner, owners.records)) for switch in state.switches
    }
    standing.undone_by = {switch: found for switch, found in parents.items() if found}
    try:
        owner.let_go(keys)
    except UnreadableRecord as error:
        standing.unreadable = str(error)
    return standing


def _unprotected(
    side: Side, owners: Owners, subjects: list[Subject], kept: Iterable[Json]
) -> Iterator[tuple[str, ObjectId]]:
    """The objects, after the cause, whose keep annotation against a running owner would not last."""
    owner = owners.old[side.owner]
    if not owner.reconciles:
        return
    own = [each for each in subjects if side.owner in each.moved.owners]
    held = (
        b for b in kept if any(hold.owner == side.owner for hold in owners.records.holds(ObjectMeta.of(b)))
    )
    for body in (*(each.live for each in own), *held):
        if cause := owner.wipes_keep_annotations(body):
            yield f"A sync of {side.owner} would take it off: {cause}", ObjectId.of(body)
    for subject in (each for each in own if each.trial):
        wanted = ObjectMeta.of(subject.manifest) if subject.manifest else ObjectMeta.unseen(subject.id)
        needed = owner.keep_annotations(wanted)
        overwrites = owners.new.replaces or not needed.keys().isdisjoint(wanted.annotations)
        if overwrites and not needed.items() <= wanted.annotations.items():
            yield f"{owners.new.id} would overwrite it", subject.id


def _parents(switch: Switch, owner: Owner, records: Records) -> Iterator[tuple[OwnerId, str]]:
    """Each with how to stop it. A parent sets only the fields that it declares, which the object shows."""
    if switch.is_off or switch.value is None:
        return
    for hold in records.writers(ObjectMeta.of(switch.body)):
        how, parent = TOOLS[hold.owner.tool].how_to_suspend, records.owner(hold.owner)
        if not how or hold.owner == owner.id or (parent and parent.state().is_suspended):
            continue
        # Whether any other has stopped cannot be seen.
        if how := owner.how_to_stop(hold.owner, how if parent else f"{how} Then accept this."):
            yield hold.owner, how


def _unseen(ownership: Ownership, whole: list[OwnerId]) -> list[str]:
    """Any record matters. A kind that could not be listed matters only where it may hide the owner's."""
    gaps = set(ownership.records.gaps)
    listed = (key for owner in whole for key in ownership.records.tools[owner.tool].listed(owner))
    uncovered = any(key[:2] not in ownership.snapshot.covered for key in listed)
    gaps |= {
        gap for gap in ownership.snapshot.gaps if uncovered or group_of(gap.resource) in DECLARING_GROUPS
    }
    return sorted({gap.reason for gap in gaps})
