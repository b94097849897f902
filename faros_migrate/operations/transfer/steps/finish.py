"""What follows the thaw: the old owners' traces go, and the transfer is written down."""

from faros_migrate.operations.transfer import backups, journal
from faros_migrate.operations.transfer.parties import Parties
from faros_migrate.operations.transfer.plan import Side
from faros_migrate.operations.transfer.steps.base import EditingStep, converge
from faros_migrate.runs.context import Context, View
from faros_migrate.takeover.baseline import differing
from faros_migrate.takeover.record import write_record
from faros_migrate.tools import helm
from faros_migrate.tools.marks import Marks
from faros_migrate.tools.party import Edit
from namespacecheck.errors import Problem
from namespacecheck.text import count, some


class ClearManagers(EditingStep, tag="clear-managers", kw_only=True):
    """Only now, since the preview went by these managers, and a thawed owner may have written again."""

    def edits(self, parties: Parties, view: View) -> list[Edit]:
        return parties.clearings()

    def run(self, context: Context) -> str:
        cleared = converge(context, Parties.of(context).clearings)
        return f"cleared {count(cleared, 'object')}" if cleared else "no old owner manages a field"


class Unguard(EditingStep, tag="unguard", kw_only=True):
    def edits(self, parties: Parties, view: View) -> list[Edit]:
        let_go = journal.let_go(view.history) if isinstance(view, Context) else set()
        needed = [s for s in parties.giving if s.owner not in let_go or parties.old[s.owner].can_take_back()]
        edits = []
        for moved, body in parties.live():
            marks = Marks.of(body)
            staying = parties.guards(moved, marks, needed)
            if stored := parties.destination.applied.get(marks.key):
                staying |= Marks.of(stored).annotations  # The new release may have been given the same one.
            guards = {helm.POLICY: "keep"} | parties.guards(moved, marks, parties.giving)
            wanted = {
                name: after
                for name, after in moved.after_guard.items()
                if name not in staying and name in guards and marks.annotations.get(name) == guards[name]
            }
            if patch := differing(body, {"annotations": wanted}):
                edits.append(Edit(body, {"metadata": patch}, "remove the guard"))
        return edits

    def run(self, context: Context) -> str:
        unguarded = converge(context, lambda: self.edits(Parties.of(context), context))
        return f"removed the guard from {count(unguarded, 'object')}" if unguarded else "none to remove"


class RetireRecords(EditingStep, tag="retire-records", kw_only=True):
    def edits(self, parties: Parties, view: View) -> list[Edit]:
        return [edit for side in _retired(parties) for edit in parties.old[side.owner].retire()]

    def run(self, context: Context) -> str:
        parties = Parties.of(context)
        backups.back_up(context)
        if lost := backups.saved(parties, context.history.run, _retired(parties)).lost:
            secrets = some(secret for each in lost.values() for secret in each)
            raise Problem(
                f"The records of {some(lost)} stay, since their backup is gone or altered: {secrets}.",
                "To finish the transfer without deleting them, add --keep-records",
            )
        # One at a time, so that they go in order.
        deleted = converge(context, lambda: self.edits(parties, context)[:1])
        kept = [s.owner for s in parties.giving if s.retire and parties.old[s.owner].retire()]
        return f"deleted {count(deleted, 'record')}" + (
            f"; {some(kept)} is in use, and stays" if kept else ""
        )


def _retired(parties: Parties) -> list[Side]:
    """Not a release that was upgraded meanwhile, or that something still runs."""
    running = [party for party in parties.old.values() if party.reconciles and party.switches()]
    return [
        side
        for side in parties.giving
        if side.retire and parties.old[side.owner].revision() == side.revision
        if not any(party.runs(side.owner) for party in running)
    ]


class RecordTransfer(EditingStep, tag="record-transfer", kw_only=True):
    def edits(self, parties: Parties, view: View) -> list[Edit]:
        return []

    def run(self, context: Context) -> str:
        parties = Parties.of(context)
        move = parties.move

        def revisions(side: Side, after: str) -> dict[str, str]:
            return {"owner": str(side.owner), "revisionBefore": side.revision, "revisionAfter": after}

        record = {
            "from": [revisions(side, parties.old[side.owner].revision()) for side in move.old],
            "to": revisions(move.new, parties.new.revision()),
            "objects": [moved.object for moved in move.objects],
        }
        return write_record(context, record)
