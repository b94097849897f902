"""The owners in a transfer, and the edits that each stage of it still needs."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from faros_migrate.engine import writes
from faros_migrate.engine.writes import Write
from faros_migrate.manifests.fields import with_metadata
from faros_migrate.manifests.metadata import Key, ObjectMeta, key_of
from faros_migrate.manifests.patches import Edit
from faros_migrate.operations.transfer import journal
from faros_migrate.operations.transfer.arrival import Arrival, read_live
from faros_migrate.operations.transfer.baseline import differing
from faros_migrate.operations.transfer.journal import Suspended
from faros_migrate.operations.transfer.neighbours import Neighbour, Others, others_than
from faros_migrate.operations.transfer.plan import Move, Moved, Side, move_of
from faros_migrate.owners.survey import read_records
from faros_migrate.releases import history as releases
from faros_migrate.releases.metadata import KEEP, RELEASE_NAME
from faros_migrate.runs.context import Context, View
from faros_migrate.runs.history import History
from faros_migrate.tools.base import Owner
from faros_migrate.tools.holds import BY_HAND, MOVING_TO, OwnerId, Unknown, named_release
from faros_migrate.tools.last_applied import was_applied_as_by_kubectl
from faros_migrate.tools.moving import IN_TRANSFER, Note
from faros_migrate.tools.records import Records
from faros_migrate.tools.suspension import Switch
from namespacecheck.errors import Problem
from namespacecheck.kube.client import Client
from namespacecheck.objects import Json, ObjectId


class Owners:
    def __init__(self, records: Records, move: Move, history: History | None = None) -> None:
        self.records, self.move, self.history = records, move, history
        """`history` is of the run whose journal says what is suspended."""
        self.old = {side.owner: self._owner(side.owner) for side in move.old}
        self.new = records.applier(move.new.owner)
        namespaces = {moved.object.namespace for moved in move.objects} - {""}
        self.new.expect(self.old, sorted(namespaces, key=lambda name: (name != move.assumed_namespace, name)))
        self.giving = [side for side in move.old if not self.new.runs(side.owner)]
        """Without a release that the new owner runs: that stays as it is."""

    @staticmethod
    def of(view: View) -> "Owners":
        """Every tool's records are read once an attempt. What an owner is asked, it still reads anew."""
        if not isinstance(view, Context):
            return Owners(read_records(view.client), move_of(view.plan))
        owners = view.take(Owners) or Owners(read_records(view.client), move_of(view.plan), view.history)
        view.pass_on(owners)
        return owners

    @property
    def client(self) -> Client:
        return self.records.evidence.reader.client

    @cached_property
    def others(self) -> Others:
        """The other transfers that are open."""
        return others_than(
            self.client, self.move.transfer, self.history.lock_namespace if self.history else ""
        )

    @property
    def neighbours(self) -> list[Neighbour]:
        return self.others.under_way

    @cached_property
    def kept_suspended(self) -> dict[ObjectId, Suspended]:
        """What the other transfers need suspended."""
        return {at: entry for each in self.neighbours for at, entry in each.suspended.items()}

    def sharing(self, sides: Iterable[Side]) -> list[Neighbour]:
        """The other transfers that need one of those old owners suspended."""
        return self.needing(switch for side in sides for switch in self.old[side.owner].state().switches)

    def needing(self, switches: Iterable[Switch]) -> list[Neighbour]:
        """The other transfers that need one of those switches off."""
        bodies = {ObjectId.of(switch.body) for switch in switches}
        return [each for each in (self.neighbours if bodies else ()) if bodies & each.suspended.keys()]

    def with_its_release(self, side: Side) -> list[Side]:
        return [each for each in self.giving if each == side or self.old[side.owner].runs(each.owner)]

    def of_neighbour(self, neighbour: Neighbour) -> "Owners":
        return Owners(self.records, neighbour.move, neighbour.history)

    def arrival(self) -> Arrival[Moved]:
        return Arrival(self.new, self.records, read_live(self.client, self.move.objects))

    def live(self) -> list[tuple[Moved, Json]]:
        return read_live(self.client, self.move.objects, metadata_only=True)

    def revisions_of(self, owner: OwnerId) -> releases.History:
        """Empty for an owner that is no release."""
        return releases.History(self._owner(owner).records())

    @cached_property
    def unlisted(self) -> dict[Key, list[int]]:
        """The objects that a rollback of the new release could delete, with the revisions that lack each."""
        staying = {side.owner for side in self.move.old if self.shares_release(side)}
        keys = {key_of(moved.object) for moved in self.move.objects if staying.isdisjoint(moved.owners)}
        return self.revisions_of(self.new.release).lacking(keys) if self.new.release else {}

    def shares_release(self, side: Side) -> bool:
        """Whether that owner is, or runs, the very release by which the new owner will hold the objects."""
        return bool(self.new.release and self.old[side.owner].runs(self.new.release))

    def is_run_by_another(self, owner: OwnerId) -> bool:
        """What runs a release speaks for it."""
        return any(other.id != owner and other.runs(owner) for other in self.old.values())

    def as_writes(self, edits: Iterable[Edit]) -> list[Write]:
        def as_write(edit: Edit) -> Write:
            identity = ObjectId.of(edit.body)
            resource = self.records.evidence.reader.preferred[identity.group_kind]
            if edit.patch is None:
                return writes.delete(resource, identity, "Orphan", edit.purpose)
            version = edit.body["metadata"]["resourceVersion"]
            write = writes.patch(resource, identity, version, edit.patch, edit.purpose)
            write.subresource = edit.subresource
            return write

        return list(map(as_write, edits))

    def suspending(self, sides: Iterable[Side], by: str, at: str) -> list[Edit]:
        switches = (switch for side in sides for switch in self.old[side.owner].state().switches)
        return [edit for switch in switches for edit in switch.suspend(by, at)]

    def resuming(self, sides: Iterable[Side], *, for_all: bool = False) -> list[Edit]:
        """What another transfer needs suspended is left to that one, unless it is resumed `for_all`."""
        noted = {each.object: each.was for each in journal.suspended(self.history)} if self.history else {}
        switches = (switch for side in sides for switch in self.old[side.owner].state().switches)
        return [
            edit
            for switch in switches
            for edit in switch.resume(noted.get(ObjectId.of(switch.body), ""))
            if for_all or ObjectId.of(switch.body) not in self.kept_suspended
        ]

    def letting_go(self, sides: Iterable[Side]) -> list[Edit]:
        return [
            edit
            for side in sides
            for edit in (*self.old[side.owner].let_go(self.move.keys_of(side)), *self.sparing(side))
        ]

    def sparing(self, side: Side) -> list[Edit]:
        return self.revisions_of(side.owner).keeping(side.spared) if side.spared else []

    def old_metadata(self, moved: Moved, meta: ObjectMeta, sides: Iterable[Side]) -> Json:
        """Returns the patch that removes their labels and annotations, unless the new owner needs them."""
        patch: Json = {}
        for side in sides:
            for part, names in self.old[side.owner].metadata_on(meta).items():
                for name in names:
                    if name not in moved.kept_labels and name not in self.new.ownership_metadata.get(
                        part, {}
                    ):
                        patch.setdefault(part, {})[name] = None
        return patch

    def has_arrived(self, moved: Moved, body: Json, *, if_unknown: bool = False) -> bool:
        """Whether the new owner has the object, even without the old owners' labels and annotations."""
        for part, removals in self.old_metadata(moved, ObjectMeta.of(body), self.giving).items():
            body = with_metadata(body, part, removals)
        taken = self.records.has_taken(self.new, ObjectMeta.of(body))
        return if_unknown if isinstance(taken, Unknown) else taken

    def protection(self, moved: Moved, meta: ObjectMeta, sides: Iterable[Side]) -> dict[str, str]:
        """Returns the keep annotations against those old owners, and against a rollback of the new one."""
        return self.protection_from(moved, meta, sides) | (
            KEEP if key_of(moved.object) in self.unlisted else {}
        )

    def protection_from(self, moved: Moved, meta: ObjectMeta, sides: Iterable[Side]) -> dict[str, str]:
        owners = (self.old[side.owner] for side in sides if side.owner in moved.owners)
        return {name: value for owner in owners for name, value in owner.keep_annotations(meta).items()}

    def bystanders(self, meta: ObjectMeta) -> list[str]:
        """Returns the owners that have a sign on the object, and take no part in the transfer."""
        involved = {self.new.id, self.new.release, *self.old}
        holds = (hold for hold in self.records.holds(meta) if hold.through not in involved - {None})
        owners = {hold.owner for hold in holds if hold.contends or hold.role == "patches"}
        owners |= {BY_HAND} if was_applied_as_by_kubectl(meta) else set()
        names = {str(owner) for owner in owners - involved} | {meta.annotations.get(MOVING_TO, "")}
        is_theirs = any(RELEASE_NAME in o.metadata_on(meta).get("annotations", ()) for o in self.old.values())
        if not (self.new.is_named_by(meta) or is_theirs):
            names.add(str(named_release(meta) or ""))
        return sorted(names - {"", str(self.new.id)})

    def unlabelling(self, sides: Sequence[Side], feared: Sequence[Side]) -> list[Edit]:
        """One patch an object, so that it is never without both its old metadata and its keep annotations."""
        edits = []
        for moved, body in self.live():
            meta = ObjectMeta.of(body)
            patch = self.old_metadata(moved, meta, sides)
            purposes = ["remove the old owner's labels and annotations"] * bool(patch)
            if keep := differing(body, {"annotations": self.protection(moved, meta, feared)}):
                patch["annotations"] = patch.get("annotations", {}) | keep["annotations"]
                purposes.append("add a keep annotation")
            if notes := self._notes(moved, body):
                patch["annotations"] = patch.get("annotations", {}) | notes
                purposes.append("note that it is on the move")
            if patch:
                edits.append(Edit(body, {"metadata": patch}, ", ".join(purposes)))
        return edits

    def _notes(self, moved: Moved, body: Json) -> Json:
        """Those that the object lacks, of the annotations that say where it is going."""
        meta, new = ObjectMeta.of(body), str(self.new.id)
        note = Note(self.move.transfer, tuple(map(str, moved.owners)), new, meta.id.uid)
        notes = {IN_TRANSFER: str(note)} if self.move.transfer else {}
        is_noted = self.new.ownership_metadata or meta.annotations.get(MOVING_TO) == new
        notes |= {} if is_noted or self.has_arrived(moved, body) else {MOVING_TO: new}
        return {name: value for name, value in notes.items() if meta.annotations.get(name) != value}

    def labelling(self) -> list[Edit]:
        return [
            Edit(body, {"metadata": patch}, f"add the ownership metadata of {self.new.id}")
            for _, body in (self.live() if self.new.ownership_metadata else ())
            if (patch := differing(body, self.new.ownership_metadata))
        ]

    def clearing(self) -> list[Edit]:
        """An old manager's fields would conflict with a later apply, or outlive their place in git."""
        edits = []
        for moved, body in self.live():
            old = [self.old[owner] for owner in moved.owners]
            managers = {name for owner in old for name in owner.managers} - {*self.new.managers}
            memos = {name for owner in old for name in owner.memos} - {*self.new.memos}
            patch = differing(body, {"annotations": dict.fromkeys([*sorted(memos), MOVING_TO, IN_TRANSFER])})
            entries = body["metadata"].get("managedFields") or []
            kept = [
                each for each in entries if each.get("manager") not in managers or each.get("subresource")
            ]
            if kept != entries:
                # The server takes an empty list for no change.
                patch["managedFields"] = kept or [{}]
            if patch:
                edits.append(Edit(body, {"metadata": patch}, "remove the old owner's field manager"))
        return edits

    def holds_again(self, side: Side) -> list[ObjectId] | Unknown:
        """Returns the objects that an old owner has in its record now, or that name it."""
        listed = self.old[side.owner].listing(self.move.keys_of(side))
        named = {m.object for m, body in self.live() if self.old_metadata(m, ObjectMeta.of(body), [side])}
        if isinstance(listed, Unknown):
            return sorted(named) or listed
        return [m.object for m in self.move.objects if m.object in named or key_of(m.object) in listed]

    def known_to_hold(self, side: Side) -> list[ObjectId]:
        """For callers that deal with an unknown by themselves."""
        held = self.holds_again(side)
        return [] if isinstance(held, Unknown) else held

    def _owner(self, owner: OwnerId) -> Owner:
        if found := self.records.owner(owner):
            return found
        raise Problem(f"Objects cannot be transferred from {owner}.")
