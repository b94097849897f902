"""Gathers the facts for a transfer. Its only writes are dry runs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from faros_migrate.manifests import differences, fields
from faros_migrate.manifests.disclosure import Disclosure
from faros_migrate.operations.transfer import namespaces, selection
from faros_migrate.operations.transfer.exposure import exposure
from faros_migrate.operations.transfer.facts import Facts, Standing, Subject
from faros_migrate.operations.transfer.parties import LiveReader, Parties
from faros_migrate.operations.transfer.plan import Move, Moved, Request, Side
from faros_migrate.operations.transfer.previews import preview_wanted
from faros_migrate.operations.transfer.retained import earlier_holders
from faros_migrate.owners.ownership import Ownership
from faros_migrate.runs.cluster import identify
from faros_migrate.takeover.disclosing import SecretsBeside
from faros_migrate.takeover.rendered import Wanted, place, read_manifests
from faros_migrate.tools.argocd import ArgoCd
from faros_migrate.tools.interface import SUSPENDED, Owner
from faros_migrate.tools.marks import Key, Marks
from faros_migrate.tools.others import is_other
from faros_migrate.tools.party import Party, Switch
from faros_migrate.tools.records import DECLARATIONS, merged
from faros_migrate.tools.registry import RECONCILERS, parse_owner
from faros_migrate.tools.release_party import UnreadableRecord
from faros_migrate.tools.targets import is_generating, target_of
from faros_migrate.tools.unknown import Unknown
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import Client
from namespacecheck.objects import Json, ObjectId, group_of


def gather(client: Client, request: Request) -> Facts:
    whole, new = selection.named_owner(request), parse_owner(request.to)
    rendered = read_manifests(request.manifests, target_of(new))
    left_behind: list[ObjectId] = []
    if whole:
        ownership, whole, chosen, left_behind = selection.objects_of(client, whole, request.namespace)
    else:
        ownership, chosen = selection.named_objects(client, request)
    if whole == new:
        raise CannotTell(f"{new} is both the old owner and the new one.")
    reader = LiveReader(client, [each for group in ownership.snapshot.served.values() for each in group])
    subjects = client.each(lambda identity: _subject(identity, ownership, reader, new), chosen)
    unlisted = _add_earlier_holders(subjects, ownership, reader, new)
    move, unsupported = _move(subjects, ownership, reader, new)
    move.assumed_namespace = request.namespace
    parties = Parties(reader, ownership.records, move)
    _refuse_if_run_by_another(parties)
    to = parties.destination
    placed = place(rendered, to, reader.served, to.namespace or request.namespace)
    wanted = {each.key: each for each in placed}
    if not namespaces.is_assumed(request.namespace, parties, rendered, placed):
        move.assumed_namespace = ""
    read = [*(subject.live for subject in subjects), *(each.manifest for each in placed)]
    disclosure = SecretsBeside(client, chosen).disclosure(read, show_values=request.show_values)
    client.each(lambda each: _preview(each, parties, wanted.get(each.marks.key), disclosure), subjects)
    if whole:
        created = [
            key
            for key, each in wanted.items()
            if key not in ownership.by_key and not to.target.hook(Marks.of(each.manifest))
        ]
        _empty(whole, parties, created, retire=not request.keep_records)
    standings = _standings(parties, subjects, whole)
    readable = [side for side in parties.giving if not standings[side.owner].unreadable]
    exposed = exposure(parties, (subject.live for subject in subjects))
    for side in parties.giving:
        for cause, identity in _unprotected(side, parties, subjects, exposed.kept.values()):
            standings[side.owner].unprotected.setdefault(cause, []).append(identity)
    for side in (each for each in readable if parties.old[each.owner].spare(exposed.kept)):
        listed = parties.old[side.owner].listing(exposed.kept)
        side.spared = [] if isinstance(listed, Unknown) else sorted(listed)
    edits = {
        "freeze": [edit for side in parties.giving for edit in parties.old[side.owner].freeze("", "")],
        "records": parties.releases(readable),
        "marks": parties.unmarkings(parties.giving, parties.giving),
        "stamp": parties.stampings(),
        "retire": [
            edit for side in parties.giving if side.retire for edit in parties.old[side.owner].retire()
        ],
    }
    staying = set()
    if to.release and any(map(parties.shares_release, move.old)):
        staying = {identity for identity, hold in ownership.holdings(to.release) if hold.role == "applies"}
    return Facts(
        request,
        identify(client),
        move,
        subjects,
        standings,
        edits,
        [ObjectId.of(record) for side in parties.giving for record in parties.old[side.owner].records()],
        reader.resources,
        exposed.containers,
        {
            k: v
            for side in parties.giving
            for k, v in parties.old[side.owner].guard(Marks.unseen(chosen[0])).items()
        },
        sorted({*_unseen(ownership, whole), *exposed.unseen, *unlisted}),
        unsupported,
        left_behind,
        sorted(staying - set(chosen)),
        stamped=bool(parties.stamp),
        guarded=any(parties.guards(s.moved, s.marks, parties.giving) for s in subjects),
    )


def _empty(whole: Owner, parties: Parties, created: list[Key], *, retire: bool) -> None:
    """An owner that gives up everything also gives up what the new owner will create."""
    for side in parties.giving:
        party = parties.old[side.owner]
        if (
            whole == side.owner
            or party.runs(whole)
            or (whole in parties.old and parties.old[whole].runs(side.owner))
        ):
            listed = parties.records.sources[side.owner.tool].listed(side.owner)
            side.absent = [key for key in created if key in listed]
            side.retire = retire and bool(party.retire())


def _subject(identity: ObjectId, ownership: Ownership, reader: LiveReader, new: Owner) -> Subject:
    resource = next(
        r for r in reader.served if (r.api_version, r.kind) == (identity.api_version, identity.kind)
    )
    live = reader.client.get(resource, identity.namespace, identity.name)
    if not live:
        raise CannotTell(f"{identity} has just been deleted.")
    holds = ownership.holds_on(identity)
    own = {new, *(hold.through for hold in holds if hold.owner == new)}
    writing = (hold for hold in holds if hold.role in ("applies", "controls") and not is_generating(hold))
    owners = [hold.owner for hold in writing if hold.owner not in own and not is_other(hold)]
    taken = ownership.records.has_taken(new, Marks.of(live))
    moved = Moved(
        object=ObjectId.of(live), resource=resource, owners=list(dict.fromkeys(owners)), taken=taken
    )
    root = ownership.root_of(identity)
    sources, known = ownership.records.sources.values(), {new, *moved.owners}
    doubtful = [each for source in sources for each in source.may_hold(Marks.of(live)) if each not in known]
    return Subject(moved, live, holds, doubtful, made_from=None if root == identity else root)


def _add_earlier_holders(
    subjects: list[Subject], ownership: Ownership, reader: LiveReader, new: Owner
) -> list[str]:
    """Makes old owners of those that no longer list an object, but can again. Returns what was unseen."""
    taker = ownership.records.sources[new.tool].party(new, reader)
    holders, unseen = earlier_holders(reader, {subject.marks.key for subject in subjects})
    for subject in subjects:
        earlier = [each for each in holders.get(subject.marks.key, ()) if not (taker and taker.runs(each))]
        # An Application lists no object that has an owner reference, and prunes it once that goes.
        marking = ownership.records.named_by(subject.marks) if subject.marks.owners else []
        earlier += [each for each in marking if each.tool == ArgoCd.tool and each != new]
        subject.moved.owners = list(dict.fromkeys([*subject.moved.owners, *earlier]))
    return unseen


def _move(
    subjects: list[Subject], ownership: Ownership, reader: LiveReader, new: Owner
) -> tuple[Move, dict[Owner, list[ObjectId]]]:
    def party_of(owner: Owner) -> Party | None:
        return ownership.records.sources[owner.tool].party(owner, reader)

    holds = {hold.owner: hold for s in subjects for hold in s.holds if hold.owner in s.moved.owners}
    owners = dict.fromkeys([*holds, *(owner for subject in subjects for owner in subject.moved.owners)])
    old, unsupported = [], defaultdict(list)
    for owner in owners:
        if party := party_of(owner):
            unseen = owner in holds and holds[owner].is_unseen
            old.append(Side(owner=owner, revision=party.revision(), unseen=unseen))
            continue
        for subject in (each for each in subjects if owner in each.moved.owners):
            subject.moved.owners.remove(owner)
            if holds[owner].exists is not False:
                unsupported[owner].append(subject.id)
    taker = party_of(new)
    side = Side(owner=new, revision=taker.revision() if taker else "")
    return Move(objects=[subject.moved for subject in subjects], old=old, new=side), dict(unsupported)


def _refuse_if_run_by_another(parties: Parties) -> None:
    """A release that something runs takes only what that renders."""
    new = parties.new.owner
    for source in parties.records.sources.values():
        if runners := [runner for runner in source.runners(new) if runner not in parties.old]:
            raise CannotTell(f"{runners[0]} runs the release {new}. Pass --to {runners[0]}.")


def _preview(subject: Subject, parties: Parties, wanted: Wanted | None, disclosure: Disclosure) -> None:
    moved, to, final = subject.moved, parties.destination, subject.live
    ours = [parties.old_marks(moved, subject.marks, parties.giving), parties.stamp]
    if wanted:
        subject.manifest = wanted.manifest
        gained = to.guards.items() & Marks.of(wanted.manifest).annotations.items()
        ours.append({"annotations": [name for name, _ in gained if name not in subject.marks.annotations]})
        _compare_marks(
            subject, Marks.of(wanted.manifest), [parties.old[side.owner] for side in parties.giving]
        )
        live, subject.outcome = preview_wanted(parties.reader.client, wanted, to)
        if live and (synced := subject.outcome.synced):
            moved.previewed, final = True, synced
            moved.changes = differences.changes(_without(live, ours), _without(synced, ours), disclosure)
    bodies = [Marks.of(body) for body in (subject.manifest, subject.live) if body]
    subject.hook = next(filter(None, map(to.target.hook, bodies)), "")
    subject.skipped = next(filter(None, map(to.target.skips, bodies)), "")
    guards = parties.guards(moved, subject.marks, parties.giving)
    moved.others = parties.bystanders(subject.marks)
    moved.after_guard = {name: Marks.of(final).annotations.get(name) for name in guards}


def _compare_marks(subject: Subject, wanted: Marks, old: list[Party]) -> None:
    same = {name for name, _ in wanted.labels.items() & subject.marks.labels.items()}
    for party in old:
        subject.moved.kept_marks += [name for name in party.common_marks if name in same]
        names = (name for names in party.marks(wanted).values() for name in names)
        subject.old_marks += [name for name in names if name not in party.common_marks]


def _without(body: Json, patches: list[Json]) -> Json:
    """The marks that the transfer itself changes are no difference."""
    for patch in patches:
        for part, marks in patch.items():
            body = fields.with_metadata(body, part, dict.fromkeys(marks))
    return body


def _standings(parties: Parties, subjects: list[Subject], whole: Owner | None) -> dict[Owner, Standing]:
    new = parties.new
    standings = {new.owner: Standing(busy="" if new.reconciles else new.busy(), hazards=new.hazards())}
    standings[new.owner].uninstalls = new.uninstalls()
    for side in parties.move.old:
        party, switches = parties.old[side.owner], parties.old[side.owner].switches()
        standing = standings[side.owner] = Standing(busy="" if party.reconciles else party.busy())
        if side not in parties.giving:
            continue
        standing.hazards, standing.uninstalls = party.hazards(), party.uninstalls()
        left = {*parties.records.sources[side.owner.tool].listed(side.owner)} - parties.move.keys_of(side)
        standing.delete_hooks = party.delete_hooks() if whole == side.owner or not left else []
        standing.frozen_by = {ObjectId.of(s.body): s.frozen_by for s in switches if s.frozen_by}
        standing.stays_suspended = (
            party.reconciles
            and not party.lists_its_source
            and any(switch.is_off and not switch.frozen_by for switch in switches)
        )
        standing.undone_by = {
            ObjectId.of(switch.body): parents
            for switch in switches
            if (parents := _parents(switch, side, parties))
        }
        try:
            party.release(parties.move.keys_of(side))
        except UnreadableRecord as error:
            standing.unreadable = str(error)
    return standings


def _unprotected(
    side: Side, parties: Parties, subjects: list[Subject], kept: Iterable[Json]
) -> Iterator[tuple[str, ObjectId]]:
    """The objects whose guard against an owner that keeps running would not last, each after the cause."""
    party = parties.old[side.owner]
    if not (party.reconciles and party.can_take_back()):
        return
    own = [each for each in subjects if side.owner in each.moved.owners]
    held = (b for b in kept if any(hold.owner == side.owner for hold in parties.records.holds(Marks.of(b))))
    for body in (*(each.live for each in own), *held):
        if cause := party.wipes_guard(body):
            yield f"A sync of {side.owner} would take it off: {cause}", ObjectId.of(body)
    for subject in own:
        wanted = Marks.of(subject.manifest) if subject.manifest else Marks.unseen(subject.id)
        guard = party.guard(wanted)
        overwrites = parties.new.replaces() or not guard.keys().isdisjoint(wanted.annotations)
        if overwrites and not guard.items() <= wanted.annotations.items():
            yield f"{parties.new.owner} would overwrite it", subject.id


def _parents(switch: Switch, side: Side, parties: Parties) -> list[Owner]:
    """A parent sets only the fields that it declares, and a field that it declares is on the object."""
    if switch.is_off or switch.value is None:
        return []
    units = parties.records.units
    return [
        hold.owner
        for hold in merged(parties.records.holds(Marks.of(switch.body)))
        if hold.contends and hold.owner.tool in RECONCILERS and hold.owner != side.owner
        if not (hold.owner in units and units[hold.owner].state == SUSPENDED)
    ]


def _unseen(ownership: Ownership, whole: Owner | None) -> list[str]:
    """Any record matters. A kind that could not be listed matters only where it may hide the owner's."""
    gaps = set(ownership.records.gaps)
    listed = ownership.records.sources[whole.tool].listed(whole) if whole else ()
    groups = {group for group, _ in DECLARATIONS}
    uncovered = any(key[:2] not in ownership.snapshot.covered for key in listed)
    gaps |= {gap for gap in ownership.snapshot.gaps if uncovered or group_of(gap.resource) in groups}
    return sorted({gap.reason for gap in gaps})
