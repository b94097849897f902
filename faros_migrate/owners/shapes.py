"""The fields that are read beside metadata. A server holds objects to them, but a dump may be edited."""

import msgspec

from faros_migrate.manifests.metadata import CRD
from faros_migrate.owners.kubernetes_made import CLAIM, STATEFUL_SET, VOLUME
from faros_migrate.releases.records import STORES
from namespacecheck.analysis.snapshot import Gap, Snapshot
from namespacecheck.objects import GroupKind, Json


class _Shape(msgspec.Struct, rename="camel"):
    pass


class _Name(_Shape):
    name: str | None = None
    namespace: str | None = None


class _Template(_Shape):
    metadata: _Name | None = None


class _Names(_Shape):
    kind: str = ""
    plural: str = ""
    short_names: list[str] | None = None


class _Ordinals(_Shape):
    start: int | None = None


class _Spec(_Shape):
    """Of a StatefulSet, a volume, a volume claim or a CustomResourceDefinition."""

    volume_claim_templates: list[_Template] | None = None
    persistent_volume_claim_retention_policy: Json | None = None
    replicas: int | None = None
    ordinals: _Ordinals | None = None
    claim_ref: _Name | None = None
    volume_name: str | None = None
    group: str = ""
    names: _Names | msgspec.UnsetType = msgspec.UNSET


class _WithSpec(_Shape):
    spec: _Spec | None = None
    status: Json | None = None


class _WithData(_Shape):
    data: Json | None = None


_SHAPES: dict[GroupKind, type[_Shape]] = {
    **dict.fromkeys((STATEFUL_SET, VOLUME, CLAIM, CRD), _WithSpec),
    **dict.fromkeys(STORES, _WithData),
}


def set_misshapen_aside(snapshot: Snapshot) -> None:
    """Each becomes a gap, and keeps only its metadata."""
    for obj in snapshot.objects:
        if obj.body and (shape := _SHAPES.get(obj.id.group_kind)):
            try:
                msgspec.convert(obj.body, shape)
            except msgspec.ValidationError as error:
                snapshot.gaps.append(Gap(str(obj.id), f"It is malformed: {error}."))
                obj.body = {key: obj.body[key] for key in ("apiVersion", "kind", "metadata")}
