"""The objects that owners go by, as the renders so far would leave them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from faros_migrate.changes.rendered import Wanted
from faros_migrate.manifests.applied import after_apply, differs
from faros_migrate.manifests.encrypted import is_encrypted
from faros_migrate.manifests.merge import Merge
from faros_migrate.manifests.metadata import Key, ObjectMeta, key_of
from faros_migrate.releases.program import ChartRepository, pull
from faros_migrate.tools.base import Applier
from faros_migrate.tools.records import Records
from namespacecheck.objects import GroupKind, Json, ObjectId
from namespacecheck.secrecy.known import secret_texts


class Surroundings:
    """What is read once for a whole merge."""

    def __init__(self, records: Records, merge: Merge, cluster_flags: Sequence[str]) -> None:
        self.records, self.merge, self.cluster_flags = records, merge, cluster_flags
        self.reader = records.evidence.reader
        self.secrets: dict[Key, Json] = {}
        """Those whose data has gone into a render."""
        whole = {read.kind for read in records.evidence.complete if not (read.labels or read.fields)}
        self._listed = {kind: _by_key(records.evidence.bodies.get(kind, ())) for kind in whole}
        self.live, self.pull = cache(self._live), cache(_pull)

    def every(self, kind: GroupKind) -> dict[Key, Json]:
        if kind not in self._listed:
            resource = self.reader.preferred.get(kind)
            self._listed[kind] = _by_key(self.reader.client.bodies(resource) if resource else ())
        return self._listed[kind]

    def secrets_and_parts(self) -> list[Json]:
        """Each value in a Secret's file of values may turn up alone, in a field or in a message."""
        secrets = list(self.secrets.values())
        texts = (text for each in secrets for text in secret_texts(each).values())
        words = {word for text in texts for word in re.findall(r"[^\s\"',]+", text) if not word.endswith(":")}
        parts = {str(at): word for at, word in enumerate(sorted(words))}
        return [*secrets, {"apiVersion": "v1", "kind": "Secret", "stringData": parts}]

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
    is_doubtful: bool = False
    """Whether it has encrypted values that may be new. `after` has the live ones."""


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

    def change(self, key: Key) -> Change | None:
        """Returns None where the merge leaves the object as it is."""
        if key not in self._changes:
            self._changes[key] = self._applied(key) if key in self.wanted else self._deleted(key)
        return self._changes[key]

    def after(self, key: Key) -> Json | None:
        change = self.change(key)
        return change.after if change else self.around.live(key)

    def changes_of(self, kind: GroupKind) -> dict[Key, Change]:
        keys = (key for key in (*self.wanted, *self._dropped) if key[:2] == kind)
        return {key: change for key in keys if (change := self.change(key))}

    def _applied(self, key: Key) -> Change | None:
        (owner, manifest), live = self.wanted[key], self.around.live(key)
        if any(owner.to.skips(ObjectMeta.of(body)) for body in (manifest, live) if body):
            return None
        if not live:
            return Change(manifest, is_encrypted(manifest))
        after = after_apply(live, manifest, owner.to.managers)
        is_doubtful = is_encrypted(manifest) and (
            owner.has_new_ciphertext is not False or differs(live, after)
        )
        return Change(after, is_doubtful) if is_doubtful or differs(live, after) else None

    def _deleted(self, key: Key) -> Change | None:
        if not ((owner := self._dropped.get(key)) and (live := self.around.live(key))):
            return None
        meta = ObjectMeta.of(live)
        if owner.is_removed:
            holds = self.around.records.holds(meta)
            is_deleted = any(hold.owner == owner.to.id and hold.removal_deletes for hold in holds)
        else:
            is_deleted = owner.to.dropped(meta)[0]
        return Change(None) if is_deleted else None


def _by_key(bodies: Iterable[Json]) -> dict[Key, Json]:
    return {key_of(ObjectId.of(body)): body for body in bodies}


def _pull(url: str, plain_http: bool, name: str, version: str) -> dict[str, bytes]:
    return pull(ChartRepository(url, plain_http), name, version)
