"""What `resume --wait` keeps an eye on."""

from faros_migrate.operations.transfer.owners import Owners
from faros_migrate.operations.transfer.plan import move_of
from faros_migrate.owners.survey import read_records
from faros_migrate.runs.context import Context


def signs_of_progress(context: Context) -> object:
    """Changes whenever an attempt that has paused for an owner could get further."""
    owners = Owners(read_records(context.client), move_of(context.plan), context.history)
    sharing = {each.id: owners.of_neighbour(each) for each in owners.sharing(owners.giving)}
    return _signs(owners), {id: _signs(theirs) for id, theirs in sharing.items()}


def _signs(owners: Owners) -> object:
    arrival = owners.arrival()
    old = [(owners.old[side.owner], owners.move.keys_of(side)) for side in owners.giving]
    return (
        (arrival.state.revision, arrival.state.busy, arrival.failures, arrival.taken),
        [
            (owner.state().revision, owner.follows == "by comparing" and owner.listing(keys))
            for owner, keys in old
        ],
    )
