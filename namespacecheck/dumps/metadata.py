"""What an API server guarantees of an object's metadata, and an edited dump does not."""

import msgspec

from namespacecheck import faros
from namespacecheck.formats.errors import BadDump
from namespacecheck.objects import Details, Obj

_Texts = dict[str, str | int | float | bool | None] | None
"""A value that has lost its quotes is still clear."""


class _Manager(msgspec.Struct):
    manager: str | None = None
    operation: str | None = None
    fields: dict[str, object] | None = msgspec.field(default=None, name="fieldsV1")


class _Metadata(msgspec.Struct, rename="camel"):
    labels: _Texts = None
    annotations: _Texts = None
    managed_fields: list[_Manager] | None = None


class _Body(msgspec.Struct):
    metadata: _Metadata


class _Details(Details, gc=False):
    labels: _Texts = None
    annotations: _Texts = None


class _Detailed(msgspec.Struct, gc=False):
    metadata: _Details


_decode_detailed = msgspec.json.Decoder(_Detailed).decode


def details_of(obj: Obj, raw: msgspec.Raw) -> Details:
    try:
        return _decode_detailed(raw).metadata
    except msgspec.ValidationError as error:
        raise BadDump(f"{obj.id} is malformed: {error}") from error


def refuse_malformed(obj: Obj) -> None:
    if fault := _fault(obj):
        raise BadDump(f"{obj.id} is malformed: {fault}")


def _fault(obj: Obj) -> str | None:
    if "/" in obj.id.name or "/" in obj.id.namespace:
        return "its name or namespace holds a slash"
    resource = faros.BY_KIND.get(obj.id.kind)
    # A manifest, which has no UID, may leave its namespace to kubectl.
    if resource and obj.id.uid and resource.group_kind == obj.id.group_kind:
        if resource.namespaced and not obj.id.namespace:
            return "it has no namespace"
        if obj.id.namespace and not resource.namespaced:
            return "it has a namespace, though its kind is cluster-scoped"
    if obj.body is not None:
        try:
            msgspec.convert(obj.body, _Body)
        except msgspec.ValidationError as error:
            return str(error)
    return None
