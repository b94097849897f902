"""What became of each object between two revisions of the copy's etcd."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from faros_migrate.manifests.differences import changes
from faros_migrate.manifests.fields import content
from faros_migrate.manifests.metadata import ObjectMeta, is_custom
from faros_migrate.owners.kubernetes_made import WHOLE_KINDS
from faros_migrate.rehearsal.history import History
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import ApiError
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import GroupKind, Json

What = Literal["deleted", "recreated", "created", "changed"]
_KEPT_BY_THE_SERVER = {"kube-aggregator.kubernetes.io/automanaged", "apf.kubernetes.io/autoupdate-spec"}
_READ_AT_ONCE = 200


@dataclass(slots=True)
class Effect:
    key: str
    what: What
    before: ObjectMeta | None
    after: ObjectMeta | None
    fields: list[str] = field(default_factory=list)
    waits_for: Sequence[str] = ()
    """The finalizers of one that is deleted and still there."""
    was_ending: bool = False
    """Whether its deletion had been asked for before."""
    has_status: bool = False
    body: Json | None = None
    """As it was, for the kinds whose specs tie a volume to a workload."""

    @property
    def meta(self) -> ObjectMeta:
        meta = self.before or self.after
        assert meta
        return meta

    @property
    def is_lost(self) -> bool:
        return self.what in ("deleted", "recreated")


class Comparer:
    def __init__(self, history: History, client: Client, resources: Mapping[GroupKind, Resource]) -> None:
        """It writes to etcd, so the controllers must have been stopped."""
        self._history, self._client, self._resources = history, client, resources

    def effects(
        self, after: int, until: int, left_out: Collection[str], *, specs: bool = True
    ) -> list[Effect]:
        """`left_out` are UIDs. Without `specs`, a change counts only if it is to the owner references."""
        keys, found = self._history.written(after, until), []
        for start in range(0, len(keys), _READ_AT_ONCE):
            batch = keys[start : start + _READ_AT_ONCE]
            sides = (self._bodies(batch, revision) for revision in (after, until))
            found += self._client.each(
                lambda each: self._effect(*each, specs=specs), zip(batch, *sides, strict=True)
            )
        return [
            each
            for each in found
            if each and each.meta.id.uid not in left_out and not _is_the_servers(each.meta)
        ]

    def _bodies(self, keys: list[str], revision: int) -> Iterator[Json | None]:
        return (
            (value and msgspec.json.decode(value)) or None
            for value in self._history.etcd.values(keys, revision)
        )

    def _effect(self, key: str, before: Json | None, after: Json | None, *, specs: bool) -> Effect | None:
        old, new = (ObjectMeta.of(body) if body else None for body in (before, after))
        effect = Effect(key, "changed", old, new, has_status=bool((after or before or {}).get("status")))
        effect.was_ending = _is_ending(before)
        if after and _is_ending(after):
            effect.waits_for = after["metadata"].get("finalizers") or ()
        if not (before and old):
            effect.what = "created"
            return effect if new and not _is_ending(after) else None
        effect.body = before if old.id.group_kind in WHOLE_KINDS else None
        if not (after and new) or (_is_ending(after) and not effect.was_ending):
            effect.what = "deleted"
        elif old.id.uid != new.id.uid:
            effect.what = "recreated"
        elif specs or old.owners != new.owners:
            effect.fields = self._differences(key, old, before, after)
            if old.owners != new.owners and not any("ownerReferences" in each for each in effect.fields):
                effect.fields.append("metadata.ownerReferences")
        return effect if effect.is_lost or effect.fields else None

    def _differences(self, key: str, meta: ObjectMeta, before: Json, after: Json) -> list[str]:
        if (old := content(before)) == (new := content(after)):
            return []
        if old | {"metadata": None} != new | {"metadata": None} and not is_custom(before):
            before, after = (self._as_served(key, meta, body) for body in (before, after))
        return [change.field for change in changes(before, after)]

    def _as_served(self, key: str, meta: ObjectMeta, body: Json) -> Json:
        """The server stores an object at a version of its choice, and with that version's defaults."""
        self._history.etcd.write([(key, msgspec.json.encode(body))])
        resource = self._resources.get(meta.key[:2])
        try:
            return (resource and self._client.get(resource, meta.id.namespace, meta.id.name)) or body
        except ApiError:
            return body  # Then more fields seem to differ, and none fewer.


def _is_ending(body: Json | None) -> bool:
    return bool(body and body["metadata"].get("deletionTimestamp"))


def _is_the_servers(meta: ObjectMeta) -> bool:
    return any(meta.label_or_annotation(name) not in ("", "false") for name in _KEPT_BY_THE_SERVER)
