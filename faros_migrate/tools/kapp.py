"""Carvel's kapp. An app's ConfigMap gives its name and the label by which it finds its objects."""

from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec

from faros_migrate.manifests.metadata import ObjectMeta, key_from
from faros_migrate.tools.base import Rewrites, UnlistingTool
from faros_migrate.tools.holds import Evidence, Hold, OwnerId, Read, Unit, by_metadata
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.objects import ObjectId

_CONFIG_MAP = ("", "ConfigMap")
_APP, _IS_APP, _CHANGE_OF = "kapp.k14s.io/app", "kapp.k14s.io/is-app", "kapp.k14s.io/app-change-app"
_OWNED = "kapp.k14s.io/owned-for-deletion"
_SUFFIX = ".apps.k14s.io"


class _Spec(msgspec.Struct, rename="camel"):
    label_value: str


class Kapp(UnlistingTool):
    name, example = "kapp", "kapp:till"
    name_pattern = r"\S+"
    how_to_suspend = ""
    reads = (Read(_CONFIG_MAP, _IS_APP, reveals_claims=False),)

    def __init__(self, evidence: Evidence) -> None:
        super().__init__(evidence)
        records: dict[str, ObjectId] = {}
        for body in evidence.bodies.get(_CONFIG_MAP, ()):
            if _IS_APP in (body["metadata"].get("labels") or {}):
                try:
                    spec = msgspec.json.decode(body["data"]["spec"], type=_Spec)
                    records[spec.label_value] = ObjectId.of(body)
                except (KeyError, TypeError, msgspec.DecodeError, RecursionError):
                    reason = "This record of a kapp app does not say the app's label."
                    evidence.gaps.append(Gap(str(ObjectId.of(body)), reason))
        names = Counter(record.name.removesuffix(_SUFFIX) for record in records.values())
        self._by_label: dict[str, OwnerId] = {}
        self._by_record: dict[tuple[str, str], OwnerId] = {}
        for label, record in records.items():
            name = record.name.removesuffix(_SUFFIX)
            owner = OwnerId(self.name, name if names[name] == 1 else f"{record.namespace}/{name}")
            self._by_label[label] = self._by_record[record.namespace, name] = owner

    def holds(self, meta: ObjectMeta, found: Sequence[Hold]) -> Iterator[Hold]:
        if meta.key[:2] == _CONFIG_MAP:
            name = meta.id.name if _IS_APP in meta.labels else meta.labels.get(_CHANGE_OF, "")
            if owner := self._by_record.get((meta.id.namespace, name.removesuffix(_SUFFIX))):
                yield Hold(owner, True, True, "It is a record of the app.", "record")
        label = meta.labels.get(_APP)
        if not label or not ((is_own := _has_own_identity(meta)) or _OWNED in meta.annotations):
            return
        owner, exists = self._by_label.get(label), True
        if not owner:
            if self.evidence.absence(self.reads, has_neighbours=bool(self._by_label)) is False:
                yield by_metadata(OwnerId(self.name, label), False, "an app")
                return
            owner, exists = OwnerId(self.name, label), False
        orphaned = self.is_marked_to_keep(meta)
        cause = "Its delete strategy is orphan." if orphaned else "It has the app's label."
        yield Hold(owner, exists or None, not orphaned, cause, "applies" if is_own else "installed")

    def rewrites(self, hold: Hold, meta: ObjectMeta) -> Rewrites:
        return Rewrites(False, "It writes again only at a `kapp deploy`.")

    def units(self) -> Iterator[Unit]:
        return map(Unit, self._by_label.values())

    def is_marked_to_keep(self, meta: ObjectMeta) -> bool:
        return meta.annotations.get("kapp.k14s.io/delete-strategy") == "orphan"


def _has_own_identity(meta: ObjectMeta) -> bool:
    """kapp puts its label in pod templates too, so the identity annotation must name this object."""
    names = (part.split("/") for part in meta.annotations.get("kapp.k14s.io/identity", "").split(";"))
    return any(len(name) == 4 and key_from(name[1], name[2], name[0], name[3]) == meta.key for name in names)


TOOLS = (Kapp,)
