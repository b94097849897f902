"""The objects that owners go by, as the renders so far would leave them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from faros_migrate.changes.disclosing import RenderedSecrets
from faros_migrate.changes.rendered import Wanted
from faros_migrate.manifests.applied import after_apply, differs
from faros_migrate.manifests.encrypted import is_encrypted
from faros_migrate.manifests.merge import Merge
from faros_migrate.manifests.metadata import Key, ObjectMeta, key_of
from faros_migrate.releases.metadata import MANAGED_BY
from faros_migrate.releases.program import ChartRepository, pull
from faros_migrate.tools.base import Applier
from faros_migrate.tools.holds import OwnerId
from faros_migrate.tools.last_applied import LAST_APPLIED
from faros_migrate.tools.records import Records
from faros_migrate.tools.registry import TOOLS
from namespacecheck.objects import GroupKind, Json, ObjectId

_MADE = {("", "Secret"), ("", "ConfigMap")}
_ENCRYPTED = "It is encrypted, and may have changed"


class Surroundings:
    """What is read once for a whole merge."""

    def __init__(
        self, records: Records, merge: Merge, cluster_flags: Sequence[str], secrets: RenderedSecrets
    ) -> None:
        self.records, self.merge, self.cluster_flags = records, merge, cluster_flags
        self.reader = records.evidence.reader
        self.secrets = secrets
        whole = {read.kind for read in records.evidence.complete if not (read.labels or read.fields)}
        self._listed = {kind: _by_key(records.evidence.bodies.get(kind, ())) for kind in whole}
        self.live, self.pull = cache(self._live), cache(_pull)

    def every(self, kind: GroupKind) -> dict[Key, Json]:
        if kind not in self._listed:
            resource = self.reader.preferred.get(kind)
            self._listed[kind] = _by_key(self.reader.client.bodies(resource) if resource else ())
        return self._listed[kind]

    def _live(self, key: Key) -> Json | None:
        return (
            self._listed[key[:2]].get(key) if key[:2] in self._listed else self.reader.get(key[:2], *key[2:])
        )


@dataclass
class Planned:
    """What one owner does to the cluster."""

    to: Applier
    wanted: list[Wanted]
    is_removed: bool = False
    has_new_ciphertext: bool | None = False


class Change(NamedTuple):
    after: Json | None
    """None for an object that is deleted."""
    by: OwnerId
    doubt: str = ""
    """Why its values may be others than those in `after`, which are the live ones."""


@dataclass
class Outlook:
    around: Surroundings
    planned: Sequence[Planned] = ()
    _changes: dict[Key, Change | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.wanted = {each.key: (owner, each.manifest) for owner in self.planned for each in owner.wanted}
        self._dropped = {
            key: owner for owner in self.planned for key in owner.to.applied() if key not in self.wanted
        }
        self._custom: dict[str, list[Key]] = {}
        for key in (each for each in (*self.wanted, *self._dropped) if "." in each[0]):
            self._custom.setdefault(key[2], []).append(key)

    def change(self, key: Key) -> Change | None:
        """Returns None where the merge leaves the object as it is."""
        if key not in self._changes:
            self._changes[key] = (
                self._applied(key) if key in self.wanted else self._deleted(key) or self._remade(key)
            )
        return self._changes[key]

    def after(self, key: Key) -> Json | None:
        change = self.change(key)
        return change.after if change else self.around.live(key)

    def changes_of(self, kind: GroupKind) -> dict[Key, Change]:
        keys = (key for key in (*self.wanted, *self._dropped) if key[:2] == kind)
        return {key: change for key in keys if (change := self.change(key))}

    def versions_of(self, kind: GroupKind) -> list[Json]:
        """Each that the merge changes in any way, as it is and as it becomes."""
        found = []
        for key in (key for key in (*self.wanted, *self._dropped) if key[:2] == kind):
            live, change = self.around.live(key), self.change(key)
            if live and key in self.wanted and not change:
                owner, manifest = self.wanted[key]
                now, after = map(ObjectMeta.of, (live, after_apply(live, manifest, owner.to.managers)))
                if _users_metadata(now) != _users_metadata(after):
                    change = Change(manifest, owner.to.id)
            found += [live, change.after] if change else []
        return list(filter(None, found))

    def _applied(self, key: Key) -> Change | None:
        (owner, manifest), live = self.wanted[key], self.around.live(key)
        if any(owner.to.skips(ObjectMeta.of(body)) for body in (manifest, live) if body):
            return None
        if not live:
            return Change(manifest, owner.to.id, _ENCRYPTED * is_encrypted(manifest))
        after = after_apply(live, manifest, owner.to.managers)
        is_hidden = is_encrypted(manifest)
        if differs(live, after) or (is_hidden and owner.has_new_ciphertext is not False):
            return Change(after, owner.to.id, _ENCRYPTED * is_hidden)
        return None

    def _remade(self, key: Key) -> Change | None:
        """As a Secret is, from a SealedSecret or an ExternalSecret."""
        if key[:2] not in _MADE or not (near := self._custom.get(key[2])):
            return None
        live = self.around.live(key)
        owners = {(each.kind, each.name) for each in ObjectMeta.of(live).owners} if live else set()
        for maker in near:
            is_owner = (maker[1], maker[3]) in owners
            if (is_owner or (maker[3] == key[3] and maker[1].endswith(key[1]))) and (
                change := self.change(maker)
            ):
                if is_owner and not change.after:
                    return change
                return Change(live, change.by, f"It is made from {maker[1]} {maker[3]}, which changes")
        return None

    def _deleted(self, key: Key) -> Change | None:
        if not ((owner := self._dropped.get(key)) and (live := self.around.live(key))):
            return None
        meta = ObjectMeta.of(live)
        if owner.is_removed:
            holds = self.around.records.holds(meta)
            is_deleted = any(hold.owner == owner.to.id and hold.removal_deletes for hold in holds)
        else:
            is_deleted = owner.to.dropped(meta)[0]
        return Change(None, owner.to.id) if is_deleted else None


def _by_key(bodies: Iterable[Json]) -> dict[Key, Json]:
    return {key_of(ObjectId.of(body)): body for body in bodies}


def _pull(url: str, plain_http: bool, name: str, version: str) -> dict[str, bytes]:
    return pull(ChartRepository(url, plain_http), name, version)


def _users_metadata(meta: ObjectMeta) -> set[tuple[str, str]]:
    """Without what tools add, which no manifest has."""
    theirs = {name for tool in TOOLS.values() for name in tool.ownership_metadata} | {
        LAST_APPLIED,
        MANAGED_BY,
    }
    return {pair for pair in (*meta.labels.items(), *meta.annotations.items()) if pair[0] not in theirs}
