"""How each owner stands when a transfer is planned: what would keep it from being suspended or letting go."""

from collections.abc import Collection, Iterable, Iterator

from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.operations.transfer.facts import Standing, Subject
from faros_migrate.operations.transfer.owners import Owners
from faros_migrate.operations.transfer.plan import Side
from faros_migrate.releases.history import UnreadableRecord
from faros_migrate.tools.base import Owner
from faros_migrate.tools.holds import OwnerId
from faros_migrate.tools.records import Records
from faros_migrate.tools.registry import TOOLS
from faros_migrate.tools.suspension import ABSENT, State, Switch, suspended_for
from namespacecheck.objects import Json, ObjectId


def standings_of(
    owners: Owners,
    subjects: list[Subject],
    whole: list[OwnerId],
    lost: Collection[str],
    kept: Collection[Json],
) -> dict[OwnerId, Standing]:
    """`lost` are the transfers that this one replaces, and `kept` is what the objects depend on."""
    to = owners.new
    standings = {to.id: Standing(_standing_state(to)._replace(switches=[], delete_hooks=[]))}
    # Two transfers that suspend each other's new owner would wait for ever.
    suspended = (switch for switch in to.state().switches if switch.suspended_by)
    standings[to.id].suspended_by = {ObjectId.of(switch.body): switch.suspended_by for switch in suspended}
    standings |= {side.owner: _standing(side, owners, whole, lost) for side in owners.move.old}
    for side in (each for each in owners.giving if standings[each.owner].state.can_take_back):
        for cause, identity in _unprotected(side, owners, subjects, kept):
            standings[side.owner].unprotected.setdefault(cause, []).append(identity)
    return standings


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
