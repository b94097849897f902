"""Once the old owners are resumed, their traces go and the transfer is written down."""

from faros_migrate.engine.files import write_atomically
from faros_migrate.engine.progress import with_caveat
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.manifests.patches import Edit
from faros_migrate.operations.transfer import backups, journal
from faros_migrate.operations.transfer.baseline import differing
from faros_migrate.operations.transfer.owners import Owners
from faros_migrate.operations.transfer.plan import Side
from faros_migrate.operations.transfer.steps.base import EditingStep, converge
from faros_migrate.releases.metadata import KEEP
from faros_migrate.runs.context import Context, View
from namespacecheck.errors import Problem
from namespacecheck.formats.output import to_document, to_json
from namespacecheck.objects import Json
from namespacecheck.text import count, some


class ClearManagers(EditingStep, tag="clear-managers", kw_only=True):
    """Only now, since the preview went by these managers, and a resumed owner may have written again."""

    def edits(self, owners: Owners, view: View) -> list[Edit]:
        return owners.clearing()

    def run(self, context: Context) -> str:
        cleared = converge(context, Owners.of(context).clearing)
        return f"cleared {count(cleared, 'object')}" if cleared else "no old owner manages a field"


class RemoveKeepAnnotations(EditingStep, tag="unguard", kw_only=True):
    def edits(self, owners: Owners, view: View) -> list[Edit]:
        let_go = journal.let_go(view.history) if isinstance(view, Context) else set()
        needed = [
            s for s in owners.giving if s.owner not in let_go or owners.old[s.owner].state().can_take_back
        ]
        edits = []
        for moved, body in owners.live():
            meta = ObjectMeta.of(body)
            staying = owners.protection(moved, meta, needed)
            if stored := owners.new.applied().get(meta.key):
                staying |= ObjectMeta.of(
                    stored
                ).annotations  # The new release may have been given the same one.
            keeping = KEEP | owners.protection(moved, meta, owners.giving)
            wanted = {
                name: after
                for name, after in moved.annotations_afterwards.items()
                if name not in staying and name in keeping and meta.annotations.get(name) == keeping[name]
            }
            if patch := differing(body, {"annotations": wanted}):
                edits.append(Edit(body, {"metadata": patch}, "remove the keep annotation"))
        return edits

    def run(self, context: Context) -> str:
        removed = converge(context, lambda: self.edits(Owners.of(context), context))
        return f"removed the keep annotation from {count(removed, 'object')}" if removed else "none to remove"


class RetireRecords(EditingStep, tag="retire-records", kw_only=True):
    def edits(self, owners: Owners, view: View) -> list[Edit]:
        return _deletions(owners, _retired(owners))

    def run(self, context: Context) -> str:
        owners = Owners.of(context)
        retired = _retired(owners)
        backups.back_up(context)
        if lost := backups.saved(owners, context.history.run, retired).lost:
            secrets = some(secret for each in lost.values() for secret in each)
            raise Problem(
                f"The records of {some(lost)} stay, since their backup is gone or altered: {secrets}.",
                "To finish the transfer without deleting them, add --keep-records",
            )
        # One at a time, so that they go in order.
        deleted = converge(context, lambda: _deletions(owners, retired)[:1])
        kept = [s.owner for s in owners.giving if s.retire and owners.revisions_of(s.owner).bodies]
        staying = f"; {some(kept)} is in use, and stays" if kept else ""
        return with_caveat(f"deleted {count(deleted, 'record')}", staying)


def _deletions(owners: Owners, sides: list[Side]) -> list[Edit]:
    """A revision that somebody stores meanwhile ends them."""
    unchanged = (side for side in sides if owners.old[side.owner].state().revision == side.revision)
    return [edit for side in unchanged for edit in owners.revisions_of(side.owner).deleting()]


def _retired(owners: Owners) -> list[Side]:
    """Not a release that was upgraded meanwhile, that something still runs, or that is no longer empty."""
    running = [owner for owner in owners.old.values() if owner.reconciles and owner.state().switches]
    # Their rollback puts objects back in these records.
    needed = {side.owner for each in owners.neighbours for side in each.move.old}
    return [
        side
        for side in owners.giving
        if side.retire and owners.old[side.owner].state().revision == side.revision
        if not (side.owner in needed or any(owner.runs(side.owner) for owner in running))
        if not _holds_others(owners, side)
    ]


def _holds_others(owners: Owners, side: Side) -> bool:
    """As it does after the rollback of a transfer that was open when this one was planned."""
    reader, release = owners.records.evidence.reader, owners.records.releases.get(side.owner)
    listed = {key for key, hold in (release.holds if release else {}).items() if hold.role == "applies"}
    return any(
        reader.get(key[:2], *key[2:])
        for key in listed - owners.move.keys_of(side)
        if (resource := reader.preferred.get(key[:2])) and resource.namespaced == bool(key[2])
    )


class RecordTransfer(EditingStep, tag="record-transfer", kw_only=True):
    def run(self, context: Context) -> str:
        owners = Owners.of(context)
        move = owners.move

        def revisions(side: Side, after: str) -> dict[str, str]:
            return {"owner": str(side.owner), "revisionBefore": side.revision, "revisionAfter": after}

        record = {
            "from": [revisions(side, owners.old[side.owner].state().revision) for side in move.old],
            "to": revisions(move.new, owners.new.state().revision),
            "objects": [moved.object for moved in move.objects],
        }
        return write_record(context, record)


def write_record(context: Context, particulars: Json) -> str:
    """Writes down what went to whom, and how that was checked. Returns the path."""
    path = context.history.run.folder / f"{context.plan.operation}-record.json"
    checked = {"accepted": sorted(context.accepted), "verification": context.verification}
    record = {"plan": context.plan.id} | particulars | checked
    write_atomically(path, f"{to_json(to_document(record))}\n".encode())
    return str(path)
