"""The owners in a transfer, and the edits that each stage of it still needs."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from faros_migrate.engine import writes
from faros_migrate.engine.writes import Write
from faros_migrate.operations.transfer import journal
from faros_migrate.operations.transfer.plan import Move, Moved, Side, move_of
from faros_migrate.runs.context import Context, View
from faros_migrate.runs.history import History
from faros_migrate.takeover.baseline import differing
from faros_migrate.takeover.new_owner import read_live, read_tools
from faros_migrate.tools import helm, kubectl
from faros_migrate.tools.helm_party import HelmParty
from faros_migrate.tools.interface import Owner
from faros_migrate.tools.marks import Key, Marks, key_of
from faros_migrate.tools.party import MOVING_TO, Edit, Party
from faros_migrate.tools.records import Records
from faros_migrate.tools.target import Destination
from faros_migrate.tools.targets import destination_of
from faros_migrate.tools.unknown import Unknown
from namespacecheck.errors import Problem
from namespacecheck.kube.client import Client
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import GroupKind, Json, ObjectId


class LiveReader:
    def __init__(self, client: Client, served: Sequence[Resource]) -> None:
        self.client, self.served = client, list(served)
        self.resources = {resource.group_kind: resource for resource in reversed(served)}

    def get(self, kind: GroupKind, namespace: str, name: str) -> Json | None:
        return self.client.get(self.resources[kind], namespace, name) if kind in self.resources else None

    def labelled(self, kind: GroupKind, namespace: str, selector: str) -> list[Json]:
        if kind not in self.resources:
            return []
        query = {"labelSelector": selector}
        return self.client.bodies(self.resources[kind], namespace=namespace, query=query)

    def as_write(self, edit: Edit) -> Write:
        identity = ObjectId.of(edit.body)
        resource = self.resources[identity.group_kind]
        if edit.patch is None:
            return writes.delete(resource, identity, "Orphan", edit.purpose)
        version = edit.body["metadata"]["resourceVersion"]
        write = writes.patch(resource, identity, version, edit.patch, edit.purpose)
        write.subresource = edit.subresource
        return write


class Parties:
    def __init__(
        self, reader: LiveReader, records: Records, move: Move, history: History | None = None
    ) -> None:
        self.reader, self.records, self.move = reader, records, move
        self.new = self._party(move.new.owner)
        self.old = {side.owner: self._party(side.owner) for side in move.old}
        self.history = history
        """Of the run whose journal says what is frozen."""

    @staticmethod
    def look(client: Client, move: Move, history: History | None = None) -> "Parties":
        found, records = read_tools(client)
        return Parties(LiveReader(client, found.served), records, move, history)

    @staticmethod
    def of(view: View) -> "Parties":
        """Every tool's records are read once an attempt. What a party is asked, it still reads anew."""
        if not isinstance(view, Context):
            return Parties.look(view.client, move_of(view.plan))
        parties = view.take(Parties) or Parties.look(view.client, move_of(view.plan), view.history)
        view.pass_on(parties)
        return parties

    @cached_property
    def giving(self) -> list[Side]:
        """Without a release that the new owner runs: that stays as it is."""
        return [side for side in self.move.old if not self.new.runs(side.owner)]

    @cached_property
    def destination(self) -> Destination:
        namespaces = {moved.object.namespace for moved in self.move.objects} - {""}
        likeliest = sorted(namespaces, key=lambda name: (name != self.move.assumed_namespace, name))
        return self.new.expected(
            destination_of(self.new.owner, self.records), self.old, likeliest, self.records
        )

    @property
    def stamp(self) -> Json:
        return self.destination.stamp

    @cached_property
    def unlisted(self) -> dict[Key, list[int]]:
        """The objects that a rollback of the new release could delete, with the revisions that lack each."""
        release = self.destination.release
        staying = {side.owner for side in self.move.old if self.shares_release(side)}
        keys = {key_of(moved.object) for moved in self.move.objects if staying.isdisjoint(moved.owners)}
        return HelmParty(release, self.reader).lacking(keys) if release else {}

    def thaws(self, sides: Iterable[Side]) -> list[Edit]:
        noted = {each.object: each.was for each in journal.frozen(self.history)} if self.history else {}
        return [edit for side in sides for edit in self.old[side.owner].thaw(noted)]

    def shares_release(self, side: Side) -> bool:
        """Whether that owner is, or runs, the very release by which the new owner will hold the objects."""
        release = self.destination.release
        return bool(release and self.old[side.owner].runs(release))

    def is_run_by_another(self, owner: Owner) -> bool:
        """What runs a release speaks for it."""
        return any(other.owner != owner and other.runs(owner) for other in self.old.values())

    def live(self) -> list[tuple[Moved, Json]]:
        return read_live(self.reader.client, self.move.objects, metadata_only=True)

    def as_writes(self, edits: Iterable[Edit]) -> list[Write]:
        return [self.reader.as_write(edit) for edit in edits]

    def releases(self, sides: Iterable[Side]) -> list[Edit]:
        return [
            edit
            for side in sides
            for party in [self.old[side.owner]]
            for edit in (*party.release(self.move.keys_of(side)), *party.spare(side.spared))
        ]

    def old_marks(self, moved: Moved, marks: Marks, sides: Iterable[Side]) -> Json:
        """The patch of metadata that removes them. What the stamp replaces is left to the stamp."""
        patch: Json = {}
        for side in sides:
            for part, names in self.old[side.owner].marks(marks).items():
                for name in names:
                    if name not in moved.kept_marks and name not in self.stamp.get(part, {}):
                        patch.setdefault(part, {})[name] = None
        return patch

    def guards(self, moved: Moved, marks: Marks, sides: Iterable[Side]) -> dict[str, str]:
        """Against those old owners, and against a rollback of the new one."""
        entering = {helm.POLICY: "keep"} if key_of(moved.object) in self.unlisted else {}
        return self.guards_against(moved, marks, sides) | entering

    def guards_against(self, moved: Moved, marks: Marks, sides: Iterable[Side]) -> dict[str, str]:
        parties = (self.old[side.owner] for side in sides if side.owner in moved.owners)
        return {name: value for party in parties for name, value in party.guard(marks).items()}

    def bystanders(self, marks: Marks) -> list[str]:
        """The owners that have a sign on the object, and take no part in the transfer."""
        parties = {self.new.owner, self.destination.release, *self.old}
        holds = (hold for hold in self.records.holds(marks) if hold.through not in parties - {None})
        owners = {hold.owner for hold in holds if hold.contends or hold.role == "patches"}
        owners |= {Owner(kubectl.Kubectl.tool)} if kubectl.has_applied(marks) else set()
        names = {str(owner) for owner in owners - parties} | {marks.annotations.get(MOVING_TO, "")}
        is_ours = self.stamp and self.stamp["annotations"].items() <= marks.annotations.items()
        is_theirs = any(helm.RELEASE_NAME in p.marks(marks).get("annotations", ()) for p in self.old.values())
        if not (is_ours or is_theirs):
            names.add(str(helm.stamped_for(marks) or ""))
        return sorted(names - {"", str(self.new.owner)})

    def unmarkings(self, sides: Sequence[Side], guarded: Sequence[Side]) -> list[Edit]:
        """One patch an object, so that it is never without both its old marks and its guard."""
        edits = []
        for moved, body in self.live():
            marks = Marks.of(body)
            patch = self.old_marks(moved, marks, sides)
            purposes = ["remove the old owner's marks"] * bool(patch)
            if guard := differing(body, {"annotations": self.guards(moved, marks, guarded)}):
                patch["annotations"] = patch.get("annotations", {}) | guard["annotations"]
                purposes.append("guard it against pruning")
            if self._lacks_destination(marks):
                patch["annotations"] = patch.get("annotations", {}) | {MOVING_TO: str(self.new.owner)}
                purposes.append("note its new owner")
            if patch:
                edits.append(Edit(body, {"metadata": patch}, ", ".join(purposes)))
        return edits

    def stampings(self) -> list[Edit]:
        return [
            Edit(body, {"metadata": patch}, f"stamp it for {self.new.owner}")
            for _, body in (self.live() if self.stamp else ())
            if (patch := differing(body, self.stamp))
        ]

    def clearings(self) -> list[Edit]:
        """An old manager's fields would conflict with a later apply, or outlive their place in git."""
        edits = []
        for moved, body in self.live():
            old = [self.old[owner] for owner in moved.owners]
            managers = {name for party in old for name in party.managers} - {*self.new.managers}
            memos = {name for party in old for name in party.memos} - {*self.new.memos}
            patch = differing(body, {"annotations": dict.fromkeys([*sorted(memos), MOVING_TO])})
            entries = body["metadata"].get("managedFields") or []
            kept = [
                entry for entry in entries if entry.get("manager") not in managers or entry.get("subresource")
            ]
            if kept != entries:
                # The server takes an empty list for no change.
                patch["managedFields"] = kept or [{}]
            if patch:
                edits.append(Edit(body, {"metadata": patch}, "remove the old owner's field manager"))
        return edits

    def holds_again(self, side: Side) -> list[ObjectId] | Unknown:
        """The objects that an old owner's record or marks have now."""
        listed = self.old[side.owner].listing(self.move.keys_of(side))
        marked = {
            moved.object for moved, body in self.live() if self.old_marks(moved, Marks.of(body), [side])
        }
        if isinstance(listed, Unknown):
            return sorted(marked) or listed
        return [m.object for m in self.move.objects if m.object in marked or key_of(m.object) in listed]

    def known_to_hold(self, side: Side) -> list[ObjectId]:
        """For callers that deal with an unknown by themselves."""
        held = self.holds_again(side)
        return [] if isinstance(held, Unknown) else held

    def _lacks_destination(self, marks: Marks) -> bool:
        noted = self.stamp or marks.annotations.get(MOVING_TO) == str(self.new.owner)
        return not (noted or self.records.has_taken(self.new.owner, marks))

    def _party(self, owner: Owner) -> Party:
        if party := self.records.sources[owner.tool].party(owner, self.reader):
            return party
        raise Problem(f"Objects cannot be transferred from or to {owner}.")
