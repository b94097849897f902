"""Objects that several owners write: whether they keep changing hands, and in which fields the owners differ.

One read shows no history. It shows whether each owner is set to write again, who wrote last, and what some
of them applied. Nothing here runs where no object has two owners.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import combinations
from typing import Any, Literal, NamedTuple

import msgspec

from faros_migrate.manifests.differences import changes
from faros_migrate.manifests.disclosure import Disclosure
from faros_migrate.manifests.encrypted import as_stored
from faros_migrate.manifests.lists import pairs
from faros_migrate.manifests.managed_fields import held_by
from faros_migrate.manifests.metadata import Key, ObjectMeta
from faros_migrate.owners.ownership import Ownership
from faros_migrate.releases.history import UnreadableRecord
from faros_migrate.releases.records import named_objects_of
from faros_migrate.tools.holds import Hold, OwnerId, merged
from namespacecheck.formats.nesting import within_depth
from namespacecheck.kube.resource import amount_of
from namespacecheck.objects import Json, ObjectId

Known = Literal["manifest", "held-fields", "nothing"]
_UNSET: tuple[Any, ...] = (None, [], {})
_MERGED = {("metadata", "finalizers"), ("metadata", "ownerReferences")}
"""Each owner adds its own entries to these."""
_OF_QUANTITIES = {"requests", "limits", "hard", "capacity"}


class Writer(msgspec.Struct, rename="camel"):
    owner: str
    rewrites: bool | None
    """Whether it is set to undo another's change by itself. None where that is not known."""
    when: str
    """When it writes the object again, as a sentence."""
    known: Known
    """How much of what it applied is in the cluster. It holds a field only until another changes that."""


class Difference(msgspec.Struct):
    field: str
    values: dict[str, Any]
    """By owner."""


class Contest(msgspec.Struct, rename="camel"):
    object: ObjectId
    changes_hands: bool | None
    """Whether two owners keep undoing each other's writes. None where they may."""
    last_writer: str | None
    writers: list[Writer]
    differences: list[Difference]
    """Only in fields of which two owners' values are known."""


class _Side(NamedTuple):
    owner: OwnerId
    writer: Writer
    applied: Json | None
    wrote_at: str
    may_have_written_at: str
    """Under a field manager that it shares with another owner."""


def contests_among(
    ownership: Ownership,
    conflicts: Sequence[ObjectId],
    read_whole: Callable[[Sequence[ObjectId]], Mapping[ObjectId, Json]],
) -> list[Contest]:
    """`read_whole` gives those of the objects that it can. A survey has only their metadata."""
    if not conflicts:
        return []
    bodies = {each: body for each, body in read_whole(conflicts).items() if _has_sound_fields(body)}
    judge = _Judge(ownership)
    sides = {each: judge.sides(ownership.objects[each], bodies.get(each)) for each in conflicts}
    disclosure = Disclosure([*bodies.values(), *judge.stored_manifests()])
    return [judge.contest(ownership.objects[each], sides[each], disclosure) for each in conflicts]


class _Judge:
    def __init__(self, ownership: Ownership) -> None:
        self._ownership, self._records = ownership, ownership.records
        self._stored: dict[OwnerId, dict[Key, Json]] = {}
        self._managers: dict[OwnerId, tuple[str, ...]] = {}

    def stored_manifests(self) -> Iterator[Json]:
        return (manifest for stored in self._stored.values() for manifest in stored.values())

    def contest(self, meta: ObjectMeta, sides: list[_Side], disclosure: Disclosure) -> Contest:
        differences = _differences(sides, disclosure)
        running = [side.owner for side in sides if side.writer.rewrites]
        # Two owners of one tool write their names into the same label or annotation.
        named = {owner.tool for owner in self._records.named_by(meta)}
        is_fought_over = any(
            one.tool == other.tool and one.tool in named for one, other in combinations(running, 2)
        ) or any(len(each.values.keys() & map(str, running)) > 1 for each in differences)
        could_be = sum(side.writer.rewrites is not False for side in sides) > 1
        changes_hands = is_fought_over or (None if could_be else False)
        writers = [side.writer for side in sides]
        return Contest(meta.id, changes_hands, self._last_writer(sides), writers, differences)

    def sides(self, meta: ObjectMeta, body: Json | None) -> list[_Side]:
        holds = [hold for hold in merged(self._ownership.holds_on(meta.id)) if hold.contends]
        users = Counter(name for hold in holds for name in self._managers_of(hold.owner))
        named = self._records.named_by(meta)
        sides = []
        for hold in holds:
            # What a shared field manager wrote is that owner's whom the object names.
            managers = [m for m in self._managers_of(hold.owner) if users[m] == 1 or hold.owner in named]
            known, applied = self._applied(hold, meta, body, managers)
            rewrites, when = self._records.tools[hold.owner.tool].rewrites(hold, meta)
            times = (_latest(body, each) for each in (managers, self._managers_of(hold.owner)))
            writer = Writer(str(hold.owner), rewrites, when, known)
            sides.append(_Side(hold.owner, writer, applied, *times))
        return sides

    def _last_writer(self, sides: list[_Side]) -> str | None:
        """Times are in whole seconds, and an owner that has lost every field has none."""
        latest = max(side.may_have_written_at for side in sides)
        last = [side.owner for side in sides if latest and side.wrote_at == latest]
        is_sure = len(last) == 1 and all(side.wrote_at or self._managers_of(side.owner) for side in sides)
        return str(last[0]) if is_sure else None

    def _managers_of(self, owner: OwnerId) -> tuple[str, ...]:
        if owner not in self._managers:
            found = self._records.owner(owner)
            self._managers[owner] = found.managers if found else ()
        return self._managers[owner]

    def _applied(
        self, hold: Hold, meta: ObjectMeta, body: Json | None, managers: list[str]
    ) -> tuple[Known, Json | None]:
        identity = {"apiVersion": meta.id.api_version, "kind": meta.id.kind}
        manifest = self._stored_by(hold.through or hold.owner).get(meta.key)
        # Only an apply tells what was asked for: an update holds the server's defaults too.
        applies = [entry for entry in _entries(body, managers) if entry.get("operation") == "Apply"]
        if not manifest and body and applies:
            return "held-fields", {"metadata": {}} | held_by(body, applies.__contains__) | identity
        if not (manifest := manifest or self._annotated(hold.owner, meta, body, managers)):
            return "nothing", None
        return "manifest", as_stored(manifest | identity)

    def _stored_by(self, owner: OwnerId) -> dict[Key, Json]:
        if owner not in self._stored:
            stored = self._stored.setdefault(owner, {})
            if (release := self._records.releases.get(owner)) and release.history.is_installed:
                history = release.history
                # One that cannot be read is a gap already.
                with suppress(UnreadableRecord), history.decoded(history.deployed or history.last) as record:
                    for manifest in named_objects_of(record.manifest):
                        stored |= dict.fromkeys(record.keys_of(ObjectMeta.of(manifest)), manifest)
        return self._stored[owner]

    def _annotated(
        self, owner: OwnerId, meta: ObjectMeta, body: Json | None, managers: list[str]
    ) -> Json | None:
        """The manifest in an annotation, unless another tool may have written that."""
        name = self._records.tools[owner.tool].manifest_annotation
        if name not in meta.annotations:
            return None
        if self._managers_of(owner):
            held = held_by(body, _entries(body, managers).__contains__) if body else {}
            if name not in held.get("metadata", {}).get("annotations", {}):
                return None
        try:
            manifest: Json = within_depth(msgspec.json.decode(meta.annotations[name], type=Json))
            ObjectMeta.of(manifest)
        except (msgspec.MsgspecError, KeyError, TypeError, AttributeError, RecursionError):
            return None
        return manifest


def _has_sound_fields(body: Json) -> bool:
    """A dump may have been edited."""
    try:
        for entry in body["metadata"].get("managedFields") or []:
            held_by(body, entry.__eq__)
    except (AttributeError, TypeError, ValueError):
        return False
    return True


def _latest(body: Json | None, managers: Sequence[str]) -> str:
    return max((str(entry.get("time") or "") for entry in _entries(body, managers)), default="")


def _entries(body: Json | None, managers: Sequence[str]) -> list[Json]:
    entries = (body["metadata"].get("managedFields") or []) if body else []
    return [entry for entry in entries if entry.get("manager") in managers and not entry.get("subresource")]


def _differences(sides: list[_Side], disclosure: Disclosure) -> list[Difference]:
    """A field that only one of two sets is no difference: neither undoes the other."""
    found: dict[str, dict[str, Any]] = {}
    for one, other in combinations(sides, 2):
        if one.applied and other.applied:
            ours, theirs = _in_common(one.applied, other.applied)
            for change in changes(ours, theirs, disclosure):
                values = {one.writer.owner: change.live, other.writer.owner: change.after}
                found[change.field] = found.get(change.field, {}) | values
    return [Difference(field, values) for field, values in sorted(found.items())]


def _in_common(one: Any, other: Any, names: tuple[str, ...] = ()) -> tuple[Any, Any]:
    """Both, cut down to the fields that both set, and with one spelling for equal quantities."""
    if isinstance(one, dict) and isinstance(other, dict):
        shared = [
            name
            for name in one
            if one[name] not in _UNSET and other.get(name) not in _UNSET and (*names, name) not in _MERGED
        ]
        both = {name: _in_common(one[name], other[name], (*names, name)) for name in shared}
        return {name: pair[0] for name, pair in both.items()}, {name: pair[1] for name, pair in both.items()}
    if all(isinstance(each, list) and each and isinstance(each[0], dict) for each in (one, other)):
        items = [_in_common(a, b, names) for _, a, b in pairs(one, other) if a is not None and b is not None]
        return [pair[0] for pair in items], [pair[1] for pair in items]
    if one != other and not _OF_QUANTITIES.isdisjoint(names[-2:-1]):
        with suppress(ValueError, ArithmeticError):
            return (one, one) if amount_of(one) == amount_of(other) else (one, other)
    return one, other
